package outbox

import (
	"cmp"
	"context"
	"math/bits"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/store"
)

// Status is the unfinished work of the whole deployment.
type Status struct {
	Pending, Failed int
	// Oldest is the age of the oldest unfinished job, and OldestChange that of the oldest which is not a task.
	Oldest, OldestChange time.Duration
}

// Status looks at the store. No pending job means that all work acknowledged before the call is stored or parked.
func (o *Outbox) Status(ctx context.Context) (Status, error) {
	_, backlog, err := store.Unfinished(ctx, o.store.Pending, 2*o.MaxBacklog)
	return o.statusOf(backlog), err
}

func (o *Outbox) statusOf(b store.Backlog) Status {
	now := o.Clock.Now()
	return Status{b.Pending, b.Parked, now.Sub(cmp.Or(b.Oldest, now)), now.Sub(cmp.Or(b.OldestChange, now))}
}

// sample is how much this process had begun by some time.
type sample struct {
	at    domain.Micros
	begun int64
}

// Sweep has the store sweep this process's part of the outbox, which moves the watermark, again and again until ctx
// ends. It offers overdue records to the queue, and keeps track of the whole deployment's backlog.
func (o *Outbox) Sweep(ctx context.Context) {
	trouble := outageLog{log: o.Log, about: "sweeping the outbox"}
	var offered domain.Micros
	var samples []sample // from the last one before the oldest part's sweep
	for {
		began, now := time.Now(), o.Clock.Now()
		samples = append(samples[max(len(samples)-64, 0):], sample{now, o.begun.Load()})
		backlog, err := o.store.Sweep(ctx, 2*o.MaxBacklog, func(pending []store.Pending) (err error) {
			if now.Sub(offered) >= o.Grace/8 {
				if err = o.queue.Enqueue(ctx, o.overdue(pending, offered, now)); err == nil {
					offered = now
				}
			}
			return err
		})
		if backlog.AsOf != 0 {
			for len(samples) > 1 && samples[1].at <= backlog.AsOf {
				samples = samples[1:]
			}
			o.adjustment.Store(int64(backlog.Size) - samples[0].begun)
			o.swept.Store(new(o.statusOf(backlog)))
		}
		trouble.note(ctx, err)
		if !parallel.Sleep(ctx, max(o.SweepEvery, min(4*time.Since(began), 2*time.Second))) {
			return
		}
	}
}

// offeredAlways is how many of each lane's oldest overdue records every sweep offers.
const offeredAlways = 500

// overdue returns the jobs to offer now, after an offer at last. Most records of a long backlog are only waiting in the
// queue, so each is offered again after ever longer pauses, of up to a minute. The oldest are offered every time, since
// those have more likely been lost, and hold back the watermark.
func (o *Outbox) overdue(pending []store.Pending, last, now domain.Micros) (jobs []queue.Job) {
	offers := func(late time.Duration) int {
		if late < 0 {
			return 0
		}
		return bits.Len(uint(1+min(late, time.Minute)/o.Grace)) + int(late/time.Minute)
	}
	var seen [domain.Lanes]int
	for _, p := range pending {
		due := cmp.Or(p.NotBefore, p.ID.Time.Add(o.Grace))
		if due > now {
			continue
		}
		if seen[p.Lane]++; seen[p.Lane] <= offeredAlways || offers(now.Sub(due)) > offers(last.Sub(due)) {
			jobs = append(jobs, queue.Job{Key: queue.Key{Record: p.ID, Lane: p.Lane}})
		}
	}
	return jobs
}

// Recover applies every unfinished change. An embedded server does so before it serves, because a crash may have
// taken the unsynced rows that put a user's own post or new follow in their next read.
func (o *Outbox) Recover(ctx context.Context) error {
	pending, err := o.store.Pending(ctx, store.Changes, 2*o.MaxBacklog)
	if err != nil {
		return err
	}
	for _, p := range pending {
		record, err := o.store.Record(ctx, store.Changes, p.ID)
		// Whatever fails here is left to the workers, who count failures and park what keeps failing.
		if err == nil && record != nil && record.Failures == 0 && o.reapply(ctx, record) == nil {
			o.dispatch(record, record.History, nil) // only the worker of a job that is not applied looks for checkpoints
		}
	}
	return ctx.Err()
}
