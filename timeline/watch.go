package timeline

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Arrivals is one page of a stream's refresh.
type Arrivals struct {
	Page
	// Merged are the feeds whose entries join the timeline with no row in its window.
	Merged []domain.Feed
	// Unsettled says that more may come with no signal, as to a reader who has just been idle.
	Unsettled bool
}

// Arrivals is Home for a stream. With no token it returns no items, and a newerPageToken for the present. resumed says that
// the token is the client's own, and so must be a newerPageToken.
func (s *Service) Arrivals(ctx context.Context, reader string, q Query, resumed bool) (a Arrivals, err error) {
	if q.Token == "" {
		q.Size = 1
	}
	p, stored, err := s.home(ctx, reader, q)
	if err != nil {
		return a, err
	}
	if resumed && !p.at.isRefreshPoint() {
		return a, errNotNewer()
	}
	if a.Page, err = p.page(ctx); err != nil {
		return a, err
	}
	if q.Token == "" {
		a.Items, a.Next = nil, ""
	}
	a.Unsettled = a.Degraded || a.Building || stored.returning()
	a.Merged, err = mergedFeeds{stored}.all(ctx)
	return a, err
}

// Withdrawn returns those of some posts that no longer belong in a reader's timeline. Sampling withdraws nothing.
func (s *Service) Withdrawn(ctx context.Context, reader string, q Query, keys []domain.PostKey) (gone []domain.PostKey, err error) {
	p, _, err := s.home(ctx, reader, q)
	if err != nil {
		return nil, err
	}
	p.rules.parents = false
	_, verdicts, err := p.checkInHome(ctx, keys...)
	for i := 0; err == nil && i < len(keys); i++ {
		if verdicts[i].Outcome != Shown {
			gone = append(gone, keys[i])
		}
	}
	return gone, err
}
