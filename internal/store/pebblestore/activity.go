package pebblestore

import (
	"context"
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// MarkRead implements store.Activity. The write is durable with the header that is written after it.
func (s *Store) MarkRead(_ context.Context, read domain.LastRead) error {
	defer s.locks.lock(s.locks.index(read.Reader, ""))()
	key, at := idKey(nil, readSpace, read.Reader), uint64(read.At)
	err := s.get(key, func(value []byte) error {
		at = max(at, binary.BigEndian.Uint64(value))
		return nil
	})
	if err != nil {
		return err
	}
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return b.Set(key, binary.BigEndian.AppendUint64(nil, at), nil) })
}

// ScanReads implements store.Activity.
func (s *Store) ScanReads(_ context.Context, cursor []byte) ([]domain.LastRead, []byte, error) {
	return scan(s, readSpace, cursor, scanPage, func(key, value []byte) (domain.LastRead, bool, error) {
		return domain.LastRead{Reader: string(key[1:]), At: domain.Micros(binary.BigEndian.Uint64(value))}, true, nil
	})
}

// IdleBefore implements store.Activity.
func (s *Store) IdleBefore() domain.Micros { return domain.Micros(s.idleBefore.Load()) }

// RaiseIdleBefore implements store.Activity.
func (s *Store) RaiseIdleBefore(_ context.Context, to domain.Micros) error {
	return s.changeMeta(func(m *meta) { m.IdleBefore = max(m.IdleBefore, to) })
}

// Announce implements store.Notices. No other process is there to hear.
func (*Store) Announce(context.Context, store.Topic, domain.Notice) error { return nil }

// Follow implements store.Notices.
func (s *Store) Follow(_ context.Context, _ store.Topic, from store.LogPlace, _ func(domain.Notice)) (store.LogPlace, error) {
	return store.LogPlace{At: s.meta.Created, Gap: from.At == 0}, nil
}
