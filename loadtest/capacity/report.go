package capacity

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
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

func (p *Plan) settings(text string) []page.Command {
	w, s := p.Workload, p.Settings
	if s.FollowLimit == 0 {
		text += ", in which 0 means no limit"
	}
	line := fmt.Sprintf("--follow-limit %d --pull-threshold %d --timeline-length %d --cache-mib %.0f", s.FollowLimit, s.PullThreshold, w.TimelineLength, w.CacheMiB)
	return []page.Command{{Text: text + ":", Line: line}}
}

// settingCells writes a follow limit and a pull threshold for a table.
func settingCells(s cost.Settings) []string {
	cell := func(n int64, off string) string {
		if n == 0 {
			return off
		}
		return humanize.Comma(n)
	}
	return []string{cell(s.FollowLimit, "lossless"), cell(s.PullThreshold, "never")}
}

func (p *Plan) cluster() string {
	w, r := p.Workload, p.Recommended
	return fmt.Sprintf("%s %s nodes of %d vCPUs and %s of disk with replication factor %d, one Redis, and %s workers and %s API processes of %d vCPUs and %s", page.Count(r.Nodes.Value),
		result.StoreName(p.Database), w.NodeVCPUs, size(w.NodeDisk), w.Replicas, page.Count(r.Workers.Value), page.Count(r.API.Value), w.ProcessVCPUs, w.memory(r.Memory))
}

// memory is what to order: what a process is expected to use, but enough for full caches and their garbage.
func (w Workload) memory(expected Figure) string {
	return fmt.Sprintf("%g GB of memory", math.Ceil(max(expected.Value, 1.5*w.CacheMiB*(1<<20)+500e6)/1e9))
}

// costName says what the prices that were given cover.
func (w Workload) costName() string {
	switch {
	case w.ProcessPrice == 0:
		return "Monthly cost of nodes"
	case w.NodePrice == 0:
		return "Monthly cost of processes"
	}
	return "Monthly cost"
}

func (p *Plan) answer() page.Section {
	w, e, basis := p.Workload, p.Lossless.Embedded, p.Recommended.Nodes.Basis
	s := page.Section{Text: []string{"Run " + p.cluster() + "."}, Commands: p.settings("Give each fanline serve these settings"), List: p.Warnings}
	switch p.Choice {
	case EmbeddedIsEnough:
		replicated := "It has no replica. If the service must outlive a machine, run " + p.cluster()
		if w.NodePrice > 0 && w.ProcessPrice > 0 {
			replicated += ", for " + page.Count(p.clusterStep().MonthlyCost) + " a month"
		}
		s.Text = []string{fmt.Sprintf("Run one embedded server of %d vCPUs, %s of disk and at least %s.", w.NodeVCPUs, size(w.NodeDisk), w.memory(e.Memory)), replicated + "."}
		s.Commands, basis = p.settings("Give fanline serve these settings"), e.VCPUs.Basis
		if e.used < 0.1 {
			s.Text = slices.Insert(s.Text, 1, "A much smaller machine will do. To plan for one, lower --node-vcpus, --node-disk and --cache-mib.")
		}
	case NoneMeetsTargets:
		s.Text = []string{"The nearest is " + p.cluster() + "."}
		for _, problem := range p.Recommended.Problems {
			s.Text = append(s.Text, map[string]string{
				slowPush:    "Its largest push is too slow. Try lower --pull-thresholds, or a longer --push-target.",
				hotShard:    "One reader gets enough rows to slow a shard. Try lower --follow-limits.",
				manySampled: "It samples too many readers. Try higher --follow-limits, or a greater --max-sampled.",
			}[problem])
		}
	case SetLimit:
		if l := p.Lossless; len(l.Problems) == 0 && l.Nodes.Value <= p.Recommended.Nodes.Value {
			s.Text = append(s.Text, "The limit would pay on nodes of another size. Of these it saves none, so on them you can set it to 0 and lose no posts.")
		}
	case StayLossless:
	}
	table := page.Table{Head: []string{"", "Low", "Likely", "High"}}
	add := func(name string, r Range) {
		table.Add(name, page.Count(r.Low), page.Count(r.Likely), page.Count(r.High))
	}
	add("Nodes", p.Summary.Nodes)
	s.Note = fmt.Sprintf("These figures are %s", basis)
	if basis == Assumed && slices.ContainsFunc(p.Costs, func(c NamedCost) bool { return c.Basis != Assumed }) {
		s.Note += " in part, and in part from your load tests"
	}
	s.Note += ". With inputs this uncertain, the need is below Low one time in ten, and above High one time in ten."
	if p.Summary.Nodes.Low == 1 {
		s.Note += " One node means an embedded server."
	}
	if p.Summary.MonthlyCost != nil {
		add(w.costName(), *p.Summary.MonthlyCost)
		s.Note += " The cost leaves out Redis, backups and the network."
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
			effect = fmt.Sprintf("this plan still holds, with at most %s of the load or data that its machines may take", percent(d.used))
		}
		text := fmt.Sprintf("%s%s. If that is off by a factor of %g, %s. To measure it:", strings.ToUpper(d.Input[:1]), d.Input[1:], d.Factor, effect)
		s.Commands = append(s.Commands, page.Command{Text: text, Line: d.Measure})
	}
	return s
}

