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

// authorFeed is the source of one author's own posts.
type authorFeed struct {
	*request
	author string
}

func (a authorFeed) next(ctx context.Context, span domain.Span, want int) ([]domain.Entry, domain.Span, error) {
	if a.excludes(a.author) {
		return nil, span.Through(0), nil
	}
	feeds, err := a.store.Feeds(ctx, []string{a.author}, span, want)
	if err != nil {
		return nil, span, fmt.Errorf("read a feed: %w", err)
	}
	entries := domain.EntriesOf(feeds[0])
	return entries, after(span, entries, want, 0), nil
}

// after returns what is left of span once entries are taken. Fewer than want entries were all there is above floor.
func after(span domain.Span, entries []domain.Entry, want int, floor domain.Micros) domain.Span {
	if len(entries) < want {
		return span.Through(floor)
	}
	return span.Below(entries[len(entries)-1])
}

// newest sorts entries and returns the first n distinct ones.
func newest(entries []domain.Entry, n int) []domain.Entry {
	slices.SortFunc(entries, domain.NewestFirst)
	entries = slices.Compact(entries)
	return entries[:min(n, len(entries))]
}
