package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// home is the source of one request to a home timeline: the stored window merged with pulled feeds down to the
// horizon, and gathers below it.
type home struct {
	*Service
	reader    string
	unsampled bool
	view      view
	// since is the watermark that a refresh starts from. first says that the request is for an ordinary first page.
	since feed.Micros
	first bool
	// excludes names the authors that the request has found it cannot show.
	excludes func(author string) bool

	probability float64 // 0 until the window has been read
	header      feed.Header
	lateHorizon feed.Micros
	gatherAll   bool           // the window is too sparse for an unsampled view, or unsound
	unsound     bool           // it is damaged or outdated
	authors     []store.Member // those that a gather covers, once listed
	partial     bool           // they are only the reader and their favorites

	shortfalls
}

func (h *home) keep() float64 { return h.probability }

func (h *home) next(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	if h.probability == 0 && span.ByArrival {
		if _, err := h.open(ctx, feed.Since(0), 1); err != nil {
			return nil, span, err
		}
	}
	read, horizon := h.window, h.header.Horizon
	if span.ByArrival {
		horizon = h.lateHorizon
	}
	if h.probability == 0 {
		read = h.open
	} else if h.gatherAll || span.Above(horizon).Empty() {
		return h.gather(ctx, span, want)
	}
	w, err := read(ctx, span, want)
	if err != nil || h.gatherAll {
		return nil, span, err
	}
	covered := span.Above(w.Horizon)
	if len(w.Entries) == want {
		covered = covered.Above(w.Entries[want-1].Time - 1)
	}
	pulled, err := h.pulled.entries(ctx, h, covered, want)
	if err != nil {
		return nil, span, err
	}
	entries := w.Entries
	if len(pulled) > 0 {
		entries = newest(append(pulled, entries...), want)
	}
	return entries, after(span, entries, want, w.Horizon), nil
}

// open is window for a request's first read, which rebuilds the window if that is due.
func (h *home) open(ctx context.Context, span feed.Span, want int) (store.Window, error) {
	w, err := h.store.Window(ctx, h.reader, span, want)
	if err != nil {
		return w, fmt.Errorf("read a timeline: %w", err)
	}
	if !w.Damaged && (w.Outdated() || h.sparse(ctx, h.reader, w.Header)) {
		if err := h.renew(ctx, w.Header); err != nil && w.Outdated() { // sparse rows can wait
			return w, err
		}
		return h.window(ctx, span, want)
	}
	h.trust(w)
	return w, nil
}

func (h *home) window(ctx context.Context, span feed.Span, want int) (store.Window, error) {
	w, err := h.store.Window(ctx, h.reader, span, want)
	if err != nil {
		return w, fmt.Errorf("read a timeline: %w", err)
	}
	if span.ByArrival && !w.Damaged {
		h.lateHorizon, h.degraded = w.Horizon, h.degraded || w.Degraded
	} else {
		h.trust(w)
	}
	return w, nil
}

// trust takes from a window's header how far its rows may be relied on.
func (h *home) trust(w store.Window) {
	h.header, h.degraded, h.unsound = w.Header, h.degraded || w.Degraded, w.Damaged || w.Outdated()
	if keep := h.keepOf(h.reader, w.Header); h.unsampled {
		h.probability, h.gatherAll = 1, keep < 1
	} else if h.probability == 0 || keep < h.probability {
		h.probability = keep
	}
	// A reader who follows too many to gather from is better served by the rows that there are.
	if w.Outdated() && h.partial {
		h.truncated, h.building = true, true
	} else if h.unsound {
		h.gatherAll = true
	}
}

// renew rebuilds the window now, or asks the workers to if the reader follows too many accounts for that.
func (h *home) renew(ctx context.Context, seen feed.Header) (err error) {
	if h.partial = h.followsTooMany(); !h.partial {
		h.partial, err = h.rebuildOnce(ctx, h.reader, seen)
	}
	if h.partial {
		_, err = h.askForRebuild(ctx, h.reader, seen)
	}
	return err
}

func (h *home) followsTooMany() bool {
	return h.counts.Snapshot().Follows(h.reader) > int64(h.config.GatherFollows)
}

func (h *home) gather(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	// A refresh whose window still reaches back to its last page does not gather just for back-dated posts.
	if !h.gatherAll && !span.ByArrival && h.header.Horizon <= h.since {
		return nil, span.Through(0), nil
	}
	leave, err := h.gathers.enter(ctx, h.gathers.pages)
	if err != nil {
		return nil, span, err
	}
	defer leave()
	if h.authors == nil {
		if err := h.listAuthors(ctx); err != nil {
			return nil, span, err
		}
		h.truncated = h.truncated || h.partial
		// A first page that has to gather may have found the window full of posts that the reader no longer wants.
		refilling := h.first && !h.gatherAll && h.refill(ctx, h.reader, h.header)
		h.building = h.building || h.partial && (h.unsound || refilling)
	}
	h.authors = slices.DeleteFunc(h.authors, func(m store.Member) bool { return h.excludes(m.ID) })
	g := gatherer{posts: h.store, reader: h.reader, keep: h.probability, span: span, want: want}
	if err := g.add(ctx, h.authors); err != nil {
		return nil, span, err
	}
	return g.top, after(span, g.top, want, 0), nil
}

// listAuthors finds whose feeds a read's gather covers.
func (h *home) listAuthors(ctx context.Context) error {
	authors, limit := []store.Member{exempt(h.reader)}, h.config.GatherFollows
	if h.partial = h.followsTooMany(); !h.partial {
		for page, err := range h.follows(ctx, h.reader) {
			if err != nil {
				return err
			}
			authors = append(authors, page...)
			if h.partial = len(authors)-1 > limit; h.partial {
				break
			}
		}
	}
	if h.partial {
		favorites, err := h.favorites(ctx, h.reader)
		if err != nil {
			return err
		}
		authors = authors[:1]
		for _, id := range favorites {
			authors = append(authors, exempt(id))
		}
	}
	h.authors = authors
	return nil
}

// newest sorts entries and returns the first n distinct ones.
func newest(entries []feed.Entry, n int) []feed.Entry {
	slices.SortFunc(entries, feed.NewestFirst)
	entries = slices.Compact(entries)
	return entries[:min(n, len(entries))]
}
