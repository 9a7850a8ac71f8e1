// Package outbox makes sure that accepted work gets done. A change is recorded, applied and acknowledged; a worker then
// does what follows from it, and finishes the record, which leaves its place in the change feed.
//
// Every step is safe to repeat. A record stays until all its work is stored, and the sweeper offers it to the queue
// again for as long as it is there, so a crash anywhere costs time and nothing else. What the work is, the outbox does
// not know: the server registers a handler for each kind of fact and of task.
package outbox

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/internal/telemetry/tracing"
)

// Store is what the outbox needs of a database.
type Store interface {
	store.Outbox
	store.AccountReader
	PurgeAccount(ctx context.Context, id string) error
	Info() store.Info
}

// Config configures an Outbox.
type Config struct {
	// MaxBacklog is the number of unfinished changes from which writes are refused. Imports are refused from half of it.
	MaxBacklog int
	// SweepEvery is the pause between two looks at the unfinished records.
	SweepEvery time.Duration
	// Grace is how long a record is left to the process that began it before the sweeper offers it to workers.
	Grace time.Duration
	// Prompt is how quickly a change must be recorded and applied for its job to carry a brief. Such a job does not look
	// for an erasure again, since an erasure waits that long before it scans. It must be well under Grace.
	Prompt time.Duration
	// PostJobs is how many posts a worker follows up at once.
	PostJobs int
	// MaxFailures is the number of failed attempts after which a job is parked. The pause before the next attempt
	// starts at FirstBackoff and doubles up to 64 times that.
	MaxFailures  int
	FirstBackoff time.Duration

	Clock  *domain.Clock
	Stats  *stats.Stats
	Tracer *tracing.Tracer
	Log    *slog.Logger
}

// Outbox accepts work and sees it done.
type Outbox struct {
	Config
	store    Store
	queue    queue.Queue
	handlers map[domain.FactKind]Handler
	tasks    map[domain.TaskKind]TaskHandler

	outgoing chan queue.Job
	imports  parallel.Slots
	outlasts *parallel.Batcher[struct{}]
	swept    atomic.Pointer[Status]
	leftJob  atomic.Bool // see reachesStore
	// The backlog is begun, the size of all that this process has begun, plus an adjustment from the last sweep.
	begun, adjustment atomic.Int64
}

// New returns an outbox. Register its handlers, and then run Relay, Sweep and, in a worker, Work.
func New(config Config, s Store, q queue.Queue) *Outbox {
	o := &Outbox{
		Config: config, store: s, queue: q, handlers: map[domain.FactKind]Handler{}, tasks: map[domain.TaskKind]TaskHandler{},
		outgoing: make(chan queue.Job, 1<<14), imports: make(parallel.Slots, importsAtOnce),
	}
	o.outlasts = parallel.NewBatcher(o.outlast, 0)
	o.swept.Store(&Status{})
	o.Stats.Gauge("pending_jobs", "Unfinished jobs of the whole deployment, as last swept.",
		func() float64 { return float64(o.swept.Load().Pending) })
	o.Stats.Gauge("oldest_pending_age_seconds", "The age of the oldest unfinished change, as last swept.",
		func() float64 { return o.swept.Load().OldestChange.Seconds() })
	o.Stats.Gauge("failed_jobs", "Parked jobs of the whole deployment, as last swept.",
		func() float64 { return float64(o.swept.Load().Failed) })
	return o
}

// dispatch offers a record to the workers. It never waits: what does not fit is left to the sweeper.
func (o *Outbox) dispatch(record *domain.Record, applied bool, brief *domain.Change) {
	job := queue.Job{Key: queue.Key{Record: record.ID, Lane: record.Lane()}, Applied: applied}
	if brief != nil {
		job.Brief = &domain.Record{ID: record.ID, Trace: record.Trace, Changes: []domain.Change{*brief}}
	}
	select {
	case o.outgoing <- job:
	default:
	}
}

// Relay passes dispatched jobs to the queue, as many at a time as have gathered, until ctx ends.
func (o *Outbox) Relay(ctx context.Context) {
	trouble := outageLog{log: o.Log, about: "dispatching jobs"}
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

// outageLog logs when a repeated step starts and stops failing, rather than each failure.
type outageLog struct {
	log     *slog.Logger
	about   string
	failing bool
}

func (l *outageLog) note(ctx context.Context, err error) {
	if ctx.Err() != nil || l.failing == (err != nil) {
		return
	}
	if l.failing = err != nil; l.failing {
		l.log.Warn(l.about+" fails; accepted work waits in the outbox", "error", err)
	} else {
		l.log.Info(l.about + " works again")
	}
}
