package hotshard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/dbstats"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
)

// enoughPosts puts 20 posts above a P99.
const enoughPosts = 2000

// figures is one figure from each run that has it, in order.
type figures []float64

func (f figures) median() float64 {
	if len(f) == 0 {
		return 0
	}
	return (f[(len(f)-1)/2] + f[len(f)/2]) / 2
}

// P99 returns the median, over the runs, of a point's whole-post P99 in seconds.
func (runs Runs) P99(p Point) float64 { return runs.at(p.Arm, p.Heavy).p99().median() / 1000 }

// format writes the median, and the range if there is one.
func (f figures) format(one func(float64) string) string {
	switch {
	case len(f) == 0:
		return "-"
	case one(f[0]) == one(f[len(f)-1]):
		return one(f[0])
	}
	return fmt.Sprintf("%s (%s to %s)", one(f.median()), one(f[0]), one(f[len(f)-1]))
}

func millis(ms float64) string { return page.Seconds(ms / 1000) }

// same is one point, from each run that has it.
type same []Point

func (points same) each(figure func(Point) float64) (f figures) {
	for _, p := range points {
		f = append(f, figure(p))
	}
	slices.Sort(f)
	return f
}

func (points same) p99() figures { return points.each(func(p Point) float64 { return p.Whole.P99 }) }

func (points same) strain(figure func(dbstats.Strain) float64) figures {
	known := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.Database == nil })
	return known.each(func(p Point) float64 { return figure(*p.Database) })
}

func (points same) trims(count func(baseline.TrimCounts) int64) string {
	return points.each(func(p Point) float64 { return float64(count(*cmp.Or(p.Trims, new(baseline.TrimCounts)))) }).format(page.Count)
}

func (runs Runs) at(arm string, heavy int) (points same) {
	if heavy == 0 {
		arm = Control
	}
	for _, r := range runs {
		if i := slices.IndexFunc(r.Points, func(p Point) bool { return p.Arm == arm && (p.Heavy == heavy || arm == Control) }); i >= 0 {
			points = append(points, r.Points[i])
		}
	}
	return points
}

func (runs Runs) arm(name string) same { return runs.at(name, runs[0].Design.Heavy) }

// cut returns by how much an arm's P99 was below classic's, within each run.
func (runs Runs) cut(arm string) (f figures) {
	for _, r := range runs {
		if mine, classic := (Runs{r}).arm(arm), (Runs{r}).arm(Classic); len(mine) > 0 && len(classic) > 0 {
			f = append(f, 1-mine[0].Whole.P99/classic[0].Whole.P99)
		}
	}
	slices.Sort(f)
	return f
}

// Page reports the runs.
func (runs Runs) Page() page.Page {
	first := runs[0]
	p := page.Page{
		Title: "A hot shard, and what cures it", Status: "measured", Tone: page.Good, Subtitle: runs.caption(),
		Sections: []page.Section{runs.armsSection()},
	}
	if len(first.Points) > len(Arms()) {
		p.Sections = append(p.Sections, runs.sweepSection())
	}
	if len(first.Inflows) > 1 {
		p.Sections = append(p.Sections, runs.inflowSection())
	}
	p.Sections = append(p.Sections, runs.lossSection(), runs.trimSection())
	if doubts := runs.doubts(); len(doubts) > 0 {
		p.Sections = append(p.Sections, page.Section{Title: "Read with care", List: doubts})
	}
	if slices.ContainsFunc(runs, func(r *Result) bool { return r.Unfinished != "" }) {
		p.Status, p.Tone = "unfinished", page.Bad
	}
	return p
}

func (runs Runs) caption() string {
	first, seeds := runs[0], fmt.Sprintf("Seed %d.", runs[0].Design.Seed)
	if len(runs) > 1 {
		seeds = fmt.Sprintf("Medians of %d runs.", len(runs))
	}
	return fmt.Sprintf("One %s node; Fanline and the load on %d cores. %s", result.StoreName(first.Store), first.Hardware.Cores, seeds)
}

// Chart draws the main charts as one SVG file.
func (runs Runs) Chart() ([]byte, error) {
	var charts []chart.Chart
	for _, section := range runs.Page().Sections {
		if len(section.Charts) > 0 && len(charts) < 4 {
			charts = append(charts, section.Charts[0])
		}
	}
	return chart.SVG(2, charts, runs.caption())
}

