package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// byArm is a table with a column for each arm.
type byArm struct {
	page.Table
	arms []arm
}

func newByArm(corner string, arms []arm) *byArm {
	t := &byArm{arms: arms}
	if len(arms) > 1 {
		t.Head = []string{corner}
		for _, a := range arms {
			t.Head = append(t.Head, a.Name)
		}
	}
	return t
}

func (t *byArm) row(label string, cell func(arm) string) {
	cells := []string{label}
	for _, a := range t.arms {
		cells = append(cells, cell(a))
	}
	t.Add(cells...)
}

// typical adds a row of medians over the runs.
func (t *byArm) typical(label string, format func(float64) string, figure func(result.Run) float64) {
	t.row(label, func(a arm) string { return format(a.typical(figure)) })
}

func sideBySide(arms []arm) page.Table {
	t := newByArm("P99", arms)
	for _, m := range shown(arms...) {
		t.row(m.Label(), func(a arm) string { return a.p99(m) })
		if m == scenario.PostVisible || m == scenario.FanoutWhole || m == scenario.FanoutPage {
			t.row("  against "+arms[0].Name, func(a arm) string {
				if a.Name == arms[0].Name {
					return ""
				}
				return p99Change(arms[0], a, m)
			})
		}
	}
	return t.Table
}

func latencySection(arms []arm) page.Section {
	s := page.Section{}
	if len(arms) > 1 {
		s = page.Section{Title: "Latency in full", Detail: true}
	}
	for _, a := range arms {
		t := page.Table{Head: []string{"", "count", "errors", "P50", "P90", "P99", "P99.9", "max"}}
		if len(arms) > 1 {
			t.Title = a.Name
		}
		for _, m := range shown(a) {
			timing := a.timings[m]
			t.Add(m.Label(), page.Count(timing.Count), page.Count(timing.Errors()),
				timing.Format(0.5), timing.Format(0.9), timing.Format(0.99), timing.Format(0.999), timing.Format(1))
		}
		s.Tables = append(s.Tables, t)
	}
	return s
}

func workSection(arms []arm) page.Section {
	t := newByArm("", arms)
	anyRun := func(has func(result.Run) bool) bool {
		return slices.ContainsFunc(arms, func(a arm) bool { return slices.ContainsFunc(a.Runs, has) })
	}
	t.typical("rows written", number, rowsWritten)
	t.typical("rows dropped", number, rowsDropped)
	t.typical("rows skipped", number, rowsSkipped)
	t.typical("rows written (derived)", number, func(r result.Run) float64 { return float64(r.Derived.RowsWritten) })
	if anyRun(func(r result.Run) bool { return r.Derived.RowsSkipped > 0 }) {
		t.typical("rows skipped (derived)", number, func(r result.Run) float64 { return float64(r.Derived.RowsSkipped) })
	}
	t.typical("hottest partition, rows/s (derived)", number, hottest)
	t.row("busiest and mean shard, rows/s (derived)", func(a arm) string {
		return number(a.typical(busiestShard)) + " and " + number(a.typical(meanShard))
	})
	if anyRun(func(r result.Run) bool { return r.Derived.HeavyOffered > 0 }) {
		t.typical("lost by heavy readers (derived)", page.Percent, heavyLoss)
	}
	if anyRun(func(r result.Run) bool { return r.Server.PostsPulled > 0 }) {
		t.typical("posts pulled", number, func(r result.Run) float64 { return float64(r.Server.PostsPulled) })
	}
	if anyRun(func(r result.Run) bool { return r.Server.StoreQueries > 0 }) {
		t.typical("CQL queries", number, func(r result.Run) float64 { return float64(r.Server.StoreQueries) })
	}
	for _, kind := range partitionKinds {
		if anyRun(func(r result.Run) bool { return kind.of(r) != nil }) {
			t.row("partitions "+kind.verb, func(a arm) string {
				return kind.typical(a, func(p *result.Partitions) int64 { return p.Total })
			})
		}
	}
	t.typical("items a page", number, func(r result.Run) float64 { return r.ItemsPerPage })
	t.typical("extra reads by probes", number, func(r result.Run) float64 { return float64(r.Probes.Reads) })
	t.typical("drain after the load", millis, func(r result.Run) float64 { return 1000 * r.DrainSeconds })
	t.row("CPU seconds, Fanline and generator", func(a arm) string {
		return number(a.typical(func(r result.Run) float64 { return r.Server.CPUSeconds })) + " and " +
			number(a.typical(func(r result.Run) float64 { return r.Generator.CPUSeconds }))
	})
	t.typical("machine busy", page.Percent, func(r result.Run) float64 { return r.Generator.MachineBusy })
	t.typical("send lag P99", millis, func(r result.Run) float64 { return r.Generator.SendLag.P99 })
	if anyRun(func(r result.Run) bool { return r.Disk != nil }) {
		t.typical("disk", func(v float64) string { return humanize.IBytes(uint64(v)) }, func(r result.Run) float64 {
			if r.Disk == nil {
				return 0
			}
			return float64(r.Disk.Final.Bytes)
		})
	}
	t.row("timelines verified", verified)

	s := page.Section{Title: "Work done", Tables: []page.Table{t.Table}}
	if len(arms[0].Runs) > 1 {
		s.Note = "Percentiles merge all runs. Other figures are the median run's."
	}
	for _, kind := range partitionKinds {
		if tables := kind.byTable(arms); len(tables.Rows) > 0 {
			s.Tables = append(s.Tables, tables)
		}
	}
	if errors := errorTable(arms); len(errors.Rows) > 0 {
		s.Tables = append(s.Tables, errors)
	}
	return s
}

