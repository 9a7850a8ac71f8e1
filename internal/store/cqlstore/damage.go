package cqlstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

// When a reader's partition cannot be written, the write succeeds all the same and the reader is listed as damaged, in a
// table of its own. Their reads then go to the feeds. Once the partition takes writes again, a repair makes its window
// outdated and takes the reader off the list. So one bad partition holds up no post, no other reader and no watermark.
const (
	// More than maxDamaged windows are an outage, not bad partitions: the writes fail, and their jobs are retried.
	maxDamaged = 1000
	// For spareFor after a failure, writes do not wait for that partition again.
	spareFor = 5 * time.Second
)

func (s *Store) failedLately(reader string) bool {
	at, failed := (*s.failures.Load())[reader]
	return failed && time.Since(at) < spareFor
}

// writeWindows writes each reader's partition, or marks the reader damaged.
func (s *Store) writeWindows(ctx context.Context, readers []string, all []partition) error {
	var damaged []string
	for i, reader := range readers {
		if s.failedLately(reader) {
			damaged, all[i] = append(damaged, reader), partition{}
		}
	}
	failed, cause := s.writeEach(ctx, all, s.mixed, maxDamaged)
	if ctx.Err() != nil || len(failed) > maxDamaged {
		return cause
	}
	for _, i := range failed {
		damaged = append(damaged, readers[i])
	}
	if len(damaged) == 0 {
		return nil
	}
	if err := s.markDamaged(ctx, damaged, cause); err != nil || len(failed) == 0 {
		return err
	}
	s.options.Log.Warn("timelines could not be written; they will be rebuilt", "count", len(failed), "error", cause)
	failures := maps.Clone(*s.failures.Load())
	maps.DeleteFunc(failures, func(_ string, at time.Time) bool { return time.Since(at) > spareFor })
	for _, i := range failed {
		failures[readers[i]] = time.Now()
	}
	s.failures.Store(&failures)
	return nil
}

func (s *Store) markDamaged(ctx context.Context, readers []string, cause error) error {
	known := s.shared.Load()
	if more := slices.DeleteFunc(slices.Clone(readers), known.isDamaged); len(more) > 0 && len(known.damaged)+len(more) > maxDamaged {
		return errors.Join(fmt.Errorf("over %d timelines cannot be written", maxDamaged), cause)
	}
	var marks partition
	for _, reader := range readers {
		marks.add(0, `INSERT INTO damaged (shard, reader, marked) VALUES (0, ?, true)`, reader)
	}
	err := s.write(ctx, marks)
	if err == nil {
		err = s.raiseShared(ctx, "damage")
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	return nil
}

func (s *Store) readDamaged(ctx context.Context) (map[string]domain.Micros, error) {
	damaged := map[string]domain.Micros{}
	var reader string
	var marked domain.Micros
	return damaged, rows(s.query(ctx, `SELECT reader, WRITETIME(marked) FROM damaged WHERE shard = 0`), func() error {
		damaged[reader] = marked
		return nil
	}, &reader, (*int64)(&marked))
}

// repairWindows looks at the damaged windows every second.
func (s *Store) repairWindows(ctx context.Context) {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		// Any mark that is yet to be made is dated after the watermark, so removing those up to it loses none.
		known := s.shared.Load()
		_ = parallel.Each(ctx, readers, slices.Collect(maps.Keys(known.damaged)), func(ctx context.Context, _ int, reader string) error {
			if known.damaged[reader] <= known.watermark {
				_ = s.repair(ctx, reader, known.watermark) // the mark stays, for the next look
			}
			return nil
		})
	}
}

func (s *Store) repair(ctx context.Context, reader string, through domain.Micros) error {
	outdate := func() error {
		raise, err := s.outdating(ctx, reader)
		if err != nil {
			return err
		}
		// A change of preferences may be among the lost writes. This leaps, to pass what a concurrent change writes.
		raise.add(0, `UPDATE timelines USING TIMESTAMP 1 SET preferences = ? WHERE reader = ?`, int64(s.options.Clock.Now()), reader)
		return s.write(ctx, raise, s.expiry(reader))
	}
	for _, step := range []func() error{
		outdate, // a trial, so that a partition which still fails does not move the fence
		func() error { return s.RaiseFence(ctx) }, // a note of a drop may be among the lost writes
		outdate,
		func() error {
			return s.query(ctx, `DELETE FROM damaged USING TIMESTAMP ? WHERE shard = 0 AND reader = ?`, int64(through), reader).Exec()
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return s.raiseShared(ctx, "damage")
}