func (runs Runs) armsSection() page.Section {
	d := runs[0].Design
	table := page.Table{Head: []string{"Arm", "whole-post P99", "below classic", "P50", "read P99", "posts"}}
	bars := chart.Bars{Title: fmt.Sprintf("Ordinary posts' P99, beside %d heavy followers", d.Heavy)}
	for _, name := range Arms() {
		points, cut := runs.arm(name), runs.cut(name).format(page.Percent)
		if len(points) == 0 {
			continue
		} else if name == Classic {
			cut = ""
		}
		table.Add(name, points.p99().format(millis), cut, millis(points.each(func(p Point) float64 { return p.Whole.P50 }).median()),
			millis(points.each(func(p Point) float64 { return p.Read.P99 }).median()), page.Count(points.each(func(p Point) float64 { return float64(p.Posts) }).median()))
		bars.Bars = append(bars.Bars, chart.Bar{Label: name, Value: points.p99().median(), Text: millis(points.p99().median())})
	}
	text := []string{fmt.Sprintf("With %d heavy followers, ordinary posts' P99 was %s under classic fan-out, against %s with none. "+
		"Loss alone cut it by %s. Range trims alone, which drop nothing, cut it by %s. Fanline's defaults cut it by %s.",
		d.Heavy, millis(runs.arm(Classic).p99().median()), millis(runs.arm(Control).p99().median()),
		runs.cut(ClassicLoss).format(page.Percent), runs.cut(RangeTrims).format(page.Percent), runs.cut(Fanline).format(page.Percent))}
	if len(table.Rows) < len(Arms()) {
		text = []string{"The run ended before all of its arms had been measured."}
	}
	if slices.ContainsFunc(runs.arm(Classic), Point.Overloaded) {
		text = append(text, "Classic overloaded the node, so its P99 depends on how much work may wait, and on the run's length.")
	}
	return page.Section{Text: text, Charts: []chart.Chart{bars}, Tables: []page.Table{table}, Note: fmt.Sprintf(
		"%s posts and %s reads a second. A post has %d ordinary followers and every heavy one, whose partitions start with %s min of history. "+
			"Whole-post time runs from accepting a post until its last row is stored.", page.Count(d.Posts), page.Count(d.Reads), d.Degree, page.Significant(d.Age.Std().Minutes()))}
}

func (runs Runs) sweepSection() page.Section {
	d, log := runs[0].Design, chart.Axis{Log: true, Format: millis}
	table := page.Table{Head: []string{"Heavy followers", "whole-post P99", "tombstones a read", "timeline read", "followers read", "row write", "trims failed", "left out"}}
	series := func(name string) *chart.Series { return &chart.Series{Name: name, Marked: true} }
	whole, tombstones := series(Classic), series("")
	reads, lists, writes := series("a read of a timeline, once running"), series("a read of a post's followers"), series("a write of a row")
	for _, heavy := range slices.Compact(slices.Sorted(slices.Values(append([]int{0, d.Heavy}, d.Sweep...)))) {
		points := runs.at(Classic, heavy)
		if len(points) == 0 {
			continue
		}
		plot := func(s *chart.Series, f figures, format func(float64) string) string {
			if len(f) == 0 { // the database has no such counter
				return "-"
			}
			s.Points = append(s.Points, chart.Point{X: float64(heavy), Y: f.median()})
			return format(f.median())
		}
		plot(whole, points.p99(), millis)
		table.Add(page.Count(heavy), points.p99().format(millis),
			plot(tombstones, points.strain(func(s dbstats.Strain) float64 { return s.TombstonesP99 }), page.Count),
			plot(reads, points.strain(func(s dbstats.Strain) float64 { return s.TimelineReadP99 }), millis),
			plot(lists, points.strain(func(s dbstats.Strain) float64 { return s.FollowersReadP99 }), millis),
			plot(writes, points.strain(func(s dbstats.Strain) float64 { return s.TimelineWriteP99 }), millis),
			points.trims(func(c baseline.TrimCounts) int64 { return c.Failed }), points.trims(func(c baseline.TrimCounts) int64 { return c.LeftOut }))
	}
	x := chart.Axis{Label: "heavy followers"}
	return page.Section{
		Title: "Classic, from no heavy followers to overload", Tables: []page.Table{table},
		Charts: []chart.Chart{
			chart.Lines{Title: "Ordinary posts' P99, with trims by rows", X: x, Y: log, Series: []chart.Series{*whole}},
			chart.Lines{Title: "P99 by the database's own counters", X: x, Y: log, Series: []chart.Series{*reads, *lists, *writes}},
			chart.Lines{Title: "Tombstones in a read of a timeline, P99", X: x, Series: []chart.Series{*tombstones}},
		},
		Note: fmt.Sprintf("The four middle columns are P99s by the database's own counters, which round to 1 ms. A trim fails if it times out or meets too many tombstones, "+
			"and is left out if %d are running.", baseline.TrimsAtOnce),
	}
}

