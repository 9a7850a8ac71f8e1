package pebblestore

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"
)

// write commits what fill puts in a batch.
func (s *Store) write(how *pebble.WriteOptions, fill func(*pebble.Batch) error) error {
	batch := s.db.NewBatch()
	err := fill(batch)
	if err == nil && !batch.Empty() {
		err = s.commit(batch, how)
	}
	return errors.Join(err, batch.Close())
}

func (s *Store) commit(batch *pebble.Batch, how *pebble.WriteOptions) error {
	s.writing.RLock()
	defer s.writing.RUnlock()
	defer s.stopOnPanic()
	return batch.Commit(how)
}

// stopOnPanic is deferred by every write. Pebble panics, with its locks held, when it finds that its log has failed.
func (s *Store) stopOnPanic() {
	if cause := recover(); cause != nil {
		s.log.Fatalf("%v", cause)
	}
}

// foldEvery is how many merges, on average, a key takes before it is folded.
const foldEvery = 32

// fold now and then replaces a merged key's operands with their result. Until the memtable is flushed, each read of
// the key merges them all again, so an account that keeps following and unfollowing would get slower with every call.
// It gives way to any running write.
func (s *Store) fold(key []byte) error {
	if rand.IntN(foldEvery) > 0 || !s.writing.TryLock() {
		return nil
	}
	defer s.writing.Unlock()
	defer s.stopOnPanic()
	return s.get(key, func(value []byte) error { return s.db.Set(key, value, pebble.NoSync) })
}

// get calls use with the value of key, if there is one. The value is only valid during the call.
func (s *Store) get(key []byte, use func(value []byte) error) error {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(use(value), closer.Close())
}

// getAll calls use for each id that has a value in a key space. Many ids are looked up in key order by one iterator,
// which costs a fraction of as many Gets.
func (s *Store) getAll(space byte, ids []string, use func(i int, value []byte) error) error {
	if len(ids) == 1 {
		return s.get(idKey(nil, space, ids[0]), func(value []byte) error { return use(0, value) })
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{space}, UpperBound: []byte{space + 1}})
	if err != nil {
		return err
	}
	var key []byte
	for _, i := range order(ids, strings.Compare) {
		key = idKey(key[:0], space, ids[i])
		if !it.SeekGE(key) {
			break
		}
		if bytes.Equal(it.Key(), key) {
			if err = use(i, it.Value()); err != nil {
				break
			}
		}
	}
	return errors.Join(err, it.Close())
}

// order returns the indexes of items in sorted order.
func order[T any](items []T, compare func(a, b T) int) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return compare(items[a], items[b]) })
	return indexes
}

// walk calls visit for the keys in [from, to) in order, until it returns false.
func (s *Store) walk(from, to []byte, visit func(key, value []byte) (bool, error)) error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for more := it.First(); more; more = more && it.Next() {
		if more, err = visit(it.Key(), it.Value()); err != nil {
			break
		}
	}
	return errors.Join(err, it.Close())
}

const scanPage = 1000

// scan returns a page of a key space, and the key that the next page starts from. decode may skip a key.
func scan[T any](s *Store, space byte, cursor []byte, limit int, decode func(key, value []byte) (T, bool, error)) ([]T, []byte, error) {
	return scanRange(s, []byte{space}, []byte{space + 1}, cursor, limit, decode)
}

func scanRange[T any](s *Store, from, to, cursor []byte, limit int, decode func(key, value []byte) (T, bool, error)) (page []T, next []byte, err error) {
	if len(cursor) > 0 {
		from = cursor
	}
	err = s.walk(from, to, func(key, value []byte) (bool, error) {
		if limit--; limit < 0 {
			next = append(next, key...)
			return false, nil
		}
		item, keep, err := decode(key, value)
		if keep {
			page = append(page, item)
		}
		return true, err
	})
	return page, next, err
}

// getCBOR decodes the value of key, and returns nil if there is none.
func getCBOR[T any](s *Store, key []byte) (out *T, err error) {
	err = s.get(key, func(value []byte) error { return cbor.Unmarshal(value, &out) })
	return out, err
}

func setCBOR[T any](b *pebble.Batch, key []byte, value *T) error {
	encoded, err := cbor.Marshal(value)
	if err != nil {
		return err
	}
	return b.Set(key, encoded, nil)
}
