package capacity

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/fanline/fanline/loadtest/cost"
)

// Range has one chance in ten of lying below Low, and one of lying above High, if the inputs' ranges do.
type Range struct {
	Low    float64 `json:"low"`
	Likely float64 `json:"likely"`
	High   float64 `json:"high"`
}

// Summary is the answer. An embedded server counts as one node. With no price there is no money.
type Summary struct {
	Nodes       Range    `json:"nodes"`
	MonthlyCost *Range   `json:"monthlyCost,omitempty"`
	Drivers     []Driver `json:"drivers"`
	// Each is the fewest users for whom the answer is that, or 0 if it is not so up to a billion.
	ClusterFrom float64 `json:"clusterFromUsers"`
	LimitFrom   float64 `json:"limitFromUsers"`
	PullFrom    float64 `json:"pullFromUsers"`
	Growth      []Step  `json:"growth"`
}

// Driver is an uncertain input, with the nodes when it alone is Factor times less or more.
type Driver struct {
	Input   string  `json:"input"`
	Factor  float64 `json:"factor"`
	Nodes   Range   `json:"nodes"`
	Measure string  `json:"measure"`

	apply func(w *Workload, c *Costs, factor float64)
	swing float64
	used  float64 // of the machines, at the worse end
}

// Step is the machines and their settings for a number of users.
type Step struct {
	cost.Settings
	Users       float64 `json:"users"`
	Nodes       float64 `json:"nodes"`
	Processes   float64 `json:"processes"`
	MonthlyCost float64 `json:"monthlyCost,omitempty"`
}

// MeasuredWithin is how many times less or more than a load test found a cost may be, under another workload.
const MeasuredWithin = 1.3

func (p *Plan) drivers(c *Costs) []Driver {
	flag := func(name string, ifGuessed float64) float64 {
		if slices.Contains(p.Workload.NotGiven, name) {
			return ifGuessed
		}
		return 1.2
	}
	known := func(c Cost, ifGuessed float64) float64 {
		if c.Basis == Assumed && c.Source != given {
			return ifGuessed
		}
		return MeasuredWithin
	}
	reach := 1.6
	if p.Users.Basis == Assumed { // the graph is a guess too
		reach = 2.5
	}
	const onCluster = "fanline capacity validate --scylla HOSTS --redis URL --out DIR  # then plan with --result DIR"
	validate, cpu, sizes := onCluster, c.API[perPage], c.CQL[perPost]
	if p.Choice == EmbeddedIsEnough {
		validate, cpu, sizes = "fanline capacity validate --out DIR  # then plan with --result DIR", c.Embedded[perPage], c.Pebble[perPost]
	}
	query := func(promQL string) string { return "promtool query instant $PROMETHEUS '" + promQL + "'" }
	daily := func(counter string) string { return "sum(increase(fanline_" + counter + "_total[1d]))" }
	fed := daily("timeline_rows_written") + " + " + daily("timeline_rows_dropped")
	return []Driver{
		{Input: "posts a day (--posts-per-day)", Factor: flag("--posts-per-day", 3), Measure: query(daily("posts_pushed") + " + " + daily("posts_pulled")),
			apply: func(w *Workload, _ *Costs, f float64) { w.PostsPerDay *= f }},
		{Input: "reads a second at peak (--reads)", Factor: flag("--reads", 3), Measure: query("max_over_time(sum(rate(fanline_timeline_read_seconds_count[5m]))[1d:5m])"),
			apply: func(w *Workload, _ *Costs, f float64) { w.Reads *= f }},
		{Input: "the peak of posts over their mean (--peak-factor)", Factor: flag("--peak-factor", 1.6),
			Measure: query("max_over_time(sum(rate(fanline_posts_pushed_total[1m]))[1d:1m]) * 86400 / " + daily("posts_pushed")),
			apply:   func(w *Workload, _ *Costs, f float64) { w.PeakFactor = max(1, w.PeakFactor*f) }},
		{Input: "the share of followers who are active (--active)", Factor: flag("--active", 2), Measure: query("1 / (1 + " + daily("timeline_rows_skipped") + " / (" + fed + "))"),
			apply: func(w *Workload, _ *Costs, f float64) { w.Active = min(1, w.Active*f) }},
		{Input: "how many followers a post reaches", Factor: flag("--authors", reach), Measure: "fanline capacity --graph follows.csv --authors posts-per-author.csv --users N",
			apply: func(_ *Workload, c *Costs, f float64) { c.Reach.Value *= f }},
		{Input: "the database's speed", Factor: known(c.Operations, 2), Measure: onCluster, apply: func(_ *Workload, c *Costs, f float64) { c.Operations.Value *= f }},
		{Input: "sizes on disk", Factor: known(sizes, 1.5), Measure: validate, apply: func(_ *Workload, c *Costs, f float64) { c.CQL.scale(f); c.Pebble.scale(f) }},
		{Input: "Fanline's own CPU", Factor: known(cpu, 2), Measure: validate,
			apply: func(_ *Workload, c *Costs, f float64) { c.API.scale(f); c.Worker.scale(f); c.Embedded.scale(f) }},
	}
}

