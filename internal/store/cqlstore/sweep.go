package cqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// maxSlices is how many slices, with all their shards, fit one IN.
const maxSlices = maxIn / shards

// index returns the records of some slices from an id on, without their bodies and oldest first. It reads up to
// limit from each partition, and keeps those that are wanted.
func (s *Store) index(ctx context.Context, section store.Section, from domain.RecordID, width, limit int, wanted func(done bool) bool) ([]store.Pending, error) {
	at := placeOf(section, from)
	inSlices, inShards := make([]int64, width), make([]int8, shards)
	for i := range inSlices {
		inSlices[i] = at.slice + int64(i)
	}
	for i := range inShards {
		inShards[i] = int8(i)
	}
	q := s.query(ctx, `SELECT id, lane, weight, not_before, done FROM `+at.table+` WHERE slice IN ? AND shard IN ? AND id >= ? PER PARTITION LIMIT ?`,
		inSlices, inShards, from.Append(nil), limit)
	var found []store.Pending
	var p store.Pending
	var id []byte
	var lane int8
	var done bool
	err := rows(q, func() (err error) {
		if wanted(done) {
			p.ID, err = domain.DecodeRecordID(id)
			p.Lane = domain.Lane(lane)
			found = append(found, p)
		}
		return err
	}, &id, &lane, &p.Size, (*int64)(&p.NotBefore), &done)
	slices.SortFunc(found, func(a, b store.Pending) int { return a.ID.Compare(b.ID) })
	return found, err
}

func unfinished(done bool) bool { return !done }

// sliceAfter returns the first id of the slice that lies n slices after from's.
func sliceAfter(from domain.RecordID, n int) domain.RecordID {
	return domain.RecordID{Time: (from.Time/sliceMicros + domain.Micros(n)) * sliceMicros}
}

// Pending implements store.Outbox.
func (s *Store) Pending(ctx context.Context, section store.Section, limit int) ([]store.Pending, error) {
	if section != store.Changes {
		pending, err := s.index(ctx, section, domain.RecordID{}, 1, limit, unfinished)
		return pending[:min(limit, len(pending))], err
	}
	mark, err := s.Watermark(ctx)
	if err != nil {
		return nil, err
	}
	now := s.options.Clock.Now()
	end := max(now, mark.Add(retireAfter)).Add(2 * MaxSkew)
	var pending []store.Pending
	for from := (domain.RecordID{Time: mark + 1}); from.Time <= end && len(pending) < limit; {
		width := min(maxSlices, int(end/sliceMicros-from.Time/sliceMicros)+1)
		found, err := s.index(ctx, section, from, width, math.MaxInt32, unfinished)
		if err != nil {
			return nil, err
		}
		pending, from = append(pending, found...), sliceAfter(from, width)
		// The watermark is saved as the scan goes, so that one after a long stop need not finish to be of use.
		reached := min(from.Time-1, now.Add(-retireAfter))
		if len(pending) > 0 {
			reached = min(reached, pending[0].ID.Time-1)
		}
		if reached > mark {
			mark = reached
			if err := s.query(ctx, `UPDATE meta USING TIMESTAMP 1 SET watermark = ? WHERE name = 'outbox'`, int64(mark)).Exec(); err != nil {
				return nil, err
			}
		}
	}
	return pending[:min(limit, len(pending))], nil
}

// Quiet implements store.Outbox.
func (s *Store) Quiet(ctx context.Context, watermark domain.Micros) (bool, error) {
	width := int(s.options.Clock.Now().Add(MaxSkew)/sliceMicros-watermark/sliceMicros) + 1
	if width < 1 || width > maxSlices {
		return false, nil
	}
	all, err := s.index(ctx, store.Changes, domain.RecordID{Time: watermark + 1}, width, 1, func(bool) bool { return true })
	return len(all) == 0, err
}

// Retained implements store.Outbox. The margin keeps a place from being honoured so close to the end of retention that
// its records expire under the read.
func (s *Store) Retained() domain.Micros {
	return s.options.Clock.Now().Add(5*time.Minute - store.Retention)
}

// Finished implements store.Outbox.
func (s *Store) Finished(ctx context.Context, from domain.RecordID, until domain.Micros, limit int) ([]*domain.Record, domain.RecordID, error) {
	// A busy minute is read alone; a quiet stretch is crossed in wide steps, a bounded number in one call.
	for step, width := 0, 1; step < 32 && from.Time <= until; step, width = step+1, maxSlices {
		found, err := s.index(ctx, store.Changes, from, width, limit, func(done bool) bool { return done })
		if err != nil {
			return nil, from, err
		}
		var ids []domain.RecordID
		for i, changes := 0, 0; i < len(found) && changes < limit && found[i].ID.Time <= until; i++ {
			ids, changes = append(ids, found[i].ID), changes+found[i].Size
		}
		if len(ids) > 0 {
			records := make([]*domain.Record, len(ids))
			err := parallel.Each(ctx, readers, ids, func(ctx context.Context, i int, id domain.RecordID) (err error) {
				records[i], err = s.Record(ctx, store.Changes, id)
				return err
			})
			next := ids[len(ids)-1].Next()
			return slices.DeleteFunc(records, func(r *domain.Record) bool { return r == nil }), next, err
		}
		from = domain.RecordID{Time: min(sliceAfter(from, width).Time, until+1)}
	}
	return nil, from, nil
}
