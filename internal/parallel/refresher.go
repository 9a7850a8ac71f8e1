package parallel

import (
	"context"
	"sync"
	"time"
)

// retryAfter is a Refresher's pause after a failure.
const retryAfter = 250 * time.Millisecond

// Refresher keeps something in memory up to date: often while callers ask for it, and seldom while none does.
type Refresher struct {
	refresh func(context.Context) error
	wake    chan struct{}

	mu      sync.Mutex
	asOf    time.Time // when the last refresh that succeeded began
	failing bool
	ended   chan struct{} // closed when the next attempt ends
}

// NewRefresher returns a refresher, which needs Run.
func NewRefresher(refresh func(context.Context) error) *Refresher {
	return &Refresher{refresh: refresh, wake: make(chan struct{}, 1), ended: make(chan struct{})}
}

// Run refreshes at once, whenever that is asked for, and at the latest after every, until ctx ends.
func (r *Refresher) Run(ctx context.Context, every time.Duration) {
	for ctx.Err() == nil {
		began := time.Now()
		err := r.refresh(ctx)
		r.mu.Lock()
		if r.failing = err != nil; !r.failing {
			r.asOf = began
		}
		select {
		case <-r.wake: // whoever needs a later refresh than this one asks again
		default:
		}
		close(r.ended)
		r.ended = make(chan struct{})
		r.mu.Unlock()
		if err != nil {
			Sleep(ctx, retryAfter)
			continue
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-time.After(every):
		}
	}
}

// AsOf returns when the last refresh that succeeded began.
func (r *Refresher) AsOf() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asOf
}

// Await reports whether a refresh that began after needed has succeeded. It waits up to patience for one, unless they
// are failing. If the last began before wanted, it also starts the next, so that later callers need not wait.
func (r *Refresher) Await(ctx context.Context, needed, wanted time.Time, patience time.Duration) bool {
	var timeout <-chan time.Time
	for {
		r.mu.Lock()
		fresh, failing, ended := r.asOf.After(needed), r.failing, r.ended
		if !fresh || r.asOf.Before(wanted) {
			select {
			case r.wake <- struct{}{}:
			default:
			}
		}
		r.mu.Unlock()
		if fresh || failing {
			return fresh
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		select {
		case <-ended:
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		}
	}
}
