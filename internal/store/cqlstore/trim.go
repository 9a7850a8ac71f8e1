package cqlstore

import (
	"context"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
)

// A reset lowers a horizon, which otherwise only rises. So a horizon is written with the count of resets as its
// timestamp, and one from before a reset loses to it. Trims and resets date their deletes MaxSkew before they read that
// count, so they cannot hide a row that is written after a later reset, whichever clock dates that row.

type windowKey struct{ table, reader string }

func (p *partition) setHorizon(w windowKey, horizon domain.Micros, resets int64) {
	p.add(0, `UPDATE `+w.table+` USING TIMESTAMP ? SET horizon = ? WHERE reader = ?`, resets+1, int64(horizon), w.reader)
}

func (p *partition) deleteThrough(w windowKey, through, dated domain.Micros) {
	p.add(0, `DELETE FROM `+w.table+` USING TIMESTAMP ? WHERE reader = ? AND sort_time <= ?`, int64(dated), w.reader, int64(through))
}

func (s *Store) trimWindows(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case w := <-s.trims:
			if err := s.trim(ctx, w); err != nil && ctx.Err() == nil {
				s.options.Log.Warn("a timeline was left long until its next trim", "error", err)
			}
		}
	}
}

// trim cuts a window to its length. The horizon and the delete are one write to one partition, so no replica has the
// delete without the horizon, and a read that misses rows also sees why.
func (s *Store) trim(ctx context.Context, w windowKey) error {
	dated, n := s.options.Clock.Now().Add(-MaxSkew), 0
	var horizon domain.Micros
	var resets int64
	q := s.query(ctx, `SELECT sort_time, resets FROM `+w.table+` WHERE reader = ? LIMIT ?`+s.server.bypassCache(), w.reader, s.options.TimelineLength+1)
	if err := rows(q, func() error { n++; return nil }, (*int64)(&horizon), &resets); err != nil || n <= s.options.TimelineLength {
		return err
	}
	var p partition
	p.setHorizon(w, horizon, resets)
	p.deleteThrough(w, horizon, dated)
	return s.write(ctx, p)
}

// Reset implements store.Timelines.
func (s *Store) Reset(ctx context.Context, reader string) error {
	dated := s.options.Clock.Now()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(MaxSkew):
	}
	var h headerRow
	if err := s.readHeader(ctx, gocql.LocalQuorum, "timelines", reader, &h); err != nil {
		return err
	}
	var p partition
	// Stale leaps, so that it also passes what a concurrent Outdate writes and a rebuild then reads.
	p.add(0, `UPDATE timelines USING TIMESTAMP 1 SET resets = ?, stale = ? WHERE reader = ?`, h.Resets+1, h.Stale+1<<20, reader)
	p.setHorizon(windowKey{"timelines", reader}, 0, h.Resets+1)
	p.deleteThrough(windowKey{"timelines", reader}, domain.Since(0).Before.Time, dated)
	return s.write(ctx, p)
}
