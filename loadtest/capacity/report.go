package capacity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/page"
)

func size(bytes float64) string    { return humanize.SIWithDigits(bytes, 1, "B") }
func percent(share float64) string { return page.Significant(100*share) + "%" }

func setting(n int64, off string) string {
	if n == 0 {
		return off
	}
	return humanize.Comma(n)
}

func (s Settings) flags() string {
	return fmt.Sprintf("--follow-limit %d --pull-threshold %d", s.FollowLimit, s.PullThreshold)
}

func (p *Plan) databaseName() string {
	return map[string]string{ScyllaDB: "ScyllaDB", Cassandra: "Cassandra"}[p.Database]
}

// Page reports the plan.
func (p *Plan) Page() page.Page {
	w := p.Workload
	tone := page.Good
	if p.Choice == NoneMeetsTargets {
		tone = page.Bad
	}
	return page.Page{
		Title: "Capacity plan", Status: string(p.Choice), Tone: tone,
		Subtitle: fmt.Sprintf("For %s users with %s follows (%s), %s posts and %s new follows a day, a peak of %s times the mean, %s reads/s at peak, "+
			"%s days of posts, replication %d and a read P99 of %s.", page.Count(p.Users.Value), page.Significant(p.Follows.Value), p.Follows.Basis, page.Count(w.PostsPerDay),
			page.Count(w.FollowsPerDay), page.Significant(w.PeakFactor), page.Count(w.Reads), page.Count(w.Days), w.Replicas, page.Seconds(p.P99Seconds)),
		Sections: []page.Section{p.answer(), p.loadSection(), p.machineSection(), p.costSection()},
	}
}

func (p *Plan) answer() page.Section {
	w, r, l := p.Workload, p.Recommended, p.Lossless
	cluster := fmt.Sprintf("%s %s nodes of %d vCPUs and %s (%s), %s workers (%s) and %s API processes (%s) of %d vCPUs, with %s",
		page.Count(r.Nodes.Value), p.databaseName(), w.NodeVCPUs, size(w.NodeDisk), r.Nodes.Basis,
		page.Count(r.Workers.Value), r.Workers.Basis, page.Count(r.API.Value), r.API.Basis, w.ProcessVCPUs, r.flags())
	card := func(label string, f Figure, format func(float64) string) page.Card {
		return page.Card{Label: label, Value: format(f.Value), Note: string(f.Basis)}
	}
	s := page.Section{List: p.Notes, Cards: []page.Card{
		card(p.databaseName()+" nodes", r.Nodes, page.Count), card("Workers", r.Workers, page.Count), card("API processes", r.API, page.Count),
		card("Timeline writes/s", r.TimelineWrites, page.Significant), card("Disk, all replicas", r.Disk, size), card("Readers sampled", r.Sampled, page.Significant),
	}}
	say := func(format string, args ...any) { s.Text = append(s.Text, fmt.Sprintf(format, args...)) }
	sayLoss := func() {
		if r.FollowLimit > 0 {
			say("That samples %s readers, %s of all (%s), who lose %s of their posts (%s).",
				page.Significant(r.Sampled.Value), percent(r.SampledShare.Value), r.Sampled.Basis, percent(r.Lost.Value), r.Lost.Basis)
		}
	}
	switch p.Choice {
	case EmbeddedIsEnough:
		e := l.Embedded
		say("Embedded is enough: run one server of %d vCPUs and %s, with %s.", w.NodeVCPUs, size(w.NodeDisk), l.flags())
		say("At peak it keeps %s vCPUs busy (%s), and it holds the target up to %s times that load (%s). It stores %s (%s).",
			page.Significant(e.VCPUs.Value), e.VCPUs.Basis, page.Significant(e.Saturation.Value), e.Saturation.Basis, size(e.Disk.Value), e.Disk.Basis)
		say("Those costs are for reads that find their data in memory, so give it room for the active readers' timelines and recent posts.")
		say("It has no replica. If the service must outlive a machine, run %s.", cluster)
		sayLoss()
		s.Cards = []page.Card{
			card("vCPUs busy at peak", e.VCPUs, page.Significant), card("Disk", e.Disk, size), card("Timeline writes/s", l.TimelineWrites, page.Significant),
			card("Holds to, times the peak", e.Saturation, page.Significant),
		}
		return s
	case NoneMeetsTargets:
		say("No candidate meets the targets. The nearest has the problem: %s. It is %s.", strings.Join(r.Problems, ", "), cluster)
		sayLoss()
		say("Try lower --follow-limits or --pull-thresholds, or loosen --push-target or --max-sampled.")
	case StayLossless:
		say("Stay lossless: run %s.", cluster)
		say("No follow limit that samples at most %s of readers saves %s of its %s vCPUs (%s).", percent(w.MaxSampled), percent(w.MinSaving), page.Count(r.VCPUs.Value), r.VCPUs.Basis)
	case SetLimit:
		say("Set a follow limit of %s: run %s.", setting(r.FollowLimit, ""), cluster)
		sayLoss()
		say("It takes %s vCPUs in all, and lossless %s (%s).", page.Count(r.VCPUs.Value), page.Count(l.VCPUs.Value), r.VCPUs.Basis)
		if len(l.Problems) > 0 {
			say("Lossless has the problem: %s.", strings.Join(l.Problems, ", "))
		}
	}
	say("The number of nodes is set by %s, and timeline reads are %s of their load (%s). Each count has the capacity for one machine down.",
		r.NodesSetBy, percent(r.ReadShare.Value), r.ReadShare.Basis)
	say("Embedded is not enough: %s.", strings.Join(l.Embedded.Problems, "; "))
	return s
}

