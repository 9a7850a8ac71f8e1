package capacity

import (
	"math"
	"slices"
)

// sample is the processor time that some work took, over a stretch of seconds.
type sample struct {
	work         Work
	cpu, seconds float64
}

// fit moves the costs to those that best explain the samples, by least squares on relative error.
//
// Runs of one mix cannot tell a post's cost from a page's, so each cost is also pulled weakly towards the old ones at a
// common scale. That settles what the samples leave open. A cost that is a small part of every sample stays Assumed.
func (c *CPU) fit(samples []sample, measuredWith string) {
	const pull, smallPart = 0.003, 0.1
	type row struct {
		parts  [cpuTerms]float64 // of the measured time, at the old costs
		weight float64
	}
	var rows []row
	var weights, explained float64
	for _, s := range samples {
		if s.cpu <= 0 || c.Seconds(s.work).Value <= 0 {
			continue
		}
		// Work costs more on a nearly idle process, and a plan is for a busy one.
		r := row{weight: (s.cpu / s.seconds) * (s.cpu / s.seconds)}
		for k, cost := range c.terms() {
			r.parts[k] = cost.Value * s.work.terms()[k] / 1e6 / s.cpu
			explained += r.weight * r.parts[k]
		}
		rows, weights = append(rows, r), weights+r.weight
	}
	if len(rows) == 0 {
		return
	}
	scale := weights / explained
	factors := [cpuTerms]float64{scale, scale, scale, scale, scale}
	for range 500 {
		for k := range factors {
			above, below := pull/scale, pull/(scale*scale)
			for _, r := range rows {
				rest := 1 + factors[k]*r.parts[k]
				for j, part := range r.parts {
					rest -= factors[j] * part
				}
				above += r.weight / weights * r.parts[k] * rest
				below += r.weight / weights * r.parts[k] * r.parts[k]
			}
			factors[k] = max(above/below, scale/10)
		}
	}
	basis, source := Extrapolated, "split by assumption from the total of one mix, measured "+measuredWith
	if slices.ContainsFunc(rows, func(r row) bool { return mixesDiffer(r.parts, rows[0].parts) }) {
		basis, source = Measured, "fitted to runs "+measuredWith
	}
	for k, cost := range c.terms() {
		*cost = Cost{Figure{cost.Value * factors[k], Assumed}, "scaled with the measured costs"}
		for _, r := range rows {
			if factors[k]*r.parts[k] >= smallPart {
				cost.Basis, cost.Source = basis, source
			}
		}
	}
}

// mixesDiffer reports whether some cost's share of one sample is a fifth away from its share of another.
func mixesDiffer(a, b [cpuTerms]float64) bool {
	var sumA, sumB, widest float64
	for k := range a {
		sumA, sumB = sumA+a[k], sumB+b[k]
	}
	for k := range a {
		widest = max(widest, math.Abs(a[k]/sumA-b[k]/sumB))
	}
	return widest > 0.2
}
