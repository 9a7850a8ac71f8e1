package cqlstore

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
)

// readShard spreads the readers over few enough partitions that a worker can load them all quickly.
func readShard(reader string) int16 { return int16(xxhash.Sum64String(reader) % 4096) }

// MarkRead implements store.Activity.
func (s *Store) MarkRead(ctx context.Context, read domain.LastRead) error {
	return s.query(ctx, `UPDATE last_reads USING TIMESTAMP 1 SET read_at = ? WHERE shard = ? AND reader = ?`,
		int64(read.At), readShard(read.Reader), read.Reader).Exec()
}

// ScanReads implements store.Activity.
func (s *Store) ScanReads(ctx context.Context, cursor []byte) (reads []domain.LastRead, next []byte, err error) {
	var read domain.LastRead
	next, err = page(s.query(ctx, `SELECT reader, read_at FROM last_reads`+s.server.bypassCache()), cursor, 5000, func() error {
		reads = append(reads, read)
		return nil
	}, &read.Reader, (*int64)(&read.At))
	return reads, next, err
}

// IdleBefore implements store.Activity.
func (s *Store) IdleBefore() domain.Micros { return s.shared.Load().idleBefore }

// RaiseIdleBefore implements store.Activity.
func (s *Store) RaiseIdleBefore(ctx context.Context, to domain.Micros) error {
	if err := s.setShared(ctx, "idle_before", int64(to)); err != nil {
		return err
	}
	_, err := s.readShared(ctx)
	return err
}
