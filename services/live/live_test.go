package live

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/timeline"
)

// posts is a timeline whose tokens are counts of its posts.
type posts struct {
	mu    sync.Mutex
	n     int
	reads int
	down  bool
}

func (p *posts) with(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *posts) Arrivals(_ context.Context, _ string, q timeline.Query, _ bool) (a timeline.Arrivals, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reads++; p.down {
		return a, errors.New("the store is down")
	}
	for had, err := strconv.Atoi(q.Token); err == nil && had < p.n; had++ {
		a.Items = append(a.Items, timeline.Item{Post: &domain.Post{PostKey: domain.PostKey{Author: "author", ID: strconv.Itoa(had)}}})
	}
	a.Newer = strconv.Itoa(p.n)
	return a, nil
}

func (*posts) Withdrawn(context.Context, string, timeline.Query, []domain.PostKey) ([]domain.PostKey, error) {
	return nil, nil
}
func (*posts) CatchUp() {}

// wires joins hubs in one test. Redis's own adapter is tested with whole servers.
type wires struct {
	mu        sync.Mutex
	listeners []func([]byte)
	signals   int
}

func (w *wires) Publish(_ context.Context, body []byte) error {
	var m message
	err := cbor.Unmarshal(body, &m)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.signals += len(m.Signals)
	for _, hear := range w.listeners {
		hear(body)
	}
	return err
}

func (w *wires) Listen(ctx context.Context, ready func(), hear func([]byte)) error {
	w.mu.Lock()
	w.listeners = append(w.listeners, hear)
	w.mu.Unlock()
	ready()
	<-ctx.Done()
	return ctx.Err()
}

type rig struct {
	posts
	hub               *Hub
	items, heartbeats int
}

func watch(t *testing.T, bus Bus) *rig {
	r := &rig{hub: NewHub(bus, slog.New(slog.DiscardHandler))}
	go r.hub.Run(t.Context())
	go func() {
		_ = New(r.hub, &r.posts, 1).Watch(t.Context(), "reader", timeline.Query{}, func(e Event) error {
			r.with(func() {
				if e.Items == nil {
					r.heartbeats++
				} else {
					r.items += len(e.Items.Items)
				}
			})
			return nil
		})
	}()
	t.Cleanup(func() { time.Sleep(time.Second) })
	time.Sleep(retryWithin + time.Second)
	return r
}

func (r *rig) after(t *testing.T, d time.Duration, items int) {
	t.Helper()
	time.Sleep(d)
	r.with(func() {
		if r.items != items {
			t.Errorf("%d items have been sent, want %d", r.items, items)
		}
	})
}

func rowFor(readers ...string) (batch store.Batch) {
	for _, reader := range readers {
		batch.Rows = append(batch.Rows, store.Rows{Reader: reader})
	}
	return batch
}

func TestAQuietStreamOnlyBeatsAndPollsSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := watch(t, nil)
		r.hub.Rows(rowFor("someone else"))
		r.after(t, 10*time.Minute, 0)
		r.with(func() {
			if r.heartbeats != 41 || r.reads < 8 || r.reads > 15 {
				t.Errorf("in ten minutes it sent %d heartbeats and read %d times", r.heartbeats, r.reads)
			}
		})
	})
}

func TestALostSignalOrAnOutageOnlyDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := watch(t, nil)
		r.with(func() { r.n++ })
		r.after(t, time.Second, 0)
		r.after(t, slowPoll*5/4, 1)

		r.with(func() { r.n, r.down = 2, true })
		r.hub.Rows(rowFor("reader"))
		r.after(t, time.Minute, 1)
		r.with(func() { r.down = false })
		r.after(t, retryWithin+time.Second, 2)
	})
}

func TestAWorkerSignalsOnlyTheReadersThatAreWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := new(wires)
		r := watch(t, bus)
		worker := NewHub(bus, slog.New(slog.DiscardHandler)) // it starts after the stream, and asks who is watched
		go worker.Run(t.Context())
		for i, wait := range []time.Duration{5 * time.Second, 10 * watchingEvery} {
			time.Sleep(wait)
			r.with(func() { r.n++ })
			worker.Rows(rowFor("a", "reader", "b"))
			r.after(t, 50*time.Millisecond, i+1)
		}
		bus.mu.Lock()
		defer bus.mu.Unlock()
		if bus.signals != 2 {
			t.Errorf("%d signals were published", bus.signals)
		}
	})
}

func TestASignalDuringTheReadThatFoundItsSubjectIsNotMissed(t *testing.T) {
	hub, w := NewHub(nil, nil), &watcher{woken: make(chan struct{}, 1)}
	hub.open.Add(1)
	subjects := []domain.Subject{domain.SubjectOf(domain.AuthorFacts, "author")}
	since := hub.signals.Load()
	hub.Signal(subjects...)
	if hub.watch(w, slices.Clone(subjects), since); work(w.due.Load())&recheck == 0 {
		t.Error("the watcher was not woken")
	}
	if hub.watch(w, nil, 0); len(hub.watchers) > 0 {
		t.Errorf("%d subjects are left", len(hub.watchers))
	}
}
