package audit

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/model"
	"github.com/fanline/fanline/internal/store"
)

// loadFacts reads, past every cache and window, the facts that bear on a span of a reader's timeline.
func loadFacts(ctx context.Context, s store.Store, reader string, span feed.Span, keep float64) (model.Facts, error) {
	facts := model.New()
	keys, met, err := candidates(ctx, s, reader, span, keep)
	if err != nil {
		return facts, fmt.Errorf("read the followed feeds: %w", err)
	}
	for range 2 { // the posts, then their originals
		posts, err := s.Posts(ctx, keys)
		if err != nil {
			return facts, fmt.Errorf("read posts: %w", err)
		}
		keys = nil
		for _, post := range slices.DeleteFunc(posts, func(p *feed.Post) bool { return p == nil }) {
			facts.Posts[post.PostKey], met[post.Author] = post, true
			if post.Original() != nil {
				keys = append(keys, *post.Original())
			}
			if post.ReplyTo != nil {
				met[post.ReplyTo.Author] = true
			}
		}
	}
	others := slices.Collect(maps.Keys(met))
	ties, err := s.Ties(ctx, reader, others)
	if err != nil {
		return facts, fmt.Errorf("read relations: %w", err)
	}
	accounts, err := s.Accounts(ctx, others)
	if err != nil {
		return facts, fmt.Errorf("read accounts: %w", err)
	}
	for i, other := range others {
		facts.Accounts[other] = accounts[i]
		facts.Links[feed.RelationKey{Kind: feed.Blocks, User: other, Target: reader}] = ties[i].BlockedBy
		for _, kind := range []feed.Kind{feed.Follows, feed.Mutes, feed.Blocks} {
			facts.Links[feed.RelationKey{Kind: kind, User: reader, Target: other}] = *ties[i].Of(kind)
		}
	}
	return facts, nil
}

// candidates returns the posts in span by the reader and those they follow, and the reader with their favorites.
// Posts that sampling must drop are left out here, or a heavy follower's would not fit in memory.
func candidates(ctx context.Context, s store.Store, reader string, span feed.Span, keep float64) (keys []feed.PostKey, exempt map[string]bool, err error) {
	exempt = map[string]bool{reader: true}
	add := func(authors []string) error {
		feeds, err := s.Feeds(ctx, authors, span, math.MaxInt32)
		for _, e := range slices.Concat(feeds...) {
			if exempt[e.Author] || feed.Keeps(reader, e.PostKey, keep) {
				keys = append(keys, e.PostKey)
			}
		}
		return err
	}
	for page, err := range store.Pages(ctx, s, store.List{User: reader, Kind: feed.Follows}, store.AllRanges, "", 1000) {
		if err != nil {
			return nil, nil, err
		}
		for _, m := range page {
			if m.Favorite() {
				exempt[m.ID] = true
			}
		}
		if err := add(store.ActiveIDs(page)); err != nil {
			return nil, nil, err
		}
	}
	err = add([]string{reader})
	return keys, exempt, err
}
