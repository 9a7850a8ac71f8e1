package simulation

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/capacity/census"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/hotshard"
)

// maxRows bounds the rows of one arm, and so a study's time.
const maxRows = 200e6

// Assumptions are all of a study's inputs.
type Assumptions struct {
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`
	Users   int64   `json:"users"`
	// Writes is the rows a second that lossless pushing writes.
	Writes     float64 `json:"writesPerSecond"`
	AuthorBias float64 `json:"authorBias"`
	// Bots are further readers, with BotFollows each.
	Bots       int   `json:"bots"`
	BotFollows int64 `json:"botFollows"`

	cost.Settings
	Cluster Cluster `json:"cluster"`
}

// Bluesky returns what Bluesky published, with our assumptions for the rest.
func Bluesky() Assumptions {
	return Assumptions{
		Seed: 1, Seconds: 3, Users: 32_000_000, Writes: 1e6, AuthorBias: 0.25, Settings: cost.Settings{FollowLimit: 2000, PullThreshold: 100_000},
		Cluster: Cluster{
			Shards: 960, Replicas: 3, Cores: 1, Service: cost.WriteSeconds, WriteMean: 600e-6, Slice: cost.SliceSeconds, Overtaken: cost.Overtaken,
			RowTrim: cost.Trim{Every: baseline.TrimEvery, Cost: cost.RowTrim, DeadRow: cost.DeadRow}, Tombstones: 3600, RangeTrim: cost.ByRange(800),
			Post: acceptQueries + 1, FetchRow: 1e-6, Workers: 32, Store: cqlStore(),
		},
	}
}

// largeAccount is the followers of the one planted post: 2,000,000 of 32 million users.
func (a Assumptions) largeAccount() int64 { return a.Users / 16 }

// Validate names the first input that is out of range.
func (a Assumptions) Validate() error {
	c := a.Cluster
	return cmp.Or(
		bounds.Check("--duration", a.Seconds, 0.01, 3600, "seconds"), bounds.Check("--users", a.Users, census.MinUsers, 1e9, "accounts"),
		bounds.Check("--writes", a.Writes, 1, 1e9, "a second"), bounds.Check("--writes times --duration", a.Writes*a.Seconds, 0, maxRows, "rows"),
		bounds.Check("--author-bias", a.AuthorBias, -2, 1, ""), bounds.Check("--bots", a.Bots, 0, 1000, "readers"),
		bounds.Check("--bot-follows", a.BotFollows, float64(min(1, a.Bots)), float64(a.Users)/2, "follows"),
		bounds.Check("--follow-limit", a.FollowLimit, 1, 1e9, "follows"), bounds.Check("--pull-threshold", a.PullThreshold, 1, 1e12, "followers"),
		bounds.Check("--replication-factor", c.Replicas, 1, maxReplicas, "copies"), bounds.Check("--shards", c.Shards, float64(c.Replicas), 30_000, ""),
		bounds.Check("--service", c.Service, 1e-7, 1, "seconds"), bounds.Check("--write-mean", c.WriteMean, c.Service, 10, "seconds"),
		bounds.Check("--tombstones", c.Tombstones, 0, 1e8, "seconds"), bounds.Check("--dead-row-cost", c.RowTrim.DeadRow, 0, 100, "writes"),
		bounds.Check("--trim-every", c.RowTrim.Every, 1, 1e6, "writes"), bounds.Check("--trim-cost", c.RowTrim.Cost, 0, 1e5, "writes"),
		bounds.Check("--slice", c.Slice, 0, 1, "seconds"), bounds.Check("--workers", c.Workers, 1, 10_000, "processes"),
	)
}

func (a Assumptions) arms() []Arm {
	loss, pull := cost.Settings{FollowLimit: a.FollowLimit}, cost.Settings{PullThreshold: a.PullThreshold}
	return []Arm{
		{Name: hotshard.Classic, Classic: true, RowTrims: true},
		{Name: hotshard.ClassicLoss, Classic: true, RowTrims: true, Settings: loss},
		{Name: hotshard.RangeTrims, Classic: true},
		{Name: "pipeline + loss", Settings: loss},
		{Name: "pipeline + pull", Settings: pull},
		{Name: "pipeline + loss + pull", Settings: a.Settings},
	}
}

// Study is the arms, simulated.
type Study struct {
	// Basis is always "simulated".
	Basis       string      `json:"basis"`
	Assumptions Assumptions `json:"assumptions"`
	Arms        []Outcome   `json:"arms"`
	// Trims varies the two inputs that matter most, neither of which Bluesky published. Variants varies the rest.
	Trims    []Variant `json:"trims,omitempty"`
	Variants []Variant `json:"sensitivity,omitempty"`
}

// Variant is the study with other assumptions: its classic arm, classic with loss, and unless it varies only the trim by
// rows, the full design.
type Variant struct {
	Name    string    `json:"name"`
	Cluster Cluster   `json:"cluster"`
	Arms    []Outcome `json:"arms"`
}

type variation struct {
	name   string
	change func(*Assumptions)
}

func variations() []variation {
	return []variation{
		{"another seed", func(a *Assumptions) { a.Seed++ }},
		{"half the shards", func(a *Assumptions) { a.Cluster.Shards = max(a.Cluster.Replicas, a.Cluster.Shards/2) }},
		{"service time × 0.5", func(a *Assumptions) { a.Cluster.Service /= 2 }},
		{"no replication", func(a *Assumptions) { a.Cluster.Shards, a.Cluster.Replicas = a.Cluster.Shards/a.Cluster.Replicas, 1 }},
		{"plain turns of 0.5 ms", func(a *Assumptions) { a.Cluster.Slice, a.Cluster.Overtaken = 0.5e-3, 0 }},
		{"10 bots follow 1/8 of users", func(a *Assumptions) { a.Bots, a.BotFollows = 10, a.Users/8 }},
		{"author bias + 0.25", func(a *Assumptions) { a.AuthorBias += 0.25 }},
		{"a quarter of the workers", func(a *Assumptions) { a.Cluster.Workers = max(1, a.Cluster.Workers/4) }},
	}
}

// trimVariations are by the frequency of trims, and then by the lifetime of tombstones.
func trimVariations() (all []variation) {
	for _, every := range []float64{10, 40, 400} {
		for _, minutes := range []float64{0, 15, 60, 240, 1440} {
			all = append(all, variation{fmt.Sprintf("1 in %g, %g min", every, minutes), func(a *Assumptions) {
				a.Cluster.RowTrim.Every, a.Cluster.Tombstones = every, 60*minutes
			}})
		}
	}
	return all
}

// Run simulates the arms and, with sensitivity, repeats some of them for each changed assumption. The result depends on
// its inputs alone.
func Run(ctx context.Context, a Assumptions, sensitivity bool) (*Study, error) {
	if err := a.Validate(); err != nil {
		return nil, err
	}
	s, arms := &Study{Basis: "simulated", Assumptions: a}, a.arms()
	var err error
	if s.Arms, err = a.play(ctx, arms, runtime.GOMAXPROCS(0)); err != nil || !sensitivity {
		return s, err
	}
	if s.Trims, err = a.vary(ctx, trimVariations(), arms[:2]); err == nil {
		s.Variants, err = a.vary(ctx, variations(), []Arm{arms[0], arms[1], arms[len(arms)-1]})
	}
	return s, err
}

func (a Assumptions) vary(ctx context.Context, all []variation, arms []Arm) ([]Variant, error) {
	variants := make([]Variant, len(all))
	return variants, parallel.Each(ctx, runtime.GOMAXPROCS(0), all, func(ctx context.Context, i int, v variation) error {
		changed := a
		v.change(&changed)
		outcomes, err := changed.play(ctx, arms, 1)
		variants[i] = Variant{v.name, changed.Cluster, outcomes}
		return err
	})
}

func (a Assumptions) play(ctx context.Context, arms []Arm, atOnce int) ([]Outcome, error) {
	l, err := syntheticLoad(a)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(arms))
	return outcomes, parallel.Each(ctx, atOnce, arms, func(ctx context.Context, i int, arm Arm) (err error) {
		outcomes[i], err = simulate(ctx, l, a.Cluster, arm, a.Seed)
		return err
	})
}
