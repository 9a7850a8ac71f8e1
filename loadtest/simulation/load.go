package simulation

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/capacity/census"
)

const (
	// anonymous stands for a follower who is neither sampled nor busy enough to matter alone, and so is on any shard.
	anonymous int32 = -1

	maxPosts = 5_000_000
	maxNamed = 20_000_000
)

// load is the posts of a run, which every arm shares.
type load struct {
	seconds float64
	posts   []post // by time
	readers []reader
	// audience returns a post's followers in the order of their list, as indexes into readers.
	audience func(post, *rand.Rand) []int32
}

type post struct {
	at                float64
	key               domain.PostKey
	author, followers int
	planted           bool
}

type reader struct {
	id      string
	follows int64
	inflow  float64 // the rows a second that are offered to them
	token   uint32
}

func newReader(id string, follows int64, inflow float64) reader {
	return reader{id: id, follows: follows, inflow: inflow, token: uint32(xxhash.Sum64String(id))}
}

// syntheticLoad draws posts from a census, at the rate at which lossless pushing writes a.Writes rows a second.
func syntheticLoad(a Assumptions) (load, error) {
	c := census.Bluesky(float64(a.Users), a.AuthorBias, float64(a.largeAccount()), census.Readers{Count: float64(a.Bots), Follows: float64(a.BotFollows)})
	posts, err := drawPosts(c, a)
	if err != nil {
		return load{}, err
	}
	l := load{seconds: a.Seconds, posts: posts}
	first := make([]int32, len(c.Readers)) // of each class in readers
	for i, class := range c.Readers {
		follows := int64(math.Round(class.Follows))
		if first[i] = anonymous; follows <= a.FollowLimit && i > 0 {
			continue
		}
		if len(l.readers)+int(class.Count) > maxNamed {
			return load{}, fmt.Errorf("over %d readers would be sampled: raise the follow limit, or lower the users", maxNamed)
		}
		var inflow float64
		for j, chance := range class.Chance {
			inflow += float64(len(posts)) / a.Seconds * c.Authors[j].Share * chance
		}
		first[i] = int32(len(l.readers))
		for range int(class.Count) {
			l.readers = append(l.readers, newReader("reader-"+strconv.Itoa(len(l.readers)), follows, inflow))
		}
	}
	l.audience = func(p post, random *rand.Rand) []int32 {
		audience := make([]int32, 0, p.followers)
		// Each class gives its expected number, and the fractions carry over, so the total is exact.
		due := random.Float64()
		for i, class := range c.Readers {
			if first[i] == anonymous {
				break
			}
			due += class.Count * class.Chance[p.author]
			if n := min(int(due), p.followers) - len(audience); n > 0 {
				size := int(class.Count)
				for start, k := random.IntN(size), 0; k < min(n, size); k++ {
					audience = append(audience, first[i]+int32((start+k)%size))
				}
			}
		}
		for len(audience) < p.followers {
			audience = append(audience, anonymous)
		}
		if len(audience) > baseline.WritesAtOnce {
			random.Shuffle(len(audience), func(i, j int) { audience[i], audience[j] = audience[j], audience[i] })
		}
		return audience
	}
	return l, nil
}

// drawPosts takes authors at evenly spaced quantiles, so that one lucky draw from the tail cannot change a short run's
// size, and gives them random times.
func drawPosts(c census.Census, a Assumptions) ([]post, error) {
	var perPost float64
	for _, class := range c.Authors {
		perPost += class.Share * class.Followers
	}
	n := math.Ceil(a.Writes * a.Seconds / perPost)
	if n > maxPosts {
		return nil, fmt.Errorf("the run would have %.0f posts, and the limit is %d: shorten it", n, maxPosts)
	}
	random := rand.New(rand.NewPCG(a.Seed, 0x706f737473))
	posts := []post{{at: a.Seconds / 10, followers: int(a.largeAccount()), planted: true}}
	due := 0.5
	for j, class := range c.Authors {
		for due += class.Share * n; due >= 1; due-- {
			posts = append(posts, post{at: random.Float64() * a.Seconds, author: j, followers: int(math.Round(class.Followers))})
		}
	}
	for i := range posts {
		posts[i].key = domain.PostKey{Author: "author-" + strconv.Itoa(posts[i].author), ID: strconv.Itoa(i)}
	}
	slices.SortFunc(posts, func(a, b post) int { return cmp.Compare(a.at, b.at) })
	return posts, nil
}
