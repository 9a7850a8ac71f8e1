package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/model"
)

// loadFacts reads, past every cache and window, the facts that bear on a span of a reader's timeline.
func loadFacts(ctx context.Context, s Store, reader string, span domain.Span, keep float64) (model.Facts, error) {
	facts := model.New()
	keys, met, err := candidates(ctx, s, reader, span, keep)
	if err != nil {
		return facts, fmt.Errorf("read the followed feeds: %w", err)
	}
	topics, err := loadPreferences(ctx, s, reader, facts)
	if err != nil {
		return facts, fmt.Errorf("read preferences: %w", err)
	}
	tagged, err := s.Entries(ctx, domain.FeedsOf(domain.TopicFeed, topics...), span, math.MaxInt32)
	if err != nil {
		return facts, fmt.Errorf("read the followed topics: %w", err)
	}
	for _, e := range slices.Concat(tagged...) {
		keys = append(keys, e.PostKey)
	}
	// The posts, then their originals and parents, and for all the author's own posts that they answer, up to the first.
	for first, asked := true, map[domain.PostKey]bool{}; len(keys) > 0; first = false {
		posts, err := s.Posts(ctx, keys)
		if err != nil {
			return facts, fmt.Errorf("read posts: %w", err)
		}
		keys = nil
		for _, post := range slices.DeleteFunc(posts, func(p *domain.Post) bool { return p == nil }) {
			facts.Posts[post.PostKey], met[post.Author] = post, true
			if first && post.Original() != nil {
				keys = append(keys, *post.Original())
			}
			if to := post.ReplyTo; to != nil {
				met[to.Author] = true
				if (first || to.Author == post.Author) && !asked[*to] {
					keys, asked[*to] = append(keys, *to), true
				}
			}
		}
		keys = slices.DeleteFunc(keys, func(key domain.PostKey) bool { return facts.Posts[key] != nil })
	}
	others := slices.Collect(maps.Keys(met))
	relationships, err := s.Relationships(ctx, reader, others)
	if err != nil {
		return facts, fmt.Errorf("read relations: %w", err)
	}
	accounts, err := s.Accounts(ctx, others)
	if err != nil {
		return facts, fmt.Errorf("read accounts: %w", err)
	}
	for i, other := range others {
		facts.Accounts[other] = accounts[i]
		facts.Relations[domain.RelationKey{Kind: domain.Blocks, User: other, Target: reader}] = relationships[i].BlockedBy
		for _, sides := range domain.RelationKinds() {
			kind := sides[0]
			facts.Relations[domain.RelationKey{Kind: kind, User: reader, Target: other}] = *relationships[i].Of(kind)
		}
	}
	return facts, nil
}

// loadPreferences adds a reader's lists, the members of the exclusive ones, and their followed topics, which it returns.
func loadPreferences(ctx context.Context, s Store, reader string, facts model.Facts) (topics []string, err error) {
	groups := []domain.PreferenceGroup{{Kind: domain.FollowedTopics, User: reader}, {Kind: domain.Lists, User: reader}}
	for ; len(groups) > 0; groups = groups[1:] {
		preferences, err := s.PreferencesIn(ctx, groups[0])
		if err != nil {
			return nil, err
		}
		for _, p := range preferences {
			switch facts.Preferences[p.PreferenceKey] = p.PreferenceState; {
			case p.Active() && p.Kind == domain.FollowedTopics:
				topics = append(topics, p.Name)
			case p.Active() && p.Kind == domain.Lists && p.Exclusive:
				groups = append(groups, domain.PreferenceGroup{Kind: domain.ListMembers, User: reader, List: p.Name})
			}
		}
	}
	return topics, nil
}

// candidates returns the posts in span by the reader and those they follow, and the reader with their favorites.
// Posts that sampling must drop are left out here, or a heavy follower's would not fit in memory.
func candidates(ctx context.Context, s Store, reader string, span domain.Span, keep float64) (keys []domain.PostKey, exempt map[string]bool, err error) {
	exempt = map[string]bool{reader: true}
	add := func(authors []string) error {
		feeds, err := s.Feeds(ctx, authors, span, math.MaxInt32)
		for _, e := range slices.Concat(feeds...) {
			if exempt[e.Author] || sampling.KeepsEntry(reader, e, keep) {
				keys = append(keys, e.PostKey)
			}
		}
		return err
	}
	for page, err := range store.Pages(ctx, s, store.List{User: reader, Kind: domain.Follows}, store.AllRanges, "", 1000) {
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

// nthNewest returns the time of the nth newest entry that a reader keeps of the accounts that they follow and have not
// silenced, or 1 if there are fewer.
func nthNewest(ctx context.Context, s Store, reader string, n int, keep float64) (domain.Micros, error) {
	var newest []domain.Entry
	span := domain.Since(0)
	for page, err := range store.Pages(ctx, s, store.List{User: reader, Kind: domain.Follows}, store.AllRanges, "", 100) {
		if err != nil {
			return 0, err
		}
		authors := store.ActiveIDs(page)
		relationships, badRelationships := s.Relationships(ctx, reader, authors)
		feeds, badFeeds := s.Feeds(ctx, authors, span, int(2*float64(n)/keep))
		if err := cmp.Or(badRelationships, badFeeds); err != nil {
			return 0, err
		}
		for i, entries := range feeds {
			newest = append(newest, domain.EntriesOf(slices.DeleteFunc(entries, func(e domain.FeedEntry) bool {
				return relationships[i].SilencedForGood() || !relationships[i].Follow.Favorite() && !sampling.KeepsEntry(reader, e, keep)
			}))...)
		}
		if slices.SortFunc(newest, domain.NewestFirst); len(newest) >= n {
			newest, span = newest[:n], domain.Since(newest[n-1].Time)
		}
	}
	return max(span.After, 1), nil
}
