package capacity

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/loadtest/capacity/census"
	"github.com/fanline/fanline/loadtest/graph"
)

// Population is who follows whom, and who posts.
type Population struct {
	// Basis is Measured for a real graph.
	Basis          Basis
	Users, Follows float64

	authors []authors
	// readers groups the readers, with what they are offered under a pull threshold.
	readers func(pullThreshold int64) []readers
}

// authors is count accounts with the same followers, who together write a share of all posts.
type authors struct{ count, followers, share float64 }

// readers is count accounts with the same follows. Each is offered these shares of all posts.
type readers struct{ count, follows, pushed, pulled, own float64 }

func strategyOf(followers float64, pullThreshold int64) fanout.Strategy {
	return fanout.Choose(int64(math.Round(followers)), pullThreshold)
}

// OfUsers returns a population with Bluesky's shape, whose accounts post in proportion to (followers+1) to the power bias.
// Unless largest is 0, one more account has that many followers.
func OfUsers(users, largest int64, bias float64) (*Population, error) {
	var planted census.Planted
	if float64(largest) > 0.9*float64(users) {
		return nil, errors.New("the largest account can be followed by at most nine users in ten")
	} else if largest > 0 {
		planted.Authors = []census.Class{{Count: 1, Degree: float64(largest)}}
	}
	c, err := census.Bluesky(users, bias, planted)
	if err != nil {
		return nil, err
	}
	p := &Population{Basis: Assumed, Users: float64(users), Follows: census.Edges(c.Readers)}
	for j, a := range c.Authors {
		p.authors = append(p.authors, authors{a.Count, a.Degree, c.Share[j]})
	}
	p.readers = func(pullThreshold int64) []readers {
		all := make([]readers, len(c.Readers))
		for i, class := range c.Readers {
			r := readers{count: class.Count, follows: math.Round(class.Degree), own: 1 / p.Users}
			for j, a := range p.authors {
				if offered := a.share * c.Follows(i, j); strategyOf(a.followers, pullThreshold) == fanout.Pull {
					r.pulled += offered
				} else {
					r.pushed += offered
				}
			}
			all[i] = r
		}
		return all
	}
	return p, nil
}

// OfGraph returns a graph's population. Account a posts in proportion to weights[a], or never if there is none.
func OfGraph(g *graph.Graph, weights []float64) (*Population, error) {
	var total float64
	for _, w := range weights {
		total += w
	}
	if !(total > 0) || math.IsInf(total, 0) {
		return nil, errors.New("no account of the graph posts")
	}
	p := &Population{Basis: Measured, Users: float64(g.Accounts()), Follows: float64(g.Edges()), authors: make([]authors, g.Accounts())}
	for a := range graph.Account(g.Accounts()) {
		p.authors[a] = authors{count: 1, followers: float64(len(g.Followers(a)))}
		if int(a) < len(weights) {
			p.authors[a].share = weights[a] / total
		}
	}
	p.readers = func(pullThreshold int64) []readers {
		all := make([]readers, g.Accounts())
		for a := range graph.Account(g.Accounts()) {
			r := readers{count: 1, follows: float64(len(g.Follows(a))), own: p.authors[a].share}
			for _, b := range g.Follows(a) {
				if author := p.authors[b]; strategyOf(author.followers, pullThreshold) == fanout.Pull {
					r.pulled += author.share
				} else {
					r.pushed += author.share
				}
			}
			all[a] = r
		}
		return all
	}
	return p, nil
}

// BiasedWeights has each account post in proportion to (followers+1) to the power bias.
func BiasedWeights(g *graph.Graph, bias float64) []float64 {
	weights := make([]float64, g.Accounts())
	for a := range weights {
		weights[a] = math.Pow(float64(len(g.Followers(graph.Account(a)))+1), bias)
	}
	return weights
}

// ReadWeights reads CSV rows of an id and how many posts it made over some period, with or without a header. Unknown is
// the share of those posts by accounts that are not in the graph, which are left out.
func ReadWeights(g *graph.Graph, from io.Reader) (weights []float64, unknown float64, err error) {
	known := make(map[string]graph.Account, g.Accounts())
	for a := range graph.Account(g.Accounts()) {
		known[g.ID(a)] = a
	}
	rows := csv.NewReader(from)
	rows.FieldsPerRecord, rows.ReuseRecord = 2, true
	weights = make([]float64, g.Accounts())
	var total float64
	for first := true; ; first = false {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return weights, unknown / max(total, math.SmallestNonzeroFloat64), nil
		}
		if err != nil {
			return nil, 0, fmt.Errorf("each row must be an id and a number of posts: %w", err)
		}
		posts, err := strconv.ParseFloat(strings.TrimSpace(row[1]), 64)
		if err != nil && first {
			continue
		}
		if err != nil || !(posts >= 0 && posts <= 1e15) {
			line, _ := rows.FieldPos(1)
			return nil, 0, fmt.Errorf("line %d: %.40q is not a number of posts", line, row[1])
		}
		total += posts
		if a, found := known[strings.TrimPrefix(row[0], "\ufeff")]; found {
			weights[a] += posts
		} else {
			unknown += posts
		}
	}
}
