// Package cqlstore is the cluster store, on ScyllaDB or Apache Cassandra. It keeps to the CQL that both accept and to
// the gocql API that ScyllaDB's fork shares.
//
// Posts and accounts are compare-and-set, because a create must have one winner. Everything else that can be raced is
// a register that keeps its greatest value: the cell is always written with timestamp 1, and both servers settle a tie
// of timestamps by keeping the greater bytes. That needs no lock, no read and no clock. A delete, which takes the
// current time, then outranks every write, as an erasure should.
package cqlstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Batching says whether one batch may span partitions. That makes an import into Cassandra 1.5 times as fast, but
// ScyllaDB must then pass each row on to the shard that owns it.
type Batching string

// The choices of Batching.
const (
	BatchAuto Batching = "auto" // on for Cassandra, off for ScyllaDB
	BatchOn   Batching = "on"
	BatchOff  Batching = "off"
)

// Options configures the store.
type Options struct {
	Connection
	TimelineLength int
	Batching       Batching
	// SplitAt is the number of rows above which a list is spread over buckets; 5,000 when zero.
	SplitAt int
	// GroupRate is how many changes a second one group of the outbox's shards takes before another is added; 2,000 when zero.
	GroupRate int
	Clock     *domain.Clock
}

const queryTimeout = 10 * time.Second

// Store is an open cluster store.
type Store struct {
	options Options
	server  server
	meta    meta
	mixed   bool // batches may span partitions

	session    atomic.Pointer[connection]
	queries    atomic.Int64
	hasPosts   atomic.Bool
	shared     atomic.Pointer[shared]
	failures   atomic.Pointer[map[string]time.Time] // when this process last failed to write each window
	clockOff   atomic.Int64                         // how far the machine's clock is ahead, as a time.Duration
	split      sync.Map                             // of store.List: those known to be in buckets, which is for good
	trims      chan windowKey
	placements placements
	sweeper    sweeper
	madeUp     atomic.Int64 // when makeUpForExpired last asked

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open connects to a keyspace that Migrate has prepared.
func Open(ctx context.Context, o Options) (*Store, error) {
	o.SplitAt, o.GroupRate = cmp.Or(o.SplitAt, 5000), cmp.Or(o.GroupRate, groupRate)
	first, found, err := o.probe(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := readMeta(ctx, first, o.Keyspace)
	first.Close()
	if err = cmp.Or(err, store.CheckFormat(stored.format), stored.checkUpgraded()); err != nil {
		return nil, err
	}
	s := &Store{options: o, server: found, meta: stored, placements: newPlacements(), trims: make(chan windowKey, 1024)}
	s.sweeper.name = rand.Text()
	s.shared.Store(&shared{})
	s.failures.Store(&map[string]time.Time{})
	session, err := s.dial()
	if err != nil {
		return nil, err
	}
	s.mixed = o.Batching == BatchOn || o.Batching != BatchOff && !found.scylla
	s.session.Store(session)
	if err := s.start(ctx); err != nil {
		session.Close()
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() { s.watch(ctx) })
	s.workers.Go(func() { s.repairWindows(ctx) })
	for range 4 {
		s.workers.Go(func() { s.trimWindows(ctx) })
	}
	return s, nil
}

// start sets the clock before anything reads it. While other processes run, the watermark says what time to expect.
func (s *Store) start(ctx context.Context) error {
	session := s.session.Load()
	var watermark int64
	if err := one(session.Query(`SELECT watermark FROM meta WHERE name = 'outbox'`).WithContext(ctx), &watermark); err != nil {
		return err
	}
	_, _, corrections := session.probe(ctx, s.options.Clock.Wall)
	if len(corrections) == 0 {
		correction, err := askTime(session.Query(selectTime).WithContext(ctx), s.options.Clock.Wall)
		if err != nil {
			return fmt.Errorf("ask the database for the time: %w", err)
		}
		corrections = append(corrections, correction)
	}
	s.setClock(domain.Micros(watermark).Add(retireAfter), corrections)
	_, err := s.readShared(ctx)
	return err
}

// Info implements store.Store.
func (s *Store) Info() store.Info {
	name := "cassandra"
	if s.server.scylla {
		name = "scylladb"
	}
	return store.Info{
		Name: name, Secret: s.meta.secret, Created: s.meta.created, ReadsFrom: max(s.meta.upgraded, s.meta.created.Add(retireAfter)), Shared: true,
		Ranges:  ranges,
		Queries: s.queries.Load, Refused: refused,
	}
}

// Ping implements store.Store. A read that has just succeeded is proof enough.
func (s *Store) Ping(ctx context.Context) (err error) {
	if time.Since(s.shared.Load().read) > 1400*time.Millisecond {
		_, err = s.readShared(ctx)
	}
	return cmp.Or(s.clockError(), err)
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.stop()
	s.workers.Wait()
	s.resign()
	s.session.Load().Close()
	return nil
}
