// Package baseline holds the fan-out that load tests measure Fanline's against.
package baseline

import (
	"context"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

const (
	pageSize = fanout.SharedFrom
	// WritesAtOnce is how many of one page's rows are in flight.
	WritesAtOnce = 1000
)

type classic struct {
	store    store.ListReader
	write    Write
	sampling *sampling.Policy
	stats    *stats.Stats
	posts    parallel.Slots
}

// Write gives one reader a post's row.
type Write func(ctx context.Context, reader string, post *domain.Post) error

// Classic returns the starting point that Bluesky published: a write for each follower, 1,000 at once, and each page of
// 10,000 finished before the next is fetched.
func Classic(s fanout.Store, policy *sampling.Policy, measured *stats.Stats) fanout.Pusher {
	write := func(ctx context.Context, reader string, post *domain.Post) error {
		return store.AppendPost(ctx, s, reader, post)
	}
	return classic{s, write, policy, measured, make(parallel.Slots, fanout.FetchingAtOnce)}
}

func (c classic) Push(ctx context.Context, post *domain.Post) error {
	return c.posts.Do(ctx, func() error {
		began := time.Now()
		for members, err := range store.Pages(ctx, c.store, store.List{User: post.Author, Kind: domain.Followers}, store.AllRanges, "", pageSize) {
			if err != nil {
				return err
			}
			readers, dropped, err := c.sampling.Sample(ctx, post.FeedEntry(), members)
			if err != nil {
				return err
			}
			err = parallel.Each(ctx, WritesAtOnce, readers, func(ctx context.Context, _ int, reader string) error {
				return c.write(ctx, reader, post)
			})
			if err != nil {
				return err
			}
			c.stats.CountPage(len(readers), dropped, began)
			began = time.Now()
		}
		return nil
	})
}
