package result

import (
	"fmt"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Verdict is the outcome of a load test.
type Verdict string

// The verdicts. Each overrides those before it.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"  // a threshold was not met
	Invalid Verdict = "invalid" // the figures cannot be trusted
	Wrong   Verdict = "wrong"   // a served timeline differs from the facts
)

// Check is a threshold held against what was measured.
type Check struct {
	Threshold string `json:"threshold"`
	Measured  string `json:"measured"`
	Passed    bool   `json:"passed"`
}

// Check holds t against a threshold. A metric with no samples fails, and so does a percentile among the errors.
func (t Timings) Check(threshold scenario.Threshold) Check {
	check := Check{Threshold: threshold.String(), Measured: "no samples"}
	if threshold.Metric == "" {
		if errors, total := t.Errors(); total > 0 {
			check.Measured = fmt.Sprintf("%d of %d", errors, total)
			check.Passed = float64(errors) < threshold.ErrorShare*float64(total)
		}
	} else if timing := t[threshold.Metric]; timing.Count > 0 {
		d, atLeast := timing.Quantile(threshold.Quantile)
		check.Measured, check.Passed = timing.Format(threshold.Quantile), d < threshold.Limit && !atLeast
	}
	return check
}

// Format writes a percentile, with ≥ before a lower bound, or a dash if there are no samples.
func (t Timing) Format(q float64) string {
	switch d, atLeast := t.Quantile(q); {
	case t.Count == 0:
		return "-"
	case atLeast:
		return "≥" + latency.Format(d)
	default:
		return latency.Format(d)
	}
}

// Timings merges the histograms of the arm's runs.
func (a Arm) Timings() Timings {
	merged := Timings{}
	for _, run := range a.Runs {
		for metric, timing := range run.Timings {
			merged[metric] = merged[metric].Plus(timing)
		}
	}
	return merged
}

// Evaluate returns the verdict, and every finding against the result.
func (r *Result) Evaluate() (Verdict, []string) {
	var wrong, invalid, failed []string
	if r.Unfinished != "" {
		invalid = append(invalid, "the test did not finish: "+r.Unfinished)
	}
	for _, arm := range r.Arms {
		for i, run := range arm.Runs {
			name := arm.Name
			if len(arm.Runs) > 1 {
				name = fmt.Sprintf("%s, run %d", name, i+1)
			}
			if v := run.Verification; v != nil && len(v.Differences) > 0 {
				wrong = append(wrong, fmt.Sprintf("%s: %d of %d timelines differ from the facts, such as %s",
					name, len(v.Differences), v.Readers, v.Differences[0]))
			}
			for _, reason := range run.Invalid {
				invalid = append(invalid, name+": "+reason)
			}
		}
		for _, check := range arm.Checks {
			if !check.Passed {
				failed = append(failed, fmt.Sprintf("%s: %s was not met (%s)", arm.Name, check.Threshold, check.Measured))
			}
		}
	}
	findings := append(append(wrong, invalid...), failed...)
	switch {
	case len(wrong) > 0:
		return Wrong, findings
	case len(invalid) > 0:
		return Invalid, findings
	case len(failed) > 0:
		return Failed, findings
	default:
		return Passed, nil
	}
}
