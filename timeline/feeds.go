package timeline

import (
	"container/heap"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// A process keeps the newest entries of the feeds that it merges: many of a topic or a pulled author, which a few
// readers would otherwise outrun, and fewer of each of a list's members.
const (
	deepFeed    = 256
	shallowFeed = 64
)

type feedKey struct {
	domain.Feed
	byArrival bool
	depth     int
}

// feedCache merges feeds. Once they are cached that takes no store call, until a page reaches below what is kept.
type feedCache struct {
	*cache[feedKey, []domain.Entry]
	store Store
}

// appendCachedFeeds adds the subjects of a post's feeds. Its parent's replies are not among them: those are read from the
// store, so that whoever replies sees that at once on any process.
func appendCachedFeeds(subjects []domain.Subject, post *domain.Post) []domain.Subject {
	for _, feed := range append(post.SharedFeeds(), domain.Feed{Name: post.Author}) {
		if feed.Kind != domain.RepliesFeed {
			subjects = append(subjects, feed.Subject())
		}
	}
	return subjects
}

func newFeedCache(s Store, bytes uint64, heard func() time.Time) *feedCache {
	return &feedCache{store: s, cache: newCache(bytes, cacheSource[feedKey, []domain.Entry]{
		heard: heard, subject: feedKey.Subject,
		// The keys of one load differ only in their feeds.
		load: func(ctx context.Context, keys []feedKey) ([][]domain.Entry, error) {
			feeds, whole := make([]domain.Feed, len(keys)), domain.Since(0)
			for i, key := range keys {
				feeds[i], whole.ByArrival = key.Feed, key.byArrival
			}
			return s.Entries(ctx, feeds, whole, keys[0].depth)
		},
		size: func(key feedKey, feed []domain.Entry) int {
			n := 260 + len(key.Name)
			for _, e := range feed {
				if n += 56 + len(e.ID); key.Kind != domain.AuthorFeed {
					n += len(e.Author)
				}
			}
			return n
		},
	})}
}

// feedSet is the source of all that some feeds hold.
type feedSet struct {
	cache *feedCache
	feeds []domain.Feed
	depth int
}

func (f feedSet) cached(ctx context.Context, byArrival bool) ([]loaded[[]domain.Entry], error) {
	keys, found := make([]feedKey, len(f.feeds)), make([]loaded[[]domain.Entry], len(f.feeds))
	for i, feed := range f.feeds {
		keys[i] = feedKey{feed, byArrival, f.depth}
	}
	return found, domain.Wrap("read feeds", f.cache.fill(ctx, keys, nil, func(i int) *loaded[[]domain.Entry] { return &found[i] }))
}

func (f feedSet) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if len(f.feeds) == 0 || span.Empty() {
		return nil, span.Through(0), nil
	}
	cached, err := f.cached(ctx, span.ByArrival)
	if err != nil {
		return nil, span, err
	}
	all := make(runs, 0, len(cached))
	var deeper []domain.Feed
	for i := range cached {
		entries := cached[i].value
		cut := len(entries) == f.depth && entries[f.depth-1].Time > span.After
		if len(entries) > 0 && domain.NewestFirst(span.Before, entries[0]) >= 0 {
			entries = entries[sort.Search(len(entries), func(j int) bool { return domain.NewestFirst(span.Before, entries[j]) < 0 }):]
		}
		if len(entries) > 0 && entries[0].Time > span.After {
			all = append(all, run{entries, cut})
		} else if cut {
			deeper = append(deeper, f.feeds[i])
		}
	}
	if len(deeper) > 0 {
		more, err := f.cache.store.Entries(ctx, deeper, span, want)
		if err != nil {
			return nil, span, domain.Wrap("read feeds", err)
		}
		for _, entries := range more {
			if len(entries) > 0 {
				all = append(all, run{entries, len(entries) == want})
			}
		}
	}
	entries, rest := all.take(span, want)
	return entries, rest, nil
}

func (f feedSet) above(ctx context.Context, from domain.Entry, want int) ([]domain.Entry, error) {
	cached, err := f.cached(ctx, false)
	if err != nil {
		return nil, err
	}
	var found []domain.Entry
	var deeper []domain.Feed
	for i := range cached {
		entries := cached[i].value
		if newer := sort.Search(len(entries), func(j int) bool { return domain.NewestFirst(entries[j], from) >= 0 }); newer == f.depth {
			deeper = append(deeper, f.feeds[i])
		} else {
			found = append(found, entries[max(0, newer-want):newer]...)
		}
	}
	more, err := oldestAbove(ctx, f.cache.store, deeper, from, want)
	return oldest(append(found, more...), want), err
}

// run is a stretch of one feed, newest first. If it is cut, the feed goes on below it.
type run struct {
	entries []domain.Entry
	cut     bool
}

// runs is a heap with the newest entry on top. It only shrinks.
type runs []run

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return domain.NewestFirst(r[i].entries[0], r[j].entries[0]) < 0 }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(any)          {}
func (r *runs) Pop() any          { *r = (*r)[:len(*r)-1]; return nil }

// take merges the runs until it has want entries or one that is cut has ended, and returns what that leaves of span.
func (r runs) take(span domain.Span, want int) ([]domain.Entry, domain.Span) {
	taken := make([]domain.Entry, 0, min(want, 128))
	for heap.Init(&r); len(r) > 0 && r[0].entries[0].Time > span.After; {
		e := r[0].entries[0]
		if len(taken) == 0 || taken[len(taken)-1] != e { // a post may be under several topics
			taken = append(taken, e)
		}
		switch r[0].entries = r[0].entries[1:]; {
		case len(taken) == want, len(r[0].entries) == 0 && r[0].cut:
			return taken, span.Below(e)
		case len(r[0].entries) == 0:
			heap.Pop(&r)
		default:
			heap.Fix(&r, 0)
		}
	}
	return taken, span.Through(0)
}

// oldestAbove reads the oldest entries of many feeds that are newer than from. It asks each for a few times its fair
// share, and then the few that have more for all that could matter.
func oldestAbove(ctx context.Context, s Store, feeds []domain.Feed, from domain.Entry, want int) (best []domain.Entry, err error) {
	for limit := min(want, 2+3*want/max(1, len(feeds))); len(feeds) > 0; limit = want {
		found, err := s.EntriesAbove(ctx, feeds, from, limit)
		if err != nil {
			return nil, domain.Wrap("read feeds", err)
		}
		best = oldest(slices.Concat(append(found, best)...), want)
		var more []domain.Feed
		for i, entries := range found {
			if limit < want && len(entries) == limit && (len(best) < want || domain.OldestFirst(entries[limit-1], best[want-1]) < 0) {
				more = append(more, feeds[i])
			}
		}
		feeds = more
	}
	return best, nil
}
