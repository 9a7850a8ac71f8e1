package outbox

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/store"
)

// Work runs jobs until ctx ends. Unfinished ones are taken up again by whoever runs next.
func (o *Outbox) Work(ctx context.Context) {
	var lanes sync.WaitGroup
	for lane, slots := range [domain.Lanes]int{
		domain.SmallLane: o.PostJobs, domain.LargeLane: 4, domain.UpkeepLane: 1024, domain.TaskLane: 16, domain.RebuildLane: 16,
		domain.ErasureLane: 1024, // most of them only wait for the watermark
	} {
		lanes.Go(func() { o.runLane(ctx, domain.Lane(lane), slots) })
	}
	lanes.Wait()
}

// runLane takes no more jobs than it has slots for, so that idle workers get the rest.
func (o *Outbox) runLane(ctx context.Context, lane domain.Lane, slots int) {
	var runners sync.WaitGroup
	defer runners.Wait()
	busy, idle := make(chan struct{}, slots), make(chan queue.Job)
	defer close(idle)
	// A runner stays for the next job, because growing a new stack costs as much as a small post's rows.
	run := func(job queue.Job) {
		for more := true; more; job, more = <-idle {
			o.handle(ctx, job)
			<-busy
		}
	}
	trouble := outageLog{log: o.Log, about: "receiving jobs of the " + lane.String() + " lane"}
	for ctx.Err() == nil {
		busy <- struct{}{} // waits for a free slot; running jobs end with ctx
		<-busy
		if !o.reachesStore(ctx) {
			parallel.Sleep(ctx, 250*time.Millisecond)
			continue
		}
		received, err := o.queue.Receive(ctx, lane, min(slots-len(busy), 256))
		if trouble.note(ctx, err); err != nil {
			parallel.Sleep(ctx, 250*time.Millisecond)
		}
		for _, job := range received {
			busy <- struct{}{}
			select {
			case idle <- job:
			default:
				runners.Go(func() { run(job) })
			}
		}
	}
}

// reachesStore looks at the store if a job has just been left. A worker that has the queue but not the store would
// otherwise take its share of all jobs, and of every later offer of them, and drop them.
func (o *Outbox) reachesStore(ctx context.Context) bool {
	if !o.leftJob.Load() {
		return true
	}
	_, err := o.store.Watermark(ctx)
	o.leftJob.Store(err != nil)
	return err == nil
}

func (o *Outbox) handle(ctx context.Context, job queue.Job) {
	failpoint.Pass(failpoint.Received)
	if err := o.work(ctx, job); err != nil && ctx.Err() == nil {
		o.leftJob.Store(true)
		o.Log.Warn("a job was left for the sweeper", "job", job.Record.String(), "error", err)
	}
	// Even when stopping: the sweeper can then offer the record at once, without waiting for a lease to lapse.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = o.queue.Ack(ctx, job) // the job comes again, finds its record finished and is acknowledged then
}

// work makes one attempt at a job, and counts it if it fails.
func (o *Outbox) work(ctx context.Context, job queue.Job) (err error) {
	section, record := store.SectionOf(job.Lane), job.Brief
	if record == nil {
		if record, err = o.store.Record(ctx, section, job.Record); record == nil || err != nil {
			return err
		}
	}
	cause := o.Tracer.Job(ctx, record, job.Lane, job.Part, func(ctx context.Context) error { return o.attempt(ctx, job, record) })
	if cause != nil && job.Brief != nil {
		record, err = o.store.Record(ctx, section, job.Record)
	}
	if cause == nil || err != nil || ctx.Err() != nil || record == nil || record.Done {
		return cause
	}
	return o.fail(ctx, section, record, cause)
}

func (o *Outbox) attempt(ctx context.Context, job queue.Job, record *domain.Record) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			o.Log.Error("a job panicked", "job", job.Record.String(), "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if record.Done {
		// If the job says applied, the process that began the record was so slow that a worker took over, and it has only
		// now made its own writes, perhaps behind an erasure.
		if job.Applied {
			_, err = o.purgeErased(ctx, record.Changes)
		}
		return err
	}
	work := &Job{Record: record, IsPart: job.Lane == domain.LargeLane, Part: job.Part, Briefed: job.Brief != nil, store: o.store}
	if finished, err := o.run(ctx, work, job.Applied); err != nil || !finished {
		return err
	}
	if work.Done != nil {
		work.Done()
	}
	failpoint.Pass(failpoint.Worked)
	err = o.store.Finish(ctx, store.SectionOf(job.Lane), record)
	failpoint.Pass(failpoint.Finished)
	return err
}

// run does a job's work, and reports whether that was the last of its record's.
func (o *Outbox) run(ctx context.Context, job *Job, applied bool) (bool, error) {
	switch {
	case job.Task != nil:
		return true, o.tasks[job.Task.Kind()](ctx, job)
	case job.IsPart:
		return o.runPart(ctx, job)
	case !applied:
		// The sweeper goes on offering a record that was split, until its last part ends.
		if checkpoints, err := o.store.Checkpoints(ctx, job.ID); err != nil {
			return false, err
		} else if len(checkpoints) > 0 {
			return o.dispatchParts(ctx, job.Record, checkpoints)
		}
		if err := o.reapply(ctx, job.Record); err != nil {
			return false, err
		}
	}
	if err := o.followUp(ctx, job); err != nil || !job.split {
		return true, err
	}
	if err := job.Save(ctx, nil); err != nil {
		return false, err
	}
	failpoint.Pass(failpoint.Split)
	return o.dispatchParts(ctx, job.Record, nil)
}

// reapply applies a record that its own process may not have.
func (o *Outbox) reapply(ctx context.Context, record *domain.Record) error {
	apply := func() error {
		_, err := o.apply(ctx, record)
		return err
	}
	if record.History {
		return o.imports.Do(ctx, apply)
	}
	return apply()
}

func (o *Outbox) followUp(ctx context.Context, job *Job) (err error) {
	changes := job.Changes
	if !job.Briefed {
		if changes, err = o.purgeErased(ctx, changes); err != nil {
			return err
		}
	}
	return byKind(o, changes, func(h Handler, changes []domain.Change) error { return h.FollowUp(ctx, job, changes) })
}

// dispatchParts offers the unfinished parts of a split record to all workers, and reports whether there are none. The
// record stays until then, so the status never misses a part.
func (o *Outbox) dispatchParts(ctx context.Context, record *domain.Record, checkpoints map[int]domain.Checkpoint) (bool, error) {
	left := o.partsLeft(record, checkpoints)
	return len(left) == 0, o.queue.Enqueue(ctx, left)
}

func (o *Outbox) partsLeft(record *domain.Record, checkpoints map[int]domain.Checkpoint) (left []queue.Job) {
	for part := range o.store.Info().Ranges {
		if !checkpoints[part].Done {
			left = append(left, queue.Job{Key: queue.Key{Record: record.ID, Lane: domain.LargeLane, Part: part}})
		}
	}
	return left
}

func (o *Outbox) runPart(ctx context.Context, job *Job) (bool, error) {
	checkpoints, err := o.store.Checkpoints(ctx, job.ID)
	if err == nil && !checkpoints[job.Part].Done {
		err = o.followUp(ctx, job)
	}
	if err != nil {
		return false, err
	}
	// Each part says that it is done and then looks at the others, so the last one sees them all.
	if err := o.store.SaveCheckpoint(ctx, job.ID, job.Part, domain.Checkpoint{Done: true}); err != nil {
		return false, err
	}
	checkpoints, err = o.store.Checkpoints(ctx, job.ID)
	return len(o.partsLeft(job.Record, checkpoints)) == 0, err
}