func (p *Plan) step() Step {
	if p.Choice == EmbeddedIsEnough {
		return Step{Settings: p.Settings, Users: p.Users.Value, Nodes: 1, MonthlyCost: p.Workload.NodePrice}
	}
	return p.clusterStep()
}

func (p *Plan) clusterStep() Step {
	s := Step{Settings: p.Settings, Users: p.Users.Value, Nodes: p.Recommended.Nodes.Value, Processes: p.Recommended.API.Value + p.Recommended.Workers.Value}
	s.MonthlyCost = s.Nodes*p.Workload.NodePrice + s.Processes*p.Workload.ProcessPrice
	return s
}

func (p *Plan) summarise(population *Population, c *Costs) (s Summary) {
	all, likely := p.drivers(c), p.step()
	// vary sizes the recommended settings again, with each input moved by a power of its factor.
	vary := func(power func(input int) float64) *Plan {
		w, costs := p.Workload, *c
		for i, d := range all {
			d.apply(&w, &costs, math.Pow(d.Factor, power(i)))
		}
		varied := &Plan{Workload: w, Recommended: population.Size(p.Recommended.Settings, w, &costs)}
		if len(varied.Recommended.Embedded.Problems) == 0 {
			varied.Choice = EmbeddedIsEnough
		}
		return varied
	}
	const draws, ninthDecile = 100, 1.2816
	var nodes, money []float64
	for random := rand.New(rand.NewPCG(1, 1)); len(nodes) < draws; {
		drawn := vary(func(int) float64 { return random.NormFloat64() / ninthDecile }).step()
		nodes, money = append(nodes, drawn.Nodes), append(money, drawn.MonthlyCost)
	}
	around := func(likely float64, values []float64) Range {
		slices.Sort(values)
		return Range{min(likely, values[len(values)/10]), likely, max(likely, values[len(values)-1-len(values)/10])}
	}
	if s.Nodes = around(likely.Nodes, nodes); p.Workload.NodePrice+p.Workload.ProcessPrice > 0 {
		s.MonthlyCost = new(around(likely.MonthlyCost, money))
	}
	for i := range all {
		alone := func(power float64) *Plan {
			powers := make([]float64, len(all))
			powers[i] = power
			return vary(func(input int) float64 { return powers[input] })
		}
		less, more := alone(-1), alone(1)
		all[i].Nodes = around(likely.Nodes, []float64{less.step().Nodes, more.step().Nodes})
		all[i].swing = all[i].Nodes.High - all[i].Nodes.Low + math.Abs(less.Recommended.expense-more.Recommended.expense)/float64(p.Workload.NodeVCPUs)
		if all[i].used = max(less.Recommended.used, more.Recommended.used); p.Choice == EmbeddedIsEnough {
			a, b := less.Recommended.Embedded.used, more.Recommended.Embedded.used
			all[i].used, all[i].swing = max(a, b), math.Abs(a-b)
		}
	}
	s.Drivers = slices.SortedStableFunc(slices.Values(all), func(a, b Driver) int { return cmp.Compare(b.swing, a.swing) })[:3]

	plans := map[float64]*Plan{population.Users: p}
	at := func(users float64) *Plan {
		if known := plans[users]; known != nil {
			return known
		}
		if resized, err := population.Resized(users); err == nil {
			plans[users] = choose(resized, p.Workload.times(users/population.Users), c)
		}
		return plans[users]
	}
	for _, times := range []float64{1, 1.5, 2, 3, 5, 7, 10} {
		if grown := at(math.Round(population.Users * times)); grown != nil {
			s.Growth = append(s.Growth, grown.step())
		}
	}
	// from finds the least size at which something holds. It may not hold at every greater one, so the sizes are tried in order.
	sizes := slices.Sorted(slices.Values(slices.AppendSeq(floats.LogSpan(make([]float64, 43), 1000, 1e9), maps.Keys(plans))))
	from := func(holds func(*Plan) bool) float64 {
		i := slices.IndexFunc(sizes, func(users float64) bool { return holds(at(math.Round(users))) })
		if i < 0 {
			return 0
		}
		low, high := sizes[max(0, i-1)], math.Round(sizes[i])
		for high > 1.05*low {
			if middle := math.Round(math.Sqrt(low * high)); holds(at(middle)) {
				high = middle
			} else {
				low = middle
			}
		}
		return high
	}
	s.ClusterFrom = from(func(p *Plan) bool { return p.Choice != EmbeddedIsEnough })
	s.PullFrom = from(func(p *Plan) bool { return p.needsPull })
	if p.Settings.FollowLimit == 0 { // that a limit would just have paid at some smaller size is of no use to know
		sizes = sizes[slices.Index(sizes, population.Users):]
	}
	s.LimitFrom = from(func(p *Plan) bool { return p.Settings.FollowLimit > 0 })
	return s
}
