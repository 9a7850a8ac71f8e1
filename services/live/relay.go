package live

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

// Bus carries messages to every process of a cluster, at most once.
type Bus interface {
	Publish(ctx context.Context, message []byte) error
	// Listen calls ready once it is subscribed, and then hear with each message, until ctx ends or the connection is lost.
	Listen(ctx context.Context, ready func(), hear func([]byte)) error
}

const (
	// A process says which readers it watches every watchingEvery, and is believed for three times that.
	watchingEvery = 20 * time.Second
	// maxQueued bounds the subjects that wait for the bus.
	maxQueued = 100_000
)

type message struct {
	From    uint64           `cbor:"1,keyasint"`
	Signals []domain.Subject `cbor:"2,keyasint,omitempty"`
	// Watching are windows that the sender has streams on. Rows for any other are not signalled, so the bus carries a
	// signal for each watched reader, and not for each delivery.
	Watching []domain.Subject `cbor:"3,keyasint,omitempty"`
	// Hello says that the sender may have missed or lost messages. Everyone says what they watch, and polls soon.
	Hello bool `cbor:"4,keyasint,omitempty"`
}

// relay joins a hub to those of the other processes.
type relay struct {
	hub       *Hub
	bus       Bus
	log       *slog.Logger
	id        uint64
	listening atomic.Bool
	queued    chan struct{}

	mu      sync.Mutex
	next    message
	watched map[domain.Subject]time.Time // elsewhere, and when that was last said
}

func newRelay(hub *Hub, bus Bus, log *slog.Logger) *relay {
	return &relay{hub: hub, bus: bus, log: log, id: rand.Uint64(), queued: make(chan struct{}, 1), watched: map[domain.Subject]time.Time{}}
}

// wanted reports whether any other process has a stream.
func (r *relay) wanted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.watched) > 0
}

func (r *relay) signal(subjects []domain.Subject) {
	var m message
	r.mu.Lock()
	for i := 0; len(r.watched) > 0 && i < len(subjects); i++ {
		if _, watched := r.watched[subjects[i]]; watched || subjects[i].Kind() != domain.NewRows {
			m.Signals = append(m.Signals, subjects[i])
		}
	}
	r.mu.Unlock()
	r.queue(m)
}

func (r *relay) queue(m message) {
	if len(m.Signals)+len(m.Watching) == 0 && !m.Hello {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next.Signals, r.next.Watching = append(r.next.Signals, m.Signals...), append(r.next.Watching, m.Watching...)
	if r.next.Hello = r.next.Hello || m.Hello; len(r.next.Signals) > maxQueued {
		r.next.Signals, r.next.Hello = nil, true
	}
	select {
	case r.queued <- struct{}{}:
	default:
	}
}

func (r *relay) run(ctx context.Context) {
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { r.listen(ctx) })
	for tick := time.Tick(watchingEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			r.queue(message{Watching: r.hub.readers(false)})
			r.mu.Lock()
			maps.DeleteFunc(r.watched, func(_ domain.Subject, at time.Time) bool { return time.Since(at) > 3*watchingEvery })
			r.mu.Unlock()
		case <-r.queued:
			if r.publish(ctx) != nil {
				parallel.Sleep(ctx, time.Second)
				r.greet()
			}
		}
	}
}

func (r *relay) publish(ctx context.Context) error {
	r.mu.Lock()
	m := r.next
	r.next, m.From = message{}, r.id
	r.mu.Unlock()
	body, err := cbor.Marshal(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return r.bus.Publish(ctx, body)
}

func (r *relay) greet() { r.queue(message{Hello: true, Watching: r.hub.readers(false)}) }

func (r *relay) listen(ctx context.Context) {
	for logged := false; ctx.Err() == nil; parallel.Sleep(ctx, 500*time.Millisecond) {
		err := r.bus.Listen(ctx, func() {
			logged = false
			r.listening.Store(true)
			r.queue(message{Hello: true, Watching: r.hub.readers(true)})
		}, r.hear)
		if r.listening.Swap(false) {
			r.hub.readers(true) // so that they take up the quicker poll
		}
		if !logged && ctx.Err() == nil {
			logged = true
			r.log.Warn("signals from other processes are lost; streams poll until they are back", "error", err)
		}
	}
}

func (r *relay) hear(body []byte) {
	var m message
	if err := cbor.Unmarshal(body, &m); err != nil || m.From == r.id {
		return
	}
	r.mu.Lock()
	for now, i := time.Now(), 0; i < len(m.Watching); i++ {
		r.watched[m.Watching[i]] = now
	}
	r.mu.Unlock()
	if r.hub.wake(m.Signals); m.Hello {
		r.queue(message{Watching: r.hub.readers(true)})
	}
}
