// Package redisqueue is the queue of a cluster, on Redis Streams.
//
// Each lane is a stream with one consumer group, beside a hash from the key of each live job to its entry. The hash
// makes Enqueue safe to repeat, so the sweeper can offer every unfinished record again and again without knowing what
// Redis has lost. The two change together, in scripts, so an emptied or restored Redis is still consistent.
package redisqueue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/queue"
)

const group = "workers"

// The hash is checked against the stream, so that an evicted or deleted stream cannot leave a job refused for good.
const enqueueScript = `
for i = 1, #ARGV, 3 do
	local entry = redis.call('HGET', KEYS[2], ARGV[i])
	if not entry or #redis.call('XRANGE', KEYS[1], entry, entry) == 0 then
		redis.call('HSET', KEYS[2], ARGV[i], redis.call('XADD', KEYS[1], '*', 'job', ARGV[i], 'applied', ARGV[i + 1], 'brief', ARGV[i + 2]))
	end
end
return 0`

const ackScript = `
redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])
redis.call('XDEL', KEYS[1], ARGV[2])
if redis.call('HGET', KEYS[2], ARGV[3]) == ARGV[2] then redis.call('HDEL', KEYS[2], ARGV[3]) end
return 0`

// Consumers are named anew by each process. One is forgotten only while it holds nothing, which loses no entry.
const forgetScript = `
for _, c in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
	if c[4] == 0 and c[6] > 3600000 then redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], c[2]) end
end
return 0`

// Queue implements queue.Queue.
type Queue struct {
	client               redis.UniversalClient
	prefix, consumer     string
	lease                time.Duration
	enqueue, ack, forget *redis.Script

	mu    sync.Mutex
	lanes [domain.Lanes]laneState

	stop    context.CancelFunc
	renewer sync.WaitGroup
}

type laneState struct {
	held      map[string]struct{} // entries whose leases this process renews
	claimFrom string
	claimAt   time.Time
}

// New returns a queue whose keys start with prefix. A job goes to another worker when its holder has been silent
// for lease. The caller closes the client.
func New(client redis.UniversalClient, prefix string, lease time.Duration) *Queue {
	q := &Queue{
		client: client, prefix: prefix, consumer: rand.Text(), lease: lease,
		enqueue: redis.NewScript(enqueueScript), ack: redis.NewScript(ackScript), forget: redis.NewScript(forgetScript),
	}
	for lane := range q.lanes {
		q.lanes[lane] = laneState{held: map[string]struct{}{}, claimFrom: "0-0"}
	}
	var ctx context.Context
	ctx, q.stop = context.WithCancel(context.Background())
	q.renewer.Go(func() { q.renewLeases(ctx) })
	return q
}

// keys returns a lane's stream and hash, which share a slot in Redis Cluster.
func (q *Queue) keys(lane domain.Lane) []string {
	tag := q.prefix + "{" + lane.String() + "}"
	return []string{tag + ":jobs", tag + ":live"}
}

func name(key queue.Key) string { return key.Record.String() + ":" + strconv.Itoa(key.Part) }

// Enqueue implements queue.Queue.
func (q *Queue) Enqueue(ctx context.Context, jobs []queue.Job) error {
	var byLane [domain.Lanes][]any
	for _, job := range jobs {
		brief, err := cbor.Marshal(job.Brief)
		if err != nil {
			return err
		}
		byLane[job.Lane] = append(byLane[job.Lane], name(job.Key), job.Applied, brief)
	}
	for lane, all := range byLane {
		for args := range slices.Chunk(all, 3*500) {
			if err := q.enqueue.Run(ctx, q.client, q.keys(domain.Lane(lane)), args...).Err(); err != nil {
				return fmt.Errorf("enqueue in Redis: %w", err)
			}
		}
	}
	return nil
}

// Receive implements queue.Queue.
func (q *Queue) Receive(ctx context.Context, lane domain.Lane, limit int) ([]queue.Job, error) {
	stream := q.keys(lane)[0]
	messages, err := q.claimLapsed(ctx, lane, limit)
	if err == nil && len(messages) == 0 {
		var streams []redis.XStream
		streams, err = q.client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: q.consumer, Streams: []string{stream, ">"}, Count: int64(limit), Block: 500 * time.Millisecond,
		}).Result()
		if len(streams) > 0 {
			messages = streams[0].Messages
		}
	}
	if redis.HasErrorPrefix(err, "NOGROUP") || redis.HasErrorPrefix(err, "UNBLOCKED") { // a new or emptied Redis
		err = q.client.XGroupCreateMkStream(ctx, stream, group, "0").Err()
	}
	if err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "BUSYGROUP") {
		return nil, fmt.Errorf("receive from Redis: %w", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	var jobs []queue.Job
	for _, m := range messages {
		text, _ := m.Values["job"].(string)
		record, part, _ := strings.Cut(text, ":")
		// An entry that is not ours names no record, so the worker finds nothing to do and acknowledges it.
		job := queue.Job{Key: queue.Key{Lane: lane}, Applied: m.Values["applied"] == "1", Receipt: m.ID}
		job.Record, _ = domain.ParseRecordID(record)
		job.Part, _ = strconv.Atoi(part)
		if brief, _ := m.Values["brief"].(string); cbor.Unmarshal([]byte(brief), &job.Brief) != nil {
			job.Brief = nil
		}
		if _, held := q.lanes[lane].held[m.ID]; !held {
			q.lanes[lane].held[m.ID] = struct{}{}
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

// claimLapsed takes over jobs whose holders have gone silent. It looks a few times in each lease.
func (q *Queue) claimLapsed(ctx context.Context, lane domain.Lane, limit int) ([]redis.XMessage, error) {
	q.mu.Lock()
	state := q.lanes[lane]
	q.mu.Unlock()
	if state.claimFrom == "0-0" && time.Since(state.claimAt) < q.lease/4 {
		return nil, nil
	}
	messages, next, err := q.client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
		Stream: q.keys(lane)[0], Group: group, Consumer: q.consumer, MinIdle: q.lease, Start: state.claimFrom, Count: int64(limit),
	}).Result()
	if err == nil && state.claimAt.IsZero() {
		err = q.forget.Run(ctx, q.client, q.keys(lane), group).Err()
	}
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lanes[lane].claimFrom, q.lanes[lane].claimAt = next, time.Now()
	return messages, nil
}

// Ack implements queue.Queue. After a failure the lease lapses and the job is received again.
func (q *Queue) Ack(ctx context.Context, job queue.Job) error {
	q.mu.Lock()
	delete(q.lanes[job.Lane].held, job.Receipt)
	q.mu.Unlock()
	if err := q.ack.Run(ctx, q.client, q.keys(job.Lane), group, job.Receipt, name(job.Key)).Err(); err != nil {
		return fmt.Errorf("acknowledge in Redis: %w", err)
	}
	return nil
}

func (q *Queue) renewLeases(ctx context.Context) {
	tick := time.NewTicker(q.lease / 4)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		for lane := range domain.Lanes {
			q.mu.Lock()
			held := slices.Collect(maps.Keys(q.lanes[lane].held))
			q.mu.Unlock()
			if len(held) > 0 {
				// A lease that is not renewed only makes another worker repeat the job.
				_ = q.client.XClaimJustID(ctx, &redis.XClaimArgs{Stream: q.keys(lane)[0], Group: group, Consumer: q.consumer, Messages: held}).Err()
			}
		}
	}
}

// Close stops renewing leases.
func (q *Queue) Close() error {
	q.stop()
	q.renewer.Wait()
	return nil
}
