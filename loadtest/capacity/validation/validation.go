// Package validation tests the capacity planner on throwaway embedded servers. It calibrates on one workload, predicts
// a different one at five times the size, and only then runs that.
package validation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest"
	"github.com/fanline/fanline/loadtest/capacity"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
)

// Options say how to run.
type Options struct {
	// Program is the path of fanline, for the throwaway servers.
	Program string
	// Accounts is the size of the first workload.
	Accounts int
	Seed     uint64
	// Step is the length of each measurement.
	Step time.Duration
	// Saturation includes the saturation rate, which needs a quiet machine.
	Saturation bool
	Progress   runner.Progress
}

// Comparison is one prediction. A figure that could not be had is 0.
type Comparison struct {
	Name      string  `json:"name"`
	Predicted float64 `json:"predicted"`
	Measured  float64 `json:"measured"`
	// Bound is the greatest relative error that passes, or 0 for a figure that is only shown.
	Bound float64 `json:"bound,omitempty"`
}

// Error returns the prediction's relative error.
func (c Comparison) Error() float64 { return c.Predicted/c.Measured - 1 }

// Missed reports whether the prediction is outside its bound, or could not be tested.
func (c Comparison) Missed() bool { return c.Bound > 0 && !(math.Abs(c.Error()) <= c.Bound) }

// Report is what a validation found.
type Report struct {
	Hardware    result.Hardware `json:"hardware"`
	Workloads   [2]string       `json:"workloads"`
	Comparisons []Comparison    `json:"comparisons"`
	Notes       []string        `json:"notes,omitempty"`
	// Results are the load tests that it ran.
	Results []*result.Result `json:"-"`
}

// Run validates the planner.
func Run(ctx context.Context, o Options) (*Report, error) {
	if o.Accounts < 200 || o.Accounts > 1_000_000 {
		return nil, fmt.Errorf("accounts must be from 200 to 1000000, not %d", o.Accounts)
	}
	if o.Step < 100*time.Millisecond || o.Step > time.Hour {
		return nil, fmt.Errorf("a step must last from 100ms to 1h, not %v", o.Step)
	}
	small, large := workloads(o)
	r := &Report{Hardware: result.ThisMachine(ctx), Workloads: [2]string{describe(small), describe(large)}}
	costs, err := r.calibrate(ctx, o, small)
	if err != nil {
		return nil, fmt.Errorf("calibrate: %w", err)
	}
	g, err := graph.Generate(large.Graph, large.Seed)
	if err != nil {
		return nil, err
	}
	predicted, err := predict(g, large, costs, r.Hardware.Cores)
	if err != nil {
		return nil, err
	}
	measured, err := r.measure(ctx, o, g, large)
	if err != nil {
		return nil, fmt.Errorf("run the predicted workload: %w", err)
	}
	r.Comparisons = []Comparison{
		{"rows written", predicted.rows, measured.rows, 0.03},
		{"disk, bytes", predicted.disk, measured.disk, 0.25},
	}
	if o.Saturation {
		r.Comparisons = append(r.Comparisons, Comparison{"saturation, posts/s", predicted.posts, measured.posts, 0.30})
		r.Notes = append(r.Notes, costs.Notes...)
	}
	r.Comparisons = append(r.Comparisons, Comparison{"rows, not told who posts", predicted.blindRows, measured.rows, 0})
	return r, nil
}

// outcome is the figures under test. posts is the rate of posts at saturation.
type outcome struct{ rows, blindRows, disk, posts float64 }

// calibrate runs the small workload's writes alone, its reads alone, and then a search of its mix.
func (r *Report) calibrate(ctx context.Context, o Options, small scenario.Scenario) (_ *capacity.Costs, err error) {
	embedded, err := target.NewEmbedded(o.Program)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, embedded.Close()) }()
	runs := parts(small)
	if !o.Saturation {
		runs = runs[:1]
	}
	for _, s := range runs {
		if _, err := r.run(ctx, o, s, embedded); err != nil {
			return nil, err
		}
	}
	costs := capacity.Assume(capacity.ScyllaDB, readP99)
	costs.Calibrate(capacity.Evidence{Results: r.Results})
	return costs, nil
}

func (r *Report) run(ctx context.Context, o Options, s scenario.Scenario, on target.Target) (result.Run, error) {
	measured, err := loadtest.Run(ctx, loadtest.Options{Scenario: s, Target: on, Progress: func(stage, detail string) {
		o.Progress(s.Name+": "+stage, detail)
	}})
	if err != nil {
		return result.Run{}, err
	}
	r.Results = append(r.Results, measured)
	return measured.Arms[0].Runs[0], nil
}

