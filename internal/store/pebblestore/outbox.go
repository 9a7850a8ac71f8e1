package pebblestore

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Begin implements store.Outbox.
func (s *Store) Begin(_ context.Context, on store.Section, records []*domain.Record) error {
	s.sectionsMu.Lock()
	for _, r := range records {
		r.ID = domain.RecordID{Time: s.clock.Now(), Nonce: rand.Uint64()}
		if s.sections[on].add(r, false); on == store.Changes {
			s.lastChange = r.ID.Time
		}
	}
	s.sectionsMu.Unlock()
	if err := s.reserve(records[len(records)-1].ID.Time); err != nil {
		s.forget(on, records...)
		return err
	}
	sizes := make([]int, len(records))
	err := s.write(&pebble.WriteOptions{Sync: on != store.Changes}, func(b *pebble.Batch) (err error) {
		for i, r := range records {
			before := b.Len()
			err = errors.Join(err, setCBOR(b, outboxKey(on, r.ID), r))
			sizes[i] = b.Len() - before
		}
		return err
	})
	if err != nil {
		s.forget(on, records...)
		return err
	}
	for i, r := range records {
		s.amend(on, r.ID, func(sh *section, open *openRecord) {
			if sh.kept+sizes[i] <= keptBytes && open.NotBefore == r.NotBefore {
				open.record, open.bytes, sh.kept = r, sizes[i], sh.kept+sizes[i]
			}
		})
	}
	return nil
}

// Record implements store.Outbox.
func (s *Store) Record(_ context.Context, on store.Section, id domain.RecordID) (*domain.Record, error) {
	if kept := s.opened(on, id).record; kept != nil {
		return kept, nil
	}
	r, err := getCBOR[domain.Record](s, outboxKey(on, id))
	if r == nil && err == nil && on == store.Changes {
		return getCBOR[domain.Record](s, id.Append([]byte{doneSpace}))
	}
	return r, err
}

// Postpone implements store.Outbox.
func (s *Store) Postpone(_ context.Context, on store.Section, r *domain.Record) error {
	defer s.locks.lock(int(r.ID.Nonce % uint64(len(s.locks))))()
	if !s.amend(on, r.ID, func(_ *section, open *openRecord) { open.Pending, open.record = store.PendingOf(r), nil }) {
		return nil
	}
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return setCBOR(b, outboxKey(on, r.ID), r) })
}

// Finish implements store.Outbox.
func (s *Store) Finish(_ context.Context, on store.Section, r *domain.Record) error {
	defer s.locks.lock(int(r.ID.Nonce % uint64(len(s.locks))))()
	err := s.write(pebble.NoSync, func(b *pebble.Batch) error {
		err := b.Delete(outboxKey(on, r.ID), nil)
		if s.opened(on, r.ID).checkpointed {
			err = errors.Join(err, b.Delete(checkpointKey(r.ID, 0), nil))
		}
		if on == store.Changes {
			err = errors.Join(err, setCBOR(b, r.ID.Append([]byte{doneSpace}), r.Finished()))
		}
		return err
	})
	if err == nil {
		s.finished.Add(1)
		s.forget(on, r)
	}
	return err
}

// Pending implements store.Outbox. It syncs the log, so that a crash cannot undo work that it has shown as finished.
func (s *Store) Pending(_ context.Context, on store.Section, limit int) ([]store.Pending, error) {
	pending := s.pending(on, limit)
	finished := s.finished.Load()
	if finished == s.synced.Load() {
		return pending, nil
	}
	err := s.write(pebble.Sync, func(b *pebble.Batch) error { return b.LogData(nil, nil) })
	if err == nil {
		s.synced.Store(finished)
	}
	return pending, err
}

func (s *Store) pending(on store.Section, limit int) []store.Pending {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	var pending []store.Pending
	for _, id := range s.sections[on].order {
		if p, open := s.sections[on].open[id]; open && len(pending) < limit {
			pending = append(pending, p.Pending)
		}
	}
	return pending
}

// Sweep implements store.Outbox. The one process sweeps all of it.
func (s *Store) Sweep(ctx context.Context, limit int, offer func([]store.Pending) error) (store.Backlog, error) {
	began := s.clock.Now()
	pending, backlog, err := store.Unfinished(ctx, func(_ context.Context, on store.Section, limit int) ([]store.Pending, error) {
		return s.pending(on, limit), nil // a sweep promises nobody that work is finished, so it need not sync
	}, limit)
	if backlog.AsOf = began; err != nil {
		return store.Backlog{}, err
	}
	return backlog, offer(pending)
}

// Watermark implements store.Outbox. It is exact, because ids are handed out under the same lock.
func (s *Store) Watermark(context.Context) (domain.Micros, error) {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	if order := s.sections[store.Changes].order; len(order) > 0 {
		return min(order[0].Time-1, domain.Micros(s.reserved.Load())), nil
	}
	return min(s.clock.Now(), domain.Micros(s.reserved.Load())), nil
}

// Quiet implements store.Outbox.
func (s *Store) Quiet(_ context.Context, watermark domain.Micros) (bool, error) {
	s.sectionsMu.Lock()
	defer s.sectionsMu.Unlock()
	return s.lastChange <= watermark, nil
}

// Finished implements store.Outbox.
func (s *Store) Finished(_ context.Context, from domain.RecordID, until domain.Micros, limit int) (records []*domain.Record, next domain.RecordID, err error) {
	if from.Time > until {
		return nil, from, nil
	}
	next = domain.RecordID{Time: until + 1}
	changes := 0
	err = s.walk(from.Append([]byte{doneSpace}), next.Append([]byte{doneSpace}), func(_, value []byte) (bool, error) {
		r := new(domain.Record)
		if err := cbor.Unmarshal(value, r); err != nil {
			return false, err
		}
		if changes >= limit {
			next = r.ID
			return false, nil
		}
		records, changes = append(records, r), changes+r.Size()
		return true, nil
	})
	return records, next, err
}

func checkpointKey(id domain.RecordID, part int) []byte {
	return append(id.Append([]byte{checkpointSpace}), byte(part))
}

// SaveCheckpoint implements store.Outbox.
func (s *Store) SaveCheckpoint(_ context.Context, id domain.RecordID, part int, at domain.Checkpoint) error {
	for on := range store.Sections {
		s.amend(on, id, func(_ *section, open *openRecord) { open.checkpointed = true })
	}
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return setCBOR(b, checkpointKey(id, part), &at) })
}

// Checkpoints implements store.Outbox. This store has one range, so there is at most part 0.
func (s *Store) Checkpoints(_ context.Context, id domain.RecordID) (map[int]domain.Checkpoint, error) {
	at, err := getCBOR[domain.Checkpoint](s, checkpointKey(id, 0))
	if at == nil {
		return nil, err
	}
	return map[int]domain.Checkpoint{0: *at}, nil
}
