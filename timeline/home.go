package timeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// mergedFeeds is the source of what a home timeline merges in as it is read: the pulled authors and the topics that its
// reader follows. It must come after their window, whose header says which those are.
type mergedFeeds struct{ *window }

// all returns every such feed.
func (m mergedFeeds) all(ctx context.Context) ([]domain.Feed, error) {
	topics := domain.FeedsOf(domain.TopicFeed, m.rules.topics...)
	if len(m.pulled.all()) == 0 {
		return topics, nil
	}
	authors, err := m.pulled.followedBy(ctx, m.reader, m.header, m.config.Counts.Snapshot().Follows(m.reader))
	if err != nil {
		return nil, fmt.Errorf("find followed pulled authors: %w", err)
	}
	return append(topics, domain.FeedsOf(domain.AuthorFeed, authors...)...), nil
}

// needed leaves out the authors when the window has just gathered, which covers them too.
func (m mergedFeeds) needed(ctx context.Context) (feedSet, error) {
	if m.gathered || m.gatherAll {
		return feedSet{m.feeds, domain.FeedsOf(domain.TopicFeed, m.rules.topics...), deepFeed}, nil
	}
	feeds, err := m.all(ctx)
	return feedSet{m.feeds, slices.DeleteFunc(feeds, func(f domain.Feed) bool { return f.Kind == domain.AuthorFeed && m.excludes(f.Name) }), deepFeed}, err
}

func (m mergedFeeds) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	set, err := m.needed(ctx)
	if err != nil {
		return nil, span, err
	}
	return set.next(ctx, span, want)
}

func (m mergedFeeds) above(ctx context.Context, from domain.Entry, want int) ([]domain.Entry, error) {
	set, err := m.needed(ctx)
	if err != nil {
		return nil, err
	}
	return set.above(ctx, from, want)
}

// home returns the pager of a reader's timeline, and the source of their window.
func (s *Service) home(ctx context.Context, reader string, q Query) (*pager, *window, error) {
	r, err := s.newRequest(ctx, reader, q, reader)
	if err != nil {
		return nil, nil, err
	}
	r.rules.home, r.rules.timeline, r.rules.mutes, r.degraded = true, true, true, r.view.stale
	stored := &window{request: r, reader: reader}
	return r.pager(merge{stored, mergedFeeds{stored}}), stored, nil
}

// Home returns a page of a reader's timeline.
func (s *Service) Home(ctx context.Context, reader string, q Query) (Page, error) {
	defer func(began time.Time) { s.config.Stats.TimelineRead.Observe(time.Since(began)) }(time.Now())
	p, _, err := s.home(ctx, reader, q)
	if err != nil {
		return Page{}, err
	}
	return p.page(ctx)
}

// Count is how many items by others have arrived in a timeline.
type Count struct {
	Items                               int
	More, Truncated, Degraded, Building bool
}

// Count counts, up to MaxPageSize, what a refresh from the newerPageToken in q would show, or else what is above its cursor.
func (s *Service) Count(ctx context.Context, reader string, q Query) (Count, error) {
	p, _, err := s.home(ctx, reader, q)
	if err != nil {
		return Count{}, err
	}
	var items []Item
	switch p.othersOnly = true; {
	case q.Token == "" && q.From != domain.Cursor{}:
		p.query.Newer, p.query.Size = true, MaxPageSize
		items, err = p.items(ctx)
	case !p.at.isRefreshPoint():
		err = errNotNewer()
	default:
		items, err = p.fill(ctx, MaxPageSize)
	}
	return Count{len(items), p.more(), p.truncated, p.degraded || p.facts.failure != nil, p.building}, err
}

func errNotNewer() error {
	return domain.InvalidField("INVALID_PAGE_TOKEN", "pageToken", "must be a newerPageToken of this user's timeline; a count may have from=CURSOR in its place")
}
