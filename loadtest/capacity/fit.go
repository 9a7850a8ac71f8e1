package capacity

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// sample is the processor time that some amounts took, over a stretch of seconds.
type sample struct {
	amounts      amounts
	cpu, seconds float64
}

// fit moves the prices to those that best explain the samples, by least squares on relative error.
//
// Runs of one mix cannot tell a post's cost from a page's, so each cost is also pulled weakly towards the old ones at a
// common scale. That settles what the samples leave open. A cost that is a small part of every sample stays Assumed.
func (p *Prices) fit(samples []sample, measuredWith string) {
	const pull, smallPart = 0.003, 0.1
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.cpu <= 0 || p.of(s.amounts).Value <= 0 })
	if len(samples) == 0 {
		return
	}
	// parts are of each measured time, at the old costs. Work costs more on a nearly idle process, and a plan is for a busy one.
	parts, weight := make([]amounts, len(samples)), make([]float64, len(samples))
	var weights, explained float64
	basis, source := Extrapolated, "split by assumption from the total of one mix, measured "+measuredWith
	for i, s := range samples {
		weight[i] = (s.cpu / s.seconds) * (s.cpu / s.seconds)
		for k, c := range p {
			parts[i][k] = c.Value * s.amounts[k] / s.cpu
			explained += weight[i] * parts[i][k]
			if math.Abs(s.amounts[k]/p.of(s.amounts).Value-samples[0].amounts[k]/p.of(samples[0].amounts).Value)*c.Value > 0.2 {
				basis, source = Measured, "fitted to runs "+measuredWith
			}
		}
		weights += weight[i]
	}
	scale := weights / explained
	factors := slices.Repeat([]float64{scale}, len(p))
	for round := range 500 * len(p) {
		k, above, below := round%len(p), pull/scale, pull/(scale*scale)
		for i, row := range parts {
			rest := 1 + factors[k]*row[k] - floats.Dot(factors, row[:])
			above, below = above+weight[i]/weights*row[k]*rest, below+weight[i]/weights*row[k]*row[k]
		}
		factors[k] = max(above/below, scale/10)
	}
	for k := range p {
		p[k] = Cost{Figure{p[k].Value * factors[k], Assumed}, "scaled with the measured costs"}
		if slices.ContainsFunc(parts, func(row amounts) bool { return factors[k]*row[k] >= smallPart }) {
			p[k].Basis, p[k].Source = basis, source
		}
	}
}
