// Package memqueue is the queue of an embedded server. It holds at most one job for each key, so the outbox's limit on
// its backlog bounds it.
package memqueue

import (
	"context"
	"slices"
	"sync"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/queue"
)

// Queue implements queue.Queue in memory.
type Queue struct {
	mu      sync.Mutex
	live    map[queue.Key]struct{}
	waiting [domain.Lanes][]queue.Job
	ready   [domain.Lanes]chan struct{}
}

// New returns an empty queue.
func New() *Queue {
	q := &Queue{live: map[queue.Key]struct{}{}}
	for lane := range q.ready {
		q.ready[lane] = make(chan struct{}, 1)
	}
	return q
}

// Enqueue implements queue.Queue.
func (q *Queue) Enqueue(_ context.Context, jobs []queue.Job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, job := range jobs {
		if _, live := q.live[job.Key]; !live {
			q.live[job.Key] = struct{}{}
			q.waiting[job.Lane] = append(q.waiting[job.Lane], job)
			q.wake(job.Lane)
		}
	}
	return nil
}

func (q *Queue) wake(lane domain.Lane) {
	select {
	case q.ready[lane] <- struct{}{}:
	default:
	}
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context, lane domain.Lane, limit int) ([]queue.Job, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-q.ready[lane]:
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	jobs := slices.Clone(q.waiting[lane][:min(limit, len(q.waiting[lane]))])
	if q.waiting[lane] = q.waiting[lane][len(jobs):]; len(q.waiting[lane]) > 0 {
		q.wake(lane)
	}
	return jobs, nil
}

// Ack implements queue.Queue.
func (q *Queue) Ack(_ context.Context, job queue.Job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.live, job.Key)
	return nil
}

// Close implements queue.Queue.
func (q *Queue) Close() error { return nil }
