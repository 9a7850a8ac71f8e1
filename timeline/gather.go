package timeline

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/stats"
	"github.com/fanline/fanline/internal/store"
)

// gatherer finds the newest entries that a reader keeps in the feeds of many authors. It holds only the best so far.
// Once it has enough, their oldest is a floor below which no feed is read, so most authors cost an empty answer.
type gatherer struct {
	posts  store.Posts
	reader string
	keep   float64
	span   feed.Span
	want   int

	top     []feed.Entry // fewer than want means that the span holds no more
	dropped bool         // sampling left something out
}

// exempt returns an author whose posts are all kept.
func exempt(id string) store.Member {
	return store.Member{ID: id, Link: feed.NewLink(feed.Follows, feed.Stamp{}, true, true, false)}
}

func (g *gatherer) add(ctx context.Context, authors []store.Member) error {
	for group := range slices.Chunk(authors, 1000) {
		// A few times each author's fair share; the rare author with more is asked again.
		each := min(2+int(3*float64(g.want)/g.keep/float64(len(group))), g.want+1)
		feeds, err := g.posts.Feeds(ctx, store.ActiveIDs(group), g.span, each)
		if err != nil {
			return fmt.Errorf("gather from feeds: %w", err)
		}
		for i, entries := range feeds {
			g.take(group[i], entries)
		}
		g.cut()
		for i, entries := range feeds {
			for asked := each; len(entries) == asked && g.span.Holds(entries[asked-1]); g.cut() {
				rest := g.span.Below(entries[asked-1])
				asked = min(4*asked, 2000)
				more, err := g.posts.Feeds(ctx, []string{group[i].ID}, rest, asked)
				if err != nil {
					return fmt.Errorf("gather from a feed: %w", err)
				}
				entries = more[0]
				g.take(group[i], entries)
			}
		}
	}
	return nil
}

func (g *gatherer) take(author store.Member, entries []feed.Entry) {
	for _, e := range entries {
		if author.Favorite() || feed.Keeps(g.reader, e.PostKey, g.keep) {
			g.top = append(g.top, e)
		} else {
			g.dropped = true
		}
	}
}

func (g *gatherer) cut() {
	if g.top = newest(g.top, g.want); len(g.top) == g.want {
		g.span = g.span.Above(g.top[g.want-1].Time - 1)
	}
}

// follows yields the accounts that a reader follows, a page at a time.
func (s *Service) follows(ctx context.Context, reader string) iter.Seq2[[]store.Member, error] {
	return func(yield func([]store.Member, error) bool) {
		for page, err := range store.Pages(ctx, s.store, store.List{User: reader, Kind: feed.Follows}, store.AllRanges, "", 2000) {
			if err != nil {
				err = fmt.Errorf("list follows: %w", err)
			}
			if !yield(slices.DeleteFunc(slices.Clone(page), func(m store.Member) bool { return !m.Active() }), err) {
				return
			}
		}
	}
}

// admissionWait is how long a read waits for its turn to gather, so that a short burst is not refused.
const admissionWait = 500 * time.Millisecond

// admission bounds the reads that gather at once, and those that wait to.
type admission struct {
	running, waiting chan struct{}
	stats            *stats.Stats
}

func newAdmission(limit int, s *stats.Stats) *admission {
	return &admission{running: make(chan struct{}, limit), waiting: make(chan struct{}, 16*limit), stats: s}
}

func (a *admission) enter(ctx context.Context) (leave func(), err error) {
	select {
	case a.waiting <- struct{}{}:
		defer func() { <-a.waiting }()
		select {
		case a.running <- struct{}{}:
			a.stats.Gathers.Add(1)
			return func() { <-a.running }, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(admissionWait):
		}
	default:
	}
	a.stats.GathersRefused.Add(1)
	return nil, feed.Overload("GATHER_LIMIT", "too many reads are reaching past their stored timelines; retry later")
}
