package redisqueue

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/queue/queuetest"
	"github.com/fanline/fanline/internal/store/redisstate"
	"github.com/fanline/fanline/internal/testing/testenv"
)

// workers returns a function that opens one more worker's view of a new queue.
func workers(t *testing.T, lease time.Duration) func() *Queue {
	options, err := redis.ParseURL(testenv.Redis(t))
	if err != nil {
		t.Fatal(err)
	}
	client, prefix := redis.NewClient(options), "test:"+rand.Text()+":"
	t.Cleanup(func() { _, _ = redisstate.Drop(context.Background(), client, prefix), client.Close() })
	return func() *Queue {
		q := New(client, prefix, lease)
		t.Cleanup(func() { _ = q.Close() })
		return q
	}
}

func TestConformance(t *testing.T) { queuetest.Run(t, workers(t, time.Minute)()) }

func TestAJobPassesOnOnlyWhenItsHolderGoesSilent(t *testing.T) {
	const lease = time.Second
	open := workers(t, lease)
	holder, other, job := open(), open(), queuetest.Job(domain.SmallLane, 0)
	queuetest.Enqueue(t, holder, job)
	queuetest.Expect(t, holder, job)
	for began := time.Now(); time.Since(began) < 2*lease; {
		if taken, err := other.Receive(t.Context(), job.Lane, 1); err != nil || len(taken) > 0 {
			t.Fatalf("took %v, %v from a live holder", taken, err)
		}
	}
	_ = holder.Close()
	queuetest.Expect(t, other, job)
}

func TestLostKeysLoseNoLaterJob(t *testing.T) {
	q, job := workers(t, time.Minute)(), queuetest.Job(domain.SmallLane, 0)
	keys := q.keys(job.Lane)
	for _, lost := range [][]string{keys, keys[:1], keys[1:], keys} {
		queuetest.Enqueue(t, q, job)
		queuetest.Expect(t, q, job)
		if err := q.client.Del(t.Context(), lost...).Err(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond) // a new stream's ids start from the clock
	}
}
