package simulation

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/baseline"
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

	FollowLimit   int64   `json:"followLimit"`
	PullThreshold int64   `json:"pullThreshold"`
	Cluster       Cluster `json:"cluster"`
}

// Bluesky returns what Bluesky published, with our assumptions for the rest.
func Bluesky() Assumptions {
	return Assumptions{
		Seed: 1, Seconds: 3, Users: 32_000_000, Writes: 1e6, AuthorBias: 0.25, FollowLimit: 2000, PullThreshold: 100_000,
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
	for _, r := range []struct {
		name           string
		value, low, to float64
	}{
		{"the duration in seconds", a.Seconds, 0.01, 3600}, {"users", float64(a.Users), census.MinUsers, 1e9},
		{"writes a second", a.Writes, 1, 1e9}, {"the author bias", a.AuthorBias, -2, 1},
		{"bots", float64(a.Bots), 0, 1000}, {"a bot's follows", float64(a.BotFollows), float64(min(1, a.Bots)), float64(a.Users) / 2},
		{"the follow limit", float64(a.FollowLimit), 1, 1e9}, {"the pull threshold", float64(a.PullThreshold), 1, 1e12},
		{"the replication factor", float64(c.Replicas), 1, maxReplicas}, {"shards", float64(c.Shards), float64(c.Replicas), 30_000},
		{"the service time in seconds", c.Service, 1e-7, 1}, {"the mean write in seconds", c.WriteMean, c.Service, 10},
		{"the lifetime of tombstones in seconds", c.Tombstones, 0, 1e8}, {"the cost of a dead row", c.RowTrim.DeadRow, 0, 100}, {"the slice in seconds", c.Slice, 0, 1},
		{"writes between trims", c.RowTrim.Every, 1, 1e6}, {"the trim cost", c.RowTrim.Cost, 0, 1e5}, {"workers", float64(c.Workers), 1, 10_000},
	} {
		if !(r.value >= r.low && r.value <= r.to) {
			return fmt.Errorf("%s must be from %.10g to %.10g, not %.10g", r.name, r.low, r.to, r.value)
		}
	}
	if a.Writes*a.Seconds > maxRows {
		return errors.New("an arm would write over 200 million rows: lower the duration or the writes a second")
	}
	return nil
}

func (a Assumptions) arms() []Arm {
	return []Arm{
		{Name: hotshard.Classic, Classic: true, RowTrims: true},
		{Name: hotshard.ClassicLoss, Classic: true, RowTrims: true, FollowLimit: a.FollowLimit},
		{Name: hotshard.RangeTrims, Classic: true},
		{Name: "pipeline + loss", FollowLimit: a.FollowLimit},
		{Name: "pipeline + pull", PullThreshold: a.PullThreshold},
		{Name: "pipeline + loss + pull", FollowLimit: a.FollowLimit, PullThreshold: a.PullThreshold},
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
