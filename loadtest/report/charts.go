package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

func latencyAxis() chart.Axis { return chart.Axis{Log: true, Format: roundMillis} }

func bars(title string, arms []arm, read func(arm) (float64, string)) chart.Chart {
	c := chart.Bars{Title: title}
	for _, a := range arms {
		value, text := read(a)
		c.Bars = append(c.Bars, chart.Bar{Label: a.Name, Value: value, Text: text})
	}
	return c
}

func p99Bars(title string, arms []arm, m scenario.Metric) chart.Chart {
	return bars(title, arms, func(a arm) (float64, string) { return a.p99Millis(m), a.p99(m) })
}

func headline(arms []arm) []chart.Chart {
	return []chart.Chart{
		p99Bars("Post-to-visible, P99", arms, scenario.PostVisible),
		p99Bars("Whole fan-out, P99", arms, scenario.FanoutWhole),
		p99Bars("Fan-out page, P99", arms, scenario.FanoutPage),
		p99Bars("Ordinary readers' reads, P99", arms, scenario.OrdinaryRead),
		bars("Hottest partition, rows a second (derived)", arms, func(a arm) (float64, string) { return a.typical(hottest), number(a.typical(hottest)) }),
		bars("Posts that heavy readers lost (derived)", arms, func(a arm) (float64, string) { return a.typical(heavyLoss), page.Percent(a.typical(heavyLoss)) }),
	}
}

func celebrityHeadline(arms []arm) []chart.Chart {
	return []chart.Chart{
		bars("The celebrity's post, until visible", arms, func(a arm) (float64, string) {
			t := a.timings[scenario.CelebrityVisible]
			return t.P50, t.Format(0.5)
		}),
		p99Bars("Everyone else's post-to-visible, P99", arms, scenario.OrdinaryVisible),
		p99Bars("Timeline read, P99", arms, scenario.TimelineRead),
	}
}

// lines draws one series for each arm, so that an arm has the same colour in every chart.
func lines(title string, x, y chart.Axis, arms []arm, points func(arm) []chart.Point) chart.Lines {
	c := chart.Lines{Title: title, X: x, Y: y}
	for _, a := range arms {
		series := chart.Series{Points: points(a)}
		if len(arms) > 1 {
			series.Name = a.Name
		}
		c.Series = append(c.Series, series)
	}
	return c
}

func pointsOf[T any](values []T, at func(int, T) (x, y float64)) []chart.Point {
	points := make([]chart.Point, len(values))
	for i, v := range values {
		points[i].X, points[i].Y = at(i, v)
	}
	return points
}

// charted returns the metrics that get a chart of their own.
func charted(arms []arm) []scenario.Metric {
	all := shown(arms...)
	order := []scenario.Metric{
		scenario.PostVisible, scenario.TimelineRead, scenario.PostAck, scenario.FanoutWhole, scenario.FanoutPage, scenario.FollowAck,
	}
	if slices.Contains(all, scenario.OrdinaryVisible) {
		order[5] = scenario.OrdinaryVisible
	}
	return slices.DeleteFunc(order, func(m scenario.Metric) bool { return !slices.Contains(all, m) })
}

func curveSection(arms []arm) page.Section {
	s := page.Section{Title: "Percentiles", Detail: true, Note: "Each curve ends at its slowest sample."}
	for _, m := range charted(arms) {
		// The axis counts nines: 2 is P99.
		x := chart.Axis{Ticks: []float64{0, 1, 2}, Format: func(nines float64) string { return "P" + humanize.Ftoa(100-100*math.Pow(10, -nines)) }}
		for _, a := range arms {
			for n := float64(len(x.Ticks)); n <= 6 && math.Pow(10, n-0.5) < float64(a.timings[m].Count); n++ {
				x.Ticks = append(x.Ticks, n)
			}
		}
		s.Charts = append(s.Charts, lines(m.Label(), x, latencyAxis(), arms, func(a arm) []chart.Point { return curve(a.timings[m].Histogram) }))
	}
	return s
}

