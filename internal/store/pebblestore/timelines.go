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

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

const handleBytes = 16

// handle stands for a post in timeline rows, however long its ids: its sort time, then 64 bits of the SHA-256 of its
// key. Two posts would have to share a microsecond as well as those bits to collide.
type handle [handleBytes]byte

func handleOf(e feed.Entry) (h handle) {
	sum := sha256.Sum256(postKey(e.PostKey))
	binary.BigEndian.PutUint64(h[:], uint64(e.Time))
	copy(h[8:], sum[:])
	return h
}

func (h handle) time() feed.Micros { return feed.Micros(binary.BigEndian.Uint64(h[:])) }
func (h handle) key() []byte       { return append([]byte{nameSpace}, h[:]...) }

// names caches what handles stand for, which never changes. A handle has one slot, and the last to use it keeps it.
type names [1 << 18]atomic.Pointer[name]

type name struct {
	handle handle
	key    feed.PostKey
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
		found = &name{handle: h, key: feed.PostKey{Author: author, ID: id}}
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
	b := s.db.NewBatchWithSize(size + 64)
	for _, rows := range batch.Rows {
		indexes := rows.Entries
		if tied {
			indexes = slices.SortedFunc(slices.Values(indexes), func(a, b int32) int { return slices.Compare(all[b][:], all[a][:]) })
		}
		op := b.MergeDeferred(1+len(rows.Reader), 1+handleBytes*len(indexes))
		idKey(op.Key[:0], timelineSpace, rows.Reader)
		op.Value[0] = 0 // no header
		for n, i := range indexes {
			copy(op.Value[1+n*handleBytes:], all[i][:])
		}
		if err := op.Finish(); err != nil {
			return errors.Join(err, b.Close())
		}
	}
	return errors.Join(b.Commit(pebble.NoSync), b.Close())
}

// Window implements store.Timelines.
func (s *Store) Window(_ context.Context, reader string, span feed.Span, limit int) (w store.Window, err error) {
	err = s.get(idKey(nil, timelineSpace, reader), func(value []byte) error {
		var rows handles
		w.Header, rows = splitWindow(value)
		rows = rows.above(max(span.After, w.Horizon))
		rows = rows[len(rows.above(span.Before.Time)):]
		w.Entries = make([]feed.Entry, 0, min(limit, rows.len()))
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
				if e := (feed.Entry{PostKey: found.key, Time: found.handle.time()}); span.Holds(e) {
					w.Entries = append(w.Entries, e)
				}
			}
		}
		if tied {
			slices.SortFunc(w.Entries, feed.NewestFirst)
			w.Entries = w.Entries[:min(limit, len(w.Entries))]
		}
		return nil
	})
	return w, err
}

// Header implements store.Timelines.
func (s *Store) Header(ctx context.Context, reader string) (feed.Header, error) {
	w, err := s.Window(ctx, reader, feed.Since(0), 0)
	return w.Header, err
}

// MergeHeader implements store.Timelines.
func (s *Store) MergeHeader(_ context.Context, reader string, h feed.Header) error {
	h.Stale, h.Follows = 0, 0
	return s.db.Merge(idKey(nil, timelineSpace, reader), appendHeader(nil, h), pebble.NoSync)
}

// Raise implements store.Timelines.
func (s *Store) Raise(_ context.Context, readers []string, counter store.Counter) error {
	step := appendHeader(nil, [...]feed.Header{store.StaleCounter: {Stale: 1}, store.FollowsCounter: {Follows: 1}}[counter])
	return s.write(pebble.NoSync, func(b *pebble.Batch) (err error) {
		for _, reader := range readers {
			err = errors.Join(err, b.Merge(idKey(nil, timelineSpace, reader), step, nil))
		}
		return err
	})
}
