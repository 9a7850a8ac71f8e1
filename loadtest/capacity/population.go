package capacity

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/capacity/census"
	"github.com/fanline/fanline/loadtest/graph"
)

// Population is the census of a real graph or of a made-up one.
type Population struct {
	census.Census
	// Basis is Measured for a real graph at its own size.
	Basis   Basis
	IDBytes float64
	// Resized returns the population with another number of users.
	Resized func(users float64) (*Population, error)
}

// OfUsers returns a population with Bluesky's shape, whose accounts post in proportion to (followers+1) to the power bias.
// Unless largest is 0, one more account has that many followers.
func OfUsers(users, largest, bias float64) (*Population, error) {
	if err := cmp.Or(bounds.Check("--users", users, census.MinUsers, census.MaxUsers, "accounts"), bounds.Check("--largest", largest, 0, math.Ceil(0.9*users), "followers")); err != nil {
		return nil, err
	}
	resized := func(n float64) (*Population, error) { return OfUsers(n, math.Floor(min(0.9, largest/users)*n), bias) }
	return &Population{Census: census.Bluesky(math.Floor(users), bias, largest, census.Readers{}), Basis: Assumed, IDBytes: 32, Resized: resized}, nil
}

// classIndex numbers classes of accounts whose degrees lie within a ratio, and whose shares of posts lie within another.
type classIndex map[[2]float64]int

func (c classIndex) of(degree int, degrees, share, shares float64) int {
	key := [...]float64{math.Floor(math.Log(float64(degree)) / math.Log(degrees)), math.Floor(math.Log(share) / math.Log(shares))}
	if _, found := c[key]; !found {
		c[key] = len(c)
	}
	return c[key]
}

// OfGraph returns a graph's population. Account a posts in proportion to weights[a], or never if there is none.
func OfGraph(g *graph.Graph, weights []float64) (*Population, error) {
	total := floats.Sum(weights)
	if !(total > 0) || math.IsInf(total, 0) || g.Edges() == 0 {
		return nil, errors.New("no account of the graph posts, or none follows another")
	}
	p := &Population{Census: census.Census{Users: float64(g.Accounts()), Follows: float64(g.Edges())}, Basis: Measured, IDBytes: g.Stats().IDBytes}
	weights = append(slices.Clone(weights), make([]float64, g.Accounts()-len(weights))...)
	classOf, index := make([]int, g.Accounts()), classIndex{}
	for a := range graph.Account(g.Accounts()) {
		if classOf[a] = index.of(len(g.Followers(a)), 1.12, max(weights[a]/total, 1e-3/p.Users), 8); classOf[a] == len(p.Authors) {
			p.Authors = append(p.Authors, census.Authors{})
		}
		c := &p.Authors[classOf[a]]
		c.Count, c.Share = c.Count+1, c.Share+weights[a]/total
		c.Followers += (float64(len(g.Followers(a))) - c.Followers) / c.Count
	}
	clear(index)
	for a := range graph.Account(g.Accounts()) {
		inflow := 1e-3 / p.Users
		for _, b := range g.Follows(a) {
			inflow += weights[b] / total
		}
		i := index.of(len(g.Follows(a)), 1.2, inflow, 1.7)
		if i == len(p.Readers) {
			p.Readers = append(p.Readers, census.Readers{Chance: make([]float64, len(p.Authors))})
		}
		r := &p.Readers[i]
		r.Count++
		r.Follows += (float64(len(g.Follows(a))) - r.Follows) / r.Count
		for _, b := range g.Follows(a) {
			r.Chance[classOf[b]] += weights[b] / total
		}
	}
	for _, r := range p.Readers {
		for j, a := range p.Authors {
			r.Chance[j] /= max(a.Share*r.Count, math.SmallestNonzeroFloat64)
		}
	}
	p.Resized = p.grown
	return p, nil
}

// grown returns a graph's population at another size, in which each reader follows as many accounts. An account that
// everyone follows gains followers with the graph, ordinary accounts multiply, and the few between do some of each.
func (p *Population) grown(users float64) (*Population, error) {
	factor, next := users/p.Users, *p
	next.Basis, next.Users, next.Follows, next.Authors, next.Readers = Extrapolated, users, p.Follows*factor, nil, nil
	multiplied, unfollowed := make([]float64, len(p.Authors)), census.Authors{Count: 1, Share: 1}
	for j, a := range p.Authors {
		multiplied[j] = math.Pow(factor, 1-math.Pow(math.Log(max(1, a.Followers))/math.Log(p.Users), 4))
		next.Authors = append(next.Authors, census.Authors{Count: a.Count * multiplied[j], Followers: a.Followers * factor / multiplied[j], Share: a.Share * multiplied[j] / factor})
		unfollowed.Count, unfollowed.Share = unfollowed.Count+max(0, a.Count*(factor-multiplied[j])), max(0, unfollowed.Share-next.Authors[j].Share)
	}
	next.Authors = append(next.Authors, unfollowed) // so that each account posts as often as before
	for _, r := range p.Readers {
		r.Count, r.Chance = r.Count*factor, append(slices.Clone(r.Chance), 0)
		for j := range multiplied {
			r.Chance[j] /= multiplied[j]
		}
		next.Readers = append(next.Readers, r)
	}
	return &next, bounds.Check("--users", users, 1, census.MaxUsers, "accounts")
}

// BiasedWeights has each account post in proportion to (followers+1) to the power bias.
func BiasedWeights(g *graph.Graph, bias float64) []float64 {
	weights := make([]float64, g.Accounts())
	for a := range weights {
		weights[a] = math.Pow(float64(len(g.Followers(graph.Account(a)))+1), bias)
	}
	return weights
}
