package fanout

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

const classicWritesAtOnce = 1000

// pushClassic is the starting point that Bluesky published, kept so that load tests can measure against it: a write for
// each follower, 1,000 at once, and each page of 10,000 finished before the next is fetched.
func (w *Worker) pushClassic(ctx context.Context, post *feed.Post) error {
	// As many posts at once as the pipeline fetches for, which bounds the writes in flight.
	w.fetching <- struct{}{}
	defer func() { <-w.fetching }()
	stats, began := w.outbox.Stats, time.Now()
	for members, err := range store.Pages(ctx, w.store, followersOf(post), store.AllRanges, "", pageSize) {
		if err != nil {
			return err
		}
		readers, dropped, err := w.sampler.Sample(ctx, post.FeedEntry(), members)
		if err != nil {
			return err
		}
		err = parallel.Each(ctx, classicWritesAtOnce, readers, func(ctx context.Context, _ int, reader string) error {
			return store.AppendPost(ctx, w.store, reader, post)
		})
		if err != nil {
			return err
		}
		countPage(stats, len(readers), dropped, began)
		began = time.Now()
	}
	return nil
}