func (runs Runs) inflowSection() page.Section {
	table, line := page.Table{Head: []string{"Rows a second offered", "written", "neighbours' whole-post P99", "machine busy"}}, chart.Series{Marked: true}
	for i, inflow := range append([]float64{0}, runs[0].Design.Inflows...) {
		var points same
		for _, r := range runs {
			points = append(points, r.Inflows[min(i, len(r.Inflows)):min(i+1, len(r.Inflows))]...)
		}
		if written := points.each(func(p Point) float64 { return p.InflowWritten }).median(); len(points) > 0 {
			table.Add(page.Count(inflow), page.Count(written), points.p99().format(millis), page.Percent(points.each(func(p Point) float64 { return p.MachineBusy }).median()))
			line.Points = append(line.Points, chart.Point{X: inflow, Y: points.p99().median()})
		}
	}
	var doubling figures
	for _, r := range runs {
		if at := r.doublesAt(); at > 0 {
			doubling = append(doubling, r.Inflows[at].Inflow)
		}
	}
	slices.Sort(doubling)
	text := "No inflow that was tried doubled the neighbours' P99."
	if len(doubling) > 0 {
		heaviest := runs[0].Design.Posts
		text = fmt.Sprintf("The first step at which the neighbours' P99 had doubled was %s rows a second. That is %s times the %s of a reader who follows 450,000 accounts at Bluesky's size. "+
			"Below it, loss saves rows but buys little latency.", doubling.format(page.Count), page.Count(doubling.median()/heaviest), page.Count(heaviest))
	}
	if n := len(runs) - len(doubling); n > 0 && len(doubling) > 0 {
		text += fmt.Sprintf(" In %d of the runs it never doubled.", n)
	}
	return page.Section{
		Title: "One lossless reader, under Fanline's own trim", Text: []string{text}, Tables: []page.Table{table},
		Charts: []chart.Chart{chart.Lines{
			Title: "Ordinary posts' P99, with range trims", X: chart.Axis{Label: "rows a second to one lossless reader"}, Y: chart.Axis{Log: true, Format: millis},
			Series: []chart.Series{line},
		}},
		Note: "These rows go straight to the server's store, one to a write, since no machine this size could accept a post for each.",
	}
}

func (runs Runs) lossSection() page.Section {
	table, bars := page.Table{Head: []string{"Arm", "rows offered", "dropped", "posts on one's page", "its keepProbability"}}, chart.Bars{Title: "Posts that a heavy follower lost"}
	bars.Bars = []chart.Bar{{Label: Control, Text: "-"}} // so that each arm keeps its colour
	for _, name := range Arms()[1:] {
		points, seen, keep := runs.arm(name), "", ""
		if len(points) == 0 {
			continue
		}
		if read := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.Seen == nil }); len(read) > 0 {
			seen = read.each(func(p Point) float64 { return float64(p.Seen.Posts) }).format(page.Count)
			keep = read.each(func(p Point) float64 { return p.Seen.KeepProbability }).format(page.Significant)
		}
		lost := points.each(func(p Point) float64 { return float64(p.RowsDropped) / float64(max(1, p.HeavyOffered)) })
		table.Add(name, page.Count(points.each(func(p Point) float64 { return float64(p.HeavyOffered) }).median()), lost.format(page.Percent), seen, keep)
		bars.Bars = append(bars.Bars, chart.Bar{Label: name, Value: lost.median(), Text: page.Percent(lost.median())})
	}
	return page.Section{
		Title: "What the heavy followers lost", Charts: []chart.Chart{bars}, Tables: []page.Table{table},
		Note: "Drops are the server's own count. The last two columns are from reading one heavy follower's timeline after the load.",
	}
}

func (runs Runs) trimSection() page.Section {
	table, line := page.Table{Head: []string{"Dead rows", "time of a trim", "outcome"}}, chart.Series{Marked: true}
	for i, timed := range runs[0].Trims {
		var took figures
		for _, r := range runs {
			if i < len(r.Trims) {
				took = append(took, r.Trims[i].Millis)
			}
		}
		slices.Sort(took)
		outcome := "the database failed the read"
		if timed.Failure == "" {
			outcome, line.Points = "done", append(line.Points, chart.Point{X: float64(timed.DeadRows), Y: took.median()})
		}
		table.Add(page.Count(timed.DeadRows), took.format(millis), outcome)
	}
	return page.Section{
		Title: "The cause: a trim by rows scans every row that earlier trims deleted", Tables: []page.Table{table},
		Charts: []chart.Chart{chart.Lines{Title: "One trim by rows, on an idle node", X: chart.Axis{Label: "dead rows"}, Y: chart.Axis{Format: millis}, Series: []chart.Series{line}}},
		Note:   "Cassandra fails a read at 100,000 tombstones, unless it is set otherwise.",
	}
}

func (runs Runs) doubts() (list []string) {
	for _, r := range runs {
		add := func(about, doubt string) {
			list = append(list, fmt.Sprintf("Seed %d, %s: %s.", r.Design.Seed, about, doubt))
		}
		if r.Unfinished != "" {
			add("unfinished", r.Unfinished)
		}
		for _, p := range slices.Concat(r.Points, r.Inflows) {
			about := p.Label()
			if p.Inflow > 0 {
				about = page.Count(p.Inflow) + " rows a second"
			}
			for _, doubt := range p.Doubts {
				add(about, doubt)
			}
			if p.Posts < enoughPosts {
				add(about, fmt.Sprintf("only %d posts are behind the P99", p.Posts))
			}
			if p.Undelivered > 0 {
				add(about, fmt.Sprintf("%d posts failed, and count at the request's time limit", p.Undelivered))
			}
		}
	}
	return list
}
