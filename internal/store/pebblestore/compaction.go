package pebblestore

import (
	"context"
	"time"
)

// Quiesce writes out the memtables and waits until Pebble has no compaction left that it wants to run. Benchmarks use
// it to count deferred work.
func (s *Store) Quiesce(ctx context.Context) error {
	if err := s.db.Flush(); err != nil {
		return err
	}
	// One idle look could fall between two compactions.
	for idle := 0; idle < 3; idle++ {
		if s.db.Metrics().Compact.NumInProgress > 0 {
			idle = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// PayDebt is Quiesce, and then also runs the compactions that Pebble would put off until more is written.
func (s *Store) PayDebt(ctx context.Context) error {
	if err := s.Quiesce(ctx); err != nil || s.db.Metrics().Compact.EstimatedDebt == 0 {
		return err
	}
	return s.db.Compact(ctx, []byte{0}, []byte{0xff}, true)
}

// TimelineBytes returns the size in tables of all timelines, and of the index from their handles to posts.
func (s *Store) TimelineBytes() (total uint64, err error) {
	for _, space := range []byte{timelineSpace, nameSpace} {
		size, err := s.db.EstimateDiskUsage([]byte{space}, []byte{space + 1})
		if err != nil {
			return 0, err
		}
		total += size
	}
	return total, nil
}
