package simulation

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
)

// Page reports the study.
func (s *Study) Page() page.Page {
	a, classic, lossy, full := s.Assumptions, s.Arms[0], s.Arms[1], s.Arms[len(s.Arms)-1]
	large := "post to " + page.Count(a.largeAccount())
	answer := page.Section{Text: []string{
		fmt.Sprintf("Simulated: loss alone changes page P99 by %s and whole-post P99 by %s. The full design changes them by %s and %s, and a %s followers takes %s in place of %s.",
			page.Change(classic.PageP99, lossy.PageP99), page.Change(classic.WholeP99, lossy.WholeP99),
			page.Change(classic.PageP99, full.PageP99), page.Change(classic.WholeP99, full.WholeP99), large, page.Seconds(full.LargePost), page.Seconds(classic.LargePost)),
	}}
	for _, o := range s.Arms {
		if o.Overloaded() {
			answer.Text = append(answer.Text, o.Name+" overloads a shard, so its times grow with the run's length.")
		}
	}
	published := page.Table{Head: []string{"Classic, then with loss", "Bluesky published", "Simulated"}}
	published.Add("timeline writes/s, classic", "over 1,000,000", page.Count(float64(classic.RowsWritten)/a.Seconds))
	published.Add("write mean, classic", "600 µs", page.Seconds(classic.WriteMean))
	published.Add("write P99, classic", "up to 15 ms", page.Seconds(classic.WriteP99))
	published.Add("page P99", "down over 90%", page.Change(classic.PageP99, lossy.PageP99))
	published.Add("whole-post P99", "down over 96%", page.Change(classic.WholeP99, lossy.WholeP99))
	published.Add("large account's post, classic", "5 to 10 min", page.Seconds(classic.LargePost))
	published.Add("large account's post, with loss", "under 10 s", page.Seconds(lossy.LargePost))
	answer.Tables = []page.Table{published}

	p := page.Page{
		Title: "Fan-out at scale", Status: "simulated", Tone: page.Warning,
		Subtitle: fmt.Sprintf("%s users, %d shards, replication %d, %s of load, seed %d. Nothing here was run on a database.",
			page.Count(a.Users), a.Cluster.Shards, a.Cluster.Replicas, page.Seconds(a.Seconds), a.Seed),
		Sections: []page.Section{answer, s.armsSection(large)},
	}
	if len(s.Variants) > 0 {
		p.Sections = append(p.Sections, s.trimsSection(), s.sensitivity())
	}
	p.Sections = append(p.Sections, a.section())
	return p
}

func (s *Study) armsSection(large string) page.Section {
	table := page.Table{Head: []string{"Simulated"}}
	curves := chart.Lines{
		Title: "Whole fan-out, simulated", Y: chart.Axis{Log: true, Format: page.Seconds},
		X: chart.Axis{Label: "percentile", Log: true, Ticks: []float64{2, 10, 100, 1000}, Format: func(x float64) string { return humanize.Ftoa(100 - 100/x) }},
	}
	shards := chart.Lines{Title: "Shard load, simulated", X: chart.Axis{Label: "shards, the busiest first"}, Y: chart.Axis{Format: page.Percent}}
	bars := chart.Bars{Title: "One " + large + ", simulated"}
	for _, o := range s.Arms {
		table.Head = append(table.Head, o.Name)
		curve, busy := chart.Series{Name: o.Name}, chart.Series{Name: o.Name}
		for x := 2.0; x <= 2000; x *= 1.2 {
			curve.Points = append(curve.Points, chart.Point{X: x, Y: o.whole.Quantile(1 - 1/x).Seconds()})
		}
		for i, load := range o.Shards {
			busy.Points = append(busy.Points, chart.Point{X: float64(i + 1), Y: load})
		}
		curves.Series, shards.Series = append(curves.Series, curve), append(shards.Series, busy)
		bars.Bars = append(bars.Bars, chart.Bar{Label: o.Name, Value: o.LargePost, Text: page.Seconds(o.LargePost)})
	}
	row := func(label string, cell func(Outcome) string) {
		cells := []string{label}
		for _, o := range s.Arms {
			cells = append(cells, cell(o))
		}
		table.Add(cells...)
	}
	row("page P99", func(o Outcome) string { return page.Seconds(o.PageP99) })
	row("whole-post P50", func(o Outcome) string { return page.Seconds(o.WholeP50) })
	row("whole-post P99", func(o Outcome) string { return page.Seconds(o.WholeP99) })
	row(large, func(o Outcome) string { return page.Seconds(o.LargePost) })
	row("write mean", func(o Outcome) string { return page.Seconds(o.WriteMean) })
	row("rows written/s", func(o Outcome) string { return page.Count(float64(o.RowsWritten) / s.Assumptions.Seconds) })
	row("rows dropped/s", func(o Outcome) string { return page.Count(float64(o.RowsDropped) / s.Assumptions.Seconds) })
	row("hottest partition, rows/s", func(o Outcome) string { return page.Count(o.HottestPartition) })
	row("median shard's load", func(o Outcome) string { return page.Percent(o.Shards[len(o.Shards)/2]) })
	row("busiest shard's load", func(o Outcome) string { return page.Percent(o.Shards[0]) })
	return page.Section{
		Title: "Each mechanism", Charts: []chart.Chart{curves, bars, shards}, Tables: []page.Table{table},
		Note: "The one large post comes on top of the rows shown, and is in every other figure. If it outlasts the load, its pace is carried on.",
	}
}

