package cqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// maxSlices is how many minutes of the outbox are read at once.
const maxSlices = 12

// listed is a record without its body.
type listed struct {
	store.Pending
	done bool
}

// shardRange is the shards from first on, up to end.
type shardRange struct{ first, end int }

func (s *shared) allShards() shardRange { return shardRange{0, s.groups * groupShards} }

func shardsOf(group int) shardRange {
	return shardRange{group * groupShards, (group + 1) * groupShards}
}

// index returns the records of some slices from an id on, oldest first. It reads up to limit from each partition.
func (s *Store) index(ctx context.Context, section store.Section, shards shardRange, from domain.RecordID, width, limit int) ([]listed, error) {
	var places []place
	for at, n := s.placeOf(section, from), 0; n < width; at.slice, n = at.slice+1, n+1 {
		for shard := shards.first; shard < shards.end; shard++ {
			places = append(places, place{at.table, at.slice, int8(shard)})
		}
	}
	each, err := lookUp(ctx, places, func(ctx context.Context, at place) (found []listed, err error) {
		var r listed
		var id []byte
		var lane int8
		q := s.query(ctx, `SELECT id, lane, weight, not_before, done FROM `+at.table+` WHERE slice = ? AND shard = ? AND id >= ? LIMIT ?`,
			at.slice, at.shard, from.Append(nil), limit)
		err = rows(q, func() (err error) {
			r.ID, err = domain.DecodeRecordID(id)
			r.Lane = domain.Lane(lane)
			found = append(found, r)
			return err
		}, &id, &lane, &r.Size, (*int64)(&r.NotBefore), &r.done)
		return found, err
	})
	found := slices.Concat(each...)
	slices.SortFunc(found, func(a, b listed) int { return a.ID.Compare(b.ID) })
	return found, err
}

func appendUnfinished(pending []store.Pending, found []listed, limit int) []store.Pending {
	for _, r := range found {
		if !r.done && len(pending) < limit {
			pending = append(pending, r.Pending)
		}
	}
	return pending
}

// sliceAfter returns the first id of the slice that lies n slices after from's.
func sliceAfter(from domain.RecordID, n int) domain.RecordID {
	return domain.RecordID{Time: (from.Time/sliceMicros + domain.Micros(n)) * sliceMicros}
}

// Pending implements store.Outbox.
func (s *Store) Pending(ctx context.Context, section store.Section, limit int) ([]store.Pending, error) {
	if section != store.Changes {
		found, err := s.index(ctx, section, shardsOf(0), domain.RecordID{}, 1, limit)
		return appendUnfinished(nil, found, limit), err
	}
	now := s.options.Clock.Now()
	row, err := s.readShared(ctx)
	if err != nil {
		return nil, err
	}
	pending, _, err := s.scanChanges(ctx, row.allShards(), row.watermark, now, limit, func(reached domain.Micros) error {
		return s.setShared(ctx, "watermark", int64(reached))
	})
	return pending, err
}

// scanChanges returns the unfinished changes in some shards after mark, and how many changes the last second brought
// them. It calls advance each time it finds that all up to a later time are finished, so that a scan after a long stop
// need not end to be of use. now must have been taken before the number of groups was read.
func (s *Store) scanChanges(ctx context.Context, shards shardRange, mark, now domain.Micros, limit int, advance func(domain.Micros) error) (pending []store.Pending, rate int, err error) {
	if err := s.makeUpForExpired(ctx, mark, now); err != nil {
		return nil, 0, err
	}
	end := max(now, mark.Add(retireAfter)).Add(2 * MaxSkew)
	for from := (domain.RecordID{Time: mark + 1}); from.Time <= end && len(pending) < limit; {
		width := min(maxSlices, int(end/sliceMicros-from.Time/sliceMicros)+1)
		found, err := s.index(ctx, store.Changes, shards, from, width, math.MaxInt32)
		if err != nil {
			return nil, 0, err
		}
		for i := len(found) - 1; i >= 0 && found[i].ID.Time > now.Add(-time.Second); i-- {
			if found[i].ID.Time <= now {
				rate++
			}
		}
		pending, from = appendUnfinished(pending, found, limit), sliceAfter(from, width)
		reached := min(from.Time-1, now.Add(-retireAfter))
		if len(pending) > 0 {
			reached = min(reached, pending[0].ID.Time-1)
		}
		if reached > mark {
			if mark, err = reached, advance(reached); err != nil {
				return nil, 0, err
			}
		}
	}
	return pending, rate, nil
}

