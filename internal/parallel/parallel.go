// Package parallel holds the few shapes of concurrency that Fanline uses: a bounded loop, a shared pass, a
// refresh on demand and a pause.
package parallel

import (
	"context"
	"sync/atomic"
	"time"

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

// Sleep waits for d and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Slots bounds how many callers do something at once. Its capacity is the bound.
type Slots chan struct{}

// Do runs do once a slot is free.
func (s Slots) Do(ctx context.Context, do func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}
