package timeline

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// window is the source of a reader's stored window down to its horizon, and of gathers below it.
type window struct {
	*request
	reader string

	opened      bool // the header has been read, and rules.keep set from it
	header      domain.Header
	lateHorizon domain.Micros
	fedFrom     domain.Micros        // the latest that the read has seen or written
	gatherAll   bool                 // the rows are too sparse for an unsampled view, unsound, or an idle reader's
	unsound     bool                 // they are damaged or outdated
	gathered    bool                 // the last entries came from the authors' feeds
	authors     []store.Member       // those that a gather covers, once listed
	fetched     map[feedName]fetched // from their feeds so far
	partial     bool                 // they are only the reader and their favorites
	whole       *store.Window        // all the rows that paging upwards can need, once read
}

func (w *window) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if !w.opened && span.ByArrival {
		if _, err := w.open(ctx, domain.Since(0), 1); err != nil {
			return nil, span, err
		}
	}
	read, horizon := w.read, w.header.Horizon
	if span.ByArrival {
		horizon = w.lateHorizon
	}
	if w.gathered = false; !w.opened {
		read = w.open
	} else if w.gatherAll || span.Above(horizon).Empty() {
		return w.gather(ctx, span, want)
	}
	rows, err := read(ctx, span, want)
	if err != nil || w.gatherAll {
		return nil, span, err
	}
	return rows.Entries, after(span, rows.Entries, want, rows.Horizon), nil
}

