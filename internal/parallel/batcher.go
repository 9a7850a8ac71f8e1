package parallel

import (
	"context"
	"sync"
	"time"
)

// maxLinger bounds how long a Batcher waits for a pause.
const maxLinger = 15 * time.Second

// Batcher lets many callers share one pass over their keys. Passes run one after another, each on one caller's
// goroutine, so the slower they are, the more each covers. The callers that can wait at once bound its memory.
type Batcher[K any] struct {
	pass  func(context.Context, []K) error
	quiet time.Duration
	turn  chan struct{}

	mu     sync.Mutex
	next   []*request[K]
	joined time.Time
}

type request[K any] struct {
	keys []K
	done chan error
}

// NewBatcher returns a batcher whose passes start once no caller has joined for quiet.
func NewBatcher[K any](pass func(context.Context, []K) error, quiet time.Duration) *Batcher[K] {
	return &Batcher[K]{pass: pass, quiet: quiet, turn: make(chan struct{}, 1)}
}

// Do waits for a pass that begins after the call and covers keys. The callers' contexts must end together.
func (b *Batcher[K]) Do(ctx context.Context, keys []K) error {
	if len(keys) == 0 {
		return nil
	}
	r := &request[K]{keys: keys, done: make(chan error, 1)}
	b.mu.Lock()
	b.next, b.joined = append(b.next, r), time.Now()
	b.mu.Unlock()
	select {
	case err := <-r.done:
		return err
	case b.turn <- struct{}{}:
	}
	if len(r.done) == 0 {
		b.serve(ctx, b.take(ctx))
	}
	<-b.turn
	return <-r.done
}

func (b *Batcher[K]) take(ctx context.Context) []*request[K] {
	b.mu.Lock()
	defer b.mu.Unlock()
	for began := time.Now(); time.Since(b.joined) < b.quiet && time.Since(began) < maxLinger && ctx.Err() == nil; {
		wait := b.quiet - time.Since(b.joined)
		b.mu.Unlock()
		Sleep(ctx, wait)
		b.mu.Lock()
	}
	requests := b.next
	b.next = nil
	return requests
}

// serve runs one pass. If that fails it halves the requests, so that one bad key fails only its own caller. When the
// store is down every half fails, which the number of callers bounds.
func (b *Batcher[K]) serve(ctx context.Context, requests []*request[K]) {
	var keys []K
	for _, r := range requests {
		keys = append(keys, r.keys...)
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
