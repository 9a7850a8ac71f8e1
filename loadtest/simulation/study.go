package simulation

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/capacity/census"
)

// MeasuredTrimCost is what a trim of 800 rows costs in plain writes, by cqlstore's BenchmarkTrim on Apache Cassandra.
const MeasuredTrimCost = 4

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
	// LossCuresSlowWrites supposes that heavy followers cause every slow write, by a mechanism that the model lacks.
	LossCuresSlowWrites bool `json:"lossCuresSlowWrites"`

	FollowLimit   int64   `json:"followLimit"`
	PullThreshold int64   `json:"pullThreshold"`
	Cluster       Cluster `json:"cluster"`
}

// Bluesky returns what Bluesky published, with our assumptions for the rest.
func Bluesky() Assumptions {
	return Assumptions{
		Seed: 1, Seconds: 3, Users: 32_000_000, Writes: 1e6, AuthorBias: 0.25, FollowLimit: 2000, PullThreshold: 100_000,
		Cluster: Cluster{
			Shards: 480, Replicas: 3, Service: 80e-6, WriteMean: 600e-6, WriteP99: 15e-3,
			TrimEvery: 400, TrimCost: MeasuredTrimCost, Accept: 5e-3, FetchRow: 1e-6, Workers: 32, Store: cqlStore(),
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
		{"the P99 write in seconds", c.WriteP99, c.WriteMean, max(c.WriteMean, (c.WriteMean-c.Service)/slowShare)},
		{"writes between trims", c.TrimEvery, 1, 1e6}, {"the trim cost", c.TrimCost, 0, 1e5}, {"workers", float64(c.Workers), 1, 10_000},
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
		{Name: "classic", Classic: true},
		{Name: "classic + loss", Classic: true, FollowLimit: a.FollowLimit},
		{Name: "pipeline + loss", FollowLimit: a.FollowLimit},
		{Name: "pipeline + loss + pull", FollowLimit: a.FollowLimit, PullThreshold: a.PullThreshold},
	}
}

// Study is the four arms of the long-tail scenario, simulated.
type Study struct {
	// Basis is always "simulated".
	Basis       string      `json:"basis"`
	Assumptions Assumptions `json:"assumptions"`
	Arms        []Outcome   `json:"arms"`
	Variants    []Variant   `json:"sensitivity,omitempty"`
}

// Variant is the study with other assumptions: its classic arm, classic with loss, and the full design.
type Variant struct {
	Name string    `json:"name"`
	Arms []Outcome `json:"arms"`
}

type variation struct {
	name   string
	change func(*Assumptions)
}

func variations() []variation {
	bots := func(a *Assumptions) { a.Bots, a.BotFollows = 10, a.Users/8 }
	return []variation{
		{"another seed", func(a *Assumptions) { a.Seed++ }},
		{"40% fewer shards", func(a *Assumptions) { a.Cluster.Shards = max(a.Cluster.Replicas, a.Cluster.Shards*6/10) }},
		{"service time × 0.5", func(a *Assumptions) { a.Cluster.Service /= 2 }},
		{"service time × 2", func(a *Assumptions) { a.Cluster.Service *= 2 }},
		{"no replication", func(a *Assumptions) { a.Cluster.Shards, a.Cluster.Replicas = a.Cluster.Shards/a.Cluster.Replicas, 1 }},
		{"trim cost × 25", func(a *Assumptions) { a.Cluster.TrimCost *= 25 }},
		{"trims 25 times as often", func(a *Assumptions) { a.Cluster.TrimEvery = max(1, a.Cluster.TrimEvery/25) }},
		{"10 bots follow 1/8 of users", bots},
		{"bots, and trim cost × 100", func(a *Assumptions) { bots(a); a.Cluster.TrimCost *= 100 }},
		{"exponential slow writes", func(a *Assumptions) { a.Cluster.LongTail = true }},
		{"loss ends slow writes", func(a *Assumptions) { a.LossCuresSlowWrites = true }},
		{"author bias + 0.25", func(a *Assumptions) { a.AuthorBias += 0.25 }},
		{"a quarter of the workers", func(a *Assumptions) { a.Cluster.Workers = max(1, a.Cluster.Workers/4) }},
		{"accept and fetch × 4", func(a *Assumptions) { a.Cluster.Accept, a.Cluster.FetchRow = 4*a.Cluster.Accept, 4*a.Cluster.FetchRow }},
	}
}

// Run simulates the four arms and, with sensitivity, repeats three of them for each changed assumption. The result
// depends on its inputs alone.
func Run(ctx context.Context, a Assumptions, sensitivity bool) (*Study, error) {
	if err := a.Validate(); err != nil {
		return nil, err
	}
	s := &Study{Basis: "simulated", Assumptions: a}
	var err error
	if s.Arms, err = a.play(ctx, a.arms(), runtime.GOMAXPROCS(0)); err != nil || !sensitivity {
		return s, err
	}
	all := variations()
	s.Variants = make([]Variant, len(all))
	return s, parallel.Each(ctx, runtime.GOMAXPROCS(0), all, func(ctx context.Context, i int, v variation) (err error) {
		changed, arms := a, a.arms()
		v.change(&changed)
		s.Variants[i].Name = v.name
		s.Variants[i].Arms, err = changed.play(ctx, []Arm{arms[0], arms[1], arms[3]}, 1)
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
		c := a.Cluster
		if a.LossCuresSlowWrites && arm.FollowLimit > 0 {
			c.WriteMean, c.WriteP99 = c.Service+newDatabase(c, 0).fast, 0
		}
		outcomes[i], err = simulate(ctx, l, c, arm, a.Seed)
		return err
	})
}
