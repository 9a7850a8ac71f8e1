package cqlstore

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Append implements store.Timelines.
func (s *Store) Append(ctx context.Context, batch store.Batch) error {
	table := inOrder("timelines", batch.ByArrival)
	insert := `INSERT INTO ` + table + ` (reader, sort_time, author, id) VALUES (?, ?, ?, ?)`
	readers, all := make([]string, len(batch.Rows)), make([]partition, len(batch.Rows))
	for i, r := range batch.Rows {
		readers[i] = r.Reader
		for _, at := range r.Entries {
			e := batch.Entries[at]
			all[i].add(len(e.Author)+len(e.ID), insert, r.Reader, int64(e.Time), e.Author, e.ID)
		}
	}
	if err := s.writeWindows(ctx, readers, all); err != nil {
		return err
	}
	// A window is trimmed once in half its length of rows, on average, which needs no count of them.
	for _, r := range batch.Rows {
		if rand.IntN(s.options.TimelineLength) >= 2*len(r.Entries) || s.failedLately(r.Reader) {
			continue
		}
		select {
		case s.trims <- windowKey{table, r.Reader}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

const headerColumns = `horizon, resets, stale, built, follows, sampling, odd_sampling, whole, last_read, fed_from, rebuilt, edited, preferences`

// headerRow is the static columns as they are scanned.
type headerRow struct {
	domain.Header
	epochs [2][]byte
}

func (h *headerRow) columns() []any {
	return []any{
		(*int64)(&h.Horizon), &h.Resets, &h.Stale, &h.Built, &h.Follows, &h.epochs[0], &h.epochs[1], &h.Sampling.Whole,
		(*int64)(&h.LastRead), (*int64)(&h.FedFrom), (*int64)(&h.Rebuilt), (*int64)(&h.Edited), &h.Preferences,
	}
}

func (h *headerRow) decode() domain.Header {
	for i, b := range h.epochs {
		h.Sampling.Epochs[i] = decodeEpoch(b)
	}
	return h.Header
}

// encodeEpoch makes the later epoch, and then the lower probability, the greater bytes.
func encodeEpoch(e domain.Epoch) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(e.Number)), ^math.Float64bits(e.Probability()))
}

func decodeEpoch(b []byte) (e domain.Epoch) {
	if len(b) == 16 {
		e = domain.Epoch{Number: int64(binary.BigEndian.Uint64(b)), Keep: math.Float64frombits(^binary.BigEndian.Uint64(b[8:]))}
	}
	if e.Keep == 1 {
		e.Keep = 0
	}
	return e
}

// Window implements store.Timelines.
func (s *Store) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	if s.shared.Load().isDamaged(reader) {
		return store.Window{Damaged: true}, nil
	}
	w, err := s.window(ctx, gocql.LocalQuorum, reader, span, limit)
	if _, noQuorum := errors.AsType[*gocql.RequestErrUnavailable](err); noQuorum {
		w, err = s.window(ctx, gocql.LocalOne, reader, span, limit)
		w.Degraded = true
	}
	return w, err
}

func (s *Store) window(ctx context.Context, level gocql.Consistency, reader string, span domain.Span, limit int) (w store.Window, err error) {
	table := inOrder("timelines", span.ByArrival)
	selectRows := `SELECT sort_time, author, id, ` + headerColumns + ` FROM ` + table + ` WHERE reader = ?`
	// Only a read of the whole partition returns the static columns when there are no rows.
	whole := span.Before == domain.Since(0).Before
	stmt, args := selectRows+` LIMIT ?`, []any{reader, limit}
	if !whole {
		stmt = selectRows + ` AND (sort_time, author, id) < (?, ?, ?) LIMIT ?`
		args = []any{reader, int64(span.Before.Time), span.Before.Author, span.Before.ID, limit}
	}
	var e domain.Entry
	var h headerRow
	found := false
	err = rows(s.query(ctx, stmt, args...).Consistency(level), func() error {
		if found = true; span.Holds(e) {
			w.Entries = append(w.Entries, e)
		}
		return nil
	}, append([]any{(*int64)(&e.Time), &e.Author, &e.ID}, h.columns()...)...)
	if err == nil && !found && !whole {
		err = s.readHeader(ctx, level, table, reader, &h)
	}
	w.Header = h.decode()
	for len(w.Entries) > 0 && w.Entries[len(w.Entries)-1].Time <= w.Horizon {
		w.Entries = w.Entries[:len(w.Entries)-1]
	}
	return w, err
}

