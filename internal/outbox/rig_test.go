package outbox_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/queue/memqueue"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

const (
	maxBacklog  = 4
	maxFailures = 10
	ranges      = 3
	sweepEvery  = 50 * time.Millisecond
	grace       = 200 * time.Millisecond
	backoff     = time.Second
	// slack is how much later than it is due the sweeper may offer a record.
	slack = 2 * sweepEvery
)

// rig is an outbox on a real store and a fake clock. It is its own handler of posts, and logs the calls that it gets.
type rig struct {
	*testing.T
	box   *outbox.Outbox
	store store.Store
	// Set these before the first commit.
	onApply    func() error
	onFollowUp func(context.Context, *outbox.Job) error
	losesJobs  atomic.Bool

	mu    sync.Mutex
	calls []string
}

func withOutbox(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		clock, log := domain.NewClock(time.Now), slog.New(slog.DiscardHandler)
		s, err := pebblestore.Open("", pebblestore.Options{FS: vfs.NewMem(), TimelineLength: 10, CacheBytes: 1 << 20, Clock: clock, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		r := &rig{T: t, store: s, onApply: func() error { return nil }, onFollowUp: func(context.Context, *outbox.Job) error { return nil }}
		r.box = outbox.New(outbox.Config{
			MaxBacklog: maxBacklog, SweepEvery: sweepEvery, Grace: grace, PostJobs: 8, MaxFailures: maxFailures, FirstBackoff: backoff,
			Clock: clock, Stats: stats.New("test"), Log: log,
		}, rangedStore{s, new(sync.Map)}, lossyQueue{memqueue.New(), &r.losesJobs})
		r.box.Handle(domain.PostFacts, r)
		r.box.HandleTasks(domain.RebuildTasks, func(ctx context.Context, job *outbox.Job) error { return r.onFollowUp(ctx, job) })

		ctx, stop := context.WithCancel(t.Context())
		var loops sync.WaitGroup
		defer loops.Wait()
		defer stop()
		for _, loop := range []func(context.Context){r.box.Relay, r.box.Sweep, r.box.Work} {
			loops.Go(func() { loop(ctx) })
		}
		synctest.Wait()
		test(r)
	})
}

// rangedStore has several ranges, as a cluster's does. The embedded store has one, and keeps checkpoints only for that.
type rangedStore struct {
	store.Store
	checkpoints *sync.Map // by queue.Key
}

func (s rangedStore) SaveCheckpoint(_ context.Context, id domain.RecordID, part int, at domain.Checkpoint) error {
	s.checkpoints.Store(queue.Key{Record: id, Part: part}, at)
	return nil
}

func (s rangedStore) Checkpoints(_ context.Context, id domain.RecordID) (map[int]domain.Checkpoint, error) {
	all := map[int]domain.Checkpoint{}
	for part := range ranges {
		if at, found := s.checkpoints.Load(queue.Key{Record: id, Part: part}); found {
			all[part] = at.(domain.Checkpoint)
		}
	}
	return all, nil
}

func (s rangedStore) Info() store.Info {
	info := s.Store.Info()
	info.Ranges = ranges
	return info
}

type lossyQueue struct {
	queue.Queue
	loses *atomic.Bool
}

func (q lossyQueue) Enqueue(ctx context.Context, jobs []queue.Job) error {
	if q.loses.Load() {
		return nil
	}
	return q.Queue.Enqueue(ctx, jobs)
}

func (r *rig) note(call string, change domain.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call+" "+change.Post.ID)
}

func (r *rig) Apply(_ context.Context, steps []outbox.Step, _ bool) error {
	for _, step := range steps {
		r.note("apply", step.Change)
		step.Result.Post = step.Post
	}
	return r.onApply()
}

func (r *rig) FollowUp(ctx context.Context, job *outbox.Job, changes []domain.Change) error {
	r.note("follow up", changes[0])
	return r.onFollowUp(ctx, job)
}

func (r *rig) Purge(_ context.Context, changes []domain.Change) error {
	r.note("purge", changes[0])
	return nil
}

func post(id string) domain.Change {
	return domain.Change{Post: &domain.Post{PostKey: domain.PostKey{Author: "author", ID: id}, Text: "hello"}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// commit returns once the workers have done all that they can without time passing.
func (r *rig) commit(ids ...string) {
	r.Helper()
	for _, id := range ids {
		_, err := r.box.CommitOne(r.Context(), post(id))
		r.must(err)
		synctest.Wait()
	}
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) eraseAuthor() {
	r.must(r.store.UpdateAccount(r.Context(), "author", func(a domain.Account) domain.Account {
		a.State = domain.Erasing
		return a
	}))
}

// wantCalls checks the handler's calls since the last check.
func (r *rig) wantCalls(want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.calls, want) {
		r.Fatalf("the handler's calls:\n got %s\nwant %s", strings.Join(r.calls, ", "), strings.Join(want, ", "))
	}
	r.calls = nil
}

func (r *rig) wantJobs(pending, failed int) {
	r.Helper()
	status, err := r.box.Status(r.Context())
	if err != nil || status.Pending != pending || status.Failed != failed {
		r.Fatalf("the status is %+v, %v; want %d pending and %d failed", status, err, pending, failed)
	}
}

// parked lets every attempt fail, and returns the one job that is parked then.
func (r *rig) parked() *domain.Record {
	r.Helper()
	r.pass(5 * time.Minute)
	r.wantJobs(0, 1)
	records, err := r.box.Parked(r.Context(), 10)
	r.must(err)
	return records[0]
}
