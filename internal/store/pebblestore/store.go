// Package pebblestore is the embedded store, on Pebble.
//
// One process owns the store, so facts are read, merged and written under striped locks, which are held until the
// write is synced. Timelines and counts are written blind, through a merge operator. Pebble has one write-ahead log, so
// a synced write makes every earlier write durable too; that is what lets records, rows and checkpoints skip the sync.
package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Options configures the store.
type Options struct {
	TimelineLength int
	CacheBytes     int64 // the block cache; 256 MiB when zero
	Clock          *domain.Clock
	Log            *slog.Logger
	FS             vfs.FS // the real file system when nil
}

// Store is an open embedded store.
type Store struct {
	db            *pebble.DB
	clock         *domain.Clock
	log           logger
	locks         stripes
	names         names
	flagged       flagged
	relationCache relationCache
	fence         atomic.Int64
	// writing is held for reading by every write, and for writing to replace a key that others merge into.
	writing sync.RWMutex

	metaMu                       sync.Mutex
	meta                         meta
	reserved, pruned, idleBefore atomic.Int64 // as in meta, once that is synced

	sectionsMu sync.Mutex
	sections   [store.Sections]section
	lastChange domain.Micros // no change has a later id

	// finished counts the finished records, and synced is what that count was before the log was last synced for them.
	finished, synced atomic.Int64

	stopPruning func()
}

// Open opens the store in dir, or makes it.
func Open(dir string, o Options) (*Store, error) {
	options := &pebble.Options{
		FS:                          o.FS,
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		Logger:                      logger{o.Log},
		EventListener:               &pebble.EventListener{BackgroundError: logger{o.Log}.backgroundError},
		Merger:                      merger(o.TimelineLength),
		CacheSize:                   cmp.Or(o.CacheBytes, 256<<20),
		MemTableSize:                64 << 20,
		MemTableStopWritesThreshold: 3,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       24,
		CompactionConcurrencyRange:  func() (int, int) { return 1, max(2, runtime.NumCPU()/2) },
		LBaseMaxBytes:               256 << 20,
	}
	options.TargetFileSizes[0] = 8 << 20
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	options.Levels[0].BlockSize = 16 << 10
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the store in %s (is another fanline using it?): %w", dir, err)
	}
	s := &Store{db: db, clock: o.Clock, log: logger{o.Log}}
	s.relationCache.init()
	for _, load := range []func() error{s.loadMeta, s.loadFlagged, s.loadSections, s.prune} {
		if err := load(); err != nil {
			return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), db.Close())
		}
	}
	if ahead := s.clock.Now().Sub(s.clock.Wall()); ahead > time.Minute {
		o.Log.Warn("the store was last written by a clock that was ahead of this one; new changes are dated after those", "by", ahead.Round(time.Second))
	}
	s.stopPruning = s.startPruning(o.Log)
	return s, nil
}

// Info implements store.Store.
func (s *Store) Info() store.Info {
	return store.Info{
		Name: "pebble", Secret: s.meta.Secret, Created: s.meta.Created, ReadsFrom: max(s.meta.Upgraded, s.meta.Created),
		Ranges:  1,
		Queries: func() int64 { return 0 }, Refused: func(error) bool { return false },
	}
}

// Ping implements store.Store. Pebble ends the process when it can no longer write.
func (s *Store) Ping(context.Context) error { return nil }

// Close syncs and closes the store. Nothing may be using it.
func (s *Store) Close() error {
	s.stopPruning()
	// Giving back what is left of the reservation lets the next start go by the wall clock.
	return errors.Join(s.changeMeta(func(m *meta) { m.Reserved = min(m.Reserved, s.clock.Now()) }), s.db.Close())
}

// logger passes on Pebble's errors and drops its progress notes.
type logger struct{ log *slog.Logger }

func (logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) {
	l.log.Error("embedded store", "error", fmt.Sprintf(format, args...))
}

// backgroundError ends the process on a full disk. Pebble would retry without a pause, and Open or writes would hang.
func (l logger) backgroundError(err error) {
	if errors.Is(err, syscall.ENOSPC) {
		l.Fatalf("%v", err)
	}
	l.Errorf("background error: %v", err)
}

// Fatalf must not return: Pebble calls it when its log cannot be written, and nothing may be acknowledged after that.
func (l logger) Fatalf(format string, args ...any) {
	l.log.Error("the embedded store cannot write, so fanline stops; check the disk's free space", "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}