func (s *Store) readHeader(ctx context.Context, level gocql.Consistency, table, reader string, h *headerRow) error {
	return one(s.query(ctx, `SELECT `+headerColumns+` FROM `+table+` WHERE reader = ? LIMIT 1`, reader).Consistency(level), h.columns()...)
}

// Header implements store.Timelines. Its callers are about to write, so a window that it cannot read is damaged too.
func (s *Store) Header(ctx context.Context, reader string) (domain.Header, error) {
	var h headerRow
	if err := s.readHeader(ctx, gocql.LocalQuorum, "timelines", reader, &h); err != nil {
		return domain.Header{}, s.markDamaged(ctx, []string{reader}, err)
	}
	return h.decode(), nil
}

// MergeHeader implements store.Timelines.
func (s *Store) MergeHeader(ctx context.Context, reader string, h domain.Header) error {
	var p partition
	values := []any{gocql.UnsetValue, gocql.UnsetValue} // every row of a read repeats the cells that are set
	for i, e := range h.Sampling.Epochs {
		if e != (domain.Epoch{}) {
			values[i] = encodeEpoch(e)
		}
	}
	for _, n := range []int64{h.Sampling.Whole, h.Built, h.Follows, int64(h.LastRead), int64(h.FedFrom), int64(h.Rebuilt), int64(h.Edited), h.Preferences} {
		if values = append(values, n); n == 0 {
			values[len(values)-1] = gocql.UnsetValue
		}
	}
	p.add(0, `UPDATE timelines USING TIMESTAMP 1 SET sampling = ?, odd_sampling = ?, whole = ?, built = ?, follows = ?,
		last_read = ?, fed_from = ?, rebuilt = ?, edited = ?, preferences = ? WHERE reader = ?`, append(values, reader)...)
	if h.Horizon != 0 {
		p.setHorizon(windowKey{"timelines", reader}, h.Horizon, h.Resets)
	}
	return s.writeWindows(ctx, []string{reader}, []partition{p})
}

// ExpireLate implements store.Timelines.
func (s *Store) ExpireLate(ctx context.Context, reader string) error {
	return s.writeWindows(ctx, []string{reader}, []partition{s.expiry(reader)})
}

func (s *Store) expiry(reader string) (p partition) {
	p.setHorizon(windowKey{"late_timelines", reader}, s.options.Clock.Now().Add(MaxSkew), 0)
	return p
}

// Outdate implements store.Timelines. Two callers may both write n+1, but whoever reads n+1 does so after both began.
func (s *Store) Outdate(ctx context.Context, readers []string) error {
	var mu sync.Mutex
	var unread []string
	var cause error
	all, err := lookUp(ctx, readers, func(ctx context.Context, reader string) (partition, error) {
		p, err := s.outdating(ctx, reader)
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			if unread, cause = append(unread, reader), err; len(unread) > maxDamaged {
				return p, err
			}
		}
		return p, nil
	})
	if err == nil && len(unread) > 0 {
		err = s.markDamaged(ctx, unread, cause)
	}
	if err != nil {
		return err
	}
	return s.writeWindows(ctx, readers, all)
}

// outdating returns the write that makes a window outdated.
func (s *Store) outdating(ctx context.Context, reader string) (p partition, err error) {
	var stale int64
	if err = one(s.query(ctx, `SELECT stale FROM timelines WHERE reader = ? LIMIT 1`, reader), &stale); err == nil {
		p.add(24, `UPDATE timelines USING TIMESTAMP 1 SET stale = ? WHERE reader = ?`, stale+1, reader)
	}
	return p, err
}
