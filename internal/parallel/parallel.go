// Package parallel runs a loop's body concurrently, within a bound.
package parallel

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, at most limit at once, and stops at the first error. A single item runs on the
// caller's goroutine.
func Each[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	if len(items) == 1 {
		return do(ctx, 0, items[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(limit, len(items)) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(ctx, i, items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
