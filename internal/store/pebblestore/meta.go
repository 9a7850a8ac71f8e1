package pebblestore

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

type meta struct {
	Format  int           `cbor:"1,keyasint"`
	Secret  []byte        `cbor:"2,keyasint"`
	Created domain.Micros `cbor:"3,keyasint"`
	// Reserved is a time that no record's id and no watermark has passed. The next start goes on from there, so its
	// changes come after every token that was handed out, whatever its wall clock says.
	Reserved domain.Micros `cbor:"4,keyasint,omitempty"`
	// Pruned is the time below which the change feed has been dropped.
	Pruned domain.Micros `cbor:"5,keyasint,omitempty"`
	// Upgrading says that the store is not yet wholly in its format.
	Upgrading  bool          `cbor:"6,keyasint,omitempty"`
	Upgraded   domain.Micros `cbor:"7,keyasint,omitempty"` // when it was brought to its format
	IdleBefore domain.Micros `cbor:"8,keyasint,omitempty"` // see store.Activity
}

func (s *Store) loadMeta() error {
	stored, err := getCBOR[meta](s, []byte{metaSpace})
	if err != nil {
		return err
	}
	if stored == nil {
		stored = &meta{Format: store.Format, Secret: make([]byte, 32), Created: s.clock.Now()}
		_, _ = rand.Read(stored.Secret) // never fails
	}
	s.meta = *stored
	if err := store.CheckFormat(s.meta.Format); err != nil {
		return err
	}
	if s.meta.Format < store.Format || s.meta.Upgrading {
		if err := s.upgrade(); err != nil {
			return err
		}
	}
	s.lastChange = s.clock.After(s.meta.Reserved)
	return s.changeMeta(func(m *meta) { m.Reserved = s.lastChange })
}

func (s *Store) changeMeta(change func(*meta)) error {
	s.metaMu.Lock()
	defer s.metaMu.Unlock()
	change(&s.meta)
	if err := s.write(pebble.Sync, func(b *pebble.Batch) error { return setCBOR(b, []byte{metaSpace}, &s.meta) }); err != nil {
		return err
	}
	s.reserved.Store(int64(s.meta.Reserved))
	s.pruned.Store(int64(s.meta.Pruned))
	s.idleBefore.Store(int64(s.meta.IdleBefore))
	return nil
}

// reserve makes sure that Reserved covers an id. It takes a second more, so that few writes pay for a second sync.
func (s *Store) reserve(id domain.Micros) error {
	if int64(id) <= s.reserved.Load() {
		return nil
	}
	return s.changeMeta(func(m *meta) { m.Reserved = max(m.Reserved, id.Add(time.Second)) })
}

// Retained implements store.Outbox.
func (s *Store) Retained() domain.Micros { return domain.Micros(s.pruned.Load()) }

// prune drops the finished records that are past their retention, after noting that it will.
func (s *Store) prune() error {
	end := domain.RecordID{Time: s.clock.Wall().Add(-store.Retention)}
	if err := s.changeMeta(func(m *meta) { m.Pruned = max(m.Pruned, end.Time) }); err != nil {
		return err
	}
	return s.write(pebble.NoSync, func(b *pebble.Batch) error {
		return b.DeleteRange([]byte{doneSpace}, end.Append([]byte{doneSpace}), nil)
	})
}

// startPruning prunes every hour, until stop is called.
func (s *Store) startPruning(log *slog.Logger) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-quit:
				return
			case <-time.After(time.Hour):
			}
			if err := errors.Join(s.reserve(s.clock.Now()), s.prune()); err != nil {
				log.Error("prune the change feed", "error", err)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
