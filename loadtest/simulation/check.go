package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
)

// Check is a measured load test beside a simulation of the same graph and posts.
type Check struct {
	// Store is what was measured: pebble, cassandra or scylladb.
	Store    string          `json:"store"`
	Hardware result.Hardware `json:"hardware"`
	Verdict  result.Verdict  `json:"verdict,omitempty"`
	Arms     []CheckedArm    `json:"arms"`
	// Method says what was fitted.
	Method string `json:"method"`
}

// CheckedArm is one arm of a Check. Of Measured, only the rows, the fan-out times and the hottest partition are set.
type CheckedArm struct {
	Measured  Outcome `json:"measured"`
	Simulated Outcome `json:"simulated"`
	// Fitted says that the cluster was fitted to this arm's whole fan-out, which is therefore no evidence.
	Fitted  bool    `json:"fitted"`
	Cluster Cluster `json:"cluster"`
}

// CheckAgainst replays a load test's graph and posts. A small machine's write cost is known only from the test itself,
// and differs between single and batched writes, so the first classic arm and the first pipeline arm are fitted. The
// other arms are predicted from those.
func CheckAgainst(ctx context.Context, r *result.Result) (*Check, error) {
	s := r.Scenario
	switch {
	case r.GraphFile != "" || r.Target.Kind == "existing" || s.Saturate != nil || len(s.Arms) != len(r.Arms):
		return nil, errors.New("the check needs a finished run at one rate, on a synthetic graph and throwaway servers, such as `fanline loadtest long-tail`")
	case s.ActiveShare() < 1:
		return nil, errors.New("the check needs a run in which every reader is active")
	case s.Load.Posts*s.Duration.Std().Seconds() > maxPosts:
		return nil, fmt.Errorf("the check replays at most %d posts", maxPosts)
	}
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("the result's scenario: %w", err)
	}
	g, err := graph.Generate(s.Graph, s.Seed)
	if err != nil {
		return nil, err
	}
	if g.Edges() != r.Graph.Edges {
		return nil, fmt.Errorf("the result's graph has %d follows, but this version generates %d: measure again", r.Graph.Edges, g.Edges())
	}
	check := &Check{Store: r.Target.Store, Hardware: r.Hardware, Verdict: r.Verdict,
		Method: "A write's cost and its round trip are fitted to the first classic arm and the first pipeline arm. The other arms are predicted from those."}
	fitted := map[bool]Cluster{}
	for i, measured := range r.Arms {
		c := CheckedArm{Measured: outcomeOf(measured)}
		if c.Measured.WholeP99 == 0 {
			return nil, fmt.Errorf("arm %q measured no fan-out", measured.Name)
		}
		phase := workload.Phase{Name: "load", Mix: s.Load, Length: s.Duration.Std(), Celebrities: !s.Arms[i].NoCelebrityPosts}
		l, arm := replayedLoad(g, workload.NewPopulation(g, s.Load.AuthorBias, s.Seed), phase), c.Measured.Arm
		var known bool
		if c.Cluster, known = fitted[arm.Classic]; !known {
			c.Cluster = smallCluster(r, measured)
			if err = fit(ctx, l, &c.Cluster, &c.Cluster.Service, 1e-8, 0.1, c.Measured, s.Seed); err != nil {
				return nil, err
			}
			c.Fitted, fitted[arm.Classic] = true, c.Cluster
		}
		if c.Simulated, err = typical(ctx, l, c.Cluster, arm, s.Seed); err != nil {
			return nil, err
		}
		check.Arms = append(check.Arms, c)
	}
	return check, nil
}

func outcomeOf(a result.Arm) Outcome {
	timings, first := a.Timings(), a.Runs[0]
	seconds := func(m scenario.Metric, q float64) float64 { return timings[m].Histogram.Quantile(q).Seconds() }
	o := Outcome{
		Arm:   Arm{Name: a.Name, Classic: a.Settings.Fanout == "classic", Settings: a.Settings.Rules()},
		Posts: int(first.Derived.Posts), RowsWritten: first.Server.RowsWritten, RowsDropped: first.Server.RowsDropped,
		PageP99: seconds(scenario.FanoutPage, 0.99), WholeP50: seconds(scenario.FanoutWhole, 0.5), WholeP99: seconds(scenario.FanoutWhole, 0.99),
	}
	if len(first.Derived.Hottest) > 0 {
		o.HottestPartition = first.Derived.Hottest[0].RowsPerSecond
	}
	return o
}

// smallCluster is one machine with a shard for each core. Its round trip is from the arm's median post.
func smallCluster(r *result.Result, a result.Arm) Cluster {
	c := Cluster{
		Shards: min(max(1, r.Hardware.Cores), 1024), Replicas: 1, Workers: min(max(1, r.Target.Workers), 64), Store: cqlStore(),
		Cores: 1, WriteMean: a.Timings()[scenario.FanoutWhole].Histogram.Quantile(0.5).Seconds() / (acceptQueries + 2), Post: acceptQueries + 1,
		FetchRow: Bluesky().Cluster.FetchRow, RangeTrim: cost.ByRange(int(a.Settings.TimelineLength)),
	}
	if r.Target.Store == "pebble" {
		c.Store, c.RangeTrim.Cost = pebbleStore(), 0 // it trims as it compacts
	}
	return c
}

// typical returns the median of several simulations, since near overload one alone is as changeable as one real run. A
// large load is its own average.
func typical(ctx context.Context, l load, c Cluster, arm Arm, seed uint64) (Outcome, error) {
	var all []Outcome
	for len(all) == 0 || len(all) < 5 && all[0].RowsWritten < 100_000 {
		o, err := simulate(ctx, l, c, arm, seed+uint64(len(all)))
		if all = append(all, o); err != nil {
			return o, err
		}
	}
	slices.SortFunc(all, func(a, b Outcome) int { return cmp.Compare(a.WholeP99, b.WholeP99) })
	return all[len(all)/2], nil
}

// fit sets one input of c, to what gives the measured P99 of whole fan-outs. That must be lower at low than at high.
func fit(ctx context.Context, l load, c *Cluster, input *float64, low, high float64, measured Outcome, seed uint64) error {
	for range 12 {
		*input = math.Sqrt(low * high)
		o, err := typical(ctx, l, *c, measured.Arm, seed)
		if err != nil {
			return err
		}
		if o.WholeP99 < measured.WholeP99 {
			low = *input
		} else {
			high = *input
		}
	}
	return nil
}

// replayedLoad is the posts of a scenario's measured phase. It leaves out the follows made during the run.
func replayedLoad(g *graph.Graph, population *workload.Population, phase workload.Phase) load {
	l := load{seconds: phase.Length.Seconds()}
	for a := range graph.Account(g.Accounts()) {
		follows := len(g.Follows(a))
		l.readers = append(l.readers, newReader(g.ID(a), int64(follows), phase.Mix.Posts*float64(follows)/float64(g.Active())))
	}
	for op := range population.Schedule(phase) {
		if op.Kind == workload.Post || op.Kind == workload.Repost {
			l.posts = append(l.posts, post{
				at: op.At.Seconds(), key: domain.PostKey{Author: g.ID(op.User), ID: op.ID}, author: int(op.User), followers: len(g.Followers(op.User)),
			})
		}
	}
	l.audience = func(p post, random *rand.Rand) []int32 {
		audience := make([]int32, p.followers)
		for i, a := range g.Followers(graph.Account(p.author)) {
			j := random.IntN(i + 1)
			audience[i], audience[j] = audience[j], int32(a)
		}
		return audience
	}
	return l
}
