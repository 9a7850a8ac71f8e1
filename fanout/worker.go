package fanout

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/tracing"
)

// Handler does the part of a record's work that is not delivery. Its methods are safe to repeat.
type Handler interface {
	// Apply stores a record's changes.
	Apply(ctx context.Context, record *feed.Record) error
	// Settle does what follows from applied changes, or runs a task. It returns the post that the record owes to
	// followers, if any.
	Settle(ctx context.Context, record *feed.Record) (*feed.Post, error)
	// Redact returns a record without the text of any erased account, for keeping while it is parked.
	Redact(ctx context.Context, record *feed.Record) (*feed.Record, error)
}

// WorkerConfig configures a Worker.
type WorkerConfig struct {
	PullThreshold int64
	// Classic delivers page by page with no coalescing, as the baseline of load tests.
	Classic bool
	// MaxFailures is the number of failed attempts after which a job is parked. The pause before the next attempt
	// starts at FirstBackoff and doubles up to 64 times that.
	MaxFailures  int
	FirstBackoff time.Duration
	Tracer       *tracing.Tracer
}

// Worker runs jobs.
type Worker struct {
	config   WorkerConfig
	outbox   *Outbox
	store    store.Store
	counts   *followcache.Cache
	handler  Handler
	sampler  *sampling.Sampler
	pipeline [feed.LargeLane + 1]*pipeline
	fetching chan struct{} // bounds the small posts that hold followers which no pipeline has taken yet
}

// NewWorker returns a worker for an outbox's jobs.
func NewWorker(config WorkerConfig, outbox *Outbox, s store.Store, counts *followcache.Cache, handler Handler) *Worker {
	w := &Worker{
		config: config, outbox: outbox, store: s, counts: counts, handler: handler,
		sampler: sampling.New(s, counts), fetching: make(chan struct{}, 64),
	}
	info := s.Info()
	w.pipeline[feed.SmallLane] = newPipeline(s, info.Writers, info.BatchRows, outbox.Stats)
	// The large lane has fewer writers and smaller batches, so that it leaves the store room for everyone else.
	w.pipeline[feed.LargeLane] = newPipeline(s, (info.Writers+1)/2, min(info.BatchRows/4, 4*pageSize), outbox.Stats)
	w.pipeline[feed.LargeLane].givesWayTo = w.pipeline[feed.SmallLane]
	for _, p := range w.pipeline {
		p.rest = info.Rest
	}
	return w
}

// Run works until ctx ends. Unfinished jobs are taken up again by whoever runs next.
func (w *Worker) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, p := range w.pipeline {
		group.Go(func() { p.run(ctx) })
	}
	slots := [feed.Lanes]int{
		feed.SmallLane: w.store.Info().Jobs, feed.LargeLane: 4, feed.UpkeepLane: 1024, feed.TaskLane: 16, feed.RebuildLane: 16,
		feed.ErasureLane: 1024, // most of them only wait for the watermark
	}
	for lane := range feed.Lanes {
		group.Go(func() { w.runLane(ctx, lane, slots[lane]) })
	}
	group.Wait()
}