func (s *Study) trimsSection() page.Section {
	table := page.Table{Head: []string{"Tombstones last for"}}
	lines := chart.Lines{Title: "What loss alone takes off P99, simulated", X: chart.Axis{Label: "minutes for which tombstones last", Log: true}, Y: chart.Axis{Format: page.Percent}}
	for i, v := range s.Trims {
		if i == 0 || v.Cluster.RowTrim != s.Trims[i-1].Cluster.RowTrim {
			name := "a trim in " + page.Count(v.Cluster.RowTrim.Every) + " writes"
			lines.Series = append(lines.Series, chart.Series{Name: name, Marked: true})
			table.Add(name)
		}
		if len(table.Rows) == 1 {
			table.Head = append(table.Head, page.Count(v.Cluster.Tombstones/60)+" min")
		}
		last, classic, lossy := len(table.Rows)-1, v.Arms[0].WholeP99, v.Arms[1].WholeP99
		table.Rows[last] = append(table.Rows[last], page.Change(classic, lossy))
		lines.Series[last].Points = append(lines.Series[last].Points, chart.Point{X: v.Cluster.Tombstones / 60, Y: 1 - lossy/classic})
	}
	return page.Section{
		Title: "The two inputs that Bluesky did not publish", Charts: []chart.Chart{lines}, Tables: []page.Table{table},
		Note: "Each cell is what loss alone does to classic's whole-post P99.",
	}
}

func (s *Study) sensitivity() page.Section {
	table := page.Table{Head: []string{"Simulated with", "classic whole P99", "classic large post", "loss: page P99", "loss: whole P99", "full: whole P99"}}
	for _, v := range append([]Variant{{Name: "no change", Arms: []Outcome{s.Arms[0], s.Arms[1], s.Arms[len(s.Arms)-1]}}}, s.Variants...) {
		classic, lossy, full := v.Arms[0], v.Arms[1], v.Arms[2]
		if classic.Overloaded() {
			v.Name += " *"
		}
		table.Add(v.Name, page.Seconds(classic.WholeP99), page.Seconds(classic.LargePost),
			page.Change(classic.PageP99, lossy.PageP99), page.Change(classic.WholeP99, lossy.WholeP99), page.Change(classic.WholeP99, full.WholeP99))
	}
	return page.Section{
		Title: "How much each assumption matters", Tables: []page.Table{table},
		Note: "Changes are against that row's classic arm. * Classic overloads a shard, so its times grow with the run's length.",
	}
}

