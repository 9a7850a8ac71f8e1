package loadtest

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
)

func (t *trial) saturate(ctx context.Context, r *runner.Runner) (*result.Saturation, result.Measurement, error) {
	s := t.Scenario
	top := workload.MaxRate / max(s.Load.Posts, s.Load.Reads, s.Load.Follows)
	steps, err := search(*s.Saturate, top, func(n int, multiple float64) (result.Step, error) {
		phase := t.phase(fmt.Sprintf("step%d", n), multiple, s.Duration)
		m, err := r.Measure(ctx, fmt.Sprintf("step %d, %.0f posts/s and %.0f reads/s", n, phase.Mix.Posts, phase.Mix.Reads), phase)
		return result.Step{Multiple: multiple, Measurement: m, Failures: failures(m, t.thresholds(t.arm))}, err
	})
	if err != nil {
		return nil, result.Measurement{}, err
	}
	saturation, best := conclude(steps, !t.existing())
	return saturation, best, nil
}

// search doubles the rate while it holds, halves it while none has, and then bisects. A rate fails only if it fails
// twice running or falls behind, since one stall on a shared machine would otherwise end the climb.
func search(bounds scenario.Search, top float64, try func(n int, multiple float64) (result.Step, error)) ([]result.Step, error) {
	var steps []result.Step
	held, failed := 0.0, math.Inf(1)
	for multiple, again := 1.0, false; len(steps) < bounds.Steps && multiple <= top && multiple >= 1.0/64; {
		step, err := try(len(steps)+1, multiple)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
		switch {
		case !step.Drained:
			return steps, nil // the next step would start with this one's backlog
		case len(step.Failures) == 0:
			held = multiple
		case !again && math.IsInf(failed, 1) && !step.FellBehind():
			again = true
			continue
		default:
			failed = multiple
		}
		again = false
		switch {
		case failed <= held*(1+bounds.Precision):
			return steps, nil
		case math.IsInf(failed, 1):
			multiple *= 2
		case held == 0:
			multiple /= 2
		default:
			multiple = math.Sqrt(held * failed)
		}
	}
	return steps, nil
}

// failures lists what keeps a step from holding, the likeliest cause first.
func failures(m result.Measurement, thresholds []scenario.Threshold) []string {
	var list []string
	if m.FellBehind() {
		list = append(list, fmt.Sprintf("fan-out fell behind by %.2f s each second", m.BacklogGrowth()))
	}
	for _, threshold := range thresholds {
		if check := m.Timings.Check(threshold); !check.Passed {
			list = append(list, fmt.Sprintf("%s was not met (%s)", check.Threshold, check.Measured))
		}
	}
	return append(list, m.Invalid...)
}

// conclude finds the highest step that held and the lowest above it that failed. It returns the first of them
// that exists.
func conclude(steps []result.Step, sameMachine bool) (*result.Saturation, result.Measurement) {
	s := &result.Saturation{Steps: steps}
	var best, next *result.Step
	for i, step := range steps {
		if len(step.Failures) == 0 && step.Multiple > s.Multiple {
			best, s.Multiple, s.Offered = &steps[i], step.Multiple, step.Offered
		}
	}
	for i, step := range steps {
		if len(step.Failures) > 0 && step.Multiple > s.Multiple && (next == nil || step.Multiple <= next.Multiple) {
			next = &steps[i]
		}
	}
	if next == nil {
		s.AtLeast, s.Limit = true, "No higher rate was tried: raise the load or saturate.steps."
		return s, best.Measurement
	}
	s.AtLeast = best != nil && next.Drained && len(next.Invalid) > 0 && !next.FellBehind()
	s.Limit = fmt.Sprintf("%s: at %.0f posts/s and %.0f reads/s, %s. %s", bottleneck(*next),
		next.Offered.Posts, next.Offered.Reads, strings.Join(next.Failures, "; "), resources(next.Measurement, sameMachine))
	if best == nil {
		return s, next.Measurement
	}
	return s, best.Measurement
}

func bottleneck(step result.Step) string {
	all := strings.Join(step.Failures, " ")
	mentions := func(metrics ...scenario.Metric) bool {
		for _, metric := range metrics {
			if strings.Contains(all, string(metric)+".") {
				return true
			}
		}
		return false
	}
	switch {
	case !step.Drained || step.FellBehind():
		return "Fan-out throughput is the limit"
	case len(step.Invalid) > 0:
		return "The load generator is the limit"
	case mentions(scenario.TimelineRead, scenario.OrdinaryRead, scenario.HeavyRead, scenario.ListRead, scenario.TopicRead, scenario.ThreadRead):
		return "Read latency is the limit"
	case mentions(scenario.PostAck, scenario.DeleteAck, scenario.FollowAck):
		return "Write latency is the limit"
	case mentions(scenario.Metrics()...):
		return "Fan-out latency is the limit"
	default:
		return "Errors are the limit"
	}
}

func resources(m result.Measurement, sameMachine bool) string {
	server, generator := m.Server.CPUSeconds/max(m.Server.Seconds, m.Seconds), m.Generator.CPUSeconds/m.Seconds
	used := fmt.Sprintf("Fanline used %.2f cores and the generator %.2f", server, generator)
	switch busy := 100 * m.Generator.MachineBusy; {
	case !sameMachine:
		return fmt.Sprintf("%s; the generator's machine was %.0f%% busy.", used, busy)
	case busy >= 85 && server+generator < float64(runtime.GOMAXPROCS(0))/2:
		return fmt.Sprintf("%s; their machine was %.0f%% busy, so CPU ran out, mostly to other processes.", used, busy)
	case busy >= 85:
		return fmt.Sprintf("%s; their machine was %.0f%% busy, so CPU ran out.", used, busy)
	default:
		return fmt.Sprintf("%s; their machine was %.0f%% busy, so it had CPU to spare on average.", used, busy)
	}
}
