package pebblestore

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// shelf mirrors a shelf's unfinished records in memory, so that finding them never walks over tombstones.
type shelf struct {
	open  map[feed.RecordID]store.Pending
	order []feed.RecordID // oldest first; all but the first may have finished
}

func (sh *shelf) add(r *feed.Record) {
	sh.open[r.ID] = store.PendingOf(r)
	sh.order = append(sh.order, r.ID)
}

func (sh *shelf) finished(id feed.RecordID) bool {
	_, open := sh.open[id]
	return !open
}

func (sh *shelf) remove(id feed.RecordID) {
	delete(sh.open, id)
	for len(sh.order) > 0 && sh.finished(sh.order[0]) {
		sh.order = sh.order[1:]
	}
	if len(sh.order) > 2*len(sh.open)+1024 {
		sh.order = slices.DeleteFunc(sh.order, sh.finished)
	}
}

func (s *Store) loadShelves() error {
	for i := range s.shelves {
		s.shelves[i].open = map[feed.RecordID]store.Pending{}
	}
	err := s.walk([]byte{outboxSpace}, []byte{outboxSpace + 1}, func(key, value []byte) (bool, error) {
		var r feed.Record
		if err := cbor.Unmarshal(value, &r); err != nil {
			return false, err
		}
		s.shelves[key[1]].add(&r)
		s.clock.After(r.ID.Time)
		return true, nil
	})
	if err != nil {
		return err
	}
	// New ids must follow old ones even if the system's clock was set back.
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{doneSpace}, UpperBound: []byte{doneSpace + 1}})
	if err != nil {
		return err
	}
	if it.Last() {
		var last feed.RecordID
		last, err = feed.DecodeRecordID(it.Key()[1:])
		s.clock.After(last.Time)
	}
	return errors.Join(err, it.Close())
}

// Begin implements store.Outbox.
func (s *Store) Begin(_ context.Context, on store.Shelf, records []*feed.Record) error {
	s.shelvesMu.Lock()
	for _, r := range records {
		r.ID = feed.RecordID{Time: s.clock.Now(), Nonce: rand.Uint64()}
		s.shelves[on].add(r)
	}
	s.shelvesMu.Unlock()
	err := s.write(&pebble.WriteOptions{Sync: on != store.Changes}, func(b *pebble.Batch) (err error) {
		for _, r := range records {
			err = errors.Join(err, setCBOR(b, outboxKey(on, r.ID), r))
		}
		return err
	})
	if err != nil {
		s.forget(on, records...)
	}
	return err
}

func (s *Store) forget(on store.Shelf, records ...*feed.Record) {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	for _, r := range records {
		s.shelves[on].remove(r.ID)
	}
}

// Record implements store.Outbox.
func (s *Store) Record(_ context.Context, on store.Shelf, id feed.RecordID) (*feed.Record, error) {
	r, err := getCBOR[feed.Record](s, outboxKey(on, id))
	if r == nil && err == nil && on == store.Changes {
		return getCBOR[feed.Record](s, id.Append([]byte{doneSpace}))
	}
	return r, err
}

// Postpone implements store.Outbox.
func (s *Store) Postpone(_ context.Context, on store.Shelf, r *feed.Record) error {
	defer s.locks.lock(int(r.ID.Nonce % uint64(len(s.locks))))()
	s.shelvesMu.Lock()
	finished := s.shelves[on].finished(r.ID)
	if !finished {
		s.shelves[on].open[r.ID] = store.PendingOf(r)
	}
	s.shelvesMu.Unlock()
	if finished {
		return nil
	}
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return setCBOR(b, outboxKey(on, r.ID), r) })
}

// Finish implements store.Outbox.
func (s *Store) Finish(ctx context.Context, on store.Shelf, r *feed.Record) error {
	checkpoints, err := s.Checkpoints(ctx, r.ID)
	if err != nil {
		return err
	}
	defer s.locks.lock(int(r.ID.Nonce % uint64(len(s.locks))))()
	err = s.write(pebble.NoSync, func(b *pebble.Batch) error {
		err := b.Delete(outboxKey(on, r.ID), nil)
		for part := range checkpoints {
			err = errors.Join(err, b.Delete(checkpointKey(r.ID, part), nil))
		}
		if on == store.Changes {
			err = errors.Join(err, setCBOR(b, r.ID.Append([]byte{doneSpace}), r.Finished()))
		}
		return err
	})
	if err == nil {
		s.forget(on, r)
	}
	return err
}

// Pending implements store.Outbox.
func (s *Store) Pending(_ context.Context, on store.Shelf, limit int) ([]store.Pending, error) {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	var pending []store.Pending
	for _, id := range s.shelves[on].order {
		if p, open := s.shelves[on].open[id]; open && len(pending) < limit {
			pending = append(pending, p)
		}
	}
	return pending, nil
}

// Watermark implements store.Outbox. It is exact, because ids are handed out under the same lock.
func (s *Store) Watermark(context.Context) (feed.Micros, error) {
	s.shelvesMu.Lock()
	defer s.shelvesMu.Unlock()
	if order := s.shelves[store.Changes].order; len(order) > 0 {
		return order[0].Time - 1, nil
	}
	return s.clock.Now(), nil
}

// Finished implements store.Outbox.
func (s *Store) Finished(_ context.Context, from feed.RecordID, until feed.Micros, limit int) (records []*feed.Record, next feed.RecordID, err error) {
	if from.Time > until {
		return nil, from, nil
	}
	next = feed.RecordID{Time: until + 1}
	changes := 0
	err = s.walk(from.Append([]byte{doneSpace}), next.Append([]byte{doneSpace}), func(_, value []byte) (bool, error) {
		r := new(feed.Record)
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

func checkpointKey(id feed.RecordID, part int) []byte {
	return append(id.Append([]byte{checkpointSpace}), byte(part))
}

// SaveCheckpoint implements store.Outbox.
func (s *Store) SaveCheckpoint(_ context.Context, id feed.RecordID, part int, at store.Checkpoint) error {
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return setCBOR(b, checkpointKey(id, part), &at) })
}

// Checkpoints implements store.Outbox. This store has one range, so there is at most part 0.
func (s *Store) Checkpoints(_ context.Context, id feed.RecordID) (map[int]store.Checkpoint, error) {
	at, err := getCBOR[store.Checkpoint](s, checkpointKey(id, 0))
	if at == nil {
		return nil, err
	}
	return map[int]store.Checkpoint{0: *at}, nil
}

// startPruning drops finished records that are past their retention, now and every hour, until stop is called.
func (s *Store) startPruning(log *slog.Logger) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			end := feed.RecordID{Time: s.clock.Now().Add(-store.Retention)}
			if err := s.db.DeleteRange([]byte{doneSpace}, end.Append([]byte{doneSpace}), pebble.NoSync); err != nil {
				log.Error("prune the change feed", "error", err)
			}
			select {
			case <-quit:
				return
			case <-time.After(time.Hour):
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
