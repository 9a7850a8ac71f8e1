package timeline

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// A kind of list is its sources, its rules, and the scope that its tokens are tied to.

// Home returns a page of a reader's timeline.
func (s *Service) Home(ctx context.Context, reader string, q Query) (Page, error) {
	defer func(began time.Time) { s.config.Stats.TimelineRead.Observe(time.Since(began)) }(time.Now())
	p, err := s.home(ctx, reader, q)
	if err != nil {
		return Page{}, err
	}
	return p.page(ctx)
}

func (s *Service) home(ctx context.Context, reader string, q Query) (*pager, error) {
	r, err := s.newRequest(ctx, reader, q, reader)
	if err != nil {
		return nil, err
	}
	r.rules.home, r.degraded = true, r.view.stale
	stored := &window{request: r, reader: reader}
	return r.pager(merge{stored, pulledFeeds{stored}}), nil
}

// Profile returns a page of an author's posts as viewer may see them. An empty viewer is a stranger.
func (s *Service) Profile(ctx context.Context, author, viewer string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, viewer, q, author, viewer)
	if err != nil {
		return Page{}, err
	}
	return r.pager(authorFeed{r, author}).page(ctx)
}

// Count is how many items by others have arrived in a timeline.
type Count struct {
	Items                               int
	More, Truncated, Degraded, Building bool
}

// Count counts, up to MaxPageSize, what a refresh from the newerPageToken in q would show.
func (s *Service) Count(ctx context.Context, reader string, q Query) (Count, error) {
	p, err := s.home(ctx, reader, q)
	if err != nil {
		return Count{}, err
	}
	if p.at.Since == nil || p.at.Rest != nil {
		return Count{}, domain.InvalidField("INVALID_PAGE_TOKEN", "pageToken", "must be a newerPageToken of this user's timeline")
	}
	p.othersOnly = true
	items, err := p.fill(ctx, MaxPageSize)
	return Count{len(items), !p.rest.Empty(), p.truncated, p.degraded || p.facts.failure != nil, p.building}, err
}

// Visible returns a post if viewer may see it, and is NotFound if not.
func (s *Service) Visible(ctx context.Context, key domain.PostKey, viewer string) (*domain.Post, error) {
	s.view(ctx) // so that the caches hold
	item, verdict, err := s.newViewerFacts(viewer, 2).checkOne(ctx, key, rules{keep: 1})
	if err == nil && verdict.Outcome != Shown {
		err = domain.PostNotFound(key)
	}
	return item.Post, err
}
