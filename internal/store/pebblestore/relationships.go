package pebblestore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// A look-up of cacheFrom accounts is a page's, and may use the cache, which holds users with up to maxCached relations.
	cacheFrom = 8
	maxCached = 5000
	// relationCacheBytes is its memory.
	relationCacheBytes = 48 << 20
)

// relationCache holds all the relationships of users who keep reading, since seeking a page's authors one by one is the largest cost of
// a page. A user's entry is good only while their generation stands, and every write of a relation raises that before it
// returns, so no read that starts after an acknowledgement can see the old state.
type relationCache struct {
	seed        maphash.Seed // secret, so that nobody can choose an id that shares another's hash
	generations [1 << 16]atomic.Uint32
	cache       *otter.Cache[string, userRelations]
}

// userRelations is one user's relationships. The zero value notes a first look-up: one page alone does not pay for loading them all.
type userRelations struct {
	generation   uint32
	loaded, huge bool
	states       []cachedRelation // sorted by hash
}

type cachedRelation struct {
	other uint64
	kind  domain.Kind
	state domain.RelationState
}

func (c *relationCache) init() {
	c.seed = maphash.MakeSeed()
	c.cache = otter.Must(&otter.Options[string, userRelations]{
		MaximumWeight: relationCacheBytes,
		Weigher:       func(user string, c userRelations) uint32 { return uint32(160 + len(user) + 40*cap(c.states)) },
	})
}

func (c *relationCache) generation(user string) *atomic.Uint32 {
	return &c.generations[maphash.String(c.seed, user)%uint64(len(c.generations))]
}

// changed voids the entries that hold these relations.
func (c *relationCache) changed(relations []domain.Relation) {
	for _, r := range relations {
		c.generation(r.User).Add(1)
		if r.Kind == domain.Blocks {
			c.generation(r.Target).Add(1)
		}
	}
}

// Relationships implements store.Relations.
func (s *Store) Relationships(_ context.Context, user string, others []string) ([]domain.Relationship, error) {
	if len(others) == 1 {
		relationship, err := s.getRelationship(user, others[0])
		return []domain.Relationship{relationship}, err
	}
	if len(others) < cacheFrom {
		return s.seekRelationships(user, others)
	}
	generation := s.relationCache.generation(user).Load()
	c, seen := s.relationCache.cache.GetIfPresent(user)
	switch {
	case c.huge:
	case !seen || c.generation != generation:
		c = userRelations{generation: generation}
		s.relationCache.cache.Set(user, c)
	case !c.loaded:
		if err := s.loadRelations(user, &c); err != nil {
			return nil, err
		}
		s.relationCache.cache.Set(user, c)
	}
	if !c.loaded {
		return s.seekRelationships(user, others)
	}
	relationships := make([]domain.Relationship, len(others))
	for i, other := range others {
		hash := maphash.String(s.relationCache.seed, other)
		at, _ := slices.BinarySearchFunc(c.states, hash, func(l cachedRelation, hash uint64) int { return cmp.Compare(l.other, hash) })
		for ; at < len(c.states) && c.states[at].other == hash; at++ {
			*relationships[i].Of(c.states[at].kind) = c.states[at].state
		}
	}
	return relationships, nil
}

func (s *Store) loadRelations(user string, c *userRelations) error {
	prefix := idKey(nil, relationSpace, user, "")
	var states []cachedRelation
	err := s.walk(prefix, endOf(prefix), func(key, value []byte) (bool, error) {
		state, err := domain.DecodeRelationState(value)
		states = append(states, cachedRelation{maphash.Bytes(s.relationCache.seed, key[len(prefix):len(key)-2]), domain.Kind(key[len(key)-1]), state})
		return len(states) <= maxCached, err
	})
	if c.huge = len(states) > maxCached; !c.huge {
		slices.SortFunc(states, func(a, b cachedRelation) int { return cmp.Compare(a.other, b.other) })
		c.states, c.loaded = slices.Clone(states), true
	}
	return err
}

// getRelationship seeks each state, since stepping from one to the next would pass every state that the first has had.
func (s *Store) getRelationship(user, other string) (relationship domain.Relationship, err error) {
	prefix := idKey(nil, relationSpace, user, other, "")
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: endOf(prefix)})
	if err != nil {
		return relationship, err
	}
	for kind := domain.Follows; err == nil && it.SeekGE(append(prefix, byte(kind))); kind++ {
		kind = domain.Kind(it.Key()[len(prefix)])
		*relationship.Of(kind), err = domain.DecodeRelationState(it.Value())
	}
	return relationship, errors.Join(err, it.Close())
}

// maxSteps is about how many steps of an iterator cost as much as one seek.
const maxSteps = 12

func (s *Store) seekRelationships(user string, others []string) ([]domain.Relationship, error) {
	prefix := idKey(nil, relationSpace, user, "")
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: endOf(prefix)})
	if err != nil {
		return nil, err
	}
	relationships := make([]domain.Relationship, len(others))
	var key []byte
	more, steps, previous := it.First(), maxSteps, -1
	for _, i := range order(others, strings.Compare) {
		if previous >= 0 && others[i] == others[previous] {
			relationships[i] = relationships[previous]
			continue
		}
		key, previous = idKey(key[:0], relationSpace, user, others[i], ""), i
		// Most users have few relationships, so the next one wanted is near. Stepping is given up where it does not pay.
		for n := 0; more && n < steps && bytes.Compare(it.Key(), key) < 0; n++ {
			more = it.Next()
		}
		if more && bytes.Compare(it.Key(), key) < 0 {
			more, steps = it.SeekGE(key), steps/2
		} else {
			steps = min(steps+2, maxSteps)
		}
		for ; more && err == nil && bytes.HasPrefix(it.Key(), key); more = it.Next() {
			*relationships[i].Of(domain.Kind(it.Key()[len(key)])), err = domain.DecodeRelationState(it.Value())
		}
	}
	return relationships, errors.Join(err, it.Close())
}