// runLane takes no more jobs than it has slots for, so that idle workers get the rest.
func (w *Worker) runLane(ctx context.Context, lane feed.Lane, slots int) {
	var runners sync.WaitGroup
	defer runners.Wait()
	busy, idle := make(chan struct{}, slots), make(chan queue.Job)
	defer close(idle)
	// A runner stays for the next job, because growing a new stack costs as much as a small post's rows.
	run := func(job queue.Job) {
		for more := true; more; job, more = <-idle {
			w.handle(ctx, job)
			<-busy
		}
	}
	trouble := complainer{log: w.outbox.Log, about: "receiving jobs of the " + lane.String() + " lane"}
	for ctx.Err() == nil {
		busy <- struct{}{} // waits for a free slot; running jobs end with ctx
		<-busy
		received, err := w.outbox.queue.Receive(ctx, lane, min(slots-len(busy), 256))
		if trouble.note(ctx, err); err != nil {
			sleep(ctx, 250*time.Millisecond)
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

func (w *Worker) handle(ctx context.Context, job queue.Job) {
	failpoint.Pass(failpoint.Received)
	shelf := store.ShelfOf(job.Lane)
	record, err := w.store.Record(ctx, shelf, job.Record)
	if err == nil && record != nil {
		err = w.config.Tracer.Job(ctx, record, job.Lane, job.Part, func(ctx context.Context) error { return w.attempt(ctx, job, record) })
		if err != nil && ctx.Err() == nil && !record.Done {
			err = w.fail(ctx, shelf, record, err)
		}
	}
	if err != nil && ctx.Err() == nil {
		w.outbox.Log.Warn("a job was left for the sweeper", "job", job.Record.String(), "error", err)
	}
	// Even when stopping: the sweeper can then offer the record at once, without waiting for a lease to lapse.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = w.outbox.queue.Ack(ctx, job) // the job comes again, finds its record finished and is acknowledged then
}

func (w *Worker) attempt(ctx context.Context, job queue.Job, record *feed.Record) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.outbox.Log.Error("a job panicked", "job", job.Record.String(), "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	var finished bool
	switch {
	case record.Done && job.Applied && job.Lane != feed.LargeLane:
		// The process that began the record was so slow that a worker took over, and it has only now made its own
		// writes, perhaps behind an erasure.
		_, err = w.handler.Settle(ctx, record)
		return err
	case record.Done:
		return nil
	case job.Lane == feed.LargeLane:
		finished, err = w.pushRange(ctx, record, job.Part)
	default:
		finished, err = w.start(ctx, job, record)
	}
	if err != nil || !finished {
		return err
	}
	failpoint.Pass(failpoint.Worked)
	err = w.store.Finish(ctx, store.ShelfOf(job.Lane), record)
	failpoint.Pass(failpoint.Finished)
	return err
}

// start does a record's work, and reports whether that is all of it.
func (w *Worker) start(ctx context.Context, job queue.Job, record *feed.Record) (bool, error) {
	if !job.Applied && job.Lane == feed.SmallLane {
		checkpoints, err := w.store.Checkpoints(ctx, record.ID)
		if err != nil {
			return false, err
		}
		if len(checkpoints) > 0 {
			return w.dispatchRanges(ctx, record, checkpoints)
		}
	}
	if !job.Applied {
		if err := w.handler.Apply(ctx, record); err != nil {
			return false, err
		}
	}
	post, err := w.handler.Settle(ctx, record)
	if post == nil || err != nil {
		return true, err
	}
	return w.deliver(ctx, record, post)
}

// fail postpones a record, or parks it. While the store is out of reach neither can be written, so an outage uses up
// no attempts. A statement that the database refuses is tried only a few times, as waiting is unlikely to mend it.
func (w *Worker) fail(ctx context.Context, shelf store.Shelf, record *feed.Record, cause error) error {
	w.outbox.Stats.JobFailures.Add(1)
	next, refused := *record, w.store.Info().Refused
	next.Failures++
	next.Reason = fmt.Sprintf("%.500s", cause)
	log := w.outbox.Log.With("job", record.ID.String(), "failures", next.Failures, "error", cause)
	if next.Failures < w.config.MaxFailures && (next.Failures < maxRefusals || !refused(cause)) {
		log.Warn("a job failed and will be retried")
		next.NotBefore = w.outbox.Clock.Now().Add(w.config.FirstBackoff << min(record.Failures, 6))
		if err := w.store.Postpone(ctx, shelf, &next); !refused(err) {
			return err
		}
	}
	if err := w.park(ctx, shelf, record, &next); err != nil {
		return err
	}
	w.outbox.Stats.JobsParked.Add(1)
	log.Error("a job was parked; see fanline jobs")
	return nil
}

const maxRefusals = 3

// park goes ahead if the record's checkpoints or accounts cannot be read, since that may be what the job failed on.
func (w *Worker) park(ctx context.Context, shelf store.Shelf, record, next *feed.Record) error {
	if redacted, err := w.handler.Redact(ctx, next); err == nil {
		next = redacted
	}
	next.Progress, _ = w.store.Checkpoints(ctx, record.ID)
	return w.outbox.move(ctx, record, shelf, next, store.Parked)
}
