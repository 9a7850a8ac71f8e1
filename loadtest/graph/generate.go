package graph

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Spec describes a synthetic graph.
type Spec struct {
	// Accounts is the number of ordinary accounts, whose degrees have Bluesky's shape. None follows over half of them.
	Accounts int `json:"accounts" yaml:"accounts"`
	// HeavyFollowers are further active accounts, with Degree follows each.
	HeavyFollowers []Planted `json:"heavyFollowers,omitempty" yaml:"heavyFollowers"`
	// Celebrities are further accounts, with Degree followers each.
	Celebrities []Planted `json:"celebrities,omitempty" yaml:"celebrities"`
}

// Planted is a group of accounts with an exact degree. Where the active accounts are too few to supply it, idle
// accounts are added.
type Planted struct {
	Count  int `json:"count" yaml:"count"`
	Degree int `json:"degree" yaml:"degree"`
}

// Scaled returns the spec with its accounts and planted degrees multiplied by factor.
func (s Spec) Scaled(factor float64) Spec {
	scale := func(n int) int { return int(min(math.Ceil(float64(n)*factor-1e-6), math.MaxInt32)) }
	scaleAll := func(groups []Planted) []Planted {
		groups = slices.Clone(groups)
		for i := range groups {
			groups[i].Degree = scale(groups[i].Degree)
		}
		return groups
	}
	return Spec{Accounts: scale(s.Accounts), HeavyFollowers: scaleAll(s.HeavyFollowers), Celebrities: scaleAll(s.Celebrities)}
}

// Validate refuses a spec that makes no graph, or one past the limits.
func (s Spec) Validate() error {
	if s.Accounts < 10 || s.Accounts > MaxAccounts {
		return fmt.Errorf("a graph needs from 10 to %d accounts, not %d", MaxAccounts, s.Accounts)
	}
	const meanFollows = 65
	edges := meanFollows * float64(s.Accounts)
	for _, p := range slices.Concat(s.HeavyFollowers, s.Celebrities) {
		if p.Count < 1 || p.Degree < 1 || p.Count > 1e6 || p.Degree > MaxAccounts {
			return errors.New("a planted group needs a count from 1 to 1,000,000 and a degree from 1 to 100,000,000")
		}
		edges += float64(p.Count) * float64(p.Degree)
	}
	if edges > MaxEdges {
		return fmt.Errorf("the graph would have about %.0f edges, and the limit is %d", edges, MaxEdges)
	}
	return nil
}

// Generate makes the graph that a spec and a seed determine. Ids are 32 bytes long, in no order.
func Generate(s Spec, seed uint64) (*Graph, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(seed, 0x6772617068))
	edges := ordinaryEdges(s.Accounts, random)

	heavy, celebrities := degreesOf(s.HeavyFollowers), degreesOf(s.Celebrities)
	active := s.Accounts + len(heavy)
	firstIdle := active + len(celebrities)
	accounts := firstIdle
	order := permutation(s.Accounts, random)
	// partners yields n distinct accounts: ordinary ones at random, then idle ones.
	partners := func(n int, each func(Account)) {
		for i := range min(n, len(order)) {
			j := i + random.IntN(len(order)-i)
			order[i], order[j] = order[j], order[i]
			each(order[i])
		}
		for i := range n - len(order) {
			each(Account(firstIdle + i))
		}
		accounts = max(accounts, firstIdle+n-len(order))
	}
	// Heavy followers follow the celebrities first, so that a large fan-out meets the hot partitions.
	for i := range heavy {
		reader := Account(s.Accounts + i)
		for j := range celebrities {
			if heavy[i] > 0 && celebrities[j] > 0 {
				edges = append(edges, newEdge(reader, Account(active+j)))
				heavy[i]--
				celebrities[j]--
			}
		}
		partners(heavy[i], func(a Account) { edges = append(edges, newEdge(reader, a)) })
	}
	planted := make([]Account, len(celebrities))
	for i, n := range celebrities {
		planted[i] = Account(active + i)
		partners(n, func(a Account) { edges = append(edges, newEdge(a, planted[i])) })
	}

	g := build(accounts, edges)
	g.active, g.celebrities, g.id = active, planted, syntheticIDs(seed)
	return g, nil
}

// ordinaryEdges gives each account its exact number of follows, and picks whom it follows in proportion to the
// followers that each should have. An account's two degrees are independent. A small graph cannot have both of
// Bluesky's shapes: its heavy followers run out of popular accounts, so followers are spread more evenly.
func ordinaryEdges(n int, random *rand.Rand) []edge {
	var stubs []Account
	followed := permutation(n, random)
	for i, degree := range BlueskyFollowers().Degrees(int(float64(n)*FollowedShare), n) {
		for range degree {
			stubs = append(stubs, followed[i])
		}
	}
	lastFollower := slices.Repeat([]Account{-1}, n)
	pick := func(a Account) Account {
		for tries := 0; ; tries++ {
			b := stubs[random.IntN(len(stubs))]
			if tries > 200 {
				b = Account(random.IntN(n))
			}
			if lastFollower[b] != a {
				return b
			}
		}
	}

	edges := make([]edge, 0, len(stubs))
	followers := permutation(n, random)
	for i, degree := range BlueskyFollows().Degrees(n, n/2) {
		a := followers[i]
		lastFollower[a] = a
		for range degree {
			b := pick(a)
			lastFollower[b] = a
			edges = append(edges, newEdge(a, b))
		}
	}
	return edges
}

func degreesOf(groups []Planted) []int {
	var degrees []int
	for _, p := range groups {
		degrees = append(degrees, slices.Repeat([]int{p.Degree}, p.Count)...)
	}
	return degrees
}

func permutation(n int, random *rand.Rand) []Account {
	order := make([]Account, n)
	for i := range order {
		j := random.IntN(i + 1)
		order[i], order[j] = order[j], Account(i)
	}
	return order
}

// syntheticIDs makes ids in the form of Bluesky's. The last four bytes encoded are the account, so no two are equal.
func syntheticIDs(seed uint64) func(Account) string {
	encoding := base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567")
	return func(a Account) string {
		var raw [16]byte
		random := rand.NewPCG(seed, uint64(a))
		binary.BigEndian.PutUint64(raw[:], random.Uint64())
		binary.BigEndian.PutUint64(raw[8:], random.Uint64())
		binary.BigEndian.PutUint32(raw[11:], uint32(a))
		return string(encoding.AppendEncode(append(make([]byte, 0, 32), "did:plc:"...), raw[:15]))
	}
}
