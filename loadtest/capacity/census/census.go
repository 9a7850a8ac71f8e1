// Package census describes a follow graph that is too large to hold, as a few hundred classes of accounts with like
// degrees and the chance that a member of one class follows a member of another.
package census

import (
	"math"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/graph"
)

// The range of sizes that Bluesky accepts.
const (
	MinUsers = 100
	MaxUsers = 10_000_000_000
)

// Class is Count accounts with about Degree follows, or followers.
type Class struct{ Count, Degree float64 }

// Census is immutable and safe for concurrent use.
type Census struct {
	// Readers are by follows and Authors by followers. Planted classes come first, then the rest from the greatest.
	Readers, Authors []Class
	// Share is each author class's part of all posts.
	Share []float64

	// The odds that reader i follows author j are eager[i] × draw[j].
	eager, draw []float64
}

// Planted is classes to add to those of the shape.
type Planted struct{ Readers, Authors []Class }

// Bluesky returns users accounts with Bluesky's shape, who post in proportion to (followers+1) to the power bias.
func Bluesky(users int64, bias float64, planted Planted) (*Census, error) {
	if err := bounds.Check("--users", users, MinUsers, MaxUsers, "accounts"); err != nil {
		return nil, err
	}
	n := float64(users)
	followed := math.Round(n * graph.FollowedShare)
	c := &Census{Readers: append(append([]Class{}, planted.Readers...), classes(graph.BlueskyFollows(), n, followed/2)...)}
	authors := classes(graph.BlueskyFollowers(), followed, n/2)
	// The two shapes are estimates, and must agree on the number of follows.
	scale := max(0.5, (Edges(c.Readers)-Edges(planted.Authors))/Edges(authors))
	for i := range authors {
		authors[i].Degree = min(authors[i].Degree*scale, 0.9*n)
	}
	c.Authors = append(append(append([]Class{}, planted.Authors...), authors...), Class{Count: n - followed})
	c.fit()

	var total float64
	for _, a := range c.Authors {
		c.Share = append(c.Share, a.Count*math.Pow(a.Degree+1, bias))
		total += c.Share[len(c.Share)-1]
	}
	for j := range c.Share {
		c.Share[j] /= total
	}
	return c, nil
}

// classes cuts n accounts by rank, finely at the top, where one account matters.
func classes(shape graph.Shape, n, limit float64) (all []Class) {
	for rank := 0.0; rank < n; {
		width := min(n-rank, max(1, math.Floor(min(0.15*rank, 0.03*n))))
		all = append(all, Class{Count: width, Degree: min(limit, shape.Degree((rank+width/2)/n))})
		rank += width
	}
	return all
}

// Edges returns the sum of all degrees.
func Edges(classes []Class) (sum float64) {
	for _, c := range classes {
		sum += c.Count * c.Degree
	}
	return sum
}

// Follows returns the chance that one account of a reader class follows one of an author class.
//
// The plain product of their degrees would have the heaviest reader follow the largest account hundreds of times, and
// so overstate the hottest partition. These odds give every class its degree with no pair linked twice.
func (c *Census) Follows(reader, author int) float64 {
	odds := c.eager[reader] * c.draw[author]
	return odds / (1 + odds)
}

// fit scales each side's odds in turn until both have their degrees. The authors keep what they end with.
func (c *Census) fit() {
	c.eager, c.draw = make([]float64, len(c.Readers)), make([]float64, len(c.Authors))
	for j, a := range c.Authors {
		c.draw[j] = a.Degree / Edges(c.Readers[len(c.Readers)/2:]) / 100
	}
	for i, r := range c.Readers {
		c.eager[i] = r.Degree
	}
	followers := func(j int) (sum float64) {
		for i, r := range c.Readers {
			sum += r.Count * c.Follows(i, j)
		}
		return sum
	}
	follows := func(i int) (sum float64) {
		for j, a := range c.Authors {
			sum += a.Count * c.Follows(i, j)
		}
		return sum
	}
	for range 40 {
		for j, a := range c.Authors {
			if a.Degree > 0 {
				c.draw[j] *= a.Degree / followers(j)
			}
		}
		for i, r := range c.Readers {
			c.eager[i] *= r.Degree / follows(i)
		}
	}
	// A small population cannot have both shapes. As in a generated graph, the readers get theirs.
	for i, r := range c.Readers {
		for n := 0; n < 500 && math.Abs(follows(i)/r.Degree-1) > 0.02; n++ {
			c.eager[i] *= r.Degree / follows(i)
		}
	}
	for j := range c.Authors {
		c.Authors[j].Degree = followers(j)
	}
}
