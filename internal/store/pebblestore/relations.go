package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// PutRelations implements store.Relations.
func (s *Store) PutRelations(_ context.Context, relations []domain.Relation) ([]domain.RelationState, error) {
	stored, err := s.replaceRelations(relations, func(next, stored domain.RelationState) bool { return next.Over(stored) == domain.Applied })
	if err == nil && len(relations) == 1 {
		err = errors.Join(s.fold(idKey(nil, countSpace, relations[0].User)), s.fold(idKey(nil, countSpace, relations[0].Target)))
	}
	return stored, err
}

// PurgeRelations implements store.Relations.
func (s *Store) PurgeRelations(_ context.Context, keys []domain.RelationKey) error {
	relations := make([]domain.Relation, len(keys))
	for i, key := range keys {
		relations[i].RelationKey = key
	}
	_, err := s.replaceRelations(relations, func(_, stored domain.RelationState) bool { return stored.Known() })
	return err
}

// replaceRelations writes the relations for which wins says so, with their indexes and counts, in one batch.
// The zero state deletes.
func (s *Store) replaceRelations(relations []domain.Relation, wins func(next, stored domain.RelationState) bool) ([]domain.RelationState, error) {
	stripes := make([]int, len(relations))
	for i, r := range relations {
		stripes[i] = s.locks.index(r.User, r.Target)
	}
	defer s.locks.lock(stripes...)()
	defer s.relationCache.changed(relations)

	byUser := order(relations, func(a, b domain.Relation) int { return a.Compare(b.RelationKey) })
	stored, err := s.storedStates(relations, byUser)
	if err != nil {
		return nil, err
	}
	return stored, s.write(pebble.Sync, func(b *pebble.Batch) error {
		w := relationWriter{batch: b, counts: map[string]counts{}}
		var changed []int
		for _, i := range byUser {
			if wins(relations[i].RelationState, stored[i]) {
				changed = append(changed, i)
				w.forward(relations[i], stored[i])
			}
		}
		// Keys that reach the memtable in order are inserted several times faster.
		slices.SortStableFunc(changed, func(a, b int) int { return strings.Compare(relations[a].Target, relations[b].Target) })
		for _, i := range changed {
			w.reverse(relations[i])
		}
		return w.finish()
	})
}

func (s *Store) storedStates(relations []domain.Relation, byUser []int) ([]domain.RelationState, error) {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{relationSpace}, UpperBound: []byte{relationSpace + 1}})
	if err != nil {
		return nil, err
	}
	stored := make([]domain.RelationState, len(relations))
	var key []byte
	for _, i := range byUser {
		key = relationKey(key[:0], relations[i].User, relations[i].Target, relations[i].Kind)
		if !it.SeekGE(key) {
			break
		}
		if bytes.Equal(it.Key(), key) {
			if stored[i], err = domain.DecodeRelationState(it.Value()); err != nil {
				break
			}
		}
	}
	return stored, errors.Join(err, it.Close())
}

type relationWriter struct {
	batch      *pebble.Batch
	counts     map[string]counts
	key, value []byte
	err        error
}

func (w *relationWriter) put(key []byte, state domain.RelationState) {
	w.key, w.value = key, state.Append(w.value[:0])
	if state.Known() {
		w.err = errors.Join(w.err, w.batch.Set(key, w.value, nil))
	} else {
		w.err = errors.Join(w.err, w.batch.Delete(key, nil))
	}
}

func (w *relationWriter) forward(r domain.Relation, stored domain.RelationState) {
	w.put(relationKey(w.key[:0], r.User, r.Target, r.Kind), r.RelationState)
	if r.Kind != domain.Follows {
		w.put(listKey(w.key[:0], store.List{User: r.User, Kind: r.Kind}, r.Target), r.RelationState)
		return
	}
	if favorites := (store.List{User: r.User, Kind: domain.Favorites}); r.Favorite() {
		w.put(listKey(w.key[:0], favorites, r.Target), r.RelationState)
	} else if stored.Favorite() {
		w.put(listKey(w.key[:0], favorites, r.Target), domain.RelationState{})
	}
	if r.Active() != stored.Active() {
		step := int64(1)
		if stored.Active() {
			step = -1
		}
		w.counts[r.User] = w.counts[r.User].plus(counts{follows: step})
		w.counts[r.Target] = w.counts[r.Target].plus(counts{followers: step})
	}
}

func (w *relationWriter) reverse(r domain.Relation) {
	w.put(listKey(w.key[:0], store.List{User: r.Target, Kind: r.Kind.Reverse()}, r.User), r.RelationState)
	if r.Kind == domain.Blocks {
		w.put(relationKey(w.key[:0], r.Target, r.User, domain.BlockedBy), r.RelationState)
	}
}

func (w *relationWriter) finish() error {
	for _, user := range slices.Sorted(maps.Keys(w.counts)) {
		w.key, w.value = idKey(w.key[:0], countSpace, user), w.counts[user].append(w.value[:0])
		w.err = errors.Join(w.err, w.batch.Merge(w.key, w.value, nil))
	}
	return w.err
}

// Members implements store.Relations. A list is one range, in id order.
func (s *Store) Members(_ context.Context, list store.List, _ int, after string, limit int) ([]store.Member, error) {
	prefix, suffix := listKey(nil, list, ""), []byte(nil)
	if list.Kind == domain.Follows {
		prefix, suffix = idKey(nil, relationSpace, list.User, ""), []byte{0, byte(domain.Follows)}
	}
	from := prefix
	if after != "" {
		from = append(append(slices.Clone(prefix), after...), 1)
	}
	var members []store.Member
	var ids strings.Builder // a page's ids share a few allocations
	err := s.walk(from, endOf(prefix), func(key, value []byte) (bool, error) {
		id, wanted := bytes.CutSuffix(key[len(prefix):], suffix)
		if !wanted {
			return true, nil
		}
		if len(members) == cap(members) { // in few steps, as most lists are either short or fill the page
			room := min(limit, max(16, 5*len(members))) - len(members)
			members, ids = slices.Grow(members, room), strings.Builder{}
			ids.Grow(room * len(id))
		}
		state, err := domain.DecodeRelationState(value)
		ids.Write(id)
		members = append(members, store.Member{ID: ids.String()[ids.Len()-len(id):], RelationState: state})
		return len(members) < limit, err
	})
	return members, err
}

// ScanRelations implements store.Relations.
func (s *Store) ScanRelations(_ context.Context, cursor []byte) ([]domain.Relation, []byte, error) {
	return scan(s, relationSpace, cursor, scanPage, func(key, value []byte) (r domain.Relation, keep bool, err error) {
		r.User, key = cutID(key[1:])
		r.Target, key = cutID(key)
		r.Kind = domain.Kind(key[0])
		r.RelationState, err = domain.DecodeRelationState(value)
		return r, r.Kind != domain.BlockedBy, err
	})
}