// partitionKind is the database's reads or its writes.
type partitionKind struct {
	verb string
	pick func(*result.Database) *result.Partitions
}

var partitionKinds = []partitionKind{
	{"read", func(d *result.Database) *result.Partitions { return d.Reads }},
	{"written", func(d *result.Database) *result.Partitions { return d.Writes }},
}

func (k partitionKind) of(r result.Run) *result.Partitions {
	if r.Database == nil {
		return nil
	}
	return k.pick(r.Database)
}

// typical returns the median over the runs that have counts.
func (k partitionKind) typical(a arm, figure func(*result.Partitions) int64) string {
	var values []float64
	for _, run := range a.Runs {
		if p := k.of(run); p != nil {
			values = append(values, float64(figure(p)))
		}
	}
	if len(values) == 0 {
		return "-"
	}
	slices.Sort(values)
	return page.Count(median(values))
}

// byTable has the busiest table first.
func (k partitionKind) byTable(arms []arm) page.Table {
	sums := map[string]int64{}
	for _, a := range arms {
		for _, run := range a.Runs {
			if p := k.of(run); p != nil {
				for table, n := range p.ByTable {
					sums[table] += n
				}
			}
		}
	}
	t := newByArm("", arms)
	t.Title = "Partitions " + k.verb + ", by table"
	for _, table := range slices.SortedFunc(maps.Keys(sums), func(a, b string) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b)) }) {
		t.row(table, func(a arm) string { return k.typical(a, func(p *result.Partitions) int64 { return p.ByTable[table] }) })
	}
	return t.Table
}

func verified(a arm) string {
	var readers, wrong int
	for _, run := range a.Runs {
		if v := run.Verification; v != nil {
			readers, wrong = readers+v.Readers, wrong+len(v.Differences)
		}
	}
	return fmt.Sprintf("%d, %d wrong", readers, wrong)
}

func errorTable(arms []arm) page.Table {
	causes := map[string]int64{}
	for _, a := range arms {
		for _, run := range a.Runs {
			maps.Copy(causes, run.Errors)
		}
	}
	t := newByArm("", arms)
	t.Title = "Errors"
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		t.row(cause, func(a arm) string {
			var n int64
			for _, run := range a.Runs {
				n += run.Errors[cause]
			}
			return page.Count(n)
		})
	}
	return t.Table
}

func lossSection(r *result.Result, arms []arm) page.Section {
	s := page.Section{
		Title: "What heavy readers lost", Detail: true,
		Text: []string{fmt.Sprintf("%s readers follow over %s accounts. After the load, the heaviest had their timelines read, and checked for a sample of the posts by accounts that they follow.",
			page.Count(arms[0].Runs[0].Derived.HeavyReaders), page.Count(r.HeavyAbove))},
	}
	t := page.Table{Head: []string{"", "follows", "posts looked for", "found", "lost", "keep probability"}}
	for _, a := range arms {
		readers := a.Runs[0].HeavyReaders
		if len(readers) == 0 {
			continue
		}
		var sum result.HeavyReader
		for _, reader := range readers {
			sum.Offered, sum.Seen = sum.Offered+reader.Offered, sum.Seen+reader.Seen
		}
		most, least := readers[0], readers[len(readers)-1]
		follows, kept := page.Count(most.Follows), page.Percent(most.KeepProbability)
		if least.Follows != most.Follows {
			follows, kept = follows+" to "+page.Count(least.Follows), kept+" to "+page.Percent(least.KeepProbability)
		}
		t.Add(a.Name, follows, page.Count(sum.Offered), page.Count(sum.Seen), page.Percent(float64(sum.Offered-sum.Seen)/float64(max(1, sum.Offered))), kept)
	}
	if len(t.Rows) > 0 {
		s.Tables = []page.Table{t}
	}
	return s
}

func searchSection(arms []arm) page.Section {
	s := page.Section{Title: "The search", Charts: stepCharts(arms), Note: "What follows is the highest step that held, or the lowest if none did."}
	for _, a := range arms {
		for i, run := range a.Runs {
			if run.Saturation == nil {
				continue
			}
			t := page.Table{Head: []string{"step", "posts/s", "reads/s", "rows/s", "post P99", "read P99", "visible P99", "drain", "errors", "held"}}
			if len(arms) > 1 || len(a.Runs) > 1 {
				t.Title = fmt.Sprintf("%s, run %d", a.Name, i+1)
			}
			for n, step := range run.Saturation.Steps {
				errors, _ := step.Timings.Errors()
				t.Add(page.Count(n+1), number(step.Offered.Posts), number(step.Offered.Reads), number(float64(step.Server.RowsWritten)/step.Seconds),
					step.Timings[scenario.PostAck].Format(0.99), step.Timings[scenario.TimelineRead].Format(0.99), step.Timings[scenario.PostVisible].Format(0.99),
					millis(1000*step.DrainSeconds), page.Count(errors), map[bool]string{true: "yes", false: "no"}[len(step.Failures) == 0])
			}
			s.Tables = append(s.Tables, t)
		}
	}
	return s
}
