package capacity

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/page"
)

func size(bytes float64) string    { return humanize.SIWithDigits(bytes, 1, "B") }
func percent(share float64) string { return page.Significant(100*share) + "%" }
func users(n float64) string {
	return strings.NewReplacer(" ", "", "G", "B").Replace(humanize.SIWithDigits(n, 1, ""))
}

// Page reports the plan.
func (p *Plan) Page() page.Page {
	w, costs := p.Workload, page.Table{Head: []string{"Cost", "Value", "From"}, Prose: true}
	for _, c := range p.Costs {
		costs.Add(c.Name, page.Significant(c.Value)+" "+c.Unit, string(c.Basis)+": "+c.Source)
	}
	tone := page.Good
	if p.Choice == NoneMeetsTargets {
		tone = page.Bad
	}
	return page.Page{
		Title: "Capacity plan", Status: string(p.Choice), Tone: tone,
		Subtitle: fmt.Sprintf("For %s users, %s of them active, with %s posts a day and %s reads a second at peak.",
			page.Count(p.Users.Value), percent(w.Active), page.Count(w.PostsPerDay), page.Significant(w.Reads)),
		Sections: []page.Section{p.answer(), p.driverSection(), p.growthSection(), p.reasons(), p.candidateSection(),
			{Title: "Costs", Tables: []page.Table{costs}, Note: "--result replaces costs with what a load test measured, and --assume NAME=VALUE with your own."}},
	}
}

func (p *Plan) flags(c Candidate) string {
	return fmt.Sprintf("--follow-limit %d --pull-threshold %d --cache-mib %.0f", c.FollowLimit, c.PullThreshold, p.Workload.CacheMiB)
}

func (p *Plan) cluster() string {
	w, r := p.Workload, p.Recommended
	return fmt.Sprintf("%s %s nodes of %d vCPUs and %s, and %s workers and %s API processes of %d vCPUs, with %s", page.Count(r.Nodes.Value),
		map[string]string{ScyllaDB: "ScyllaDB", Cassandra: "Cassandra"}[p.Database], w.NodeVCPUs, size(w.NodeDisk), page.Count(r.Workers.Value), page.Count(r.API.Value), w.ProcessVCPUs, p.flags(r))
}

func (p *Plan) answer() page.Section {
	w, s, basis := p.Workload, page.Section{Text: []string{"Run " + p.cluster() + "."}}, p.Recommended.Nodes.Basis
	switch p.Choice {
	case EmbeddedIsEnough:
		s.Text[0], basis = fmt.Sprintf("Run one embedded server of %d vCPUs and %s, with %s.", w.NodeVCPUs, size(w.NodeDisk), p.flags(p.Lossless)), p.Lossless.Embedded.VCPUs.Basis
		s.Text = append(s.Text, "It has no replica. If the service must outlive a machine, run "+p.cluster()+".")
	case NoneMeetsTargets:
		s.Text[0] = fmt.Sprintf("The nearest is %s. Its problem: %s. Try lower --follow-limits or --pull-thresholds, or loosen --push-target or --max-sampled.",
			p.cluster(), strings.Join(p.Recommended.Problems, ", "))
	case StayLossless, SetLimit:
	}
	table := page.Table{Head: []string{"", "Low", "Likely", "High"}}
	add := func(name string, r Range) {
		table.Add(name, page.Count(r.Low), page.Count(r.Likely), page.Count(r.High))
	}
	add("Nodes", p.Summary.Nodes)
	s.Note = fmt.Sprintf("These figures are %s. Low and high enclose eight in ten of the plans that the inputs' ranges give. One node means an embedded server.", basis)
	if p.Summary.MonthlyCost != nil {
		add("Monthly cost", *p.Summary.MonthlyCost)
	}
	if w.NodePrice == 0 || w.ProcessPrice == 0 {
		s.Note += " For the whole cost, give both --node-price and --process-price."
	}
	s.Tables = []page.Table{table}
	return s
}

func (p *Plan) driverSection() page.Section {
	s := page.Section{Title: "What matters most"}
	for _, d := range p.Summary.Drivers {
		effect := fmt.Sprintf("you need %s to %s nodes", page.Count(d.Nodes.Low), page.Count(d.Nodes.High))
		if d.Nodes.Low == d.Nodes.High {
			effect = "the load changes, but not yet the nodes"
		}
		s.List = append(s.List, fmt.Sprintf("%s%s. If that is off by a factor of %g, %s. Measure it: %s", strings.ToUpper(d.Input[:1]), d.Input[1:], d.Factor, effect, d.Measure))
	}
	return s
}

