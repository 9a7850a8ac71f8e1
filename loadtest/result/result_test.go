package result

import (
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/scenario"
)

// timing has fast requests at 1 ms and timed-out ones at 1 s.
func timing(fast, timedOut int64) Timing {
	t := NewTiming(latency.Histogram{Micros: []int64{1000, 1_000_000}, Counts: []int64{fast, timedOut}})
	t.TimedOut = timedOut
	return t
}

func TestThresholdsFailOnErrorsAndOnNoSamples(t *testing.T) {
	timings := Timings{scenario.TimelineRead: timing(98, 2)}
	for text, want := range map[string]Check{
		"timelineRead.p98<2ms": {Measured: "1.00 ms", Passed: true},
		"timelineRead.p50<1ms": {Measured: "1.00 ms"},
		"timelineRead.p99<5s":  {Measured: "≥1.00 s"},
		"postVisible.p99<5s":   {Measured: "no samples"},
		"errors<3%":            {Measured: "2 of 100", Passed: true},
		"errors<2%":            {Measured: "2 of 100"},
	} {
		threshold, err := scenario.ParseThreshold(text)
		if want.Threshold = text; err != nil || timings.Check(threshold) != want {
			t.Errorf("got %+v, %v; want %+v", timings.Check(threshold), err, want)
		}
	}
}

func TestRepeatsMergeHistogramsInsteadOfAveragingPercentiles(t *testing.T) {
	run := func(t Timing) Run { return Run{Measurement: Measurement{Timings: Timings{scenario.PostAck: t}}} }
	merged := Arm{Runs: []Run{run(timing(990, 0)), run(timing(5, 5))}}.Timings()[scenario.PostAck]
	if p99, atLeast := merged.Quantile(0.99); p99 != time.Millisecond || atLeast || merged.Count != 1000 || merged.Errors() != 5 {
		t.Errorf("%+v", merged)
	}
}

func TestTheGravestFindingIsTheVerdict(t *testing.T) {
	r := &Result{Arms: []Arm{{Runs: []Run{{}}}}}
	run := &r.Arms[0].Runs[0]
	for i, step := range []struct {
		worsen func()
		want   Verdict
	}{
		{func() {}, Passed},
		{func() { r.Arms[0].Checks = []Check{{}} }, Failed},
		{func() { run.Invalid = []string{"late"} }, Invalid},
		{func() { run.Verification = &Verification{Differences: []string{"x"}} }, Wrong},
	} {
		step.worsen()
		if got, findings := r.Evaluate(); got != step.want || len(findings) != i {
			t.Errorf("got %s with %q, want %s", got, findings, step.want)
		}
	}
}

func TestBacklogGrowsUnderOverloadButNotFromOneLargePost(t *testing.T) {
	growth := func(age func(at float64) float64) float64 {
		m := Measurement{Seconds: 30}
		for at := 0.5; at <= 30; at += 0.5 {
			m.Backlog = append(m.Backlog, Backlog{At: at, OldestSeconds: age(at)})
		}
		return m.BacklogGrowth()
	}
	if got := growth(func(at float64) float64 { return 0.2 * at }); got < 0.19 || got > 0.21 {
		t.Errorf("falling behind by 0.2 s a second measured %v", got)
	}
	if got := growth(func(at float64) float64 { return max(0, at-26) }); got != 0 {
		t.Errorf("one slow post at the end measured %v", got)
	}
}

func TestOtherJSONIsNotAResult(t *testing.T) {
	const head = `{"format":"` + Format + `","arms":`
	for _, text := range []string{
		`{}`, `[`, head + `[]}`, head + `[{}]}`, head + `[{"runs":[{}]}]}`,
		head + `[{"runs":[{"seconds":1,"timings":{"postAck":{"histogram":{"micros":[1]}}}}]}]}`,
	} {
		if _, err := Decode(strings.NewReader(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
