// Package hotshard is the experiment that shows what makes a shard hot, and what cures it. One CQL node stands for one
// shard. Ordinary accounts post and read through the API, beside a few heavy followers whose partitions have the inflow
// and the age that they would have at Bluesky's size. docs/long-tail.md is the manual.
package hotshard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/workload"
	"github.com/fanline/fanline/services/server"
)

// The arms.
const (
	Control     = "no heavy followers"
	Classic     = "classic"
	ClassicLoss = "classic + loss"
	RangeTrims  = "classic + range trims"
	Fanline     = "fanline"
)

// Arms lists them in the order of the report.
func Arms() []string { return []string{Control, Classic, ClassicLoss, RangeTrims, Fanline} }

// Design is the experiment's sizes.
type Design struct {
	Seed uint64 `json:"seed"`
	// Each of Accounts follows Degree others. A heavy follower follows them all, so Posts a second is also their inflow.
	Accounts int     `json:"accounts"`
	Degree   int     `json:"degree"`
	Posts    float64 `json:"postsPerSecond"`
	Reads    float64 `json:"readsPerSecond"`
	// FollowLimit is scaled with Accounts, so that a heavy follower's keep probability is the full-size one.
	FollowLimit    int64 `json:"followLimit"`
	TimelineLength int   `json:"timelineLength"`
	// Heavy is the heavy followers of every arm but the control. Sweep is further numbers of them to run classic with.
	Heavy int   `json:"heavyFollowers"`
	Sweep []int `json:"sweep"`
	// Inflows are the rising rows a second to give one lossless reader, under Fanline's own trim.
	Inflows []float64 `json:"inflows"`
	// Age is how much history a heavy follower's partition starts with.
	Age      workload.Duration `json:"age"`
	Warmup   workload.Duration `json:"warmup"`
	Duration workload.Duration `json:"duration"`
}

// Default returns the published design. 141 rows a second is the hottest partition of the simulation at Bluesky's size,
// 10 in 2,250 is a limit of 2,000 for 450,000 follows, and Bluesky's median account follows 6.
func Default() Design {
	return Design{
		Seed: 1, Accounts: 2250, Degree: 6, Posts: 141, Reads: 50, FollowLimit: 10, TimelineLength: server.Defaults().TimelineLength,
		Heavy: 5, Sweep: []int{1, 2, 3, 8}, Inflows: []float64{1000, 2000, 4000, 8000, 16000, 32000},
		Age: workload.Duration(10 * time.Minute), Warmup: workload.Duration(3 * time.Second), Duration: workload.Duration(16 * time.Second),
	}
}

// TrimsByRows reports whether an arm does.
func TrimsByRows(arm string) bool { return arm != RangeTrims && arm != Fanline }

// LimitOf returns an arm's follow limit, which is 0 if it is lossless.
func (d Design) LimitOf(arm string) int64 {
	if arm == ClassicLoss || arm == Fanline {
		return d.FollowLimit
	}
	return 0
}

// Graph returns the accounts, followed by some heavy followers.
func (d Design) Graph(heavy int) *graph.Graph {
	return graph.Regular(d.Accounts, d.Degree, heavy, d.Seed)
}

// Phase returns a stretch of the load, which has only original posts and first pages.
func (d Design) Phase(name string, length workload.Duration) workload.Phase {
	mix := workload.DefaultMix()
	return workload.Phase{Name: name, Length: length.Std(), Mix: workload.Mix{Posts: d.Posts, Reads: d.Reads, TextBytes: mix.TextBytes, PageSize: mix.PageSize}}
}

// HistoryRows is how many posts a heavy follower was offered before the load.
func (d Design) HistoryRows() int { return int(d.Posts * d.Age.Std().Seconds()) }

// Run runs the experiment on a database of one node. If it fails, it also returns the points that it finished.
func Run(ctx context.Context, d Design, cluster server.Cluster, progress runner.Progress) (*Result, error) {
	r := &Result{Experiment: experimentName, Started: time.Now().UTC(), Build: result.ThisBuild(ctx), Hardware: result.ThisMachine(ctx), Design: d}
	err := run(ctx, r, cluster, progress)
	if r.Seconds = time.Since(r.Started).Seconds(); err != nil {
		r.Unfinished, _, _ = strings.Cut(err.Error(), "\n")
	}
	return r, err
}

func run(ctx context.Context, r *Result, cluster server.Cluster, progress runner.Progress) error {
	d := r.Design
	with := func(label, arm string, heavy int, do func(*trial) error) error {
		t := &trial{Design: d, cluster: cluster, arm: arm, heavy: heavy, progress: func(stage, detail string) { progress(label+": "+stage, detail) }}
		return domain.Wrap(label, t.run(ctx, func() error { r.Store = t.store.Info().Name; return do(t) }))
	}
	// A database on Java is several times slower until it has compiled the paths in use, so the first load is thrown away.
	err := with("preparing the database", Classic, 1, func(t *trial) (err error) {
		if _, err = t.measure(ctx, "discarded"); err == nil {
			r.Trims, err = t.timeTrims(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	points := []Point{{Arm: Control}}
	for _, arm := range Arms()[1:] {
		points = append(points, Point{Arm: arm, Heavy: d.Heavy})
	}
	for _, heavy := range d.Sweep {
		if heavy != d.Heavy {
			points = append(points, Point{Arm: Classic, Heavy: heavy})
		}
	}
	for i, p := range points {
		err := with(fmt.Sprintf("%s (%d of %d)", p.Label(), i+1, len(points)), p.Arm, p.Heavy, func(t *trial) error {
			p, err := t.measure(ctx, "load")
			if err == nil {
				r.Points = append(r.Points, p)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(d.Inflows) == 0 {
		return nil
	}
	return with("one lossless reader", Fanline, 0, func(t *trial) error {
		for _, inflow := range slices.Concat([]float64{0}, d.Inflows) {
			p, err := t.measureBeside(ctx, inflow)
			if err != nil {
				return err
			}
			// A second step past the doubling shows that the first was no hiccup of the machine.
			if r.Inflows = append(r.Inflows, p); r.doublesAt() > 0 && r.doublesAt() < len(r.Inflows)-1 {
				break
			}
		}
		return nil
	})
}
