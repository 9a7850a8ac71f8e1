package importer

import (
	"context"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

const (
	laneCount = 4
	// maxBatchBytes is well under a request's limit of 4 MiB, which leaves room for framing.
	maxBatchBytes = 3 << 20
)

// lanes gathers rows into batches and keeps a few of them in flight.
//
// The server counts a repeated row against what it has stored, so two calls in flight that held the same row could
// both count it as new. Rows are therefore routed by their owner, and each lane sends one batch at a time, in file
// order. A lane holds at most three batches: one filling, one waiting and one in flight.
type lanes[T any] struct {
	ctx     context.Context // ends when a send fails
	senders *errgroup.Group
	maxRows int
	all     [laneCount]lane[T]
	dropped error // why a row was not queued
}

type lane[T any] struct {
	filling []T
	bytes   int
	ready   chan []T
}

// startLanes starts the senders, which call send concurrently. The caller must call finish.
func startLanes[T any](ctx context.Context, maxRows int, send func(context.Context, []T) error) *lanes[T] {
	l := &lanes[T]{maxRows: maxRows}
	l.senders, l.ctx = errgroup.WithContext(ctx)
	for i := range l.all {
		ready := make(chan []T, 1)
		l.all[i].ready = ready
		l.senders.Go(func() error {
			for batch := range ready {
				if err := send(l.ctx, batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return l
}

// add queues a row of the given encoded size. It returns false once sending has stopped; finish says why.
func (l *lanes[T]) add(owner string, row T, bytes int) bool {
	to := &l.all[xxhash.Sum64String(owner)%laneCount]
	if (len(to.filling) == l.maxRows || to.bytes+bytes > maxBatchBytes) && !l.flush(to) {
		return false
	}
	to.filling = append(to.filling, row)
	to.bytes += bytes
	return true
}

func (l *lanes[T]) flush(from *lane[T]) bool {
	if len(from.filling) == 0 {
		return true
	}
	select {
	case from.ready <- from.filling:
		from.filling, from.bytes = nil, 0
		return true
	case <-l.ctx.Done():
		l.dropped = l.ctx.Err()
		return false
	}
}

// finish sends what is left and waits for the senders. It returns nil only if every row was acknowledged.
func (l *lanes[T]) finish() error {
	for i := range l.all {
		l.flush(&l.all[i])
		close(l.all[i].ready)
	}
	if err := l.senders.Wait(); err != nil {
		return err
	}
	return l.dropped
}
