// Package graph holds a follow graph in memory, at eight bytes an edge. It generates one with Bluesky's shape or
// reads one from an edge list.
package graph

import (
	"cmp"
	"iter"
	"slices"
)

// Limits on a graph, which keep it within about 8 GiB.
const (
	MaxAccounts = 100_000_000
	MaxEdges    = 500_000_000
)

// Account is an account's position in its graph, from 0.
type Account int32

// Graph is immutable and safe for concurrent use. It has no self-loops and no repeated edges.
type Graph struct {
	follows, followers adjacency
	active             int
	celebrities        []Account
	id                 func(Account) string
}

// adjacency lists the neighbours of account a, in order, as to[start[a]:start[a+1]].
type adjacency struct {
	start []uint32
	to    []Account
}

func (l adjacency) of(a Account) []Account { return l.to[l.start[a]:l.start[a+1]] }

// edge packs follower and followee so that edges sort by follower.
type edge uint64

func newEdge(follower, followee Account) edge { return edge(follower)<<32 | edge(followee) }
func (e edge) follower() Account              { return Account(e >> 32) }
func (e edge) followee() Account              { return Account(e & (1<<32 - 1)) }

func build(accounts int, edges []edge) *Graph {
	slices.Sort(edges)
	edges = slices.Compact(edges)
	return &Graph{
		follows:   index(accounts, edges, edge.follower, edge.followee),
		followers: index(accounts, edges, edge.followee, edge.follower),
		active:    accounts,
	}
}

func index(accounts int, edges []edge, from, to func(edge) Account) adjacency {
	l := adjacency{start: make([]uint32, accounts+1), to: make([]Account, len(edges))}
	for _, e := range edges {
		l.start[from(e)+1]++
	}
	for a := range accounts {
		l.start[a+1] += l.start[a]
	}
	next := slices.Clone(l.start)
	for _, e := range edges {
		l.to[next[from(e)]] = to(e)
		next[from(e)]++
	}
	return l
}

// Accounts returns the number of accounts.
func (g *Graph) Accounts() int { return len(g.follows.start) - 1 }

// Active returns how many accounts, from the first, post and read in a workload. The rest are celebrities and
// accounts that exist only to make up a planted degree.
func (g *Graph) Active() int { return g.active }

// Edges returns the number of follows.
func (g *Graph) Edges() int { return len(g.follows.to) }

// Celebrities returns the planted large accounts. The caller must not change the slice.
func (g *Graph) Celebrities() []Account { return g.celebrities }

// ID returns the id that a server knows the account by.
func (g *Graph) ID(a Account) string { return g.id(a) }

// Follows returns the accounts that a follows, in order. The caller must not change the slice.
func (g *Graph) Follows(a Account) []Account { return g.follows.of(a) }

// Followers returns the accounts that follow a, in order. The caller must not change the slice.
func (g *Graph) Followers(a Account) []Account { return g.followers.of(a) }

// Has reports whether follower follows followee.
func (g *Graph) Has(follower, followee Account) bool {
	_, found := slices.BinarySearch(g.Follows(follower), followee)
	return found
}

// All yields every edge as follower and followee, by follower.
func (g *Graph) All() iter.Seq2[Account, Account] {
	return func(yield func(Account, Account) bool) {
		for a := range Account(g.Accounts()) {
			for _, b := range g.Follows(a) {
				if !yield(a, b) {
					return
				}
			}
		}
	}
}

// WithPrefix returns the same graph with prefix before every id.
func (g *Graph) WithPrefix(prefix string) *Graph {
	prefixed := *g
	prefixed.id = func(a Account) string { return prefix + g.id(a) }
	return &prefixed
}

// Heaviest returns up to n active accounts that follow the most, the heaviest first.
func (g *Graph) Heaviest(n int) []Account {
	all := make([]Account, g.active)
	for a := range all {
		all[a] = Account(a)
	}
	slices.SortFunc(all, func(a, b Account) int {
		return cmp.Or(cmp.Compare(len(g.Follows(b)), len(g.Follows(a))), cmp.Compare(a, b))
	})
	return slices.Clone(all[:min(n, len(all))])
}

// Stats describe a graph's size and shape.
type Stats struct {
	Accounts  int     `json:"accounts"`
	Active    int     `json:"activeAccounts"`
	Edges     int     `json:"edges"`
	Follows   Degrees `json:"follows"`
	Followers Degrees `json:"followers"`
	// IDBytes is the mean length of some accounts' ids.
	IDBytes float64 `json:"idBytes,omitempty"`
}

// Degrees summarise one direction, over the accounts that have an edge in it.
type Degrees struct {
	Accounts int     `json:"accounts"`
	Mean     float64 `json:"mean"`
	P50      int     `json:"p50"`
	P90      int     `json:"p90"`
	P99      int     `json:"p99"`
	Max      int     `json:"max"`
}

// Stats measures the graph.
func (g *Graph) Stats() Stats {
	var idBytes, sampled float64
	for a := 0; a < g.Accounts(); a += 1 + g.Accounts()/1000 {
		idBytes, sampled = idBytes+float64(len(g.ID(Account(a)))), sampled+1
	}
	return Stats{
		IDBytes: idBytes / max(1, sampled), Accounts: g.Accounts(), Active: g.active, Edges: g.Edges(),
		Follows: g.follows.degrees(), Followers: g.followers.degrees(),
	}
}

func (l adjacency) degrees() Degrees {
	var all []int
	for a := range Account(len(l.start) - 1) {
		if n := len(l.of(a)); n > 0 {
			all = append(all, n)
		}
	}
	n := len(all)
	if n == 0 {
		return Degrees{}
	}
	slices.Sort(all)
	return Degrees{
		Accounts: n, Mean: float64(len(l.to)) / float64(n),
		P50: all[n/2], P90: all[n*9/10], P99: all[n*99/100], Max: all[n-1],
	}
}