func (p *Plan) growthSection() page.Section {
	s := page.Section{Title: "As you grow, with each user doing the same", Note: "Pull loses no post, so a plan sets a threshold before it is needed."}
	for i, from := range []float64{p.Summary.ClusterFrom, p.Summary.PullFrom, p.Summary.LimitFrom} {
		digit := math.Pow(10, math.Floor(math.Log10(from))-1)
		when := "from about " + users(math.Round(from/digit)*digit) + " users"
		if from == 0 {
			when = "not within a billion users" + [...]string{1: ", unless one account has far more followers than any in this population", 2: ""}[i]
		}
		s.List = append(s.List, [...]string{"A cluster in place of embedded: ", "Pull, because pushing every post is too slow or costly: ", "A follow limit in place of lossless: "}[i]+when+".")
	}
	table := page.Table{Head: []string{"Users", "Nodes", "Processes", p.Workload.costName(), "Follow limit", "Pull from"}}
	nodes, money := chart.Series{Marked: true}, chart.Series{Marked: true}
	for _, g := range p.Summary.Growth {
		table.Add(append([]string{users(g.Users), page.Count(g.Nodes), page.Count(g.Processes), page.Count(g.MonthlyCost)}, settingCells(g.Settings)...)...)
		nodes.Points, money.Points = append(nodes.Points, chart.Point{X: g.Users, Y: g.Nodes}), append(money.Points, chart.Point{X: g.Users, Y: g.MonthlyCost})
	}
	x := chart.Axis{Label: "users", Format: users}
	s.Charts = []chart.Chart{chart.Lines{Title: p.Workload.costName(), X: x, Series: []chart.Series{money}}, chart.Lines{Title: "Nodes", X: x, Series: []chart.Series{nodes}}}
	if p.Summary.MonthlyCost == nil {
		s.Charts, table.Head = s.Charts[1:], slices.Delete(table.Head, 3, 4)
		for i := range table.Rows {
			table.Rows[i] = slices.Delete(table.Rows[i], 3, 4)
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
	say("A cluster needs the greatest of %d nodes for its replicas, %s for its load with one down, and %s for %s on disk. Reading pages is %s of the load.", w.Replicas,
		page.Count(r.NodesForLoad.Value), page.Count(r.NodesForDisk.Value), size(r.Disk.Value), percent(r.ReadShare.Value))
	say("Each API process takes %s of memory, and finds %s of a page's posts in its cache. Redis takes %s.", size(r.Memory.Value), percent(r.CacheHits.Value), size(r.Redis.Value))
	if r.FollowLimit > 0 {
		say("The limit samples %s readers, %s of all, who lose %s of their posts.", page.Significant(r.Sampled.Value), percent(r.SampledShare.Value), percent(r.Lost.Value))
	} else {
		say("No follow limit that samples at most %s of readers saves %s of the machines.", percent(w.MaxSampled), percent(w.MinSaving))
	}
	say("Settings are compared on nodes of %d vCPUs and %s, so that the size of yours does not decide them.", usualVCPUs, size(usualDisk))
	return s
}

func (p *Plan) candidateSection() page.Section {
	table := page.Table{Head: []string{"Follow limit", "Pull from", "Nodes", "Rows written/s", "Partitions read/s", "Busiest reader", "Readers sampled", "Largest push", "Verdict"}}
	for _, c := range p.Candidates {
		verdict := c.Problems
		if c.Settings == p.Recommended.Settings && len(verdict) == 0 {
			verdict = []string{"best"}
		} else if c.Settings == p.Recommended.Settings {
			verdict = append([]string{"nearest"}, verdict...)
		}
		table.Add(append(settingCells(c.Settings), page.Count(c.Nodes.Value), page.Significant(c.TimelineWrites.Value),
			page.Significant(c.DatabaseReads.Value), page.Significant(c.Hottest.Value)+" rows/s", users(c.Sampled.Value), page.Seconds(c.LargestPush.Value), strings.Join(verdict, ", "))...)
	}
	return page.Section{Title: "A cluster at peak, under each setting", Tables: []page.Table{table}}
}
