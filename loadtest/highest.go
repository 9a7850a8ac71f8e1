package loadtest

import (
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
)

// HighestRate runs a scenario's search against a server that the caller drives. Measure runs step n at a multiple of the load.
func HighestRate(s scenario.Scenario, measure func(n int, multiple float64) (result.Measurement, error)) (*result.Saturation, error) {
	top := workload.MaxRate / max(s.Load.Posts, s.Load.Reads, s.Load.Follows)
	steps, err := search(*s.Saturate, top, func(n int, multiple float64) (result.Step, error) {
		m, err := measure(n, multiple)
		return result.Step{Multiple: multiple, Measurement: m, Failures: failures(m, s.Thresholds)}, err
	})
	if err != nil {
		return nil, err
	}
	saturation, _ := conclude(steps, true)
	return saturation, nil
}
