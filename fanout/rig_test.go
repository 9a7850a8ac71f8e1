package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/queue/memqueue"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

const (
	author      = "author"
	length      = 10
	followLimit = 4
	// retried is long enough for a job that failed to be run again.
	retried = 2 * time.Second
)

// rig is fan-out behind an outbox, on a real store and a fake clock.
type rig struct {
	*testing.T
	store  *watchedStore
	box    *outbox.Outbox
	board  followcache.Board
	counts *followcache.Cache
}

func withFanout(t *testing.T, pullThreshold int64, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		clock, log, measured := domain.NewClock(time.Now), slog.New(slog.DiscardHandler), stats.New("test")
		s, err := pebblestore.Open("", pebblestore.Options{FS: vfs.NewMem(), TimelineLength: length, CacheBytes: 8 << 20, Clock: clock, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		r := &rig{T: t, store: &watchedStore{Store: s}, board: followcache.NewLocalBoard()}
		r.counts, err = followcache.New(t.Context(), followcache.Config{FollowLimit: followLimit, LargeFrom: fanout.LargeFrom(pullThreshold), Log: log}, s, r.board)
		r.must(err)
		fan := fanout.New(fanout.Config{
			PullThreshold: pullThreshold, Writers: 1, BatchRows: 1 << 16, Activity: activity.New(activity.Config{Clock: clock}, s),
			Changed: func(context.Context, domain.Notice) error { return nil }, Stored: func(*domain.Post) {},
			Entered: func(context.Context, []*domain.Post) func() error { return func() error { return nil } },
			Counts:  r.counts, Sampling: sampling.New(followLimit, r.counts, s), Clock: clock, Stats: measured,
		}, r.store)
		r.box = outbox.New(outbox.Config{
			MaxBacklog: 1000, SweepEvery: 100 * time.Millisecond, Grace: time.Second, PostJobs: 8, MaxFailures: 10, FirstBackoff: time.Second,
			Clock: clock, Stats: measured, Log: log,
		}, s, memqueue.New())
		r.box.Handle(domain.PostFacts, fan)

		ctx, stop := context.WithCancel(t.Context())
		var loops sync.WaitGroup
		defer loops.Wait()
		defer stop()
		for _, loop := range []func(context.Context){r.box.Relay, r.box.Sweep, r.box.Work, fan.Run} {
			loops.Go(func() { loop(ctx) })
		}
		test(r)
	})
}

// watchedStore logs the reads of followers, and can fail a write or the read of a later page once.
type watchedStore struct {
	store.Store

	mu            sync.Mutex
	reads         []string // "all" for a whole list; for a range, "first page" or "later page"
	failLaterPage bool
	failRowOf     string
}

func (s *watchedStore) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	if after != "" {
		time.Sleep(time.Millisecond) // which lets the earlier pages be written first
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case part == store.AllRanges:
		s.reads = append(s.reads, "all")
	case after == "":
		s.reads = append(s.reads, "first page")
	default:
		if s.reads = append(s.reads, "later page"); s.failLaterPage {
			s.failLaterPage = false
			return nil, errors.New("a bad partition")
		}
	}
	return s.Store.Members(ctx, list, part, after, limit)
}

func (s *watchedStore) Append(ctx context.Context, batch store.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(batch.Rows, func(r store.Rows) bool { return r.Reader == s.failRowOf }) {
		s.failRowOf = ""
		return errors.New("a bad partition")
	}
	return s.Store.Append(ctx, batch)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// setFollows stores follows of the author, and leaves the cached counts alone.
func (r *rig) setFollows(active, favorite bool, readers ...string) {
	relations := make([]domain.Relation, len(readers))
	for i, reader := range readers {
		relations[i].RelationKey = domain.RelationKey{Kind: domain.Follows, User: reader, Target: author}
		relations[i].RelationState = domain.NewRelationState(domain.Follows, domain.Stamp{}, active, favorite, false)
	}
	_, err := r.store.PutRelations(r.Context(), relations)
	r.must(err)
}

func (r *rig) follow(readers ...string) { r.setFollows(true, false, readers...) }

func (r *rig) cache(counts ...domain.Count) {
	r.must(r.board.Put(r.Context(), counts))
	r.must(r.counts.Refresh(r.Context()))
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func post(id string) *domain.Post {
	return &domain.Post{PostKey: domain.PostKey{Author: author, ID: id}}
}

// commit returns once the workers have done all that they can without time passing.
func (r *rig) commit(p *domain.Post) {
	r.Helper()
	_, err := r.box.Commit(r.Context(), domain.Change{Post: p})
	r.must(err)
	synctest.Wait()
}

func (r *rig) window(reader string, span domain.Span) store.Window {
	r.Helper()
	w, err := r.store.Window(r.Context(), reader, span, 1000)
	r.must(err)
	return w
}

func idsOf(w store.Window) string {
	var ids []string
	for _, e := range w.Entries {
		ids = append(ids, e.ID)
	}
	return strings.Join(ids, " ")
}

func (r *rig) wantRows(want string, readers ...string) {
	r.Helper()
	for _, reader := range readers {
		if got := idsOf(r.window(reader, domain.Since(0))); got != want {
			r.Fatalf("%s has the rows %q, want %q", reader, got, want)
		}
	}
}

func (r *rig) wantReads(want ...string) {
	r.Helper()
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	if !slices.Equal(r.store.reads, want) {
		r.Errorf("the followers were read as %q, want %q", r.store.reads, want)
	}
}

func (r *rig) pulled() bool {
	authors, err := r.store.Pulled(r.Context())
	r.must(err)
	return slices.Contains(authors, author)
}
