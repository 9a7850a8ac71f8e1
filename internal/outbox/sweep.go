package outbox

import (
	"context"
	"fmt"
	"time"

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
	status, _, err := o.look(ctx)
	return status, err
}

// look reads the sections in the order in which work moves between them. A record is put on its next section before it
// leaves the last, so none is missed on the way.
func (o *Outbox) look(ctx context.Context) (status Status, pending []store.Pending, err error) {
	for section := range store.Sections {
		found, err := o.store.Pending(ctx, section, 2*o.MaxBacklog)
		if err != nil {
			return Status{}, nil, fmt.Errorf("list unfinished records: %w", err)
		}
		if section == store.Parked {
			status.Failed = len(found)
		} else if len(found) > 0 {
			status.Oldest = max(status.Oldest, o.Clock.Now().Sub(found[0].ID.Time))
			pending = append(pending, found...)
		}
		if section == store.Changes {
			status.OldestChange = status.Oldest
		}
	}
	status.Pending = len(pending)
	return status, pending, nil
}

// Sweep measures the backlog, moves the watermark and offers overdue records to the queue again, until ctx ends. It
// spends at most a fifth of its time doing so.
func (o *Outbox) Sweep(ctx context.Context) {
	trouble := outageLog{log: o.Log, about: "sweeping the outbox"}
	var offered time.Time
	for {
		began := time.Now()
		pending, err := o.measure(ctx)
		took := time.Since(began)
		if err == nil && time.Since(offered) > o.Grace/4 {
			err, offered = o.offerOverdue(ctx, pending), time.Now()
		}
		trouble.note(ctx, err)
		if !parallel.Sleep(ctx, max(o.SweepEvery, min(4*took, 5*time.Second))) {
			return
		}
	}
}

func (o *Outbox) measure(ctx context.Context) ([]store.Pending, error) {
	counted := o.backlog.Load()
	status, pending, err := o.look(ctx)
	if err != nil {
		return nil, err
	}
	size := int64(0)
	for _, p := range pending {
		size += int64(p.Size)
	}
	o.backlog.Add(size - counted)
	o.swept.Store(&status)
	return pending, nil
}

func (o *Outbox) offerOverdue(ctx context.Context, pending []store.Pending) error {
	now := o.Clock.Now()
	var jobs []queue.Job
	for _, p := range pending {
		due := p.ID.Time.Add(o.Grace)
		if p.NotBefore != 0 {
			due = p.NotBefore
		}
		if due <= now {
			jobs = append(jobs, queue.Job{Key: queue.Key{Record: p.ID, Lane: p.Lane}})
		}
	}
	return o.queue.Enqueue(ctx, jobs)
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
			o.dispatch(record, record.History) // only the worker of a job that is not applied looks for checkpoints
		}
	}
	return ctx.Err()
}