type column struct {
	head   string
	figure func(Candidate) Figure
	format func(float64) string
}

const legend = "m is measured, e extrapolated from measurements, and a assumed or resting on an assumption. > marks the recommended cluster."

func (p *Plan) table(columns ...column) page.Table {
	t := page.Table{Head: []string{"Limit, pull from"}}
	for _, col := range columns {
		t.Head = append(t.Head, col.head)
	}
	for _, c := range p.Candidates {
		cells := []string{"  " + setting(c.FollowLimit, "lossless") + ", " + setting(c.PullThreshold, "never")}
		if c.Settings == p.Recommended.Settings {
			cells[0] = ">" + cells[0][1:]
		}
		for _, col := range columns {
			f := col.figure(c)
			cells = append(cells, col.format(f.Value)+" "+string(f.Basis[:1]))
		}
		t.Add(cells...)
	}
	return t
}

// bars charts a figure for each follow limit, at the recommended pull threshold.
func (p *Plan) bars(col column) chart.Chart {
	b := chart.Bars{Title: col.head + ", by follow limit"}
	for _, c := range p.Candidates {
		if f := col.figure(c); c.PullThreshold == p.Recommended.PullThreshold {
			b.Bars = append(b.Bars, chart.Bar{Label: setting(c.FollowLimit, "lossless"), Value: f.Value, Text: col.format(f.Value) + ", " + string(f.Basis)})
		}
	}
	return b
}

func (p *Plan) loadSection() page.Section {
	writes := column{"Timeline writes/s", func(c Candidate) Figure { return c.TimelineWrites }, page.Significant}
	hottest := column{"Hottest/s", func(c Candidate) Figure { return c.Hottest }, page.Significant}
	sampled := column{"Sampled", func(c Candidate) Figure { return c.Sampled }, page.Significant}
	table := p.table(writes,
		column{"DB writes/s", func(c Candidate) Figure { return c.DatabaseWrites }, page.Significant},
		column{"DB reads/s", func(c Candidate) Figure { return c.DatabaseReads }, page.Significant},
		hottest, sampled, column{"They lose", func(c Candidate) Figure { return c.Lost }, percent})
	hottest.head, sampled.head = "Hottest partition's writes/s", "Readers sampled"
	return page.Section{
		Title: "Load at peak", Charts: []chart.Chart{p.bars(writes), p.bars(hottest), p.bars(sampled)}, Tables: []page.Table{table},
		Note: "DB figures count partitions, before replication. Hottest is the writes to the busiest timeline. Sampled is readers. " + legend,
	}
}

func (p *Plan) machineSection() page.Section {
	nodes := column{"Nodes", func(c Candidate) Figure { return c.Nodes }, page.Count[float64]}
	disk := column{"Disk", func(c Candidate) Figure { return c.Disk }, size}
	table := p.table(nodes,
		column{"Workers", func(c Candidate) Figure { return c.Workers }, page.Count[float64]}, column{"API", func(c Candidate) Figure { return c.API }, page.Count[float64]},
		disk, column{"Redis", func(c Candidate) Figure { return c.Redis }, size},
		column{"Largest push", func(c Candidate) Figure { return c.LargestPush }, page.Seconds})
	if slices.ContainsFunc(p.Candidates, func(c Candidate) bool { return len(c.Problems) > 0 }) {
		table.Head = append(table.Head, "Problem")
		for i, c := range p.Candidates {
			table.Rows[i] = append(table.Rows[i], strings.Join(c.Problems, ", "))
		}
	}
	vcpus := column{"All vCPUs", func(c Candidate) Figure { return c.VCPUs }, page.Count[float64]}
	return page.Section{
		Title: "Machines, with one of each down", Charts: []chart.Chart{p.bars(nodes), p.bars(vcpus), p.bars(disk)}, Tables: []page.Table{table},
		Note: fmt.Sprintf("A push is slow over %v. A shard is hot if one timeline takes it past the load that holds the P99 target. Many sampled is over %s of readers.",
			p.Workload.PushTarget, percent(p.Workload.MaxSampled)),
	}
}

func (p *Plan) costSection() page.Section {
	table := page.Table{Head: []string{"Cost", "Value", "Basis"}, Prose: true}
	for _, c := range p.Costs {
		table.Add(c.Name, page.Significant(c.Value)+" "+c.Unit, string(c.Basis)+": "+c.Source)
	}
	return page.Section{
		Title: "Costs", Tables: []page.Table{table},
		Note: "--result replaces costs with what a load test measured, and --assume NAME=VALUE with your own.",
	}
}
