package pebblestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
)

// feedRange is the keys of one feed, by time or by arrival.
type feedRange struct {
	domain.Feed
	byArrival bool
}

func (f feedRange) prefix() []byte {
	space, _ := spacesOf(f.byArrival)
	if f.Kind == domain.AuthorFeed {
		return idKey(nil, space, f.Name, "")
	}
	return idKey([]byte{sharedFeedSpace, byte(f.Kind)}, space-feedSpace, f.Name, "")
}

// key returns where e is or would be.
func (f feedRange) key(prefix []byte, e domain.Entry) []byte {
	if f.Kind == domain.AuthorFeed {
		at, id := domain.Span{Before: e}.BoundFor(f.Name)
		return append(binary.BigEndian.AppendUint64(slices.Clip(prefix), uint64(at)), id...)
	}
	return append(append(append(binary.BigEndian.AppendUint64(slices.Clip(prefix), uint64(e.Time)), e.Author...), 0), e.ID...)
}

// entry reads what follows a key's prefix.
func (f feedRange) entry(rest []byte) domain.Entry {
	e := domain.Entry{Time: domain.Micros(binary.BigEndian.Uint64(rest)), PostKey: domain.PostKey{Author: f.Name, ID: string(rest[8:])}}
	if f.Kind != domain.AuthorFeed {
		e.Author, e.ID, _ = strings.Cut(e.ID, "\x00")
	}
	return e
}

// enterShared adds a post to its shared feeds, and notes each key under its author, for their erasure.
func enterShared(b *pebble.Batch, post *domain.Post) (err error) {
	add := func(f feedRange, e domain.Entry) {
		key := f.key(f.prefix(), e)
		err = errors.Join(err, b.Set(key, nil, nil), b.Set(append(idKey(nil, enteredSpace, e.Author, ""), key...), nil, nil))
	}
	for _, feed := range post.SharedFeeds() {
		add(feedRange{feed, false}, post.Entry())
		if entry, late := post.Late(); late {
			add(feedRange{feed, true}, entry.Entry)
		}
	}
	return err
}

// Entries implements store.Posts.
func (s *Store) Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error) {
	return s.readFeeds(ctx, feeds, span.ByArrival, limit, (*pebble.Iterator).Last, (*pebble.Iterator).Prev, func(f feedRange, prefix []byte) (from, to []byte) {
		return binary.BigEndian.AppendUint64(slices.Clip(prefix), uint64(span.After+1)), f.key(prefix, span.Before)
	})
}

// EntriesAbove implements store.Posts.
func (s *Store) EntriesAbove(ctx context.Context, feeds []domain.Feed, from domain.Entry, limit int) ([][]domain.Entry, error) {
	return s.readFeeds(ctx, feeds, false, limit, (*pebble.Iterator).First, (*pebble.Iterator).Next, func(f feedRange, prefix []byte) (_, to []byte) {
		return append(f.key(prefix, from), 0), endOf(prefix)
	})
}

func (s *Store) readFeeds(ctx context.Context, feeds []domain.Feed, byArrival bool, limit int, start, step func(*pebble.Iterator) bool,
	bounds func(f feedRange, prefix []byte) (from, to []byte),
) ([][]domain.Entry, error) {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return nil, err
	}
	entries := make([][]domain.Entry, len(feeds))
	for i := 0; i < len(feeds) && it.Error() == nil; i++ {
		f := feedRange{feeds[i], byArrival}
		prefix := f.prefix()
		if from, to := bounds(f, prefix); bytes.Compare(from, to) < 0 {
			it.SetBounds(from, to)
			for more := start(it); more && len(entries[i]) < limit; more = step(it) {
				entries[i] = append(entries[i], f.entry(it.Key()[len(prefix):]))
			}
		}
	}
	return entries, errors.Join(it.Close(), ctx.Err())
}

// purgeUnder deletes an account's keys in a space, a page at a time, each with the key that twin returns for it, if any.
func (s *Store) purgeUnder(space byte, id string, twin func(key, rest []byte) []byte) error {
	prefix := idKey(nil, space, id, "")
	for from := prefix; from != nil; {
		err := s.write(pebble.Sync, func(b *pebble.Batch) error {
			start := from
			from = nil
			return s.walk(start, endOf(prefix), func(key, _ []byte) (bool, error) {
				if b.Count() >= scanPage {
					from = slices.Clone(key)
					return false, nil
				}
				err := b.Delete(key, nil)
				if other := twin(key, key[len(prefix):]); other != nil {
					err = errors.Join(err, b.Delete(other, nil))
				}
				return true, err
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
