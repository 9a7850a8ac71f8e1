package report

import (
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// arm is a result's arm with its runs merged.
type arm struct {
	result.Arm
	timings result.Timings
}

func armsOf(r *result.Result) []arm {
	arms := make([]arm, len(r.Arms))
	for i, a := range r.Arms {
		arms[i] = arm{a, a.Timings()}
	}
	return arms
}

// each returns a figure from every run, in rising order.
func (a arm) each(figure func(result.Run) float64) []float64 {
	values := make([]float64, len(a.Runs))
	for i, run := range a.Runs {
		values[i] = figure(run)
	}
	slices.Sort(values)
	return values
}

// typical returns the median of a figure over the runs.
func (a arm) typical(figure func(result.Run) float64) float64 { return median(a.each(figure)) }

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

func (a arm) p99(m scenario.Metric) string { return a.timings[m].Format(0.99) }

func (a arm) p99Millis(m scenario.Metric) float64 {
	return latency.Millis(a.timings[m].Histogram.Quantile(0.99))
}

// shown returns the metrics that have samples in any arm, less those that would repeat another's row.
func shown(arms ...arm) []scenario.Metric {
	has := func(m scenario.Metric) bool {
		return slices.ContainsFunc(arms, func(a arm) bool { return a.timings[m].Count > 0 })
	}
	return slices.DeleteFunc(scenario.Metrics(), func(m scenario.Metric) bool {
		return !has(m) || m == scenario.OrdinaryRead && !has(scenario.HeavyRead) ||
			m == scenario.OrdinaryVisible && !has(scenario.CelebrityVisible)
	})
}

// number writes at least three significant digits, from 1 upwards.
func number(v float64) string {
	if math.Abs(v) >= 100 {
		return humanize.Comma(int64(math.Round(v)))
	}
	if math.Abs(v) >= 10 {
		return humanize.Ftoa(math.Round(v*10) / 10)
	}
	return humanize.Ftoa(math.Round(v*100) / 100)
}

func millis(ms float64) string { return latency.Format(time.Duration(ms * float64(time.Millisecond))) }

// roundMillis writes an axis's tick.
func roundMillis(ms float64) string {
	switch {
	case ms >= 1000:
		return number(ms/1000) + " s"
	case ms >= 1:
		return number(ms) + " ms"
	default:
		return number(ms*1000) + " µs"
	}
}

// change says how a figure moved, as -96.0% or +12.5%, or as a multiple from twice upwards.
func change(from, to float64) string {
	switch {
	case from == to:
		return "0%"
	case from > 0 && to >= 2*from:
		return number(to/from) + "× as high"
	default:
		return page.Change(from, to)
	}
}

func hottest(r result.Run) float64 {
	if len(r.Derived.Hottest) == 0 {
		return 0
	}
	return r.Derived.Hottest[0].RowsPerSecond
}

func busiestShard(r result.Run) float64 {
	if len(r.Derived.Shards) == 0 {
		return 0
	}
	return r.Derived.Shards[0]
}

func meanShard(r result.Run) float64 {
	return float64(r.Derived.RowsWritten) / r.Seconds / float64(max(1, len(r.Derived.Shards)))
}

func heavyLoss(r result.Run) float64 {
	return float64(r.Derived.HeavyOffered-r.Derived.HeavyKept) / float64(max(1, r.Derived.HeavyOffered))
}

func rowsWritten(r result.Run) float64 { return float64(r.Server.RowsWritten) }
func rowsDropped(r result.Run) float64 { return float64(r.Server.RowsDropped) }

func rowsSkipped(r result.Run) float64 { return float64(r.Server.RowsSkipped) }
