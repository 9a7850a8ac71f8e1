package activity_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
)

const idleAfter = 3 * time.Second

// world is what the processes share: a real store, and a log of notices.
type world struct {
	store.Store
	bug string

	mu      sync.Mutex
	random  *rand.Rand
	notices []domain.Notice
}

func (w *world) pause(ctx context.Context, longest time.Duration) bool {
	w.mu.Lock()
	d := time.Duration(w.random.Int64N(int64(longest)))
	w.mu.Unlock()
	return parallel.Sleep(ctx, d)
}

// process is one process's connection, whose calls take a while and which knows the cutoff only as it last read it.
type process struct {
	*world
	cutoff domain.Micros
}

func (p *process) Info() store.Info {
	info := p.Store.Info()
	info.Shared = true
	return info
}

func (p *process) IdleBefore() domain.Micros {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cutoff
}

func (p *process) Watermark(ctx context.Context) (domain.Micros, error) {
	p.pause(ctx, 100*time.Millisecond)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutoff = p.Store.IdleBefore()
	return 0, nil
}

func (p *process) RaiseIdleBefore(ctx context.Context, to domain.Micros) error {
	err := p.Store.RaiseIdleBefore(ctx, to)
	_, _ = p.Watermark(ctx)
	return err
}

func (p *process) Announce(ctx context.Context, _ store.Topic, notice domain.Notice) error {
	p.pause(ctx, 500*time.Millisecond)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bug != "workers never hear of a return" {
		p.notices = append(p.notices, notice)
	}
	return nil
}

func (p *process) Follow(ctx context.Context, _ store.Topic, from store.LogPlace, hear func(domain.Notice)) (store.LogPlace, error) {
	p.mu.Lock()
	heard := p.notices
	p.mu.Unlock()
	p.pause(ctx, 100*time.Millisecond)
	for _, notice := range heard {
		hear(notice)
	}
	return store.LogPlace{At: 1, Gap: from.At == 0}, nil
}

func (p *process) MergeHeader(ctx context.Context, reader string, h domain.Header) error {
	if p.bug == "a return counts at once" && h.FedFrom != 0 {
		h.FedFrom = h.LastRead
	}
	return p.Store.MergeHeader(ctx, reader, h)
}

// play has two workers post to a reader who reads through two other processes, with pauses around idleAfter. It counts
// the posts that were left out, and those of them that a later read would have taken for delivered.
func play(t *testing.T, seed uint64, bug string) (skipped, fed, lost int) {
	synctest.Test(t, func(t *testing.T) {
		clock := domain.NewClock(time.Now)
		s, err := pebblestore.Open("", pebblestore.Options{FS: vfs.NewMem(), TimelineLength: 5, CacheBytes: 1 << 20, Clock: clock, Log: slog.Default()})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		w := &world{Store: s, bug: bug, random: rand.New(rand.NewPCG(seed, 0))}
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
		defer stop()
		follower := []store.Member{{ID: "r", RelationState: domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false)}}
		var lastSkipped domain.Micros
		var actors sync.WaitGroup
		for range 2 {
			worker := activity.New(activity.Config{IdleAfter: idleAfter, Clock: clock}, &process{world: w})
			actors.Go(func() { worker.Run(ctx) })
			actors.Go(func() {
				for w.pause(ctx, 100*time.Millisecond) {
					posted := clock.Now()
					active, n := worker.WithoutIdle(ctx, follower)
					w.mu.Lock()
					if skipped, fed = skipped+n, fed+len(active); n > 0 {
						lastSkipped = max(lastSkipped, posted)
					}
					w.mu.Unlock()
				}
			})
			api := &process{world: w}
			reader := activity.New(activity.Config{IdleAfter: idleAfter, Clock: clock}, api)
			actors.Go(func() {
				for w.pause(ctx, 3*idleAfter) {
					w.mu.Lock()
					owed := lastSkipped
					w.mu.Unlock()
					_, _ = api.Watermark(ctx)
					header, _ := s.Header(ctx, "r")
					var err error
					if reader.Due(header) {
						header, err = reader.Read(ctx, "r", header)
					}
					w.mu.Lock()
					if err == nil && header.FedFrom < owed {
						lost++
					}
					w.mu.Unlock()
				}
			})
		}
		actors.Wait()
	})
	return skipped, fed, lost
}

func TestEveryPostThatWasLeftOutLiesInAReadersGap(t *testing.T) {
	for seed := range uint64(10) {
		if skipped, fed, lost := play(t, seed, ""); lost > 0 || skipped == 0 || fed == 0 {
			t.Errorf("seed %d: %d posts were left out and %d delivered; %d reads would have missed one", seed, skipped, fed, lost)
		}
	}
}

func TestThatTestFindsPlantedBugs(t *testing.T) {
	for _, bug := range []string{"workers never hear of a return", "a return counts at once"} {
		lost := 0
		for seed := uint64(0); seed < 10 && lost == 0; seed++ {
			_, _, lost = play(t, seed, bug)
		}
		if lost == 0 {
			t.Errorf("no post was lost although %s", bug)
		}
	}
}
