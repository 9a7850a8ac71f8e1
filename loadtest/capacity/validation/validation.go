// Package validation tests the capacity planner on throwaway servers. It calibrates on one workload, and predicts another
// with ten times the accounts, or on the caller's graph.
package validation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest"
	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/capacity"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
)

// Options say how to run.
type Options struct {
	// Target returns new throwaway servers.
	Target func() (target.Target, error)
	// Accounts is the size of the first workload. GraphFile, if set, is the second's graph.
	Accounts           int
	GraphFile, Columns string
	Seed               uint64
	// Step is the length of each measurement. Saturation includes that rate, which needs a quiet machine.
	Step       time.Duration
	Saturation bool
	Progress   runner.Progress
}

// Comparison is one prediction. A figure that could not be had is 0.
type Comparison struct {
	Name      string  `json:"name"`
	Predicted float64 `json:"predicted"`
	Measured  float64 `json:"measured"`
	// Bound is the greatest relative error that passes.
	Bound float64 `json:"bound"`
	// Range, if set, is what a plan would print around the prediction. The measurement must lie inside it too.
	Range *capacity.Range `json:"range,omitempty"`
}

// Error returns the prediction's relative error.
func (c Comparison) Error() float64 { return c.Predicted/c.Measured - 1 }

// Missed reports whether the prediction is outside its bound, or could not be tested.
func (c Comparison) Missed() bool {
	return !(math.Abs(c.Error()) <= c.Bound) || c.Range != nil && (c.Measured < c.Range.Low || c.Measured > c.Range.High)
}

// Report is what a validation found. Results are the load tests that it ran.
type Report struct {
	Hardware    result.Hardware  `json:"hardware"`
	Workloads   [2]string        `json:"workloads"`
	Comparisons []Comparison     `json:"comparisons"`
	Notes       []string         `json:"notes,omitempty"`
	Results     []*result.Result `json:"-"`
}

// Run validates the planner.
func Run(ctx context.Context, o Options) (*Report, error) {
	if err := cmp.Or(bounds.Check("--accounts", o.Accounts, 200, 1e6, ""), bounds.Check("--step", o.Step.Seconds(), 0.1, 3600, "seconds")); err != nil {
		return nil, err
	}
	on, err := o.Target()
	if err != nil {
		return nil, err
	}
	small, large := workloads(o, on.Describe())
	if err := on.Close(); err != nil {
		return nil, err
	}
	var g *graph.Graph
	if o.GraphFile != "" {
		g, err = graph.ReadFile(ctx, o.GraphFile, o.Columns)
	} else {
		g, err = graph.Generate(large.Graph, large.Seed)
	}
	if err != nil {
		return nil, err
	}
	r := new(Report)
	for _, part := range parts(small) {
		if err := r.run(ctx, o, part, ""); err != nil {
			return nil, err
		}
	}
	if err := r.run(ctx, o, large, o.GraphFile); err != nil {
		return nil, err
	}
	return r, r.compare(g, o.Saturation)
}

// run adds the result of a scenario on new servers.
func (r *Report) run(ctx context.Context, o Options, s scenario.Scenario, graphFile string) error {
	on, err := o.Target()
	if err != nil {
		return err
	}
	measured, err := loadtest.Run(ctx, loadtest.Options{Scenario: s, Target: on, GraphFile: graphFile, Columns: o.Columns, Progress: func(stage, detail string) {
		o.Progress(s.Name+": "+stage, detail)
	}})
	r.Results = append(r.Results, measured)
	return errors.Join(err, on.Close())
}

// Passed reports whether every prediction is within its bound.
func (r *Report) Passed() bool { return !slices.ContainsFunc(r.Comparisons, Comparison.Missed) }

// Page sets the predictions beside the measurements.
func (r *Report) Page() page.Page {
	table := page.Table{Head: []string{"Figure", "Predicted", "Measured", "Error", "Bound", "Holds"}}
	for _, c := range r.Comparisons {
		predicted, miss, holds := page.Count(c.Predicted), "not tested", "yes"
		if c.Range != nil {
			predicted += fmt.Sprintf(" (%s to %s)", page.Count(c.Range.Low), page.Count(c.Range.High))
		}
		if c.Predicted > 0 && c.Measured > 0 {
			miss = page.Change(c.Measured, c.Predicted)
		}
		if c.Missed() {
			holds = "NO"
		}
		table.Add(c.Name, predicted, page.Count(c.Measured), miss, fmt.Sprintf("%.0f%%", 100*c.Bound), holds)
	}
	p := page.Page{
		Title: "The planner against a measured run", Status: "passed", Tone: page.Good,
		Subtitle: fmt.Sprintf("On %s, with %d cores of %s for Fanline and the generator.", r.Results[0].Target.Store, r.Hardware.Cores, r.Hardware.CPU),
		Sections: []page.Section{{Text: []string{"Calibrated on " + r.Workloads[0] + ".", "Predicted for " + r.Workloads[1] + "."}, Tables: []page.Table{table}}, {List: r.Notes}},
	}
	if !r.Passed() {
		p.Status, p.Tone = "failed", page.Bad
	}
	return p
}
