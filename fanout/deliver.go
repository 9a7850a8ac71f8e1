package fanout

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/store"
)

const (
	// pageSize is how many followers are fetched at a time.
	pageSize = SharedFrom
	// pagesInFlight bounds the pages of one range that are fetched but not yet stored.
	pagesInFlight = 8
	// Past hugeFrom pages, a post is large enough to fill an embedded store's memtables and stall everyone's writes.
	hugeFrom = 10
)

func followersOf(p *feed.Post) store.List { return store.List{User: p.Author, Kind: feed.Followers} }

// deliver takes a post to its followers, and reports whether that is done or has passed to the large lane.
//
// The post is in its author's feed by now, and only now are the followers read. A follow does the same the other way
// round, so at least one of the two sees the other.
func (w *Worker) deliver(ctx context.Context, record *feed.Record, post *feed.Post) (done bool, err error) {
	stats := w.outbox.Stats
	stats.DeliveryLag.Observe(w.age(record).Seconds())
	strategy := Choose(w.counts.Snapshot().Followers(post.Author), w.config.PullThreshold)
	switch {
	case strategy == Pull:
		// Readers merge an author's feed in for good once this is stored, so no later count can hide the post.
		if err := w.store.MarkPulled(ctx, post.Author); err != nil {
			return false, fmt.Errorf("mark an author pulled: %w", err)
		}
		stats.PostsPulled.Add(1)
		stats.FanoutWhole.Observe(w.age(record))
		return true, nil
	case w.config.Classic:
		done, err = true, w.pushClassic(ctx, post)
	case strategy == Push:
		done, err = w.pushSmall(ctx, post)
	}
	if err != nil {
		return false, err
	}
	if done {
		w.pushed(record)
		return true, nil
	}
	if err := w.store.SaveCheckpoint(ctx, record.ID, 0, feed.Checkpoint{}); err != nil {
		return false, fmt.Errorf("mark a post shared: %w", err)
	}
	failpoint.Pass(failpoint.Split)
	return w.dispatchRanges(ctx, record, nil)
}

func (w *Worker) age(record *feed.Record) time.Duration {
	return w.outbox.Clock.Now().Sub(record.ID.Time)
}

func (w *Worker) pushed(record *feed.Record) {
	w.outbox.Stats.PostsPushed.Add(1)
	w.outbox.Stats.FanoutWhole.Observe(w.age(record))
}

// pushSmall delivers to one page of followers. It declines if there are more, which the cached count may not know yet.
func (w *Worker) pushSmall(ctx context.Context, post *feed.Post) (bool, error) {
	sent, err := func() (*page, error) {
		w.fetching <- struct{}{}
		defer func() { <-w.fetching }()
		began := time.Now()
		members, err := w.store.Members(ctx, followersOf(post), store.AllRanges, "", pageSize)
		if err != nil || len(members) == pageSize {
			return nil, err
		}
		return w.send(ctx, feed.SmallLane, post, members, &page{began: began})
	}()
	if sent == nil || err != nil {
		return false, err
	}
	return true, sent.wait(ctx)
}

// send samples a page of followers and hands it to a lane's pipeline.
func (w *Worker) send(ctx context.Context, lane feed.Lane, post *feed.Post, members []store.Member, p *page) (*page, error) {
	readers, dropped, err := w.sampler.Sample(ctx, post.FeedEntry(), members)
	if err != nil {
		return nil, err
	}
	p.dropped = dropped
	return p, w.pipeline[lane].submit(ctx, p, post, readers)
}

// dispatchRanges offers the unfinished ranges of a shared post to all workers, and reports whether there are none.
// The record stays until then, so the status never misses a range.
func (w *Worker) dispatchRanges(ctx context.Context, record *feed.Record, checkpoints map[int]feed.Checkpoint) (bool, error) {
	left := w.rangesLeft(record, checkpoints)
	return len(left) == 0, w.outbox.queue.Enqueue(ctx, left)
}

func (w *Worker) rangesLeft(record *feed.Record, checkpoints map[int]feed.Checkpoint) (left []queue.Job) {
	for part := range w.store.Info().Ranges {
		if !checkpoints[part].Done {
			left = append(left, queue.Job{Key: queue.Key{Record: record.ID, Lane: feed.LargeLane, Part: part}})
		}
	}
	return left
}

// pushRange delivers one range of a shared post from its checkpoint, and reports whether it was the last.
func (w *Worker) pushRange(ctx context.Context, record *feed.Record, part int) (bool, error) {
	checkpoints, err := w.store.Checkpoints(ctx, record.ID)
	if err != nil {
		return false, err
	}
	post, err := w.handler.Settle(ctx, record)
	if err != nil {
		return false, err
	}
	if post != nil && !checkpoints[part].Done {
		if err := w.pushPages(ctx, record.ID, post, part, string(checkpoints[part].Cursor)); err != nil {
			return false, err
		}
	}
	// Each range says that it is done and then looks at the others, so the last one sees them all.
	if err := w.store.SaveCheckpoint(ctx, record.ID, part, feed.Checkpoint{Done: true}); err != nil {
		return false, err
	}
	if checkpoints, err = w.store.Checkpoints(ctx, record.ID); err != nil || len(w.rangesLeft(record, checkpoints)) > 0 {
		return false, err
	}
	w.pushed(record)
	return true, nil
}

// pushPages fetches the next page while earlier ones are being written, so a slow write delays only its own batch.
// The checkpoint follows behind, past the pages that are stored with none missing before them.
func (w *Worker) pushPages(ctx context.Context, id feed.RecordID, post *feed.Post, part int, after string) error {
	type sentPage struct {
		*page
		last string
	}
	sent := make(chan sentPage, pagesInFlight)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for p := range sent {
			if err := p.wait(ctx); err != nil {
				return err
			}
			failpoint.Pass(failpoint.PageWritten)
			if err := w.store.SaveCheckpoint(ctx, id, part, feed.Checkpoint{Cursor: []byte(p.last)}); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(sent)
		began, pages := time.Now(), 0
		for members, err := range store.Pages(ctx, w.store, followersOf(post), part, after, pageSize) {
			if err != nil {
				return err
			}
			pages++
			p, err := w.send(ctx, feed.LargeLane, post, members, &page{began: began, huge: pages > hugeFrom})
			if err != nil {
				return err
			}
			select {
			case sent <- sentPage{p, members[len(members)-1].ID}:
			case <-ctx.Done():
				return ctx.Err()
			}
			began = time.Now()
		}
		return nil
	})
	return group.Wait()
}