func curve(h latency.Histogram) []chart.Point {
	if h.Count() == 0 {
		return nil
	}
	var points []chart.Point
	end := math.Log10(float64(h.Count()))
	for nines := 0.05; nines < end; nines += 0.05 {
		points = append(points, chart.Point{X: nines, Y: latency.Millis(h.Quantile(1 - math.Pow(10, -nines)))})
	}
	return append(points, chart.Point{X: end, Y: latency.Millis(h.Quantile(1))})
}

func timeSection(arms []arm) page.Section {
	s := page.Section{
		Title: "Over time", Detail: true,
		Note: "Latency is the P99 of the requests that were due in each interval. With repeats, these show the first run.",
	}
	seconds := chart.Axis{Label: "seconds"}
	for _, m := range charted(arms) {
		if slices.ContainsFunc(arms, func(a arm) bool { return len(a.Runs[0].Latency[m]) > 0 }) {
			s.Charts = append(s.Charts, lines(m.Label()+", P99", seconds, latencyAxis(), arms, func(a arm) []chart.Point {
				return pointsOf(a.Runs[0].Latency[m], func(_ int, p result.Point) (x, y float64) { return p.At, p.P99 })
			}))
		}
	}
	backlog := func(title string, y func(result.Backlog) float64) chart.Chart {
		return lines(title, seconds, chart.Axis{}, arms, func(a arm) []chart.Point {
			return pointsOf(a.Runs[0].Backlog, func(_ int, b result.Backlog) (float64, float64) { return b.At, y(b) })
		})
	}
	s.Charts = append(s.Charts,
		backlog("backlog, jobs", func(b result.Backlog) float64 { return float64(b.Jobs) }),
		backlog("backlog, age of the oldest job in seconds", func(b result.Backlog) float64 { return b.OldestSeconds }),
	)
	return s
}

func shardSection(r *result.Result, arms []arm) page.Section {
	return page.Section{
		Title: "Shard load (derived)", Detail: true,
		Charts: []chart.Chart{
			lines("rows a second on each shard", chart.Axis{Label: "shards, the busiest first"}, chart.Axis{}, arms, func(a arm) []chart.Point {
				return pointsOf(a.Runs[0].Derived.Shards, func(i int, rate float64) (x, y float64) { return float64(i + 1), rate })
			}),
			lines("rows a second on the hottest partitions", chart.Axis{Label: "partitions, the hottest first"}, chart.Axis{}, arms, func(a arm) []chart.Point {
				return pointsOf(a.Runs[0].Derived.Hottest, func(i int, p result.Partition) (x, y float64) { return float64(i + 1), p.RowsPerSecond })
			}),
		},
		Note: "The server keeps no statistic for each partition. These come from replaying the acknowledged posts through its rules for " +
			"sampling and strategy, with readers spread over " + page.Count(r.Scenario.Shards) + " notional shards by a hash of their ids.",
	}
}

// stepCharts plot a search against the rate.
func stepCharts(arms []arm) []chart.Chart {
	plot := func(title string, y chart.Axis, read func(result.Step) float64) chart.Chart {
		c := lines(title, chart.Axis{Label: "requests a second"}, y, arms, func(a arm) (points []chart.Point) {
			if search := a.Runs[0].Saturation; search != nil {
				for _, step := range search.Steps {
					points = append(points, chart.Point{X: step.Offered.Posts + step.Offered.Reads + step.Offered.Follows, Y: read(step)})
				}
			}
			slices.SortStableFunc(points, func(a, b chart.Point) int { return cmp.Compare(a.X, b.X) })
			return points
		})
		for i := range c.Series {
			c.Series[i].Marked = true
		}
		return c
	}
	var charts []chart.Chart
	for _, m := range []scenario.Metric{scenario.PostVisible, scenario.TimelineRead, scenario.PostAck} {
		charts = append(charts, plot(m.Label()+", P99", latencyAxis(), func(s result.Step) float64 { return s.Timings[m].P99 }))
	}
	return append(charts, plot("Fanline's CPU, cores", chart.Axis{}, func(s result.Step) float64 {
		return s.Server.CPUSeconds / max(s.Server.Seconds, s.Seconds)
	}))
}
