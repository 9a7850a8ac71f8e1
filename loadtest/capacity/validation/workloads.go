package validation

import (
	"fmt"
	"time"

	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
)

const readP99 = 100 * time.Millisecond

// workloads differ in size, seed, mix, who posts, page size and every server setting.
func workloads(o Options, on result.Target) (small, large scenario.Scenario) {
	rate, steps := 1.0, 1
	if on.Kind == "embedded" {
		rate = 3
	}
	if o.Saturation {
		steps = 9
	}
	small = scenario.Default()
	small.Name, small.Seed, small.Graph, small.History = "calibration", o.Seed, graph.Spec{Accounts: o.Accounts}, 2*o.Accounts
	small.Warmup, small.Duration = workload.Duration(o.Step), workload.Duration(o.Step)
	small.Load = workload.Mix{Posts: 80 * rate, Reads: 800 * rate, Follows: 12 * rate, AuthorBias: 0.25, TextBytes: 140, PageSize: 50}
	small.Server = scenario.Server{FollowLimit: new(int64(0)), PullThreshold: new(int64(0)), TimelineLength: new(int64(800))}
	// The generator shares the machine, and its lateness is in every latency, so the thresholds alone decide a step.
	small.Limits.SendLag, small.Saturate = workload.Duration(time.Second), &scenario.Search{Steps: steps, Precision: 0.1}
	for _, text := range []string{"timelineRead.p99<" + readP99.String(), "errors<0.1%", "postAck.p99<250ms"} {
		threshold, _ := scenario.ParseThreshold(text) // the texts are constants, and the test runs them
		small.Thresholds = append(small.Thresholds, threshold)
	}
	large = small
	large.Name, large.Seed, large.History = "predicted", o.Seed+1, 6*o.Accounts
	large.Duration *= 3 // a short step's rows depend on whether a few large accounts posted in it
	large.Graph = graph.Spec{Accounts: 10 * o.Accounts, HeavyFollowers: []graph.Planted{{Count: 10, Degree: 2 * o.Accounts}}}
	large.Load = workload.Mix{Posts: 120 * rate, Reads: 240 * rate, Follows: 3 * rate, AuthorBias: 0.1, TextBytes: 280, PageSize: 30}
	large.Server = scenario.Server{FollowLimit: new(int64(o.Accounts / 2)), PullThreshold: new(int64(o.Accounts / 2)), TimelineLength: new(int64(400))}
	return small, large
}

// parts returns searches that each lean on one kind of work, so that each kind gets its own cost, and then the workload itself.
// All have reads, since those miss their target at a lower load than posts miss theirs. The first also warms a database's compiler.
func parts(s scenario.Scenario) []scenario.Scenario {
	if s.Saturate.Steps == 1 { // no rate will be predicted
		return []scenario.Scenario{s}
	}
	part := func(name string, posts, reads, bias float64) scenario.Scenario {
		p := s
		p.Name, p.Load = s.Name+"-"+name, workload.Mix{Posts: posts * s.Load.Posts, Reads: reads * s.Load.Reads, AuthorBias: bias, TextBytes: s.Load.TextBytes, PageSize: 1}
		return p
	}
	rows := part("rows", 4, 0.4, 0)
	rows.Warmup *= 5
	return []scenario.Scenario{rows, part("posts", 6, 0.6, -1), part("pages", 0.1, 4, 0), s}
}

func describe(r *result.Result) string {
	s, set := r.Scenario, r.Arms[0].Settings
	return fmt.Sprintf("%s accounts with %s follows, %s earlier posts, %g reads of %d items for each post, author bias %g, follow limit %d, pull threshold %d, timelines of %d",
		page.Count(r.Graph.Accounts), page.Count(r.Graph.Edges), page.Count(s.History), s.Load.Reads/s.Load.Posts, s.Load.PageSize, s.Load.AuthorBias, set.FollowLimit, set.PullThreshold, set.TimelineLength)
}
