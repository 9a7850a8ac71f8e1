package timeline

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// A kind of list is its sources, its rules, and the scope that its tokens are tied to. Only the scopes of the home timeline
// and of a profile have fewer than three parts. An empty viewer is a stranger.

// Profile returns a page of an author's posts as viewer may see them.
func (s *Service) Profile(ctx context.Context, author, viewer string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, viewer, q, author, viewer)
	if err != nil {
		return Page{}, err
	}
	return r.pager(storedFeed{r, domain.Feed{Name: author}}).page(ctx)
}

// List returns a page of the posts of a list's members.
func (s *Service) List(ctx context.Context, user, list string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, user, q, "list", user, list)
	if err != nil {
		return Page{}, err
	}
	c, err := r.chooseList(ctx, list)
	if err != nil {
		return Page{}, err
	}
	if !c.exists {
		return Page{}, domain.ListNotFound(user, list)
	}
	r.rules.timeline, r.rules.mutes, r.rules.members, r.degraded = true, true, c.members, r.degraded || r.view.stale
	return r.pager(memberFeeds{r}).page(ctx)
}

// memberFeeds is the source of a list's members, but for those whom the request has found to be left out.
type memberFeeds struct{ *request }

func (m memberFeeds) set() feedSet {
	feeds := domain.FeedsOf(domain.AuthorFeed, m.rules.members...)
	if len(m.facts.accounts) > 1 {
		feeds = slices.DeleteFunc(feeds, func(f domain.Feed) bool { return m.excludes(f.Name) })
	}
	return feedSet{m.feeds, feeds, shallowFeed}
}

func (m memberFeeds) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	return m.set().next(ctx, span, want)
}

func (m memberFeeds) above(ctx context.Context, from domain.Entry, want int) ([]domain.Entry, error) {
	return m.set().above(ctx, from, want)
}

// Topic returns a page of a topic as viewer may see it.
func (s *Service) Topic(ctx context.Context, topic, viewer string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, viewer, q, "topic", topic, viewer)
	if err != nil {
		return Page{}, err
	}
	r.rules.mutes, r.rules.topics, r.rules.topicsOnly, r.degraded = true, []string{topic}, true, r.view.stale
	return r.pager(feedSet{s.feeds, domain.FeedsOf(domain.TopicFeed, topic), deepFeed}).page(ctx)
}

// Visible returns each post that viewer may see, and nil for the others.
func (s *Service) Visible(ctx context.Context, viewer string, keys ...domain.PostKey) ([]*domain.Post, error) {
	s.view(ctx) // so that the caches hold
	items, _, err := s.newViewerFacts(viewer, 2*len(keys)).checkAll(ctx, keys, &rules{keep: 1})
	posts := make([]*domain.Post, len(items))
	for i := range items {
		posts[i] = items[i].Post
	}
	return posts, err
}
