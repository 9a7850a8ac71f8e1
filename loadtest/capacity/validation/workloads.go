package validation

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
)

const (
	growth  = 5
	readP99 = 100 * time.Millisecond
)

// workloads differ in size, seed, mix, who posts, page size and every server setting.
func workloads(o Options) (small, large scenario.Scenario) {
	small = scenario.Default()
	small.Name, small.Seed, small.Graph, small.History = "calibration", o.Seed, graph.Spec{Accounts: o.Accounts}, 3*o.Accounts
	small.Warmup, small.Duration = workload.Duration(o.Step/4), workload.Duration(o.Step)
	small.Load.Posts, small.Load.Reads, small.Load.Follows, small.Load.Probes = 150, 1500, 20, 10
	small.Server = scenario.Server{FollowLimit: new(int64(0)), PullThreshold: new(int64(0)), TimelineLength: new(int64(800))}
	// The generator shares the machine, and its lateness is in every latency, so the thresholds alone decide a step.
	small.Limits.SendLag = workload.Duration(time.Second)
	small.Saturate = &scenario.Search{Steps: 9, Precision: 0.1}
	for _, text := range []string{"timelineRead.p99<" + readP99.String(), "postAck.p99<250ms", "errors<0.1%"} {
		threshold, _ := scenario.ParseThreshold(text) // the texts are constants, and the test runs them
		small.Thresholds = append(small.Thresholds, threshold)
	}

	large = small
	large.Name, large.Seed, large.History = "predicted", o.Seed+1, growth*small.History
	large.Graph = graph.Spec{Accounts: growth * o.Accounts, HeavyFollowers: []graph.Planted{{Count: 10, Degree: 2 * o.Accounts}}}
	large.Load.Posts, large.Load.Reads, large.Load.Follows = 400, 800, 10
	large.Load.AuthorBias, large.Load.PageSize, large.Load.TextBytes = 0.1, 30, 280
	large.Server = scenario.Server{
		FollowLimit: new(int64(o.Accounts / 3)), PullThreshold: new(int64(o.Accounts / 2)), TimelineLength: new(int64(400)),
	}
	return small, large
}

// parts returns a workload's writes alone, its reads alone and itself, so that each kind of work has its own cost.
func parts(s scenario.Scenario) []scenario.Scenario {
	writes, reads := s, s
	writes.Name, writes.Saturate, writes.Thresholds, writes.History, writes.Warmup = s.Name+"-writes", nil, nil, 0, 0
	writes.Load.Posts, writes.Load.Reads, writes.Load.Follows, writes.Load.Probes = 8*s.Load.Posts, 0, 0, 0
	reads.Name, reads.Saturate, reads.Thresholds = s.Name+"-reads", nil, nil
	reads.Load.Posts, reads.Load.Follows = 0, 0
	return []scenario.Scenario{writes, reads, s}
}

func describe(s scenario.Scenario) string {
	return fmt.Sprintf("%s accounts, %s posts of history, %g reads of %d items for each post, author bias %g, follow limit %d, pull threshold %d, timelines of %d",
		humanize.Comma(int64(s.Graph.Accounts)), humanize.Comma(int64(s.History)), s.Load.Reads/s.Load.Posts, s.Load.PageSize, s.Load.AuthorBias,
		*s.Server.FollowLimit, *s.Server.PullThreshold, *s.Server.TimelineLength)
}

// seed imports the graph and posts its history, and returns the server's count of the rows that it wrote.
func seed(ctx context.Context, e target.Endpoint, g *graph.Graph, s scenario.Scenario, progress runner.Progress) (float64, error) {
	c, err := e.DialControl()
	if err != nil {
		return 0, err
	}
	defer c.Close()
	if err := runner.Seed(ctx, c, g, s.Limits.Drain.Std(), progress); err != nil {
		return 0, err
	}
	r, err := runner.New(ctx, runner.Config{
		Load: c, Control: c, Graph: g, Population: workload.NewPopulation(g, s.Load.AuthorBias, s.Seed), Limits: s.Limits, Seed: s.Seed, Progress: progress,
	})
	if err != nil {
		return 0, err
	}
	if err := r.AwaitCounts(ctx); err != nil {
		return 0, err
	}
	if err := r.History(ctx, s.Load, s.History); err != nil {
		return 0, err
	}
	_, rows, err := r.Totals(ctx)
	return float64(rows), err
}