func (a Assumptions) section() page.Section {
	c, published := a.Cluster, Bluesky()
	table := page.Table{Head: []string{"Input", "Value", "Source"}, Prose: true}
	add := func(name, value string, unchanged bool, source string) {
		if !unchanged {
			source = "given"
		}
		table.Add(name, value, source)
	}
	p := published.Cluster
	add("users", page.Count(a.Users), a.Users == published.Users, "published")
	add("lossless writes/s", page.Count(a.Writes), a.Writes == published.Writes, "published")
	add("write mean", page.Seconds(c.WriteMean), c.WriteMean == p.WriteMean, "published; taken as before any queueing")
	add("follow limit", page.Count(a.FollowLimit), a.FollowLimit == published.FollowLimit, "published, as an example")
	add("shards", page.Count(c.Shards), c.Shards == p.Shards, "assumed; published as hundreds")
	add("replication", page.Count(c.Replicas), c.Replicas == p.Replicas, "assumed; a write waits for a quorum")
	add("service time", page.Seconds(c.Service), c.Service == p.Service, "assumed: ScyllaDB's guide gives 12,500 operations/s a core")
	const fitted = "from the hot-shard experiment on Apache Cassandra; assumed to carry over"
	add("a trim by rows", humanize.Ftoa(c.RowTrim.Cost)+" writes", c.RowTrim.Cost == p.RowTrim.Cost, fitted)
	add("each dead row", humanize.Ftoa(c.RowTrim.DeadRow)+" writes", c.RowTrim.DeadRow == p.RowTrim.DeadRow, fitted)
	add("a trim's slice", page.Seconds(c.Slice), c.Slice == p.Slice, fitted)
	add("writes between trims by rows", page.Count(c.RowTrim.Every), c.RowTrim.Every == p.RowTrim.Every, "assumed; Bluesky's is not published")
	add("tombstones last for", page.Count(c.Tombstones/60)+" min", c.Tombstones == p.Tombstones, "assumed; Bluesky's is not published")
	add("a range trim", fmt.Sprintf("%g writes, 1 in %g", c.RangeTrim.Cost, c.RangeTrim.Every), true, "Fanline's, measured on Apache Cassandra")
	add("degrees", "Bluesky's shape", true, "estimated from a published histogram")
	add("author bias", humanize.Ftoa(a.AuthorBias), a.AuthorBias == published.AuthorBias, "assumed: posts go with (followers + 1) to this power")
	if a.Bots > 0 {
		add("bots", fmt.Sprintf("%d with %s follows", a.Bots, page.Count(a.BotFollows)), false, "")
	}
	add("workers", page.Count(c.Workers), c.Workers == p.Workers, "assumed, with CPU to spare")
	add("reading a follower", page.Seconds(c.FetchRow), true, "assumed")
	return page.Section{Title: "Assumptions", Tables: []page.Table{table}}
}

// Page reports the check.
func (c *Check) Page() page.Page {
	table := page.Table{Head: []string{"Arm and figure", "Measured", "Simulated", "Error"}}
	bars, worst := chart.Bars{Title: "Simulated whole-post P99, over the measured one"}, 0.0
	for _, a := range c.Arms {
		m, s := a.Measured, a.Simulated
		add := func(label string, format func(float64) string, measured, simulated float64, fitted bool) {
			verdict := page.Change(measured, simulated)
			if fitted {
				verdict = "fitted, " + verdict
			}
			if measured > 0 {
				table.Add(m.Name+": "+label, format(measured), format(simulated), verdict)
			}
		}
		add("rows written", page.Count, float64(m.RowsWritten), float64(s.RowsWritten), false)
		add("rows dropped", page.Count, float64(m.RowsDropped), float64(s.RowsDropped), false)
		add("page P99", page.Seconds, m.PageP99, s.PageP99, false)
		add("whole-post P99", page.Seconds, m.WholeP99, s.WholeP99, a.Fitted)
		if !a.Fitted {
			worst = max(worst, math.Abs(s.WholeP99/m.WholeP99-1))
			bars.Bars = append(bars.Bars, chart.Bar{Label: m.Name, Value: s.WholeP99 / m.WholeP99, Text: page.Change(m.WholeP99, s.WholeP99)})
		}
	}
	subtitle := fmt.Sprintf("Measured on %s, with %d cores of %s.", result.StoreName(c.Store), c.Hardware.Cores, c.Hardware.CPU)
	if c.Verdict != "" {
		subtitle += fmt.Sprintf(" That run's verdict: %s.", c.Verdict)
	}
	return page.Page{Title: "The simulation against a measured run", Subtitle: subtitle, Sections: []page.Section{{
		Text:   []string{fmt.Sprintf("It predicted the whole-post P99 of %d arms or points, and the largest error is %s.", len(bars.Bars), page.Percent(worst))},
		Charts: []chart.Chart{bars}, Tables: []page.Table{table}, Note: c.Method,
	}}}
}
