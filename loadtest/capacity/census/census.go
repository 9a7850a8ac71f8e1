// Package census describes a follow graph that is too large to hold, as a few hundred classes of accounts with like
// degrees and the chance that a member of one class follows a member of another.
package census

import (
	"cmp"
	"math"

	"github.com/fanline/fanline/loadtest/graph"
)

// The range of users that Bluesky must be given.
const (
	MinUsers = 100
	MaxUsers = 10_000_000_000
)

// Census is who follows whom, and who posts. Follows counts all of them.
type Census struct {
	Users, Follows float64
	Readers        []Readers
	Authors        []Authors
}

// Authors is Count accounts with about the same Followers, who together write a Share of all posts.
type Authors struct{ Count, Followers, Share float64 }

// Readers is Count accounts with about the same Follows. Chance is that of following a post's author, for each class of authors.
type Readers struct {
	Count, Follows float64
	Chance         []float64
}

// Bluesky returns accounts with Bluesky's shape, from the greatest, who post in proportion to (followers+1) to the power bias.
// Before them come one account with the largest followers, and the bots, unless those are 0.
func Bluesky(users, bias, largest float64, bots Readers) Census {
	c, followed := Census{Users: users, Follows: bots.Count * bots.Follows}, math.Round(users*graph.FollowedShare)
	if bots.Count > 0 {
		c.Readers = []Readers{bots}
	}
	if largest > 0 {
		c.Authors = []Authors{{Count: 1, Followers: largest}}
	}
	cut(graph.BlueskyFollows(), users, followed/2, func(count, degree float64) {
		c.Readers, c.Follows = append(c.Readers, Readers{Count: count, Follows: degree}), c.Follows+count*degree
	})
	// The two shapes are estimates, and must agree on the number of follows.
	var followers, posts float64
	cut(graph.BlueskyFollowers(), followed, users/2, func(count, degree float64) { followers += count * degree })
	cut(graph.BlueskyFollowers(), followed, users/2, func(count, degree float64) {
		c.Authors = append(c.Authors, Authors{Count: count, Followers: min(degree*max(0.5, (c.Follows-largest)/followers), 0.9*users)})
	})
	c.Authors = append(c.Authors, Authors{Count: users - followed})
	c.link()
	for _, a := range c.Authors {
		posts += a.Count * math.Pow(a.Followers+1, bias)
	}
	for j, a := range c.Authors {
		c.Authors[j].Share = a.Count * math.Pow(a.Followers+1, bias) / posts
	}
	return c
}

// cut divides n accounts into classes by rank, finely at the top, where one account matters.
func cut(shape graph.Shape, n, limit float64, class func(count, degree float64)) {
	for rank := 0.0; rank < n; {
		width := min(n-rank, max(1, math.Floor(min(0.15*rank, 0.03*n))))
		class(width, min(limit, shape.Degree((rank+width/2)/n)))
		rank += width
	}
}

// link sets the chances. The plain product of two degrees would have the heaviest reader follow the largest account hundreds of
// times, and so overstate the hottest partition. Instead the odds are eager[i] × draw[j], and each side's are scaled in turn until
// both have their degrees with no pair linked twice.
func (c Census) link() {
	eager, draw := make([]float64, len(c.Readers)), make([]float64, len(c.Authors))
	chance := func(i, j int) float64 { return eager[i] * draw[j] / (1 + eager[i]*draw[j]) }
	followers := func(j int) (sum float64) {
		for i, r := range c.Readers {
			sum += r.Count * chance(i, j)
		}
		return sum
	}
	follows := func(i int) (sum float64) {
		for j, a := range c.Authors {
			sum += a.Count * chance(i, j)
		}
		return sum
	}
	for i, r := range c.Readers {
		eager[i], c.Readers[i].Chance = r.Follows, make([]float64, len(c.Authors))
	}
	for range 40 {
		for j, a := range c.Authors {
			if a.Followers > 0 {
				draw[j] = cmp.Or(draw[j], a.Followers/c.Follows/100)
				draw[j] *= a.Followers / followers(j)
			}
		}
		for i, r := range c.Readers {
			eager[i] *= r.Follows / follows(i)
		}
	}
	// A small population cannot have both shapes. As in a generated graph, the readers get theirs.
	for i, r := range c.Readers {
		for n := 0; n < 500 && math.Abs(follows(i)/r.Follows-1) > 0.02; n++ {
			eager[i] *= r.Follows / follows(i)
		}
		for j := range r.Chance {
			r.Chance[j] = chance(i, j)
		}
	}
	for j := range c.Authors {
		c.Authors[j].Followers = followers(j)
	}
}
