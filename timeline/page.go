package timeline

import (
	"context"
	"fmt"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

const (
	// MaxPageSize is the most items that a page or a count has.
	MaxPageSize = 100
	// backdating is how far before its arrival a post may be dated and still come up in a refresh. Events from an
	// app's own outbox are always a little old.
	backdating = time.Minute
)

// Query asks for a page.
type Query struct {
	Size                           int
	Token                          string
	ExcludeReplies, ExcludeReposts bool
	Unsampled                      bool // home timelines only
}

// Page is a stretch of a list, newest first.
type Page struct {
	Items               []Item
	Next, Newer         string
	Keep                float64
	Truncated, Degraded bool
}

// Home returns a page of a reader's timeline.
func (s *Service) Home(ctx context.Context, reader string, q Query) (Page, error) {
	defer func(began time.Time) { s.config.Stats.TimelineRead.Observe(time.Since(began)) }(time.Now())
	at, err := s.tokens.Open(q.Token, reader)
	if err != nil {
		return Page{}, err
	}
	h := s.newHome(ctx, reader, q.Unsampled)
	if at.Since != nil {
		h.since = at.Since.Watermark
	}
	w := s.newWalker(h, reader, at, q)
	w.rules.home = true
	return s.page(ctx, w, at, q.Size, h.view.watermark, &h.shortfalls, reader)
}

// Count returns up to MaxPageSize items that have arrived since the newerPageToken in q.
func (s *Service) Count(ctx context.Context, reader string, q Query) (Page, error) {
	at, err := s.tokens.Open(q.Token, reader)
	if err != nil {
		return Page{}, err
	}
	if at.Since == nil || at.Rest != nil {
		return Page{}, feed.InvalidField("INVALID_PAGE_TOKEN", "pageToken", "must be a newerPageToken of this user's timeline")
	}
	q.Size = MaxPageSize
	return s.Home(ctx, reader, q)
}

// Profile returns a page of an author's posts as viewer may see them. An empty viewer is a stranger.
func (s *Service) Profile(ctx context.Context, author, viewer string, q Query) (Page, error) {
	at, err := s.tokens.Open(q.Token, author, viewer)
	if err != nil {
		return Page{}, err
	}
	view := s.pulled.view(ctx)
	return s.page(ctx, s.newWalker(profile{s.store, author}, viewer, at, q), at, q.Size, view.watermark, new(shortfalls), author, viewer)
}

// Visible returns a post if viewer may see it, and is NotFound if not.
func (s *Service) Visible(ctx context.Context, key feed.PostKey, viewer string) (*feed.Post, error) {
	item, verdict, err := s.newLens(viewer, 2).judgeOne(ctx, key, rules{keep: 1})
	if err == nil && verdict.Outcome != Shown {
		err = feed.PostNotFound(key)
	}
	return item.Post, err
}

func (s *Service) newWalker(from source, viewer string, at position, q Query) *walker {
	w := &walker{
		source: from, lens: s.newLens(viewer, q.Size+q.Size/2), shown: at.Shown, since: at.Since, rest: feed.Since(0),
		rules: rules{keep: 1, excludeReplies: q.ExcludeReplies, excludeReposts: q.ExcludeReposts},
	}
	switch {
	case at.Rest != nil:
		w.rest = *at.Rest
	case at.Since != nil:
		w.rest = w.rest.Above(at.Since.Watermark.Add(-backdating))
	}
	return w
}

// shortfalls is a source's own word on the candidates that it has given.
type shortfalls struct{ truncated, degraded bool }

// page fills a page and seals its tokens. watermark must have been read before any of the source's candidates.
func (s *Service) page(ctx context.Context, w *walker, at position, size int, watermark feed.Micros, source *shortfalls, scope ...string) (Page, error) {
	if at.Rest == nil {
		at.Newer = &moment{Watermark: watermark}
		if at.Since != nil {
			at.Newer.Watermark = max(watermark, at.Since.Watermark)
		}
		w.newer = at.Newer
	}
	items, err := w.fill(ctx, size)
	if err != nil {
		return Page{}, err
	}
	page := Page{Items: items, Keep: w.rules.keep, Truncated: source.truncated}
	if w.newer != nil {
		w.finishNewer(ctx) // looks past the page's end
	}
	if page.Degraded = source.degraded || w.lens.failure != nil; page.Degraded {
		s.config.Stats.DegradedReads.Add(1)
		s.config.Log.DebugContext(ctx, "a page is degraded", "error", w.lens.failure)
		// What this page missed must still come up in the next refresh.
		if at.Newer = (&moment{Watermark: at.Newer.Watermark}); at.Since != nil {
			at.Newer = at.Since
		}
	}
	if page.Newer, err = s.tokens.Seal(position{Since: at.Newer}, scope...); err != nil || w.rest.Empty() {
		return page, err
	}
	page.Next, err = s.tokens.Seal(position{Rest: &w.rest, Shown: w.shown, Since: at.Since, Newer: at.Newer}, scope...)
	return page, err
}

// profile is the source of one author's own feed.
type profile struct {
	posts  store.Posts
	author string
}

func (profile) keep() float64 { return 1 }

func (p profile) next(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	feeds, err := p.posts.Feeds(ctx, []string{p.author}, span, want)
	if err != nil {
		return nil, span, fmt.Errorf("read a feed: %w", err)
	}
	return feeds[0], after(span, feeds[0], want, 0), nil
}

// after returns what is left of span once entries are taken. Fewer than want entries were all there is above floor.
func after(span feed.Span, entries []feed.Entry, want int, floor feed.Micros) feed.Span {
	if len(entries) < want {
		return span.Through(floor)
	}
	return span.Below(entries[len(entries)-1])
}
