package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// lens holds the facts that one request has loaded, as they bear on one viewer. A key that is missing from a map could
// not be read.
type lens struct {
	service *Service
	viewer  string // empty for a stranger

	posts     map[feed.PostKey]*feed.Post // nil for an unknown post
	accounts  map[string]feed.Account
	ties      map[string]*feed.Tie // nil for no tie
	favorites []string             // sorted; nil until needed
	failure   error                // why some facts are missing
}

func (s *Service) newLens(viewer string, size int) *lens {
	return &lens{
		service: s, viewer: viewer,
		posts:    make(map[feed.PostKey]*feed.Post, size),
		accounts: make(map[string]feed.Account, size),
		ties:     make(map[string]*feed.Tie, size),
	}
}

func (l *lens) tie(other string) feed.Tie {
	if tie := l.ties[other]; tie != nil {
		return *tie
	}
	return feed.Tie{}
}

func (l *lens) loadPosts(ctx context.Context, keys []feed.PostKey) {
	own := func(key feed.PostKey) bool { return key.Author == l.viewer }
	if err := l.service.facts.posts.fill(ctx, l.posts, keys, own); err != nil {
		l.failure = fmt.Errorf("read posts: %w", err)
	}
}

// loadListed returns the posts of entries that are stored and not deleted, and loads their originals.
func (l *lens) loadListed(ctx context.Context, entries []feed.Entry) []*feed.Post {
	keys := make([]feed.PostKey, len(entries))
	for i, e := range entries {
		keys[i] = e.PostKey
	}
	l.loadPosts(ctx, keys)
	var early []feed.PostKey
	for _, key := range keys {
		// A row is written after its post. So this was cached as unknown before it arrived, or has been erased.
		if post, loaded := l.posts[key]; loaded && post == nil {
			early = append(early, key)
			delete(l.posts, key)
			l.service.facts.posts.forget(key)
		}
	}
	l.loadPosts(ctx, early)
	posts := make([]*feed.Post, 0, len(keys))
	var originals []feed.PostKey
	for _, key := range keys {
		if post := l.posts[key]; post != nil && !post.Deleted {
			if posts = append(posts, post); post.Original() != nil {
				originals = append(originals, *post.Original())
			}
		}
	}
	l.loadPosts(ctx, originals)
	return posts
}

// arrival says whether a loaded post has arrived, as a refresh counts it, and when. A hidden post has not, and a repost
// arrives with its original if that comes later.
func (l *lens) arrival(post *feed.Post) (feed.Micros, bool) {
	original := post
	if post.RepostOf != nil {
		original = l.posts[*post.RepostOf]
	}
	if original == nil || original.Hidden || post.Hidden {
		return 0, false
	}
	return max(post.Arrival(), original.Arrival()), true
}

// loadAround loads all else that judging these listed posts needs, in a number of store calls that does not depend on
// them. It fails only if the viewer's relations cannot be read.
func (l *lens) loadAround(ctx context.Context, posts []*feed.Post, keep float64) error {
	if len(posts) == 0 {
		return nil
	}
	authors, others := make([]string, 0, len(posts)+8), make([]string, 0, len(posts)+8)
	meet := func(id string) {
		if _, known := l.ties[id]; !known && id != l.viewer {
			l.ties[id], others = nil, append(others, id)
		}
	}
	for _, p := range posts {
		authors = append(authors, p.Author)
		meet(p.Author)
		if original := p.Original(); original != nil {
			authors = append(authors, original.Author)
			meet(original.Author)
		}
		if p.ReplyTo != nil {
			meet(p.ReplyTo.Author)
		}
	}
	if l.viewer != "" && len(others) > 0 {
		ties, err := l.service.store.Ties(ctx, l.viewer, others)
		if err != nil {
			return fmt.Errorf("read the viewer's relations: %w", err)
		}
		for i, other := range others {
			l.ties[other] = &ties[i]
		}
	}
	if l.viewer != "" {
		authors = append(authors, l.viewer)
	}
	if err := l.service.facts.accounts.fill(ctx, l.accounts, authors, func(string) bool { return false }); err != nil {
		l.failure = fmt.Errorf("read accounts: %w", err)
	}
	if keep < 1 && l.favorites == nil && slices.ContainsFunc(posts, func(p *feed.Post) bool {
		return l.tie(p.Author).Follow.Favorite() && !feed.Keeps(l.viewer, p.PostKey, keep)
	}) {
		favorites, err := l.service.favorites(ctx, l.viewer)
		l.favorites = favorites
		return err
	}
	return nil
}

// favorites returns the favorites that count, sorted and never nil.
func (s *Service) favorites(ctx context.Context, reader string) ([]string, error) {
	favorites := []string{}
	for page, err := range store.Pages(ctx, s.store, store.List{User: reader, Kind: feed.Favorites}, store.AllRanges, "", 2*feed.MaxFavorites) {
		if err != nil {
			return nil, fmt.Errorf("list favorites: %w", err)
		}
		ids := store.ActiveIDs(slices.DeleteFunc(slices.Clone(page), func(m store.Member) bool { return !m.Favorite() }))
		ties, err := s.store.Ties(ctx, reader, ids)
		if err != nil {
			return nil, fmt.Errorf("check favorites: %w", err)
		}
		for i, id := range ids {
			if ties[i].Follow.Favorite() {
				favorites = append(favorites, id)
			}
		}
		if len(favorites) >= feed.MaxFavorites {
			return favorites[:feed.MaxFavorites], nil
		}
	}
	return favorites, nil
}
