package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fanline/fanline/loadtest/cost"
)

// Choice is the kind of a recommendation.
type Choice string

// The choices.
const (
	EmbeddedIsEnough Choice = "embedded is enough"
	StayLossless     Choice = "stay lossless"
	SetLimit         Choice = "set a follow limit"
	NoneMeetsTargets Choice = "no candidate meets the targets"
)

// Plan is a recommendation, and all that it was chosen from.
type Plan struct {
	Choice   Choice        `json:"recommendation"`
	Settings cost.Settings `json:"settings"`
	Summary  Summary       `json:"summary"`
	// Recommended is the best cluster. Where embedded is enough, it is the cluster to run if one machine may not fail.
	Recommended Candidate `json:"cluster"`
	// Lossless is the best candidate with no follow limit, and the best for an embedded server if that is enough.
	Lossless   Candidate   `json:"lossless"`
	Candidates []Candidate `json:"candidates"`

	Database   string      `json:"database"`
	P99Seconds float64     `json:"p99TargetSeconds"`
	Users      Figure      `json:"users"`
	Follows    Figure      `json:"follows"`
	Workload   Workload    `json:"workload"`
	Costs      []NamedCost `json:"costs"`
	Notes      []string    `json:"notes,omitempty"`
	// Warnings are about inputs that may make the answer wrong.
	Warnings []string `json:"warnings,omitempty"`

	// needsPull says that always pushing would miss a target, or cost too much more.
	needsPull bool
}

// New sizes every candidate, recommends one, and finds how sure that is.
func New(population *Population, w Workload, c *Costs) (*Plan, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	if c.ClusterHoldsTo.Value < 0.01 || c.EmbeddedHoldsTo.Value < 0.01 {
		return nil, fmt.Errorf("--p99 of %v is no more than is assumed of an idle cluster: raise it, or assume cluster.holdsTo and embedded.holdsTo", c.P99)
	}
	w.FollowLimits, w.PullThresholds = loosestFirst(append([]int64{0}, w.FollowLimits...)), loosestFirst(w.PullThresholds)
	p := choose(population, w, c)
	p.Database, p.P99Seconds, p.Costs, p.Notes = c.Database, c.P99.Seconds(), c.List(), slices.Clone(c.Notes)
	p.Summary = p.summarise(population, c)
	w.CacheMiB *= 4
	if nodes := population.Size(p.Recommended.Settings, w, c).Nodes.Value; nodes < p.Recommended.Nodes.Value {
		p.Notes = append(p.Notes, fmt.Sprintf("With four times the cache, --cache-mib %.0f, the cluster needs %g nodes.", w.CacheMiB, nodes))
	}
	if w.Refreshes+w.ListReads+w.TopicReads+w.Streams == 0 {
		p.Notes = append(p.Notes, "It plans for home pages alone. Give --refreshes, --streams, --list-reads and --topic-reads if your app has those.")
	}
	if c.Database == Cassandra && c.Operations.Basis == Assumed && c.Operations.Source != given {
		p.Notes = append(p.Notes, "Until you measure them, Cassandra's speed is from one small node and ScyllaDB's from its maker's guide. Do not choose between them by these plans.")
	}
	if w.Replicas < 3 {
		p.Notes = append(p.Notes, fmt.Sprintf("At replication factor %d, one node down takes some data's quorum with it, however many nodes there are.", w.Replicas))
	}
	if r := p.Recommended; c.Database == ScyllaDB && (r.Nodes.Value*float64(w.NodeVCPUs) > 50 || r.Nodes.Value*w.NodeDisk > 10e12) {
		p.Notes = append(p.Notes, "This cluster is past the 50 vCPUs or 10 TB up to which ScyllaDB's source-available licence (v1.1) is free of charge.")
	}
	return p, nil
}

// loosestFirst orders limits and thresholds from the greatest, where 0 is none.
func loosestFirst(list []int64) []int64 {
	return slices.Compact(slices.SortedFunc(slices.Values(list), func(a, b int64) int { return cmp.Compare(cmp.Or(b, math.MaxInt64), cmp.Or(a, math.MaxInt64)) }))
}

func choose(population *Population, w Workload, c *Costs) *Plan {
	p := &Plan{Workload: w, Users: Figure{population.Users, population.Basis}, Follows: Figure{population.Follows, population.Basis}}
	for _, limit := range w.FollowLimits {
		for _, threshold := range w.PullThresholds {
			p.Candidates = append(p.Candidates, population.Size(cost.Settings{FollowLimit: limit, PullThreshold: threshold}, w, c))
		}
	}
	// Never pulling comes last: a threshold loses nothing, and is ready for an account that grows very large.
	var all []Candidate
	for same := range slices.Chunk(p.Candidates, len(w.PullThresholds)) {
		never := 1 - int(min(1, w.PullThresholds[0]))
		all = slices.Concat(all, same[never:], same[:never])
	}
	lossless := all[:len(all)/len(w.FollowLimits)]
	p.Lossless = p.best(lossless)
	cheapest := slices.MinFunc(lossless, byExpense)
	// A limit must itself save enough against staying lossless.
	p.Recommended = p.Lossless
	if better := slices.DeleteFunc(slices.Clone(all), func(c Candidate) bool { return !p.saves(c, cheapest) }); len(better) > 0 {
		p.Recommended = p.best(better)
	}
	switch i := slices.IndexFunc(lossless, func(c Candidate) bool { return len(c.Embedded.Problems) == 0 }); {
	case i >= 0:
		p.Choice, p.Lossless, p.Settings = EmbeddedIsEnough, lossless[i], lossless[i].Settings
		p.needsPull = len(population.Size(cost.Settings{}, w, c).Embedded.Problems) > 0
		return p
	case len(p.Recommended.Problems) > 0:
		p.Choice = NoneMeetsTargets
	case p.Recommended.FollowLimit == 0:
		p.Choice = StayLossless
	default:
		p.Choice = SetLimit
	}
	pushing := population.Size(cost.Settings{FollowLimit: p.Recommended.FollowLimit}, w, c)
	p.Settings, p.needsPull = p.Recommended.Settings, slices.Contains(pushing.Problems, slowPush) || p.saves(p.Recommended, pushing)
	return p
}

func byExpense(a, b Candidate) int {
	return cmp.Or(cmp.Compare(len(a.Problems), len(b.Problems)), cmp.Compare(a.expense, b.expense), cmp.Compare(a.load, b.load))
}

// saves asks of more loss that it saves machines. More pull loses nothing, so it need only save load.
func (p *Plan) saves(c, against Candidate) bool {
	ratio := c.expense / against.expense
	if c.FollowLimit == against.FollowLimit {
		ratio = c.load / against.load
	}
	return len(c.Problems) < len(against.Problems) || len(c.Problems) == len(against.Problems) && ratio < 1-p.Workload.MinSaving
}

// best returns the first candidate, so the one that loses and then pulls least, that the cheapest does not undercut by enough.
func (p *Plan) best(all []Candidate) Candidate {
	cheapest := slices.MinFunc(all, byExpense)
	return all[slices.IndexFunc(all, func(c Candidate) bool { return !p.saves(cheapest, c) })]
}
