package timeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// ViewLifetime is how long a cluster node reuses the watermark and the set of pulled authors.
	ViewLifetime = 100 * time.Millisecond
	viewTimeout  = 2 * time.Second
	// recentPosts is how many of each pulled author's entries a process keeps.
	recentPosts = 256
)

// view is the watermark and then the pulled authors, read in that order, so that every pulled post up to the
// watermark is in it.
type view struct {
	watermark domain.Micros
	authors   map[string]int64
	stale     bool // they could not be read again
	expires   time.Time
}

// pulled merges in the feeds of accounts that are too large to push. With warm caches that takes no store call.
type pulled struct {
	store  Store
	shared bool

	loading sync.Mutex
	last    atomic.Pointer[view]
	expired atomic.Pointer[time.Time] // views read before this are not reused

	followed *otter.Cache[string, followedAuthors]
	recent   *otter.Cache[feedName, recentFeed]
}

// followedAuthors is the pulled authors that a reader followed. An unfollow need not reach it, as each post is checked.
type followedAuthors struct {
	asOf    [3]int64 // the size of the pulled set, which only grows, and the header's counters
	authors []string
}

type feedName struct {
	author    string
	byArrival bool
}

type recentFeed struct {
	asOf    int64 // the author's number in the pulled set
	entries []domain.Entry
}

func newPulled(s Store) *pulled {
	p := &pulled{
		store: s, shared: s.Info().Shared,
		followed: otter.Must(&otter.Options[string, followedAuthors]{
			MaximumWeight: 32 << 20,
			Weigher:       func(reader string, f followedAuthors) uint32 { return uint32(160 + len(reader) + 16*len(f.authors)) },
		}),
		recent: otter.Must(&otter.Options[feedName, recentFeed]{MaximumSize: 4000}),
	}
	p.last.Store(&view{})
	p.expire()
	return p
}

func (p *pulled) expire() { p.expired.Store(new(time.Now())) }

func (p *pulled) current() (view, bool) {
	last := *p.last.Load()
	return last, time.Now().Before(last.expires) && last.expires.Add(-ViewLifetime).After(*p.expired.Load())
}

func (p *pulled) view(ctx context.Context) view {
	if !p.shared {
		return p.read(ctx)
	}
	if last, fresh := p.current(); fresh {
		return last
	}
	asked := time.Now()
	p.loading.Lock()
	defer p.loading.Unlock()
	// A view that was read after this call began is as good as a new one, however long that took.
	if last, fresh := p.current(); fresh || last.expires.Add(-ViewLifetime).After(asked) {
		return last
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), viewTimeout)
	defer cancel()
	next := p.read(ctx)
	p.last.Store(&next)
	return next
}

func (p *pulled) read(ctx context.Context) view {
	next := view{expires: time.Now().Add(ViewLifetime)}
	var err error
	if next.watermark, err = p.store.Watermark(ctx); err == nil {
		next.authors, err = p.store.Pulled(ctx)
	}
	if err != nil {
		next = *p.last.Load()
		next.stale, next.expires = true, time.Now().Add(ViewLifetime)
	}
	return next
}

// pulledFeeds is the source of the pulled authors that a window's reader follows. It must be merged after that window,
// whose gathers cover these authors too.
type pulledFeeds struct{ *window }

func (f pulledFeeds) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if len(f.view.authors) == 0 || f.gathered || f.gatherAll || span.Empty() {
		return nil, span.Through(0), nil
	}
	entries, err := f.pulled.entries(ctx, f.window, span, want)
	entries = newest(entries, want)
	return entries, after(span, entries, want, 0), err
}

// entries returns, in no order, at least the newest want entries in span.
func (p *pulled) entries(ctx context.Context, h *window, span domain.Span, want int) ([]domain.Entry, error) {
	authors, err := p.followedBy(ctx, h.view, h.reader, h.header)
	if err != nil {
		return nil, err
	}
	authors = slices.DeleteFunc(slices.Clone(authors), h.excludes)
	feeds, err := p.recentFeeds(ctx, h.view, authors, span.ByArrival)
	if err != nil {
		return nil, err
	}
	var found []domain.Entry
	var deeper []string
	for i, all := range feeds {
		from := sort.Search(len(all), func(j int) bool { return domain.NewestFirst(span.Before, all[j]) < 0 })
		to := sort.Search(len(all), func(j int) bool { return all[j].Time <= span.After })
		if to == recentPosts && to-from < want {
			deeper = append(deeper, authors[i])
		} else if from < to {
			found = append(found, all[from:min(to, from+want)]...)
		}
	}
	if len(deeper) > 0 {
		feeds, err := p.store.Feeds(ctx, deeper, span, want)
		if err != nil {
			return nil, fmt.Errorf("read pulled feeds: %w", err)
		}
		found = append(found, domain.EntriesOf(slices.Concat(feeds...))...)
	}
	return found, nil
}

func (p *pulled) followedBy(ctx context.Context, v view, reader string, w domain.Header) ([]string, error) {
	asOf := [...]int64{int64(len(v.authors)), w.Follows, w.Stale}
	if known, found := p.followed.GetIfPresent(reader); found && known.asOf == asOf {
		return known.authors, nil
	}
	all := slices.Collect(maps.Keys(v.authors))
	relationships, err := p.store.Relationships(ctx, reader, all)
	if err != nil {
		return nil, fmt.Errorf("find followed pulled authors: %w", err)
	}
	var authors []string
	for i, author := range all {
		if relationships[i].Follow.Active() {
			authors = append(authors, author)
		}
	}
	p.followed.Set(reader, followedAuthors{asOf, authors})
	return authors, nil
}

func (p *pulled) recentFeeds(ctx context.Context, v view, authors []string, byArrival bool) ([][]domain.Entry, error) {
	feeds := make([][]domain.Entry, len(authors))
	var outdated []string
	var at []int
	for i, author := range authors {
		if known, found := p.recent.GetIfPresent(feedName{author, byArrival}); found && known.asOf >= v.authors[author] {
			feeds[i] = known.entries
		} else {
			outdated, at = append(outdated, author), append(at, i)
		}
	}
	if len(outdated) == 0 {
		return feeds, nil
	}
	whole := domain.Since(0)
	whole.ByArrival = byArrival
	loaded, err := p.store.Feeds(ctx, outdated, whole, recentPosts)
	if err != nil {
		return nil, fmt.Errorf("read pulled feeds: %w", err)
	}
	for j, author := range outdated {
		feeds[at[j]] = domain.EntriesOf(loaded[j])
		p.recent.Set(feedName{author, byArrival}, recentFeed{v.authors[author], feeds[at[j]]})
	}
	return feeds, nil
}
