package pebblestore

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

const handleBytes = 16

// handle stands for a post in timeline rows, however long its ids: its sort time, then 64 bits of the SHA-256 of its
// key. Two posts would have to share a microsecond as well as those bits to collide.
type handle [handleBytes]byte

func handleOf(e domain.Entry) (h handle) {
	sum := sha256.Sum256(postKey(e.PostKey))
	binary.BigEndian.PutUint64(h[:], uint64(e.Time))
	copy(h[8:], sum[:])
	return h
}

func (h handle) time() domain.Micros { return domain.Micros(binary.BigEndian.Uint64(h[:])) }
func (h handle) key() []byte         { return append([]byte{nameSpace}, h[:]...) }

// names caches what handles stand for, which never changes. A handle has one slot, and the last to use it keeps it.
type names [1 << 18]atomic.Pointer[name]

type name struct {
	handle handle
	key    domain.PostKey
}

func (n *names) slot(h handle) *atomic.Pointer[name] {
	return &n[binary.BigEndian.Uint64(h[8:])%uint64(len(n))]
}

// resolve returns nil for a post that has been purged.
func (s *Store) resolve(h handle) (found *name, err error) {
	if cached := s.names.slot(h).Load(); cached != nil && cached.handle == h {
		return cached, nil
	}
	err = s.get(h.key(), func(value []byte) error {
		author, id, _ := strings.Cut(string(value), "\x00")
		found = &name{handle: h, key: domain.PostKey{Author: author, ID: id}}
		s.names.slot(h).Store(found)
		return nil
	})
	return found, err
}

// Append implements store.Timelines.
func (s *Store) Append(_ context.Context, batch store.Batch) error {
	all := make([]handle, len(batch.Entries))
	tied := false // entries with one time are in id order, and handles must be in hash order
	for i, e := range batch.Entries {
		all[i] = handleOf(e)
		tied = tied || i > 0 && e.Time == batch.Entries[i-1].Time
	}
	slices.SortFunc(batch.Rows, func(a, b store.Rows) int { return strings.Compare(a.Reader, b.Reader) })
	size := 0
	for _, rows := range batch.Rows {
		size += 8 + len(rows.Reader) + handleBytes*len(rows.Entries)
	}
	_, space := spacesOf(batch.ByArrival)
	b := s.db.NewBatchWithSize(size + 64)
	for _, rows := range batch.Rows {
		indexes := rows.Entries
		if tied {
			indexes = slices.SortedFunc(slices.Values(indexes), func(a, b int32) int { return slices.Compare(all[b][:], all[a][:]) })
		}
		op := b.MergeDeferred(1+len(rows.Reader), 1+handleBytes*len(indexes))
		idKey(op.Key[:0], space, rows.Reader)
		op.Value[0] = 0 // no header
		for n, i := range indexes {
			copy(op.Value[1+n*handleBytes:], all[i][:])
		}
		if err := op.Finish(); err != nil {
			return errors.Join(err, b.Close())
		}
	}
	return errors.Join(s.commit(b, pebble.NoSync), b.Close())
}

// Window implements store.Timelines.
func (s *Store) Window(_ context.Context, reader string, span domain.Span, limit int) (w store.Window, err error) {
	_, space := spacesOf(span.ByArrival)
	err = s.get(idKey(nil, space, reader), func(value []byte) error {
		var rows handles
		w.Header, rows = splitWindow(value)
		rows = rows.above(max(span.After, w.Horizon))
		rows = rows[len(rows.above(span.Before.Time)):]
		w.Entries = make([]domain.Entry, 0, min(limit, rows.len()))
		tied := false
		for i := range rows.len() {
			// Rows with one time are stored in hash order, so all of them are needed to find the first.
			same := i > 0 && rows.at(i).time() == rows.at(i-1).time()
			if len(w.Entries) >= limit && !same {
				break
			}
			tied = tied || same
			found, err := s.resolve(rows.at(i))
			if err != nil {
				return err
			}
			if found != nil {
				if e := (domain.Entry{PostKey: found.key, Time: found.handle.time()}); span.Holds(e) {
					w.Entries = append(w.Entries, e)
				}
			}
		}
		if tied {
			slices.SortFunc(w.Entries, domain.NewestFirst)
			w.Entries = w.Entries[:min(limit, len(w.Entries))]
		}
		return nil
	})
	return w, err
}

// Header implements store.Timelines.
func (s *Store) Header(ctx context.Context, reader string) (domain.Header, error) {
	w, err := s.Window(ctx, reader, domain.Since(0), 0)
	return w.Header, err
}

// MergeHeader implements store.Timelines.
func (s *Store) MergeHeader(_ context.Context, reader string, h domain.Header) error {
	h.Stale = 0
	return errors.Join(s.mergeHeader(timelineSpace, reader, h), s.fold(idKey(nil, timelineSpace, reader)))
}

func (s *Store) mergeHeader(space byte, reader string, h domain.Header) error {
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return b.Merge(idKey(nil, space, reader), appendHeader(nil, h), nil) })
}

// ExpireLate implements store.Timelines.
func (s *Store) ExpireLate(_ context.Context, reader string) error {
	return s.mergeHeader(lateTimelineSpace, reader, domain.Header{Horizon: s.clock.Now()})
}

// Reset implements store.Timelines. Resets stays zero: a horizon from before only makes the new window shorter.
func (s *Store) Reset(ctx context.Context, reader string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	defer s.stopOnPanic()
	h, err := s.Header(ctx, reader)
	if err != nil {
		return err
	}
	h.Horizon, h.Stale = 0, h.Stale+1
	return s.db.Set(idKey(nil, timelineSpace, reader), appendHeader(nil, h), pebble.NoSync)
}

// Fence implements store.Timelines. It only tells this process's caches to reload, so it is not stored.
func (s *Store) Fence(context.Context) (int64, error) { return s.fence.Load(), nil }

// RaiseFence implements store.Timelines.
func (s *Store) RaiseFence(context.Context) error {
	s.fence.Add(1)
	return nil
}

// Outdate implements store.Timelines.
func (s *Store) Outdate(_ context.Context, readers []string) error {
	step := appendHeader(nil, domain.Header{Stale: 1})
	err := s.write(pebble.NoSync, func(b *pebble.Batch) (err error) {
		for _, reader := range readers {
			err = errors.Join(err, b.Merge(idKey(nil, timelineSpace, reader), step, nil))
		}
		return err
	})
	if err == nil && len(readers) == 1 {
		err = s.fold(idKey(nil, timelineSpace, readers[0]))
	}
	return err
}
