package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// source is an ordered stream of entries, such as a stored window or an author's feed.
type source interface {
	// next returns the newest entries in span, at most want, and the part of span that they leave.
	next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error)
	// above returns the oldest entries that are newer than from, oldest first. Fewer than want are all that there are.
	above(ctx context.Context, from domain.Entry, want int) ([]domain.Entry, error)
}

// merge is the source of all that its sources hold. Each is read only as far down as those before it have reached, so
// the fullest should come first.
type merge []source

func (m merge) next(ctx context.Context, span domain.Span, want int) (all []domain.Entry, rest domain.Span, err error) {
	rest, covered := span.Through(0), span
	for i, s := range m {
		entries, left, err := s.next(ctx, covered, want)
		if err != nil {
			return nil, span, err
		}
		raised := !left.Empty() && domain.NewestFirst(left.Before, rest.Before) < 0
		if raised {
			rest, covered = span.Below(left.Before), covered.Above(left.Before.Time-1)
		}
		if i == 0 {
			all = entries
		} else if len(entries) > 0 || raised {
			if all = newest(slices.DeleteFunc(slices.Concat(all, entries), rest.Holds), want); len(all) == want {
				rest = span.Below(all[want-1])
			}
		}
	}
	return all, rest, nil
}

func (m merge) above(ctx context.Context, from domain.Entry, want int) (all []domain.Entry, err error) {
	for _, s := range m {
		entries, err := s.above(ctx, from, want)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return oldest(all, want), nil
}

// storedFeed is the source of one feed, read from the store.
type storedFeed struct {
	*request
	feed domain.Feed
}

func (f storedFeed) excluded() bool {
	return f.feed.Kind == domain.AuthorFeed && f.excludes(f.feed.Name)
}

func (f storedFeed) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if f.excluded() {
		return nil, span.Through(0), nil
	}
	feeds, err := f.store.Entries(ctx, []domain.Feed{f.feed}, span, want)
	if err != nil {
		return nil, span, fmt.Errorf("read a feed: %w", err)
	}
	return feeds[0], after(span, feeds[0], want, 0), nil
}

func (f storedFeed) above(ctx context.Context, from domain.Entry, want int) ([]domain.Entry, error) {
	if f.excluded() {
		return nil, nil
	}
	return oldestAbove(ctx, f.store, []domain.Feed{f.feed}, from, want)
}

// after returns what is left of span once entries are taken. Fewer than want entries were all there is above floor.
func after(span domain.Span, entries []domain.Entry, want int, floor domain.Micros) domain.Span {
	if len(entries) < want {
		return span.Through(floor)
	}
	return span.Below(entries[len(entries)-1])
}

// newest sorts entries and returns the first n distinct ones, and oldest does so from the other end.
func newest(entries []domain.Entry, n int) []domain.Entry {
	return first(entries, n, domain.NewestFirst)
}
func oldest(entries []domain.Entry, n int) []domain.Entry {
	return first(entries, n, domain.OldestFirst)
}

func first(entries []domain.Entry, n int, order func(a, b domain.Entry) int) []domain.Entry {
	slices.SortFunc(entries, order)
	entries = slices.Compact(entries)
	return entries[:min(n, len(entries))]
}
