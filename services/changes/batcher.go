package changes

import (
	"context"
	"sync"
	"time"
)

const (
	// maxLinger bounds how long a batcher waits for a pause, and maxRest how long it waits between two passes.
	maxLinger = 15 * time.Second
	maxRest   = 250 * time.Millisecond
)

// batcher lets many jobs share one pass over their keys. Passes run one after another, so the slower they are, the more
// each covers. The jobs that can wait at once bound its memory.
type batcher[K any] struct {
	pass  func(context.Context, []K) error
	quiet time.Duration // a pass starts once no job has joined for this long
	wake  chan struct{}

	mu   sync.Mutex
	next []*request[K]
}

type request[K any] struct {
	keys []K
	done chan error
}

func newBatcher[K any](pass func(context.Context, []K) error, quiet time.Duration) *batcher[K] {
	return &batcher[K]{pass: pass, quiet: quiet, wake: make(chan struct{}, 1)}
}

// do waits for a pass that begins after the call and covers keys.
func (b *batcher[K]) do(ctx context.Context, keys []K) error {
	if len(keys) == 0 {
		return nil
	}
	r := &request[K]{keys: keys, done: make(chan error, 1)}
	b.mu.Lock()
	b.next = append(b.next, r)
	b.mu.Unlock()
	select {
	case b.wake <- struct{}{}:
	default:
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-r.done:
		return err
	}
}

func (b *batcher[K]) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.wake:
		}
		b.linger(ctx)
		b.mu.Lock()
		requests := b.next
		b.next = nil
		b.mu.Unlock()
		began := time.Now()
		b.serve(ctx, requests)
		// While jobs keep coming, as in an import, passes take a third of the time and each covers more of them.
		if len(b.wake) > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(min(2*time.Since(began), maxRest)):
			}
		}
	}
}

func (b *batcher[K]) linger(ctx context.Context) {
	for began := time.Now(); b.quiet > 0 && time.Since(began) < maxLinger; {
		select {
		case <-b.wake:
		case <-time.After(b.quiet):
			return
		case <-ctx.Done():
			return
		}
	}
}

// serve runs one pass. If that fails it halves the requests, so that one bad key fails only its own job. When the
// store is down every half fails, which the number of jobs bounds.
func (b *batcher[K]) serve(ctx context.Context, requests []*request[K]) {
	var keys []K
	for _, r := range requests {
		keys = append(keys, r.keys...)
	}
	if len(keys) == 0 {
		return
	}
	err := b.pass(ctx, keys)
	if err != nil && len(requests) > 1 && ctx.Err() == nil {
		b.serve(ctx, requests[:len(requests)/2])
		b.serve(ctx, requests[len(requests)/2:])
		return
	}
	for _, r := range requests {
		r.done <- err
	}
}
