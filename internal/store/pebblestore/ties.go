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

	"github.com/fanline/fanline/internal/feed"
)

const (
	// A look-up of circleFrom accounts is a page's, and may use a circle. A circle has at most maxCircle links.
	circleFrom = 8
	maxCircle  = 5000
	// circleBytes is the memory for circles.
	circleBytes = 48 << 20
)

// circles holds all the ties of users who keep reading, since seeking a page's authors one by one is the largest cost of
// a page. A circle is good only while its user's generation stands, and every write of a tie raises that before it
// returns, so no read that starts after an acknowledgement can see the old state.
type circles struct {
	seed        maphash.Seed // secret, so that nobody can choose an id that shares another's hash
	generations [1 << 16]atomic.Uint32
	// Not the concrete type, whose generic code every importing package would compile again.
	cache interface {
		GetIfPresent(user string) (circle, bool)
		Set(user string, c circle) (circle, bool)
	}
}

// circle is one user's ties. The zero value notes a first look-up: one page alone does not pay for loading them all.
type circle struct {
	generation   uint32
	loaded, huge bool
	links        []circleLink // sorted by hash
}

type circleLink struct {
	other uint64
	kind  feed.Kind
	link  feed.Link
}

func (c *circles) init() {
	c.seed = maphash.MakeSeed()
	c.cache = otter.Must(&otter.Options[string, circle]{
		MaximumWeight: circleBytes,
		Weigher:       func(user string, c circle) uint32 { return uint32(160 + len(user) + 40*cap(c.links)) },
	})
}

func (c *circles) generation(user string) *atomic.Uint32 {
	return &c.generations[maphash.String(c.seed, user)%uint64(len(c.generations))]
}

// changed voids the circles that hold these relations.
func (c *circles) changed(relations []feed.Relation) {
	for _, r := range relations {
		c.generation(r.User).Add(1)
		if r.Kind == feed.Blocks {
			c.generation(r.Target).Add(1)
		}
	}
}

// Ties implements store.Relations.
func (s *Store) Ties(_ context.Context, user string, others []string) ([]feed.Tie, error) {
	if len(others) == 1 {
		tie, err := s.getTie(user, others[0])
		return []feed.Tie{tie}, err
	}
	if len(others) < circleFrom {
		return s.seekTies(user, others)
	}
	generation := s.circles.generation(user).Load()
	c, seen := s.circles.cache.GetIfPresent(user)
	switch {
	case c.huge:
	case !seen || c.generation != generation:
		c = circle{generation: generation}
		s.circles.cache.Set(user, c)
	case !c.loaded:
		if err := s.loadCircle(user, &c); err != nil {
			return nil, err
		}
		s.circles.cache.Set(user, c)
	}
	if !c.loaded {
		return s.seekTies(user, others)
	}
	ties := make([]feed.Tie, len(others))
	for i, other := range others {
		hash := maphash.String(s.circles.seed, other)
		at, _ := slices.BinarySearchFunc(c.links, hash, func(l circleLink, hash uint64) int { return cmp.Compare(l.other, hash) })
		for ; at < len(c.links) && c.links[at].other == hash; at++ {
			*ties[i].Of(c.links[at].kind) = c.links[at].link
		}
	}
	return ties, nil
}

func (s *Store) loadCircle(user string, c *circle) error {
	prefix := idKey(nil, tieSpace, user, "")
	var links []circleLink
	err := s.walk(prefix, endOf(prefix), func(key, value []byte) (bool, error) {
		link, err := feed.DecodeLink(value)
		links = append(links, circleLink{maphash.Bytes(s.circles.seed, key[len(prefix):len(key)-2]), feed.Kind(key[len(key)-1]), link})
		return len(links) <= maxCircle, err
	})
	if c.huge = len(links) > maxCircle; !c.huge {
		slices.SortFunc(links, func(a, b circleLink) int { return cmp.Compare(a.other, b.other) })
		c.links, c.loaded = slices.Clone(links), true
	}
	return err
}

// getTie seeks each link, since stepping from one to the next would pass every state that the first has had.
func (s *Store) getTie(user, other string) (tie feed.Tie, err error) {
	prefix := idKey(nil, tieSpace, user, other, "")
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: endOf(prefix)})
	if err != nil {
		return tie, err
	}
	for kind := feed.Follows; err == nil && it.SeekGE(append(prefix, byte(kind))); kind++ {
		kind = feed.Kind(it.Key()[len(prefix)])
		*tie.Of(kind), err = feed.DecodeLink(it.Value())
	}
	return tie, errors.Join(err, it.Close())
}

// maxSteps is about how many steps of an iterator cost as much as one seek.
const maxSteps = 12

func (s *Store) seekTies(user string, others []string) ([]feed.Tie, error) {
	prefix := idKey(nil, tieSpace, user, "")
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: endOf(prefix)})
	if err != nil {
		return nil, err
	}
	ties := make([]feed.Tie, len(others))
	var key []byte
	more, steps, previous := it.First(), maxSteps, -1
	for _, i := range order(others, strings.Compare) {
		if previous >= 0 && others[i] == others[previous] {
			ties[i] = ties[previous]
			continue
		}
		key, previous = idKey(key[:0], tieSpace, user, others[i], ""), i
		// Most users have few ties, so the next one wanted is near. Stepping is given up where it does not pay.
		for n := 0; more && n < steps && bytes.Compare(it.Key(), key) < 0; n++ {
			more = it.Next()
		}
		if more && bytes.Compare(it.Key(), key) < 0 {
			more, steps = it.SeekGE(key), steps/2
		} else {
			steps = min(steps+2, maxSteps)
		}
		for ; more && err == nil && bytes.HasPrefix(it.Key(), key); more = it.Next() {
			*ties[i].Of(feed.Kind(it.Key()[len(key)])), err = feed.DecodeLink(it.Value())
		}
	}
	return ties, errors.Join(err, it.Close())
}
