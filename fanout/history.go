package fanout

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// outdateFollowers makes imported posts by these authors appear: each window that should hold them is rebuilt when
// it is next read.
func (f *Fanout) outdateFollowers(ctx context.Context, authors []string) error {
	slices.Sort(authors)
	authors = slices.Compact(authors)
	if err := f.store.Outdate(ctx, authors); err != nil {
		return fmt.Errorf("mark timelines outdated: %w", err)
	}
	return domain.Wrap("mark timelines outdated", parallel.Each(ctx, 8, authors, func(ctx context.Context, _ int, author string) error {
		if f.strategy(author) == Pull {
			return f.pull(ctx, author)
		}
		for page, err := range store.Pages(ctx, f.store, followersOf(author), store.AllRanges, "", 5000) {
			if err == nil {
				err = f.store.Outdate(ctx, store.ActiveIDs(page))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}
