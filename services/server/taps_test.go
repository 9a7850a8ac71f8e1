package server_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/store"
)

// point is a place in the real adapters where a story can stop or fail the calls about one account.
type point string

const (
	atPosts          point = "Posts"
	atAccounts       point = "Accounts"
	atRelationships  point = "Relationships"
	atWindow         point = "Window"
	atHeader         point = "Header"
	atCounts         point = "Counts"
	atFeeds          point = "Feeds"
	afterFeeds       point = "after Feeds"
	atMembers        point = "Members"
	atFollowers      point = "Members of Followers"
	afterFollowers   point = "after Members of Followers"
	afterLastList    point = "after Members of BlockedBy"
	atUpdatePost     point = "UpdatePost"
	atPutRelations   point = "PutRelations"
	atPurgeRelations point = "PurgeRelations"
	atReceive        point = "Receive" // about no account
)

type tapKey struct {
	point
	account string
}

// taps is what stories have put between a deployment's processes and their adapters.
type taps struct {
	mu      sync.Mutex
	hooks   map[tapKey]func(context.Context) error
	windows map[string]func(*store.Window)
	feeds   map[string]func([]domain.FeedEntry) []domain.FeedEntry
	calls   map[point]int
	deaf    error       // what following the notices fails with
	real    store.Store // of the process that started last
}

func newTaps() *taps {
	return &taps{
		hooks: map[tapKey]func(context.Context) error{}, calls: map[point]int{},
		windows: map[string]func(*store.Window){}, feeds: map[string]func([]domain.FeedEntry) []domain.FeedEntry{},
	}
}

func (all *taps) locked(do func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	do()
}

func (all *taps) pass(ctx context.Context, at point, accounts ...string) error {
	var hook func(context.Context) error
	all.locked(func() {
		all.calls[at]++
		for i := 0; i < len(accounts) && hook == nil; i++ {
			hook = all.hooks[tapKey{at, accounts[i]}]
		}
	})
	if hook == nil {
		return nil
	}
	return hook(ctx)
}

// count returns how often a point has been passed.
func (all *taps) count(at point) (n int) {
	all.locked(func() { n = all.calls[at] })
	return n
}

// callsDuring returns how often each point was passed while do ran.
func (all *taps) callsDuring(do func()) (calls map[point]int) {
	all.locked(func() { clear(all.calls) })
	do()
	all.locked(func() { calls = maps.Clone(all.calls) })
	return calls
}

// hook runs do at a point, until remove is called. The empty name is for a point that is about no account.
func (s *scene) hook(at point, name string, do func(context.Context) error) (remove func()) {
	key := tapKey{at, s.id(name)}
	s.taps.locked(func() { s.taps.hooks[key] = do })
	remove = sync.OnceFunc(func() { s.taps.locked(func() { delete(s.taps.hooks, key) }) })
	s.Cleanup(remove)
	return remove
}

const driverText = "driver text that no caller may see"

func (s *scene) breakAt(at point, name string) (mend func()) {
	return s.hook(at, name, func(context.Context) error { return errors.New(driverText) })
}

// storeGate stops calls at a point.
type storeGate struct {
	s       *scene
	arrived atomic.Int64
	// bypass lets later calls through, and open the stopped ones too.
	bypass, open func()
}

func (s *scene) gate(at point, name string) *storeGate {
	g, opened := &storeGate{s: s}, make(chan struct{})
	g.bypass = s.hook(at, name, func(ctx context.Context) error {
		g.arrived.Add(1)
		select {
		case <-opened:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	g.open = sync.OnceFunc(func() { g.bypass(); close(opened) })
	s.Cleanup(g.open)
	return g
}

func (g *storeGate) reached() {
	g.s.Helper()
	g.s.eventually("a call reaches the gate", func() bool { return g.arrived.Load() > 0 })
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for began, wait := time.Now(), time.Millisecond; !holds(); wait = min(2*wait, 200*time.Millisecond) {
		if time.Since(began) > time.Minute {
			s.Fatalf("waited a minute until %s", what)
		}
		time.Sleep(wait)
	}
}

// raw returns the store itself, past every tap and cache.
func (s *scene) raw() (real store.Store) {
	s.taps.locked(func() { real = s.taps.real })
	return real
}

type tappedQueue struct {
	queue.Queue
	taps *taps
}

func (all *taps) wrapQueue(q queue.Queue) queue.Queue { return tappedQueue{q, all} }

// Receive passes its point with the jobs in hand, so that a gate also stops a worker that was already waiting.
func (q tappedQueue) Receive(ctx context.Context, lane domain.Lane, limit int) ([]queue.Job, error) {
	jobs, err := q.Queue.Receive(ctx, lane, limit)
	if len(jobs) > 0 {
		_ = q.taps.pass(ctx, atReceive, "") // a stopping worker still hands its jobs back
	}
	return jobs, err
}
