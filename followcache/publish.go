package followcache

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
)

// Recount brings the stored totals up to date with these follows and publishes them. Calls must not overlap within
// a process whose board is not shared.
func (c *Cache) Recount(ctx context.Context, follows []domain.RelationKey) error {
	users, err := c.totals.Recount(ctx, follows, min(c.floors.Follows, c.floors.Followers))
	if err != nil {
		return fmt.Errorf("recount follows: %w", err)
	}
	failpoint.Pass(failpoint.Recounted)
	return c.publish(ctx, c.board, users)
}

func (c *Cache) publish(ctx context.Context, board Board, users []string) error {
	slices.Sort(users)
	for group := range slices.Chunk(slices.Compact(users), 2000) {
		counts, err := c.totals.Counts(ctx, group)
		// Two processes can publish one count in the wrong order, so each checks afterwards that its value still stands.
		for round := 0; err == nil && len(counts) > 0; round++ {
			if round == 10 {
				return errors.New("publish counts: they keep changing")
			}
			if err = board.Put(ctx, counts); err != nil || !c.config.Shared {
				break
			}
			counts, err = c.changed(ctx, counts)
		}
		if err != nil {
			return fmt.Errorf("publish counts: %w", err)
		}
	}
	return nil
}

// changed returns the stored totals that differ from those published.
func (c *Cache) changed(ctx context.Context, published []domain.Count) ([]domain.Count, error) {
	users := make([]string, len(published))
	for i, count := range published {
		users[i] = count.User
	}
	stored, err := c.totals.Counts(ctx, users)
	var differ []domain.Count
	for i, count := range stored {
		if count != published[i] {
			differ = append(differ, count)
		}
	}
	return differ, err
}
