// Package live serves streams of a reader's timeline.
//
// A stream is a refresh that runs whenever something that it watches is signalled, so it passes the same checks as a page.
// Signals only hint: a stream also polls slowly, and loses nothing if one is lost.
package live

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Hub passes signals to this process's streams, and through its relay to those of the others.
type Hub struct {
	relay *relay // nil when the process is alone
	open  atomic.Int64
	// signals counts them, and lastSignal holds that count as of each subject's last, shared by hash.
	signals    atomic.Uint64
	lastSignal [1 << 16]atomic.Uint64

	mu       sync.Mutex
	watchers map[domain.Subject][]*watcher
}

// NewHub returns a hub, which needs Run if it has a bus.
func NewHub(bus Bus, log *slog.Logger) *Hub {
	h := &Hub{watchers: map[domain.Subject][]*watcher{}}
	if bus != nil {
		h.relay = newRelay(h, bus, log)
	}
	return h
}

// Run carries signals between processes until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	if h.relay != nil {
		h.relay.run(ctx)
	}
}

// Signal wakes the streams that watch any of some subjects. It never waits, and costs nothing while no stream is open.
func (h *Hub) Signal(subjects ...domain.Subject) {
	if h.wake(subjects); h.relay != nil {
		h.relay.signal(subjects)
	}
}

// Rows signals the readers of a batch that has been stored.
func (h *Hub) Rows(batch store.Batch) {
	if h.open.Load() == 0 && (h.relay == nil || !h.relay.wanted()) {
		return
	}
	subjects := make([]domain.Subject, 0, min(len(batch.Rows), 1024))
	for rows := range slices.Chunk(batch.Rows, 1024) {
		for i := range rows {
			subjects = append(subjects, domain.SubjectOf(domain.NewRows, rows[i].Reader))
		}
		h.Signal(subjects...)
		subjects = subjects[:0]
	}
}

func (h *Hub) wake(subjects []domain.Subject) {
	if h.open.Load() == 0 || len(subjects) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	count := h.signals.Add(1)
	for _, subject := range subjects {
		h.last(subject).Store(count)
		for _, w := range h.watchers[subject] {
			w.wake(dueTo(subject))
		}
	}
}

func (h *Hub) last(s domain.Subject) *atomic.Uint64 {
	return &h.lastSignal[s%domain.Subject(len(h.lastSignal))]
}

// readers returns the subjects of the windows that are watched here, and with nudge has each of their streams poll soon.
func (h *Hub) readers(nudge bool) (subjects []domain.Subject) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for subject, watchers := range h.watchers {
		if subject.Kind() != domain.NewRows {
			continue
		}
		subjects = append(subjects, subject)
		for i := 0; nudge && i < len(watchers); i++ {
			watchers[i].wake(pollSoon)
		}
	}
	return subjects
}

// work is what a stream has to do, as a set of bits.
type work uint32

const (
	refresh work = 1 << iota
	recheck      // the items that it has sent
	catchUp      // with the notices, first
	pollSoon
)

func dueTo(s domain.Subject) work {
	return [...]work{domain.NewRows: refresh, domain.NewEntries: catchUp | refresh, domain.OwnChoices: recheck | refresh, domain.AuthorFacts: catchUp | recheck}[s.Kind()]
}

// watcher is one stream's end of the hub.
type watcher struct {
	due      atomic.Uint32
	woken    chan struct{}
	subjects []domain.Subject // sorted
}

func (w *watcher) wake(due work) {
	w.due.Or(uint32(due))
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// watch replaces a watcher's subjects. It learned of the new ones from a read that began at the count since, so it is woken
// for any that have been signalled after that.
func (h *Hub) watch(w *watcher, subjects []domain.Subject, since uint64) {
	slices.Sort(subjects)
	subjects = slices.Clone(slices.Compact(subjects))
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, old := range w.subjects {
		if _, kept := slices.BinarySearch(subjects, old); kept {
			continue
		}
		if h.watchers[old] = slices.DeleteFunc(h.watchers[old], func(other *watcher) bool { return other == w }); len(h.watchers[old]) == 0 {
			delete(h.watchers, old)
		}
	}
	for _, subject := range subjects {
		if _, had := slices.BinarySearch(w.subjects, subject); had {
			continue
		}
		if h.watchers[subject] = append(h.watchers[subject], w); h.last(subject).Load() > since {
			w.wake(dueTo(subject))
		}
		if subject.Kind() == domain.NewRows && h.relay != nil {
			h.relay.queue(message{Watching: []domain.Subject{subject}})
		}
	}
	w.subjects = subjects
}
