package timeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// MaxPageSize is the most items that a page or a count has.
const MaxPageSize = 100

// Query asks for a page.
type Query struct {
	Size                           int
	Token                          string
	ExcludeReplies, ExcludeReposts bool
	Unsampled                      bool // home timelines only
}

// Page is a stretch of a list, newest first.
type Page struct {
	Items                         []Item
	Next, Newer                   string
	Keep                          float64
	Truncated, Degraded, Building bool
}

// Home returns a page of a reader's timeline.
func (s *Service) Home(ctx context.Context, reader string, q Query) (Page, error) {
	defer func(began time.Time) { s.config.Stats.TimelineRead.Observe(time.Since(began)) }(time.Now())
	at, err := s.tokens.Open(q.Token, reader)
	if err != nil {
		return Page{}, err
	}
	w, h := s.walkHome(ctx, reader, at, q)
	h.first = q.Token == ""
	return s.page(ctx, w, at, q.Size, h.view.watermark, &h.shortfalls, reader)
}

// Count is how many items by others have arrived in a timeline.
type Count struct {
	Items                               int
	More, Truncated, Degraded, Building bool
}

// Count counts, up to MaxPageSize, what a refresh from the newerPageToken in q would show.
func (s *Service) Count(ctx context.Context, reader string, q Query) (Count, error) {
	at, err := s.tokens.Open(q.Token, reader)
	if err != nil {
		return Count{}, err
	}
	if at.Since == nil || at.Rest != nil {
		return Count{}, feed.InvalidField("INVALID_PAGE_TOKEN", "pageToken", "must be a newerPageToken of this user's timeline")
	}
	w, h := s.walkHome(ctx, reader, at, q)
	w.othersOnly = true
	items, err := w.fill(ctx, MaxPageSize)
	return Count{len(items), !w.rest.Empty(), h.truncated, h.degraded || w.lens.failure != nil, h.building}, cmp.Or(err, s.refusal(w))
}

// Profile returns a page of an author's posts as viewer may see them. An empty viewer is a stranger.
func (s *Service) Profile(ctx context.Context, author, viewer string, q Query) (Page, error) {
	at, err := s.tokens.Open(q.Token, author, viewer)
	if err != nil {
		return Page{}, err
	}
	view, from := s.pulled.view(ctx), &profile{posts: s.store, author: author}
	w := s.newWalker(from, viewer, at, q)
	from.excludes = w.excludes
	return s.page(ctx, w, at, q.Size, view.watermark, new(shortfalls), author, viewer)
}

// Visible returns a post if viewer may see it, and is NotFound if not.
func (s *Service) Visible(ctx context.Context, key feed.PostKey, viewer string) (*feed.Post, error) {
	item, verdict, err := s.newLens(viewer, 2).judgeOne(ctx, key, rules{keep: 1})
	if err == nil && verdict.Outcome != Shown {
		err = feed.PostNotFound(key)
	}
	return item.Post, err
}

func (s *Service) walkHome(ctx context.Context, reader string, at position, q Query) (*walker, *home) {
	view := s.pulled.view(ctx)
	h := &home{Service: s, reader: reader, unsampled: q.Unsampled, view: view, shortfalls: shortfalls{degraded: view.stale}}
	if at.Since != nil {
		h.since = at.Since.Watermark
	}
	w := s.newWalker(h, reader, at, q)
	w.rules.home, h.excludes = true, w.excludes
	return w, h
}

func (s *Service) newWalker(from source, viewer string, at position, q Query) *walker {
	w := &walker{
		source: from, lens: s.newLens(viewer, q.Size+q.Size/2), shown: at.Shown, since: at.Since, rest: *cmp.Or(at.Rest, new(feed.Since(0))),
		rules: rules{keep: 1, excludeReplies: q.ExcludeReplies, excludeReposts: q.ExcludeReposts},
	}
	if at.Since != nil {
		w.source = &refresh{source: from, lens: w.lens, since: at.Since, late: *cmp.Or(at.Late, new(feed.ArrivedSince(at.Since.Watermark)))}
	}
	return w
}

// shortfalls is a source's own word on the candidates that it has given.
type shortfalls struct{ truncated, degraded, building bool }

// refusal returns why a walk lacks facts if the database refused to give them. That is an error, not an outage.
func (s *Service) refusal(w *walker) error {
	if w.lens.failure != nil && s.store.Info().Refused(w.lens.failure) {
		return w.lens.failure
	}
	return nil
}

// page fills a page and seals its tokens. watermark must have been read before any of the source's candidates.
func (s *Service) page(ctx context.Context, w *walker, at position, size int, watermark feed.Micros, source *shortfalls, scope ...string) (Page, error) {
	before := cmp.Or(at.Since, new(moment))
	if at.Rest == nil {
		at.Newer = momentAt(max(watermark, before.Watermark))
	}
	w.newer, w.maxBytes = at.Newer, pageBytes
	items, err := w.fill(ctx, size)
	if err = cmp.Or(err, s.refusal(w)); err != nil {
		return Page{}, err
	}
	page := Page{Items: items, Keep: w.rules.keep, Truncated: source.truncated, Building: source.building}
	if at.Rest == nil {
		w.finishNewer(ctx) // looks past the page's end
	}
	if page.Degraded = source.degraded || w.lens.failure != nil; page.Degraded {
		s.config.Stats.DegradedReads.Add(1)
		s.config.Log.DebugContext(ctx, "a page is degraded", "error", w.lens.failure)
	}
	newer := *at.Newer
	if page.Degraded || page.Building { // what this page missed must still come up in the next refresh
		at.Newer = cmp.Or(at.Since, momentAt(newer.Watermark))
		newer = *at.Newer
	} else if newer.see(before.Seen); !w.rest.Empty() { // the later pages have yet to look at these
		for _, key := range before.Waiting {
			newer.wait(key)
		}
	}
	if page.Newer, err = s.tokens.Seal(position{Since: &newer}, scope...); err != nil || w.rest.Empty() {
		return page, err
	}
	next := position{Rest: &w.rest, Shown: w.shown, Since: at.Since, Newer: at.Newer}
	if r, refreshing := w.source.(*refresh); refreshing {
		next.Late = &r.late
	}
	page.Next, err = s.tokens.Seal(next, scope...)
	return page, err
}

// profile is the source of one author's own feed.
type profile struct {
	posts    store.Posts
	author   string
	excludes func(author string) bool
}

func (*profile) keep() float64 { return 1 }

func (p *profile) next(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	if p.excludes(p.author) {
		return nil, span.Through(0), nil
	}
	feeds, err := p.posts.Feeds(ctx, []string{p.author}, span, want)
	if err != nil {
		return nil, span, fmt.Errorf("read a feed: %w", err)
	}
	entries := feed.EntriesOf(feeds[0])
	return entries, after(span, entries, want, 0), nil
}

// after returns what is left of span once entries are taken. Fewer than want entries were all there is above floor.
func after(span feed.Span, entries []feed.Entry, want int, floor feed.Micros) feed.Span {
	if len(entries) < want {
		return span.Through(floor)
	}
	return span.Below(entries[len(entries)-1])
}
