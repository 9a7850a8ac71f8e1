// Package workload turns a graph, a mix of rates and a seed into a schedule of requests. It calls no server.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/graph"
)

// MaxRate is the most requests a second of any one kind.
const MaxRate = 1e6

// Mix says what a workload sends. Rates are per second.
type Mix struct {
	// Posts counts reposts and replies too, and Reads those of lists, topics and threads.
	Posts   float64 `json:"posts" yaml:"posts"`
	Reads   float64 `json:"reads" yaml:"reads"`
	Follows float64 `json:"follows" yaml:"follows"`

	RepostShare        float64 `json:"repostShare" yaml:"repostShare"`
	DeletesPerPost     float64 `json:"deletesPerPost" yaml:"deletesPerPost"`
	UnfollowsPerFollow float64 `json:"unfollowsPerFollow" yaml:"unfollowsPerFollow"`
	// AuthorBias makes an account post in proportion to (followers+1) to this power.
	AuthorBias float64 `json:"authorBias" yaml:"authorBias"`
	TextBytes  int     `json:"textBytes" yaml:"textBytes"`
	PageSize   int     `json:"pageSize" yaml:"pageSize"`
	// Probes caps the posts a second that are watched until their followers see them.
	Probes float64 `json:"probes" yaml:"probes"`

	// The planted celebrities take turns to post, first after CelebrityStart of the run's length and then every
	// CelebrityEvery, or only once if that is 0.
	CelebrityStart float64  `json:"celebrityStart" yaml:"celebrityStart"`
	CelebrityEvery Duration `json:"celebrityEvery" yaml:"celebrityEvery"`

	Feeds `yaml:",inline"`
}

// DefaultMix has Bluesky's shares of reposts, deletes and unfollows.
func DefaultMix() Mix {
	return Mix{
		Posts: 50, Reads: 500, Follows: 10,
		RepostShare: 0.33, DeletesPerPost: 0.046, UnfollowsPerFollow: 0.066,
		AuthorBias: 0.25, TextBytes: 140, PageSize: 50, Probes: 25, CelebrityStart: 0.25,
	}
}

// Times returns the mix with its posts, reads and follows multiplied by factor.
func (m Mix) Times(factor float64) Mix {
	m.Posts, m.Reads, m.Follows = m.Posts*factor, m.Reads*factor, m.Follows*factor
	return m
}

// Validate names the first setting that is out of range.
func (m Mix) Validate() error {
	err := cmp.Or(
		bounds.Check("posts", m.Posts, 0, MaxRate, ""), bounds.Check("reads", m.Reads, 0, MaxRate, ""),
		bounds.Check("follows", m.Follows, 0, MaxRate, ""), bounds.Check("repostShare", m.RepostShare, 0, 0.9, ""),
		bounds.Check("deletesPerPost", m.DeletesPerPost, 0, 1, ""), bounds.Check("unfollowsPerFollow", m.UnfollowsPerFollow, 0, 1, ""),
		bounds.Check("authorBias", m.AuthorBias, -2, 2, ""), bounds.Check("textBytes", m.TextBytes, 1, 64<<10, ""),
		bounds.Check("pageSize", m.PageSize, 1, 100, ""), bounds.Check("probes", m.Probes, 0, 10_000, ""),
		bounds.Check("celebrityStart", m.CelebrityStart, 0, 1, ""),
	)
	if err = cmp.Or(err, m.validate(m.RepostShare)); err != nil {
		return err
	}
	if m.Posts+m.Reads+m.Follows == 0 {
		return errors.New("posts, reads and follows are all 0, so there is nothing to send")
	}
	if m.CelebrityEvery != 0 && m.CelebrityEvery < Duration(time.Millisecond) {
		return errors.New("celebrityEvery must be 0 or at least 1ms")
	}
	return nil
}

// AuthorWeights returns how often each active account posts, relative to the others. A log-normal habit, drawn
// from the seed, has about a tenth of authors write 80% of posts.
func AuthorWeights(g *graph.Graph, bias float64, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0x617574686f72))
	weights := make([]float64, g.Active())
	for a := range weights {
		// Without the cap, one account of a small graph would write much of the load.
		habit := math.Exp(2.2 * min(random.NormFloat64(), 2.8))
		weights[a] = habit * math.Pow(float64(len(g.Followers(graph.Account(a)))+1), bias)
	}
	return weights
}

// Duration is a time.Duration that is written as text, such as 30s.
type Duration time.Duration

// Std returns d as the standard type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.Std().String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 30s or 500ms", text)
	}
	*d = Duration(parsed)
	return nil
}
