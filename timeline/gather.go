package timeline

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/fanline/fanline/internal/domain"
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

	top     []domain.Entry // fewer than want means that the span holds no more
	dropped bool           // sampling left something out
}

// exempt returns an author whose posts are all kept.
func exempt(id string) store.Member {
	return store.Member{ID: id, RelationState: domain.NewRelationState(domain.Follows, domain.Stamp{}, true, true, false)}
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
			for asked := each; len(entries) == asked && g.span.Holds(entries[asked-1].Entry); g.cut() {
				rest := g.span.Below(entries[asked-1].Entry)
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

func (g *gatherer) take(author store.Member, entries []domain.FeedEntry) {
	for _, e := range entries {
		if author.Favorite() || sampling.KeepsEntry(g.reader, e, g.keep) {
			g.top = append(g.top, e.Entry)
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

// follows yields, a page at a time, the accounts that a reader follows and no mute or block silences.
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
				if relationship.Follow.Active() && !relationship.Silenced() {
					heard = append(heard, store.Member{ID: ids[i], RelationState: relationship.Follow})
				}
			}
			if !yield(heard, nil) {
				return
			}
		}
	}
}
