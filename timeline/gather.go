package timeline

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
)

// gatherer finds the newest entries that a reader keeps in the feeds of many authors. It holds only the best so far.
// Once it has enough, their oldest is a floor below which no feed is read, so most authors cost an empty answer.
type gatherer struct {
	posts  Store
	reader string
	keep   float64
	span   domain.Span
	want   int
	// earlier, if set, is what earlier gathers of the same read have fetched, so that no stretch of a feed is read twice.
	earlier map[feedName]fetched

	top     []domain.Entry // fewer than want means that the span holds no more
	dropped bool           // sampling left something out
}

// exempt returns an author whose posts are all kept.
func exempt(id string) store.Member {
	return store.Member{ID: id, RelationState: domain.NewRelationState(domain.Follows, domain.Stamp{}, true, true, false)}
}

type feedName struct {
	author    string
	byArrival bool
}

// fetched is all of a feed's entries that are older than from, down to and including to.
type fetched struct {
	from, to domain.Entry
	entries  []domain.FeedEntry
}

// openFeed is an author's feed during a gather.
type openFeed struct {
	store.Member
	fetched
	taken int // how many of the entries the gather has looked at
}

func (g *gatherer) open(author store.Member) *openFeed {
	known, found := g.earlier[feedName{author.ID, g.span.ByArrival}]
	if from := g.span.Before; !found || domain.NewestFirst(from, known.from) < 0 || domain.NewestFirst(known.to, from) < 0 {
		known = fetched{from: from, to: from}
	}
	return &openFeed{Member: author, fetched: known}
}

func (g *gatherer) add(ctx context.Context, authors []store.Member) error {
	for group := range slices.Chunk(authors, 1000) {
		feeds := make([]*openFeed, len(group))
		for i, author := range group {
			feeds[i] = g.open(author)
		}
		// A few times each author's fair share; the rare author with more is asked again.
		limit := min(2+int(3*float64(g.want)/g.keep/float64(len(group))), g.want+1)
		for unread := g.take(slices.Clone(feeds)); len(unread) > 0; unread, limit = g.take(unread), min(4*limit, 2000) {
			if err := g.fetch(ctx, unread, limit); err != nil {
				return fmt.Errorf("gather from feeds: %w", err)
			}
		}
		for i := 0; g.earlier != nil && i < len(feeds); i++ {
			g.earlier[feedName{feeds[i].ID, g.span.ByArrival}] = feeds[i].fetched
		}
	}
	return nil
}

// fetch reads on in each feed, with one call for all that have come equally far.
func (g *gatherer) fetch(ctx context.Context, feeds []*openFeed, limit int) error {
	byPlace := map[domain.Entry][]*openFeed{}
	for _, f := range feeds {
		byPlace[f.to] = append(byPlace[f.to], f)
	}
	return parallel.Each(ctx, 16, slices.Collect(maps.Values(byPlace)), func(ctx context.Context, _ int, same []*openFeed) error {
		span, ids := g.span.Below(same[0].to), make([]string, len(same))
		for i, f := range same {
			ids[i] = f.ID
		}
		found, err := g.posts.Feeds(ctx, ids, span, limit)
		for i, entries := range found {
			if same[i].entries, same[i].to = append(same[i].entries, entries...), span.Through(span.After).Before; len(entries) == limit {
				same[i].to = entries[limit-1].Entry
			}
		}
		return err
	})
}

// take keeps the best of what has been fetched, and returns the feeds that may still hold better.
func (g *gatherer) take(feeds []*openFeed) []*openFeed {
	for _, f := range feeds {
		for _, e := range f.entries[f.taken:] {
			switch {
			case !g.span.Holds(e.Entry):
			case f.Favorite() || sampling.KeepsEntry(g.reader, e, g.keep):
				g.top = append(g.top, e.Entry)
			default:
				g.dropped = true
			}
		}
		f.taken = len(f.entries)
	}
	if g.top = newest(g.top, g.want); len(g.top) == g.want {
		g.span = g.span.Above(g.top[g.want-1].Time - 1)
	}
	return slices.DeleteFunc(feeds, func(f *openFeed) bool { return g.span.Below(f.to).Empty() })
}

// follows yields, a page at a time, the accounts that a reader follows and no mute or block silences for good.
func (s *Service) follows(ctx context.Context, reader string) iter.Seq2[[]store.Member, error] {
	return func(yield func([]store.Member, error) bool) {
		for page, err := range store.Pages(ctx, s.store, store.List{User: reader, Kind: domain.Follows}, store.AllRanges, "", 2000) {
			var relationships []domain.Relationship
			ids := store.ActiveIDs(page)
			if err == nil {
				relationships, err = s.store.Relationships(ctx, reader, ids)
			}
			if err != nil {
				yield(nil, fmt.Errorf("list follows: %w", err))
				return
			}
			heard := make([]store.Member, 0, len(ids))
			for i, relationship := range relationships {
				if relationship.Follow.Active() && !relationship.SilencedForGood() {
					heard = append(heard, store.Member{ID: ids[i], RelationState: relationship.Follow})
				}
			}
			if !yield(heard, nil) {
				return
			}
		}
	}
}