func (p *Plan) growthSection() page.Section {
	s := page.Section{Title: "As you grow, with each user doing the same"}
	for i, from := range []float64{p.Summary.ClusterFrom, p.Summary.PullFrom, p.Summary.LimitFrom} {
		digit := math.Pow(10, math.Floor(math.Log10(from))-1)
		when := "from about " + users(math.Round(from/digit)*digit) + " users"
		if from == 0 {
			when = "not within a billion users"
		}
		s.List = append(s.List, [...]string{"A cluster in place of embedded: ", "Pull for the largest accounts: ", "A follow limit in place of lossless: "}[i]+when+".")
	}
	table := page.Table{Head: []string{"Users", "Nodes", "Workers and API processes", "Monthly cost"}}
	nodes, money := chart.Series{Marked: true}, chart.Series{Marked: true}
	for _, g := range p.Summary.Growth {
		table.Add(users(g.Users), page.Count(g.Nodes), page.Count(g.Processes), page.Count(g.MonthlyCost))
		nodes.Points, money.Points = append(nodes.Points, chart.Point{X: g.Users, Y: g.Nodes}), append(money.Points, chart.Point{X: g.Users, Y: g.MonthlyCost})
	}
	x := chart.Axis{Label: "users", Format: users}
	s.Charts = []chart.Chart{chart.Lines{Title: "Monthly cost", X: x, Series: []chart.Series{money}}, chart.Lines{Title: "Nodes", X: x, Series: []chart.Series{nodes}}}
	if p.Summary.MonthlyCost == nil {
		s.Charts, table.Head = s.Charts[1:], table.Head[:3]
		for i := range table.Rows {
			table.Rows[i] = table.Rows[i][:3]
		}
	}
	s.Tables = []page.Table{table}
	return s
}

func (p *Plan) reasons() page.Section {
	w, r, e, s := p.Workload, p.Recommended, p.Lossless.Embedded, page.Section{Title: "Why", List: p.Notes}
	say := func(format string, args ...any) { s.Text = append(s.Text, fmt.Sprintf(format, args...)) }
	if p.Choice == EmbeddedIsEnough {
		say("At peak it keeps %s vCPUs busy, and it holds the P99 of %s up to %s times that load. It stores %s, and takes %s of memory besides the system's cache of its files. "+
			"Its costs were measured only for stores of a few GB.",
			page.Significant(e.VCPUs.Value), page.Seconds(p.P99Seconds), page.Significant(e.Saturation.Value), size(e.Disk.Value), size(e.Memory.Value))
	} else {
		say("Embedded is not enough: %s.", strings.Join(e.Problems, "; "))
	}
	say("A cluster needs %d nodes for its replicas, %s for its load with one down, and %s for %s on disk. Pages are %s of that load.", w.Replicas,
		page.Count(r.NodesForLoad.Value), page.Count(r.NodesForDisk.Value), size(r.Disk.Value), percent(r.ReadShare.Value))
	say("Each API process takes %s of memory, and finds %s of a page's posts in its cache. Redis takes %s.", size(r.Memory.Value), percent(r.CacheHits.Value), size(r.Redis.Value))
	if r.FollowLimit > 0 {
		say("The limit samples %s readers, %s of all, who lose %s of their posts.", page.Significant(r.Sampled.Value), percent(r.SampledShare.Value), percent(r.Lost.Value))
	} else {
		say("No follow limit that samples at most %s of readers saves %s of the expense.", percent(w.MaxSampled), percent(w.MinSaving))
	}
	return s
}

func (p *Plan) candidateSection() page.Section {
	table := page.Table{Head: []string{"Follow limit", "Pull from", "Nodes", "Rows/s", "Reads/s", "Busiest reader", "Sampled", "Largest push", "Verdict"}}
	setting := func(n int64, off string) string {
		if n == 0 {
			return off
		}
		return humanize.Comma(n)
	}
	for _, c := range p.Candidates {
		verdict := c.Problems
		if c.Settings == p.Recommended.Settings {
			verdict = append([]string{"best"}, verdict...)
		}
		table.Add(setting(c.FollowLimit, "lossless"), setting(c.PullThreshold, "never"), page.Count(c.Nodes.Value), page.Significant(c.TimelineWrites.Value),
			page.Significant(c.DatabaseReads.Value), page.Significant(c.Hottest.Value)+" rows/s", users(c.Sampled.Value), page.Seconds(c.LargestPush.Value), strings.Join(verdict, ", "))
	}
	return page.Section{Title: "A cluster at peak, under each setting", Tables: []page.Table{table}}
}
