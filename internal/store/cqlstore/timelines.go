package cqlstore

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// Append implements store.Timelines.
func (s *Store) Append(ctx context.Context, batch store.Batch) error {
	all := make([]partition, len(batch.Rows))
	for i, r := range batch.Rows {
		for _, at := range r.Entries {
			e := batch.Entries[at]
			all[i].add(len(e.Author)+len(e.ID), `INSERT INTO timelines (reader, sort_time, author, id) VALUES (?, ?, ?, ?)`,
				r.Reader, int64(e.Time), e.Author, e.ID)
		}
	}
	if err := s.write(ctx, all...); err != nil {
		return err
	}
	// A window is trimmed once in half its length of rows, on average, which needs no count of them.
	for _, r := range batch.Rows {
		if rand.IntN(s.options.TimelineLength) >= 2*len(r.Entries) {
			continue
		}
		select {
		case s.trims <- r.Reader:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Store) trimWindows(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case reader := <-s.trims:
			if err := s.trim(ctx, reader); err != nil && ctx.Err() == nil {
				s.options.Log.Warn("a timeline was left long until its next trim", "error", err)
			}
		}
	}
}

// trim cuts a window to its length. The horizon and the delete are one write to one partition, so no replica has the
// delete without the horizon, and a read that misses rows also sees why.
func (s *Store) trim(ctx context.Context, reader string) error {
	var at int64
	n := 0
	err := rows(s.query(ctx, `SELECT sort_time FROM timelines WHERE reader = ? LIMIT ?`, reader, s.options.TimelineLength+1).
		Consistency(gocql.LocalOne), func() error { n++; return nil }, &at)
	if err != nil || n <= s.options.TimelineLength {
		return err
	}
	var p partition
	p.add(0, `UPDATE timelines USING TIMESTAMP 1 SET horizon = ? WHERE reader = ?`, at, reader)
	p.add(0, `DELETE FROM timelines WHERE reader = ? AND sort_time <= ?`, reader, at)
	return s.write(ctx, p)
}

const headerColumns = `horizon, stale, built, follows, sampling`

// headerRow is the static columns as they are scanned.
type headerRow struct {
	horizon, stale, built, follows int64
	sampling                       []byte
}

func (h *headerRow) columns() []any {
	return []any{&h.horizon, &h.stale, &h.built, &h.follows, &h.sampling}
}

func (h *headerRow) decode() feed.Header {
	header := feed.Header{Horizon: feed.Micros(h.horizon), Stale: h.stale, Built: h.built, Follows: h.follows}
	if len(h.sampling) == 16 {
		header.Sampling.Epoch = int64(binary.BigEndian.Uint64(h.sampling))
		header.Sampling.Keep = math.Float64frombits(^binary.BigEndian.Uint64(h.sampling[8:]))
	}
	return header
}

// encodeSampling makes the later epoch, and then the lower probability, the greater bytes.
func encodeSampling(s feed.Sampling) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(s.Epoch)), ^math.Float64bits(s.Probability()))
}

// Window implements store.Timelines.
func (s *Store) Window(ctx context.Context, reader string, span feed.Span, limit int) (store.Window, error) {
	w, err := s.window(ctx, gocql.LocalQuorum, reader, span, limit)
	if _, noQuorum := errors.AsType[*gocql.RequestErrUnavailable](err); noQuorum {
		w, err = s.window(ctx, gocql.LocalOne, reader, span, limit)
		w.Degraded = true
	}
	return w, err
}

func (s *Store) window(ctx context.Context, level gocql.Consistency, reader string, span feed.Span, limit int) (w store.Window, err error) {
	const selectRows = `SELECT sort_time, author, id, ` + headerColumns + ` FROM timelines WHERE reader = ?`
	// Only a read of the whole partition returns the static columns when there are no rows.
	whole := span.Before == feed.Since(0).Before
	stmt, args := selectRows+` LIMIT ?`, []any{reader, limit}
	if !whole {
		stmt = selectRows + ` AND (sort_time, author, id) < (?, ?, ?) LIMIT ?`
		args = []any{reader, int64(span.Before.Time), span.Before.Author, span.Before.ID, limit}
	}
	var e feed.Entry
	var h headerRow
	found := false
	err = rows(s.query(ctx, stmt, args...).Consistency(level), func() error {
		if found = true; span.Holds(e) {
			w.Entries = append(w.Entries, e)
		}
		return nil
	}, append([]any{(*int64)(&e.Time), &e.Author, &e.ID}, h.columns()...)...)
	if err == nil && !found && !whole {
		err = s.readHeader(ctx, level, reader, &h)
	}
	w.Header = h.decode()
	for len(w.Entries) > 0 && w.Entries[len(w.Entries)-1].Time <= w.Horizon {
		w.Entries = w.Entries[:len(w.Entries)-1]
	}
	return w, err
}

func (s *Store) readHeader(ctx context.Context, level gocql.Consistency, reader string, h *headerRow) error {
	return one(s.query(ctx, `SELECT `+headerColumns+` FROM timelines WHERE reader = ? LIMIT 1`, reader).Consistency(level), h.columns()...)
}

// Header implements store.Timelines.
func (s *Store) Header(ctx context.Context, reader string) (feed.Header, error) {
	var h headerRow
	err := s.readHeader(ctx, gocql.LocalQuorum, reader, &h)
	return h.decode(), err
}

// MergeHeader implements store.Timelines.
func (s *Store) MergeHeader(ctx context.Context, reader string, h feed.Header) error {
	return s.query(ctx, `UPDATE timelines USING TIMESTAMP 1 SET horizon = ?, built = ?, sampling = ? WHERE reader = ?`,
		int64(h.Horizon), h.Built, encodeSampling(h.Sampling), reader).Exec()
}

// Raise implements store.Timelines. Two callers may both write n+1, but whoever reads n+1 does so after both began.
func (s *Store) Raise(ctx context.Context, readers []string, counter store.Counter) error {
	column := [...]string{store.StaleCounter: "stale", store.FollowsCounter: "follows"}[counter]
	values, err := lookUp(ctx, readers, func(ctx context.Context, group []string, found map[string]int64) error {
		var reader string
		var n int64
		return rows(s.query(ctx, `SELECT reader, `+column+` FROM timelines WHERE reader IN ? PER PARTITION LIMIT 1`, group), func() error {
			found[reader] = n
			return nil
		}, &reader, &n)
	})
	if err != nil {
		return err
	}
	all := make([]partition, len(readers))
	for i, reader := range readers {
		all[i].add(24, `UPDATE timelines USING TIMESTAMP 1 SET `+column+` = ? WHERE reader = ?`, values[i]+1, reader)
	}
	return s.write(ctx, all...)
}