// makeUpForExpired asks for a rebuild of every window when the watermark is so old that posts may have expired before
// their fan-out. The posts themselves are stored, so the rebuild delivers them. One request a day covers them all.
func (s *Store) makeUpForExpired(ctx context.Context, mark, now domain.Micros) error {
	if now.Sub(mark) < unfinishedKept || now.Sub(domain.Micros(s.madeUp.Load())) < 24*time.Hour {
		return nil
	}
	err := s.Begin(ctx, store.Tasks, []*domain.Record{{Task: &domain.Task{RebuildAll: true}}})
	if err == nil {
		s.madeUp.Store(int64(now))
	}
	return err
}

// Quiet implements store.Outbox.
func (s *Store) Quiet(ctx context.Context, watermark domain.Micros) (bool, error) {
	width := int(s.options.Clock.Now().Add(MaxSkew)/sliceMicros-watermark/sliceMicros) + 1
	if width < 1 || width > maxSlices {
		return false, nil
	}
	row, err := s.readShared(ctx)
	if err != nil {
		return false, err
	}
	all, err := s.index(ctx, store.Changes, row.allShards(), domain.RecordID{Time: watermark + 1}, width, 1)
	return len(all) == 0, err
}

// Retained implements store.Outbox. The margin keeps a place from being honoured so close to the end of retention that
// its records expire under the read.
func (s *Store) Retained() domain.Micros {
	return s.options.Clock.Now().Add(5*time.Minute - store.Retention)
}

// Finished implements store.Outbox. The watermark that until came from was read with the number of groups.
func (s *Store) Finished(ctx context.Context, from domain.RecordID, until domain.Micros, limit int) ([]*domain.Record, domain.RecordID, error) {
	// A busy minute is read alone; a quiet stretch is crossed in widening steps, a bounded number in one call.
	for step, width := 0, 1; step < 32 && from.Time <= until; step, width = step+1, min(2*width, maxSlices) {
		width = min(width, int(until/sliceMicros-from.Time/sliceMicros)+1)
		found, err := s.index(ctx, store.Changes, s.shared.Load().allShards(), from, width, limit)
		if err != nil {
			return nil, from, err
		}
		var ids []domain.RecordID
		for i, changes := 0, 0; i < len(found) && changes < limit && found[i].ID.Time <= until; i++ {
			if found[i].done {
				ids, changes = append(ids, found[i].ID), changes+found[i].Size
			}
		}
		if len(ids) > 0 {
			records, err := s.changes(ctx, ids)
			return records, ids[len(ids)-1].Next(), err
		}
		from = domain.RecordID{Time: min(sliceAfter(from, width).Time, until+1)}
	}
	return nil, from, nil
}

// changes returns those of some records that have not expired, oldest first.
func (s *Store) changes(ctx context.Context, ids []domain.RecordID) ([]*domain.Record, error) {
	type request struct {
		place
		ids [][]byte
	}
	var requests []request
	filling := map[place]int{}
	for _, id := range ids {
		at := s.placeOf(store.Changes, id)
		if i, found := filling[at]; !found || len(requests[i].ids) == maxIn {
			filling[at], requests = len(requests), append(requests, request{place: at})
		}
		requests[filling[at]].ids = append(requests[filling[at]].ids, id.Append(nil))
	}
	each := make([][]*domain.Record, len(requests))
	err := parallel.Each(ctx, readers, requests, func(ctx context.Context, i int, r request) error {
		var body []byte
		return rows(s.query(ctx, `SELECT body FROM outbox WHERE slice = ? AND shard = ? AND id IN ?`, r.slice, r.shard, r.ids), func() error {
			record := new(domain.Record)
			each[i] = append(each[i], record)
			return cbor.Unmarshal(body, record)
		}, &body)
	})
	records := slices.Concat(each...)
	slices.SortFunc(records, func(a, b *domain.Record) int { return a.ID.Compare(b.ID) })
	return records, err
}
