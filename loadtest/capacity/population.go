package capacity

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/capacity/census"
	"github.com/fanline/fanline/loadtest/graph"
)

// Population is who follows whom, and who posts, in classes of like accounts.
type Population struct {
	// Basis is Measured for a real graph at its own size.
	Basis                   Basis
	Users, Follows, IDBytes float64
	// Resized returns the population with another number of users.
	Resized func(users float64) (*Population, error)

	authors []authors
	readers []readers
}

// authors is count accounts with about the same followers, who together write a share of all posts.
type authors struct{ count, followers, share float64 }

// readers is count accounts with about the same follows. chance is that of following a post's author, for each class of authors.
type readers struct {
	count, follows float64
	chance         []float64
}

// OfUsers returns a population with Bluesky's shape, whose accounts post in proportion to (followers+1) to the power bias.
// Unless largest is 0, one more account has that many followers.
func OfUsers(users, largest, bias float64) (*Population, error) {
	if err := cmp.Or(bounds.Check("--users", users, census.MinUsers, census.MaxUsers, "accounts"), bounds.Check("--largest", largest, 0, math.Ceil(0.9*users), "followers")); err != nil {
		return nil, err
	}
	var planted census.Planted
	if largest > 0 {
		planted.Authors = []census.Class{{Count: 1, Degree: largest}}
	}
	c, err := census.Bluesky(int64(users), bias, planted)
	if err != nil {
		return nil, err
	}
	p := &Population{Basis: Assumed, Users: users, Follows: census.Edges(c.Readers), IDBytes: 32}
	p.Resized = func(n float64) (*Population, error) { return OfUsers(n, math.Floor(largest*n/users), bias) }
	for j, a := range c.Authors {
		p.authors = append(p.authors, authors{a.Count, a.Degree, c.Share[j]})
	}
	for i, class := range c.Readers {
		p.readers = append(p.readers, readers{class.Count, math.Round(class.Degree), make([]float64, len(p.authors))})
		for j := range p.authors {
			p.readers[i].chance[j] = c.Follows(i, j)
		}
	}
	return p, nil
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
	var total float64
	for _, w := range weights {
		total += w
	}
	if !(total > 0) || math.IsInf(total, 0) || g.Edges() == 0 {
		return nil, errors.New("no account of the graph posts, or none follows another")
	}
	p := &Population{Basis: Measured, Users: float64(g.Accounts()), Follows: float64(g.Edges()), IDBytes: g.Stats().IDBytes}
	weights = append(slices.Clone(weights), make([]float64, g.Accounts()-len(weights))...)
	classOf, index := make([]int, g.Accounts()), classIndex{}
	for a := range graph.Account(g.Accounts()) {
		if classOf[a] = index.of(len(g.Followers(a)), 1.12, max(weights[a]/total, 1e-3/p.Users), 8); classOf[a] == len(p.authors) {
			p.authors = append(p.authors, authors{})
		}
		c := &p.authors[classOf[a]]
		c.count, c.share = c.count+1, c.share+weights[a]/total
		c.followers += (float64(len(g.Followers(a))) - c.followers) / c.count
	}
	clear(index)
	for a := range graph.Account(g.Accounts()) {
		inflow := 1e-3 / p.Users
		for _, b := range g.Follows(a) {
			inflow += weights[b] / total
		}
		i := index.of(len(g.Follows(a)), 1.2, inflow, 1.7)
		if i == len(p.readers) {
			p.readers = append(p.readers, readers{chance: make([]float64, len(p.authors))})
		}
		r := &p.readers[i]
		r.count++
		r.follows += (float64(len(g.Follows(a))) - r.follows) / r.count
		for _, b := range g.Follows(a) {
			r.chance[classOf[b]] += weights[b] / total
		}
	}
	for _, r := range p.readers {
		for j, a := range p.authors {
			r.chance[j] /= max(a.share*r.count, math.SmallestNonzeroFloat64)
		}
	}
	p.Resized = p.grown
	return p, nil
}

// grown returns a graph's population at another size, in which each reader follows as many accounts. An account that
// everyone follows gains followers with the graph, ordinary accounts multiply, and the few between do some of each.
func (p *Population) grown(users float64) (*Population, error) {
	factor, next := users/p.Users, *p
	next.Basis, next.Users, next.Follows, next.authors, next.readers = Extrapolated, users, p.Follows*factor, nil, nil
	multiplied, unfollowed := make([]float64, len(p.authors)), authors{count: 1, share: 1}
	for j, a := range p.authors {
		multiplied[j] = math.Pow(factor, 1-math.Pow(math.Log(max(1, a.followers))/math.Log(p.Users), 4))
		next.authors = append(next.authors, authors{a.count * multiplied[j], a.followers * factor / multiplied[j], a.share * multiplied[j] / factor})
		unfollowed.count, unfollowed.share = unfollowed.count+max(0, a.count*(factor-multiplied[j])), max(0, unfollowed.share-next.authors[j].share)
	}
	next.authors = append(next.authors, unfollowed) // so that each account posts as often as before
	for _, r := range p.readers {
		r.count, r.chance = r.count*factor, append(slices.Clone(r.chance), 0)
		for j := range multiplied {
			r.chance[j] /= multiplied[j]
		}
		next.readers = append(next.readers, r)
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
