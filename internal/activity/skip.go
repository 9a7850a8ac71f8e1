package activity

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

const (
	// maxAge is how old a worker's knowledge of readers may be when it leaves one out.
	maxAge = time.Second
	// patience is how long a post waits for newer knowledge, before it goes to everyone.
	patience = 200 * time.Millisecond
)

// Run keeps a worker's knowledge of readers up to date until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	if t.IdleAfter > 0 {
		t.refresher.Run(ctx, time.Minute)
	}
}

// WithoutIdle removes the idle readers from a post's followers, and says how many they were. The post must be in its
// author's feed by now.
func (t *Tracker) WithoutIdle(ctx context.Context, followers []store.Member) (_ []store.Member, skipped int) {
	if t.IdleAfter == 0 || max(t.cutoff(), t.store.IdleBefore()) <= t.readsFrom {
		return followers, 0
	}
	// Where readers are idle within seconds, the cutoff has to move more often than the news requires.
	now, age := time.Now(), min(maxAge, t.precision())
	if !t.refresher.Await(ctx, now.Add(-age), now.Add(-age/2), patience) && t.refresher.AsOf().Before(now.Add(-maxAge)) {
		return followers, 0
	}
	return t.known.withoutIdle(followers)
}

func (t *Tracker) cutoff() domain.Micros { return t.Clock.Now().Add(-t.IdleAfter) }

func (t *Tracker) refresh(ctx context.Context) (err error) {
	if cutoff := t.cutoff(); cutoff > t.readsFrom && cutoff.Sub(t.store.IdleBefore()) > t.precision()/4 {
		if err := t.store.RaiseIdleBefore(ctx, cutoff); err != nil {
			return err
		}
	}
	cutoff := t.store.IdleBefore()
	place, err := t.store.Follow(ctx, store.ReaderTopic, t.place, func(n domain.Notice) { t.known.add(n.Read) })
	for cursor, more := []byte(nil), place.Gap; more && err == nil; more = len(cursor) > 0 {
		var reads []domain.LastRead
		reads, cursor, err = t.store.ScanReads(ctx, cursor)
		t.known.add(slices.DeleteFunc(reads, func(r domain.LastRead) bool { return r.At < cutoff })...)
	}
	if err == nil {
		t.place = place
		t.known.setCutoff(cutoff)
	}
	return err
}

// tick is the unit of a snapshot's times, which fit 32 bits for 13 years and are then all equal, so that nobody is idle.
const tick = 100 * time.Millisecond

// snapshot is when each active reader last read, in under 20 bytes for each. Readers whose ids share a hash share the
// later time, which only costs rows.
type snapshot struct {
	from domain.Micros

	mu     sync.RWMutex
	cutoff uint32
	read   map[uint32]uint32
	pruned int // its size after idle readers were last removed
}

func (s *snapshot) init(from domain.Micros) { s.from, s.read = from, map[uint32]uint32{} }

func (s *snapshot) ticks(m domain.Micros) uint32 {
	return uint32(min(max(m.Sub(s.from)/tick, 0), math.MaxUint32))
}

func hash(reader string) uint32 { return uint32(xxhash.Sum64String(reader)) }

func (s *snapshot) add(reads ...domain.LastRead) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range reads {
		key := hash(r.Reader)
		s.read[key] = max(s.read[key], s.ticks(r.At))
	}
}

func (s *snapshot) setCutoff(cutoff domain.Micros) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cutoff = s.ticks(cutoff); len(s.read) > 2*s.pruned {
		maps.DeleteFunc(s.read, func(_, at uint32) bool { return at < s.cutoff })
		s.pruned = len(s.read)
	}
}

func (s *snapshot) withoutIdle(followers []store.Member) (active []store.Member, skipped int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	active = make([]store.Member, 0, len(followers))
	for _, m := range followers {
		if s.read[hash(m.ID)] >= s.cutoff {
			active = append(active, m)
		} else if m.Active() {
			skipped++
		}
	}
	return active, skipped
}
