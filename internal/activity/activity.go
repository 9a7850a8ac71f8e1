// Package activity knows which readers are idle. Fan-out leaves those out, and a reader who returns gets the missing
// posts from their authors' feeds.
//
// The store holds about when each reader last read, and a cutoff that only rises. A worker may leave out a reader who last
// read before the cutoff. No step depends on how long "idle" is, so processes may differ in that, and it may change.
//
// The race is between a reader's return and a worker that has not heard of it. A worker reads the cutoff and then the
// news of readers. A reader announces their read and then reads the cutoff. So a worker that has not heard goes by a cutoff
// that the reader sees too, and the reader can tell whether they may have been left out. If so, that stops once every
// worker's knowledge is too old to use. The header records that moment as FedFrom. Its rows are complete only above
// FedFrom, until a rebuild that began later has filled in the rest.
package activity

import (
	"context"
	"fmt"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Store is what a Tracker needs of a database.
type Store interface {
	store.Activity
	store.Notices
	MergeHeader(ctx context.Context, reader string, h domain.Header) error
	Watermark(ctx context.Context) (domain.Micros, error)
	Info() store.Info
}

// Config configures a Tracker.
type Config struct {
	// IdleAfter is how long after their last read a reader is left out. At 0 this process leaves out nobody.
	IdleAfter time.Duration
	// Skew is how far apart the clocks of two processes may be.
	Skew  time.Duration
	Clock *domain.Clock
}

// Tracker records reads, and tells fan-out whom to leave out.
type Tracker struct {
	Config
	store     Store
	readsFrom domain.Micros
	shared    bool

	known     snapshot
	place     store.LogPlace
	refresher *parallel.Refresher
}

// New returns a tracker. A worker must also call Run.
func New(config Config, s Store) *Tracker {
	t := &Tracker{Config: config, store: s, readsFrom: s.Info().ReadsFrom, shared: s.Info().Shared}
	t.known.init(t.readsFrom)
	t.refresher = parallel.NewRefresher(t.refresh)
	return t
}

// precision is how much older than their last read a reader's recorded time may be. It keeps most reads from writing.
func (t *Tracker) precision() time.Duration {
	if t.IdleAfter == 0 {
		return 24 * time.Hour
	}
	return min(t.IdleAfter/10, 24*time.Hour)
}

// Idle reports whether the reader with this header may be left out now. One who has never read counts as having read when
// the store began to record reads. The answer covers every post up to the last watermark that this process read.
func (t *Tracker) Idle(header domain.Header) bool {
	return max(header.LastRead, t.readsFrom) < t.store.IdleBefore()
}

// Due reports whether a read by the reader with this header must be recorded.
func (t *Tracker) Due(header domain.Header) bool {
	return t.Clock.Now().Sub(max(header.LastRead, t.readsFrom)) >= t.precision() || t.Idle(header)
}

// recordTimeout keeps a database that takes no writes from holding up reads.
const recordTimeout = time.Second

// Read records that a reader is reading, and returns their header as it is afterwards.
func (t *Tracker) Read(ctx context.Context, reader string, header domain.Header) (domain.Header, error) {
	read := domain.LastRead{Reader: reader, At: t.Clock.Now()}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	if err := t.announce(ctx, read); err != nil {
		return header, fmt.Errorf("record a read: %w", err)
	}
	next := domain.Header{LastRead: read.At}
	if t.Idle(header) {
		if next.FedFrom = t.Clock.Now(); t.shared {
			next.FedFrom = next.FedFrom.Add(maxAge + t.Skew)
		}
	}
	if err := t.store.MergeHeader(ctx, reader, next); err != nil {
		return header, fmt.Errorf("record a read: %w", err)
	}
	header.LastRead, header.FedFrom = max(header.LastRead, next.LastRead), max(header.FedFrom, next.FedFrom)
	return header, nil
}

// announce tells the workers of a read, and then reads the cutoff.
func (t *Tracker) announce(ctx context.Context, read domain.LastRead) error {
	if err := t.store.MarkRead(ctx, read); err != nil {
		return err
	}
	if !t.shared {
		t.known.add(read)
		return nil
	}
	if err := t.store.Announce(ctx, store.ReaderTopic, domain.Notice{Read: read}); err != nil {
		return err
	}
	_, err := t.store.Watermark(ctx)
	return err
}

// HasGap reports whether a window lacks posts from when its reader was idle. They are all at FedFrom or below.
func HasGap(header domain.Header) bool { return header.Rebuilt < header.FedFrom }

// CanFill reports whether a rebuild that began now would close a window's gap.
func (t *Tracker) CanFill(header domain.Header) bool {
	return HasGap(header) && t.Clock.Now() >= header.FedFrom
}
