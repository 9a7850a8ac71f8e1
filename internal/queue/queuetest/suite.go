// Package queuetest is the conformance suite that every queue adapter passes.
package queuetest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/queue"
)

// Job returns the n-th job of a lane.
func Job(lane domain.Lane, n int) queue.Job {
	return queue.Job{Key: queue.Key{Record: domain.RecordID{Time: domain.Micros(1 + n/2), Nonce: 1 << 63}, Lane: lane, Part: n % 2}, Applied: n%3 == 0}
}

// Enqueue adds jobs or fails the test.
func Enqueue(t *testing.T, q queue.Queue, jobs ...queue.Job) {
	t.Helper()
	if err := q.Enqueue(t.Context(), jobs); err != nil {
		t.Fatal(err)
	}
}

// Expect receives exactly these jobs of one lane next, and returns them with their receipts.
func Expect(t *testing.T, q queue.Queue, want ...queue.Job) (got []queue.Job) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for len(got) < len(want) {
		more, err := q.Receive(ctx, want[0].Lane, len(want)-len(got))
		if err != nil {
			t.Fatalf("after %v: %v", got, err)
		}
		got = append(got, more...)
	}
	if !slices.EqualFunc(got, want, func(a, b queue.Job) bool { return a.Key == b.Key && a.Applied == b.Applied }) {
		t.Fatalf("received %v, want %v", got, want)
	}
	return got
}

// Run tests an empty queue.
func Run(t *testing.T, q queue.Queue) {
	t.Run("lanes are separate and in order", func(t *testing.T) {
		Enqueue(t, q, Job(domain.LargeLane, 0), Job(domain.SmallLane, 0), Job(domain.LargeLane, 1), Job(domain.LargeLane, 2))
		Expect(t, q, Job(domain.SmallLane, 0))
		Expect(t, q, Job(domain.LargeLane, 0), Job(domain.LargeLane, 1))
		Expect(t, q, Job(domain.LargeLane, 2))
	})
	t.Run("a job is queued once until it is acknowledged", func(t *testing.T) {
		job := func(n int) queue.Job { return Job(domain.UpkeepLane, n) }
		Enqueue(t, q, job(0), job(0), job(1))
		held := Expect(t, q, job(0))
		Enqueue(t, q, job(0), job(1), job(2))
		Expect(t, q, job(1), job(2))
		if err := q.Ack(t.Context(), held[0]); err != nil {
			t.Fatal(err)
		}
		Enqueue(t, q, job(1), job(0))
		Expect(t, q, job(0))
	})
}
