// Package loadtest runs a scenario: it gives each arm a server that holds the graph, drives the same seeded load
// through each, and gathers the result. docs/loadtest.md is the manual.
package loadtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
)

// defaultHeavyAbove marks heavy readers when no arm sets a follow limit. It is the server's default limit.
const defaultHeavyAbove = 2000

// Options say what to run, and where.
type Options struct {
	Scenario scenario.Scenario
	Target   target.Target
	// GraphFile, if set, is an edge list to use in place of the scenario's graph; see graph.ReadFile.
	GraphFile, Columns string
	// REST sends the measured requests over REST instead of gRPC.
	REST bool
	// Repeats is the number of runs of each arm; 1 if 0.
	Repeats  int
	Progress runner.Progress
}

// experiment is one scenario under way.
type experiment struct {
	Options
	graph       *graph.Graph
	population  *workload.Population
	result      *result.Result
	seedSeconds float64
}

// Run runs a scenario. If it fails after some runs have finished, it returns those too, as an invalid result.
func Run(ctx context.Context, o Options) (*result.Result, error) {
	if err := o.Scenario.Validate(); err != nil {
		return nil, err
	}
	o.Scenario = o.Scenario.Resolved()
	if o.Progress == nil {
		o.Progress = func(string, string) {}
	}
	l := &experiment{Options: o, result: &result.Result{
		Format: result.Format, Started: time.Now().UTC(), Build: result.ThisBuild(ctx), Hardware: result.ThisMachine(ctx),
		Target: o.Target.Describe(),
	}}
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	err := l.runArms(ctx)
	r := l.result
	if len(r.Arms) == 0 {
		return nil, err
	}
	for i := range r.Arms {
		r.Arms[i].Checks = l.check(r.Arms[i], l.Scenario.Arms[i])
	}
	if err != nil {
		r.Unfinished, _, _ = strings.Cut(err.Error(), "\n")
	}
	r.Seconds = time.Since(r.Started).Seconds()
	r.Verdict, _ = r.Evaluate()
	return r, err
}

func (l *experiment) prepare(ctx context.Context) (err error) {
	r, s := l.result, &l.Scenario
	if l.GraphFile != "" {
		l.Progress("reading the graph", "")
		l.graph, err = graph.ReadFile(ctx, l.GraphFile, l.Columns)
		r.GraphFile = filepath.Base(l.GraphFile)
		if len(s.Graph.Celebrities)+len(s.Graph.HeavyFollowers) > 0 {
			r.Notes = append(r.Notes, "The graph file replaces the scenario's graph, so no heavy follower or celebrity was planted.")
		}
	} else {
		l.Progress("generating the graph", "")
		l.graph, err = graph.Generate(s.Graph, s.Seed)
	}
	if err != nil {
		return err
	}

	r.Target.Protocol = "gRPC"
	if l.REST {
		r.Target.Protocol = "REST"
	}
	if l.existing() {
		r.Target.IDPrefix = "loadtest-" + strings.ToLower(rand.Text()[:8]) + "-"
		l.graph = l.graph.WithPrefix(r.Target.IDPrefix)
		kept := "Every account of this test has an id that begins " + r.Target.IDPrefix + ". Their data stays on the server"
		l.Progress(kept, "")
		r.Notes = append(r.Notes, kept+", and the server's own figures include any other traffic that it had.")
		if len(s.Arms) > 1 || s.Arms[0].Server != (scenario.Server{}) {
			r.Notes = append(r.Notes, "An existing server keeps its own settings, so the load ran against those in place of the scenario's arms.")
		}
		if s.ActiveShare() < 1 {
			r.Notes = append(r.Notes, "Only the active readers read, but the generator cannot make the others idle in an existing server. "+
				"Its own --idle-after decides who gets rows, and the derived figures assume that everyone does.")
		}
		last := s.Arms[len(s.Arms)-1]
		s.Arms = []scenario.Arm{{Name: "as deployed", NoCelebrityPosts: last.NoCelebrityPosts, Thresholds: last.Thresholds}}
	}

	for _, arm := range s.Arms {
		if limit := arm.Server.FollowLimit; limit != nil && *limit > 0 {
			r.HeavyAbove = min(*limit, cmp.Or(r.HeavyAbove, *limit))
		}
	}
	r.HeavyAbove = cmp.Or(r.HeavyAbove, defaultHeavyAbove)
	r.Scenario, r.Graph = *s, l.graph.Stats()
	l.population, err = workload.NewPopulation(l.graph, s.Load.AuthorBias, s.Seed).WithActive(s.ActiveShare())
	return err
}

func (l *experiment) existing() bool { return l.result.Target.Kind == "existing" }

// runArms takes the arms in turn within each repeat, so that a machine's drift falls on all of them.
func (l *experiment) runArms(ctx context.Context) error {
	repeats := max(1, l.Repeats)
	for repeat := range repeats {
		for i, arm := range l.Scenario.Arms {
			var label []string
			if len(l.Scenario.Arms) > 1 {
				label = append(label, arm.Name)
			}
			if repeats > 1 {
				label = append(label, fmt.Sprintf("run %d of %d", repeat+1, repeats))
			}
			t := &trial{experiment: l, arm: arm, repeat: repeat, label: strings.Join(label, ", ")}
			run, err := t.run(ctx)
			if err != nil {
				return fmt.Errorf("%s: %w", cmp.Or(t.label, arm.Name), err)
			}
			if repeat == 0 {
				l.result.Arms = append(l.result.Arms, result.Arm{Name: arm.Name, Settings: t.settings})
			}
			l.result.Arms[i].Runs = append(l.result.Arms[i].Runs, run)
		}
	}
	return nil
}

func (l *experiment) thresholds(arm scenario.Arm) []scenario.Threshold {
	return slices.Concat(l.Scenario.Thresholds, arm.Thresholds)
}

// check holds an arm's merged runs against its thresholds.
func (l *experiment) check(measured result.Arm, arm scenario.Arm) []result.Check {
	var checks []result.Check
	timings := measured.Timings()
	for _, threshold := range l.thresholds(arm) {
		checks = append(checks, timings.Check(threshold))
	}
	if slices.ContainsFunc(measured.Runs, func(r result.Run) bool { return r.Saturation != nil && r.Saturation.Multiple == 0 }) {
		checks = append(checks, result.Check{Threshold: "a rate that holds", Measured: "none found"})
	}
	return checks
}
