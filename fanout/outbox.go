package fanout

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/stats"
	"github.com/fanline/fanline/internal/store"
)

// OutboxConfig configures an Outbox.
type OutboxConfig struct {
	// MaxBacklog is the number of unfinished changes from which writes are refused. Imports are refused from half of it.
	MaxBacklog int
	// SweepEvery is the pause between two looks at the unfinished records.
	SweepEvery time.Duration
	// Grace is how long a record is left to the process that began it before the sweeper offers it to workers.
	Grace time.Duration
	Clock *feed.Clock
	Stats *stats.Stats
	Log   *slog.Logger
}

// Outbox accepts work and sees that it reaches a worker.
type Outbox struct {
	OutboxConfig
	store store.Outbox
	queue queue.Queue

	outgoing chan queue.Job
	swept    atomic.Pointer[Status]
	backlog  atomic.Int64 // as last swept, plus what this process has begun since
}

// NewOutbox returns an outbox. Nothing is dispatched until Run is called.
func NewOutbox(config OutboxConfig, s store.Outbox, q queue.Queue) *Outbox {
	o := &Outbox{OutboxConfig: config, store: s, queue: q, outgoing: make(chan queue.Job, 1<<14)}
	o.swept.Store(&Status{})
	o.Stats.Gauge("pending_jobs", "Unfinished jobs of the whole deployment, as last swept.",
		func() float64 { return float64(o.swept.Load().Pending) })
	o.Stats.Gauge("oldest_pending_age_seconds", "The age of the oldest unfinished change, as last swept.",
		func() float64 { return o.swept.Load().OldestChange.Seconds() })
	o.Stats.Gauge("failed_jobs", "Parked jobs of the whole deployment, as last swept.",
		func() float64 { return float64(o.swept.Load().Failed) })
	return o
}

// Begin records changes, which are all history or all live, unless the backlog is too long. The caller applies them and
// then calls Dispatch; if it does not, a worker does both.
func (o *Outbox) Begin(ctx context.Context, records []*feed.Record) error {
	if err := o.Admit(records[0].History); err != nil {
		return err
	}
	for _, r := range records {
		o.backlog.Add(int64(r.Size()))
	}
	if err := o.store.Begin(ctx, store.Changes, records); err != nil {
		return fmt.Errorf("record a change: %w", err)
	}
	return nil
}

// Admit refuses new work while the backlog is too long. Bulk work is refused sooner, to leave room for live writes.
func (o *Outbox) Admit(bulk bool) error {
	limit := int64(o.MaxBacklog)
	if bulk {
		limit = (limit + 1) / 2
	}
	if o.backlog.Load() >= limit {
		o.Stats.WritesRefused.Add(1)
		return feed.Overload("BACKLOG", "too much accepted work is unfinished; retry later")
	}
	return nil
}

// Dispatch offers applied records to the workers. It never waits: what does not fit is left to the sweeper.
func (o *Outbox) Dispatch(records ...*feed.Record) {
	for _, r := range records {
		o.offer(queue.Job{Key: queue.Key{Record: r.ID, Lane: r.Lane()}, Applied: true})
	}
}

func (o *Outbox) offer(job queue.Job) {
	select {
	case o.outgoing <- job:
	default:
	}
}

// Submit durably records a task and offers it to the workers.
func (o *Outbox) Submit(ctx context.Context, task feed.Task) error {
	record := &feed.Record{Task: &task}
	if err := o.store.Begin(ctx, store.Tasks, []*feed.Record{record}); err != nil {
		return fmt.Errorf("record a task: %w", err)
	}
	o.backlog.Add(1)
	o.Dispatch(record)
	return nil
}

// Relay passes dispatched jobs to the queue, as many at a time as have gathered, until ctx ends.
func (o *Outbox) Relay(ctx context.Context) {
	trouble := complainer{log: o.Log, about: "dispatching jobs"}
	for {
		select {
		case <-ctx.Done():
			return
		case job := <-o.outgoing:
			jobs := []queue.Job{job}
			for range len(o.outgoing) {
				jobs = append(jobs, <-o.outgoing)
			}
			trouble.note(ctx, o.queue.Enqueue(ctx, jobs))
		}
	}
}

// complainer logs when a repeated step starts and stops failing, rather than each failure.
type complainer struct {
	log     *slog.Logger
	about   string
	failing bool
}

func (c *complainer) note(ctx context.Context, err error) {
	if ctx.Err() != nil || c.failing == (err != nil) {
		return
	}
	if c.failing = err != nil; c.failing {
		c.log.Warn(c.about+" fails; accepted work waits in the outbox", "error", err)
	} else {
		c.log.Info(c.about + " works again")
	}
}

// sleep waits for d and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