// predict knows the graph, how often each account posts, and the mix. It sees no post of the run.
func predict(g *graph.Graph, s scenario.Scenario, costs *capacity.Costs, cores int) (outcome, error) {
	informed, err := capacity.OfGraph(g, workload.AuthorWeights(g, s.Load.AuthorBias, s.Seed))
	if err != nil {
		return outcome{}, err
	}
	blind, err := capacity.OfGraph(g, capacity.BiasedWeights(g, s.Load.AuthorBias))
	if err != nil {
		return outcome{}, err
	}
	settings := capacity.Settings{FollowLimit: *s.Server.FollowLimit, PullThreshold: *s.Server.PullThreshold}
	h := capacity.History{Posts: float64(s.History), TimelineLength: int(*s.Server.TimelineLength), PageSize: s.Load.PageSize}
	t := informed.Traffic(settings, h)
	// A load test's text is one sentence over and over, which compresses to next to nothing.
	stored := capacity.Stored{Follows: informed.Follows, Posts: h.Posts, Rows: t.RowsKept, Changes: h.Posts}
	out := outcome{rows: h.Posts * t.Rows, blindRows: h.Posts * blind.Traffic(settings, h).Rows, disk: costs.Pebble.Bytes(stored).Value}

	m := s.Load
	work := t.Work(m.Posts, m.Reads, m.Follows*(1+m.UnfollowsPerFollow))
	work.Posts *= 1 + m.DeletesPerPost
	if multiple := costs.Saturation(work, float64(cores), costs.Generator.Seconds(work).Value); costs.EmbeddedHoldsTo.Basis == capacity.Measured {
		out.posts = multiple.Value * m.Posts
	}
	return out, nil
}

// measure stores the graph and its history, and then searches for the saturation rate on a copy of that.
func (r *Report) measure(ctx context.Context, o Options, g *graph.Graph, s scenario.Scenario) (out outcome, err error) {
	embedded, err := target.NewEmbedded(o.Program)
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, embedded.Close()) }()
	// The target restarts its server after seeding, which moves the write-ahead log into tables.
	server, err := embedded.Start(ctx, s.Server, func(ctx context.Context, e target.Endpoint) (err error) {
		out.rows, err = seed(ctx, e, g, s, func(stage, detail string) { o.Progress(s.Name+": "+stage, detail) })
		return err
	})
	if err != nil {
		return out, err
	}
	remains, err := server.Stop()
	if err != nil {
		return out, err
	}
	if out.disk = float64(remains.Disk.Final.Bytes - remains.Disk.Final.LogBytes); !o.Saturation {
		return out, nil
	}
	s.History = 0
	run, err := r.run(ctx, o, s, embedded)
	if err != nil {
		return out, err
	}
	// Its directory held the history from the start, which would read as very large follows.
	r.Results[len(r.Results)-1].Arms[0].Runs[0].Disk = nil
	out.posts = run.Saturation.Offered.Posts
	r.Notes = append(r.Notes, "In the predicted workload: "+run.Saturation.Limit)
	return out, nil
}

// Passed reports whether every prediction is within its bound.
func (r *Report) Passed() bool { return !slices.ContainsFunc(r.Comparisons, Comparison.Missed) }

// Page sets the predictions beside the measurements.
func (r *Report) Page() page.Page {
	table := page.Table{Head: []string{"Figure", "Predicted", "Measured", "Error", "Bound"}}
	for _, c := range r.Comparisons {
		miss, bound := "no rate held", "none"
		if c.Predicted > 0 && c.Measured > 0 {
			miss = fmt.Sprintf("%+.1f%%", 100*c.Error())
		}
		if c.Bound > 0 {
			bound = fmt.Sprintf("%.0f%%", 100*c.Bound)
		}
		table.Add(c.Name, page.Count(c.Predicted), page.Count(c.Measured), miss, bound)
	}
	p := page.Page{
		Title: "The planner against a measured run", Status: "passed", Tone: page.Good,
		Subtitle: fmt.Sprintf("Embedded servers on Pebble, sharing %d cores of %s with the generator.", r.Hardware.Cores, r.Hardware.CPU),
		Sections: []page.Section{
			{Text: []string{"Calibrated on " + r.Workloads[0] + ".", "Predicted for " + r.Workloads[1] + "."}, Tables: []page.Table{table}},
			{List: r.Notes},
		},
	}
	if !r.Passed() {
		p.Status, p.Tone = "failed", page.Bad
	}
	return p
}
