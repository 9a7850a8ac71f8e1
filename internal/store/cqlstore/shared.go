package cqlstore

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// shared is what this process last read of the row that all processes follow.
type shared struct {
	read       time.Time // before the read
	watermark  domain.Micros
	fence      int64
	idleBefore domain.Micros
	groups     int // of the outbox's shards
	// damaged holds when each damaged window was last marked. damageCount rises after every change to that set, so whoever
	// reads a watermark also learns of every window that a post below it could not be written to.
	damaged     map[string]domain.Micros
	damageCount int64
}

func (s *shared) isDamaged(reader string) bool { return s.damaged[reader] != 0 }

func (s *Store) readShared(ctx context.Context) (*shared, error) {
	last := s.shared.Load()
	next := &shared{read: time.Now(), damaged: last.damaged}
	err := one(s.query(ctx, `SELECT watermark, fence, damage, idle_before, shard_groups FROM meta WHERE name = 'outbox'`),
		(*int64)(&next.watermark), &next.fence, &next.damageCount, (*int64)(&next.idleBefore), &next.groups)
	if err == nil && next.damageCount != last.damageCount {
		next.damaged, err = s.readDamaged(ctx)
	}
	if err != nil {
		return nil, err
	}
	next.watermark, next.groups = max(next.watermark, s.meta.created), max(next.groups, 1)
	for last.read.Before(next.read) && !s.shared.CompareAndSwap(last, next) {
		last = s.shared.Load()
	}
	return next, nil
}

// Watermark implements store.Outbox.
func (s *Store) Watermark(ctx context.Context) (domain.Micros, error) {
	row, err := s.readShared(ctx)
	if err != nil {
		return 0, err
	}
	return row.watermark, nil
}

// Fence implements store.Timelines.
func (s *Store) Fence(ctx context.Context) (int64, error) {
	row, err := s.readShared(ctx)
	if err != nil {
		return 0, err
	}
	return row.fence, nil
}

// RaiseFence implements store.Timelines.
func (s *Store) RaiseFence(ctx context.Context) error { return s.raiseShared(ctx, "fence") }

// raiseShared lifts a counter of the row as Outdate does that of a header, and reads the row again.
func (s *Store) raiseShared(ctx context.Context, column string) error {
	var n int64
	if err := one(s.query(ctx, `SELECT `+column+` FROM meta WHERE name = 'outbox'`), &n); err != nil {
		return err
	}
	if err := s.setShared(ctx, column, n+1); err != nil {
		return err
	}
	_, err := s.readShared(ctx)
	return err
}

// setShared raises a register of the row.
func (s *Store) setShared(ctx context.Context, column string, n int64) error {
	return s.query(ctx, `UPDATE meta USING TIMESTAMP 1 SET `+column+` = ? WHERE name = 'outbox'`, n).Exec()
}
