package timeline

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

const (
	// recentPosts is how many of each pulled author's entries a process keeps.
	recentPosts = 256
	// Up to fewAuthors pulled authors are checked against a reader's relations, in one read. For more, the reader's follows
	// are listed, so the cost never grows with the authors that the reader does not follow.
	fewAuthors = 100
)

// pulled merges in the feeds of accounts that are too large to push. With warm caches that takes no store call.
type pulled struct {
	store Store

	mu      sync.RWMutex
	authors []string // in the order in which this process heard of them; nobody leaves
	set     map[string]bool

	followed *otter.Cache[string, followedAuthors]
	recent   *cache[feedName, []domain.Entry]
}

// followedAuthors is the pulled authors that a reader followed. An unfollow need not reach it, as each post is checked.
type followedAuthors struct {
	counters [2]int64 // of the reader's header
	checked  int      // how many of the pulled authors
	authors  []string
}

type feedName struct {
	author    string
	byArrival bool
}

func newPulled(s Store, bytes uint64, heard func() time.Time) *pulled {
	p := &pulled{store: s, set: map[string]bool{}, followed: otter.Must(&otter.Options[string, followedAuthors]{
		MaximumWeight: bytes / 3,
		Weigher:       func(reader string, f followedAuthors) uint32 { return uint32(220 + len(reader) + 64*len(f.authors)) },
	})}
	p.recent = newCache(bytes*2/3, cacheSource[feedName, []domain.Entry]{load: p.loadRecent, heard: heard, size: func(name feedName, feed []domain.Entry) int {
		n := 240 + len(name.author)
		for _, e := range feed {
			n += 48 + len(e.ID)
		}
		return n
	}})
	return p
}

// add notes that authors are pulled, and that their feeds have changed.
func (p *pulled) add(authors []string) {
	if len(authors) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, author := range authors {
		p.recent.forget(feedName{author, false})
		p.recent.forget(feedName{author, true})
		if !p.set[author] {
			author = strings.Clone(author)
			p.set[author], p.authors = true, append(p.authors, author)
		}
	}
}

func (p *pulled) all() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.authors
}

func (p *pulled) has(author string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.set[author]
}

// pulledFeeds is the source of the pulled authors that a window's reader follows. It must be merged after that window,
// whose gathers cover these authors too.
type pulledFeeds struct{ *window }

func (f pulledFeeds) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if f.gathered || f.gatherAll || span.Empty() || len(f.pulled.all()) == 0 {
		return nil, span.Through(0), nil
	}
	authors, err := f.pulled.followedBy(ctx, f.reader, f.header, f.config.Counts.Snapshot().Follows(f.reader))
	if err != nil {
		return nil, span, fmt.Errorf("find followed pulled authors: %w", err)
	}
	entries, err := f.pulled.entries(ctx, slices.DeleteFunc(slices.Clone(authors), f.excludes), span, want)
	entries = newest(entries, want)
	return entries, after(span, entries, want, 0), domain.Wrap("read pulled feeds", err)
}

// entries returns, in no order, at least the newest want entries in span.
func (p *pulled) entries(ctx context.Context, authors []string, span domain.Span, want int) ([]domain.Entry, error) {
	names, feeds := make([]feedName, len(authors)), make([]loaded[[]domain.Entry], len(authors))
	for i, author := range authors {
		names[i] = feedName{author, span.ByArrival}
	}
	if err := p.recent.fill(ctx, names, nil, func(i int) *loaded[[]domain.Entry] { return &feeds[i] }); err != nil {
		return nil, err
	}
	var found []domain.Entry
	var deeper []string
	for i := range feeds {
		all := feeds[i].value
		from := sort.Search(len(all), func(j int) bool { return domain.NewestFirst(span.Before, all[j]) < 0 })
		to := sort.Search(len(all), func(j int) bool { return all[j].Time <= span.After })
		if to == recentPosts && to-from < want {
			deeper = append(deeper, authors[i])
		} else if from < to {
			found = append(found, all[from:min(to, from+want)]...)
		}
	}
	if len(deeper) == 0 {
		return found, nil
	}
	more, err := p.store.Feeds(ctx, deeper, span, want)
	return append(found, domain.EntriesOf(slices.Concat(more...))...), err
}

// loadRecent takes feeds that are all in one order.
func (p *pulled) loadRecent(ctx context.Context, names []feedName) ([][]domain.Entry, error) {
	authors, whole := make([]string, len(names)), domain.Since(0)
	for i, name := range names {
		authors[i], whole.ByArrival = name.author, name.byArrival
	}
	feeds, err := p.store.Feeds(ctx, authors, whole, recentPosts)
	entries := make([][]domain.Entry, len(feeds))
	for i, feed := range feeds {
		entries[i] = domain.EntriesOf(feed)
	}
	return entries, err
}

// followedBy returns the pulled authors that a reader follows. follows is their cached count, which may be 0.
func (p *pulled) followedBy(ctx context.Context, reader string, header domain.Header, follows int64) ([]string, error) {
	all, counters := p.all(), [...]int64{header.Follows, header.Stale}
	known, found := p.followed.GetIfPresent(reader)
	if !found || known.counters != counters {
		known = followedAuthors{counters: counters}
	}
	if known.checked >= len(all) {
		return known.authors, nil
	}
	var err error
	if unchecked := all[known.checked:]; int64(len(unchecked)) <= max(fewAuthors, follows/4) {
		var more []string
		more, err = p.followedAmong(ctx, reader, unchecked)
		known.authors = slices.Compact(slices.Sorted(slices.Values(append(more, known.authors...))))
	} else {
		known.authors, err = p.pulledAmongFollows(ctx, reader)
	}
	if known.checked = len(all); err == nil {
		p.followed.Set(strings.Clone(reader), known)
	}
	return known.authors, err
}

func (p *pulled) followedAmong(ctx context.Context, reader string, authors []string) (followed []string, err error) {
	relationships, err := p.store.Relationships(ctx, reader, authors)
	for i := range relationships {
		if relationships[i].Follow.Active() {
			followed = append(followed, authors[i])
		}
	}
	return followed, err
}

func (p *pulled) pulledAmongFollows(ctx context.Context, reader string) (followed []string, err error) {
	for page, err := range store.Pages(ctx, p.store, store.List{User: reader, Kind: domain.Follows}, store.AllRanges, "", 2000) {
		if err != nil {
			return nil, err
		}
		for _, m := range page {
			if m.Active() && p.has(m.ID) {
				followed = append(followed, strings.Clone(m.ID))
			}
		}
	}
	return followed, nil
}