// above reads the whole window once, since it is short, and gathers if from lies below it.
func (w *window) above(ctx context.Context, from domain.Entry, want int) (entries []domain.Entry, err error) {
	if w.whole == nil {
		read, limit := w.read, 4*w.config.Length+100 // trims are lazy
		if !w.opened {
			read = w.open
		}
		rows, err := read(ctx, domain.Since(0).Above(from.Time-1), limit)
		if err != nil {
			return nil, err
		}
		if w.whole = &rows; len(rows.Entries) == limit {
			rows.Horizon = rows.Entries[limit-1].Time
		}
	}
	if !w.gatherAll {
		entries = slices.DeleteFunc(slices.Clone(w.whole.Entries), func(e domain.Entry) bool { return domain.NewestFirst(e, from) >= 0 })
	}
	if w.gathered = w.gatherAll || max(from.Time, 1) <= w.whole.Horizon; !w.gathered {
		return oldest(entries, want), nil
	}
	leave, err := w.beginGather(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	more, err := oldestAbove(ctx, w.store, domain.FeedsOf(domain.AuthorFeed, store.ActiveIDs(w.authors)...), from, want)
	return oldest(append(entries, more...), want), err
}

// open is read for a request's first read, which records it, and rebuilds the window if that is due.
func (w *window) open(ctx context.Context, span domain.Span, want int) (store.Window, error) {
	rows, err := w.store.Window(ctx, w.reader, span, want)
	if err != nil {
		return rows, fmt.Errorf("read a timeline: %w", err)
	}
	if err := w.applyChoices(ctx, rows); err != nil || rows.Damaged {
		return w.trust(rows), err
	}
	// A gather is quicker than a rebuild, and a reader who has just returned could not be rebuilt for good yet.
	if wasIdle := w.recordRead(ctx, &rows); wasIdle {
		return w.trust(rows), nil
	}
	if rows.Outdated() || w.config.Activity.CanFill(rows.Header) || w.config.Sampling.DueToRise(ctx, w.reader, rows.Header) {
		if err := w.renew(ctx, rows.Header); err != nil && rows.Outdated() && !activity.HasGap(rows.Header) {
			// Sparse rows can wait, and a reader who has returned is served by a gather.
			return rows, err
		}
		return w.read(ctx, span, want)
	}
	return w.trust(rows), nil
}

func (w *window) read(ctx context.Context, span domain.Span, want int) (store.Window, error) {
	rows, err := w.store.Window(ctx, w.reader, span, want)
	if err != nil {
		return rows, fmt.Errorf("read a timeline: %w", err)
	}
	if span.ByArrival && !rows.Damaged {
		if activity.HasGap(w.header) {
			rows = raised(rows, w.fedFrom)
		}
		w.lateHorizon, w.degraded = rows.Horizon, w.degraded || rows.Degraded
		return rows, nil
	}
	return w.trust(rows), nil
}

// raised lifts a window's horizon.
func raised(rows store.Window, horizon domain.Micros) store.Window {
	if horizon > rows.Horizon {
		rows.Horizon = horizon
		rows.Entries = rows.Entries[:sort.Search(len(rows.Entries), func(i int) bool { return rows.Entries[i].Time <= horizon })]
	}
	return rows
}

// trust takes from a window's header how far its rows may be relied on, and returns those.
func (w *window) trust(rows store.Window) store.Window {
	w.fedFrom = max(w.fedFrom, rows.FedFrom)
	if rows.FedFrom = w.fedFrom; activity.HasGap(rows.Header) {
		rows = raised(rows, w.fedFrom)
	}
	w.opened, w.header, w.degraded, w.unsound = true, rows.Header, w.degraded || rows.Degraded, rows.Damaged || rows.Outdated()
	if keep := w.config.Sampling.Stated(w.reader, rows.Header); w.query.Unsampled {
		w.gatherAll = keep < 1
	} else {
		w.rules.keep = min(w.rules.keep, keep)
	}
	// A reader who follows too many to gather from is better served by the rows that there are.
	if rows.Outdated() && w.partial && !w.returning() {
		w.truncated, w.building = true, true
	} else if w.unsound || w.idle {
		w.gatherAll = true
	}
	return rows
}

// renew rebuilds the window now, or asks the workers to if the reader follows too many accounts for that.
func (w *window) renew(ctx context.Context, seen domain.Header) (err error) {
	if w.partial = w.followsTooMany(); !w.partial {
		w.partial, err = w.rebuildOnce(ctx, w.reader, seen)
	}
	if w.partial {
		_, err = w.askForRebuild(ctx, w.reader, seen)
	}
	return err
}

func (w *window) followsTooMany() bool {
	return w.config.Counts.Snapshot().Follows(w.reader) > int64(w.config.GatherFollows)
}

func (w *window) gather(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	w.gathered = true
	leave, err := w.beginGather(ctx)
	if err != nil {
		return nil, span, err
	}
	defer leave()
	g := gatherer{posts: w.store, reader: w.reader, keep: w.rules.keep, span: span, want: want, earlier: w.fetched}
	if err := g.add(ctx, w.authors); err != nil {
		return nil, span, err
	}
	return g.top, after(span, g.top, want, 0), nil
}

// beginGather waits for a turn to gather, and brings authors up to date.
func (w *window) beginGather(ctx context.Context) (leave func(), err error) {
	line := w.gathers.pages
	if w.returning() {
		line = w.gathers.rebuilds
	}
	if leave, err = w.gathers.enter(ctx, line); err != nil {
		return nil, err
	}
	if w.authors == nil {
		if err := w.listAuthors(ctx); err != nil {
			leave()
			return nil, err
		}
		w.truncated = w.truncated || w.partial
		// A page from the top that has to gather may have found the window full of posts that the reader no longer wants.
		fromTop := w.query.Token == "" && w.query.From == domain.Cursor{} && !w.query.Newer
		refilling := fromTop && !w.gatherAll && !w.returning() && w.refill(ctx, w.reader, w.header)
		w.building = w.building || w.partial && (w.unsound || refilling)
	}
	w.authors = slices.DeleteFunc(w.authors, func(m store.Member) bool { return w.excludes(m.ID) })
	return leave, nil
}

// listAuthors finds whose feeds a read's gather covers.
func (w *window) listAuthors(ctx context.Context) error {
	authors, limit := []store.Member{exempt(w.reader)}, w.config.GatherFollows
	if w.partial = w.followsTooMany(); w.returning() {
		w.partial, limit = false, math.MaxInt
	}
	if !w.partial {
		for page, err := range w.follows(ctx, w.reader) {
			if err != nil {
				return err
			}
			authors = append(authors, page...)
			if w.partial = len(authors)-1 > limit; w.partial {
				break
			}
		}
	}
	if w.partial {
		favorites, err := w.config.Sampling.Favorites(ctx, w.reader)
		if err != nil {
			return err
		}
		authors = authors[:1]
		for _, id := range favorites {
			authors = append(authors, exempt(id))
		}
	}
	w.authors, w.fetched = authors, make(map[feedName]fetched, len(authors))
	return nil
}
