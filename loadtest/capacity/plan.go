package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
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
	Choice Choice `json:"recommendation"`
	// Settings are those to run with.
	Settings Settings `json:"settings"`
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

	population *Population
	costs      *Costs
}

// New sizes every candidate and recommends one.
func New(population *Population, w Workload, c *Costs) (*Plan, error) {
	if err := w.validate(); err != nil {
		return nil, err
	}
	if c.ClusterHoldsTo.Value < 0.01 || c.EmbeddedHoldsTo.Value < 0.01 {
		return nil, fmt.Errorf("a P99 of %v is no more than is assumed of an idle cluster: raise it, or assume cluster.holdsTo and embedded.holdsTo", c.P99)
	}
	w.FollowLimits, w.PullThresholds = loosestFirst(append([]int64{0}, w.FollowLimits...)), loosestFirst(w.PullThresholds)
	p := &Plan{
		Database: c.Database, P99Seconds: c.P99.Seconds(), Workload: w, Costs: c.List(), Notes: slices.Clone(c.Notes),
		Users: Figure{population.Users, population.Basis}, Follows: Figure{population.Follows, population.Basis},
		population: population, costs: c,
	}
	for _, threshold := range w.PullThresholds {
		readers := population.readers(threshold)
		for _, limit := range w.FollowLimits {
			s := Settings{FollowLimit: limit, PullThreshold: threshold}
			p.Candidates = append(p.Candidates, p.size(s, population.traffic(readers, s, w.history())))
		}
	}
	slices.SortStableFunc(p.Candidates, func(a, b Candidate) int { return looser(a.FollowLimit, b.FollowLimit) })
	p.recommend()

	if w.Replicas < 3 {
		p.Notes = append(p.Notes, fmt.Sprintf("At replication factor %d, one node down takes some data's quorum with it, however many nodes there are.", w.Replicas))
	}
	if r := p.Recommended; c.Database == ScyllaDB && (r.Nodes.Value*float64(w.NodeVCPUs) > 50 || r.Nodes.Value*w.NodeDisk > 10e12) {
		p.Notes = append(p.Notes, "This cluster is past the 50 vCPUs or 10 TB up to which ScyllaDB's source-available licence (v1.1) is free of charge.")
	}
	return p, nil
}

// looser orders limits and thresholds from the greatest, where 0 is none.
func looser(a, b int64) int { return cmp.Compare(cmp.Or(b, math.MaxInt64), cmp.Or(a, math.MaxInt64)) }

func loosestFirst(list []int64) []int64 {
	return slices.Compact(slices.SortedFunc(slices.Values(list), looser))
}

func (p *Plan) recommend() {
	lossless := slices.DeleteFunc(slices.Clone(p.Candidates), func(c Candidate) bool { return c.FollowLimit != 0 })
	p.Recommended, p.Lossless = p.best(p.Candidates), p.best(lossless)
	if len(p.Lossless.Embedded.Problems) > 0 {
		if i := slices.IndexFunc(lossless, func(c Candidate) bool { return len(c.Embedded.Problems) == 0 }); i >= 0 {
			p.Lossless = lossless[i]
		}
	}
	p.Settings = p.Recommended.Settings
	switch {
	case len(p.Lossless.Embedded.Problems) == 0:
		p.Choice, p.Settings = EmbeddedIsEnough, p.Lossless.Settings
	case len(p.Recommended.Problems) > 0:
		p.Choice = NoneMeetsTargets
	case p.Recommended.FollowLimit == 0:
		p.Choice = StayLossless
	default:
		p.Choice = SetLimit
	}
}

// best returns, of the candidates that miss the fewest targets, the least lossy that the cheapest does not undercut by
// MinSaving. A limit must itself save that much against staying lossless. Of equals, it takes the one whose largest push
// is quickest.
func (p *Plan) best(all []Candidate) Candidate {
	byCost := func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(len(a.Problems), len(b.Problems)), cmp.Compare(a.VCPUs.Value, b.VCPUs.Value))
	}
	saves := func(c, against Candidate) bool {
		return len(c.Problems) < len(against.Problems) || against.VCPUs.Value*(1-p.Workload.MinSaving) > c.VCPUs.Value
	}
	cheapest := slices.MinFunc(all, byCost)
	lossless := slices.MinFunc(all, func(a, b Candidate) int { return cmp.Or(looser(a.FollowLimit, b.FollowLimit), byCost(a, b)) })
	near := slices.DeleteFunc(slices.Clone(all), func(c Candidate) bool {
		return saves(cheapest, c) || c.FollowLimit != 0 && !saves(c, lossless)
	})
	return slices.MinFunc(near, func(a, b Candidate) int {
		return cmp.Or(looser(a.FollowLimit, b.FollowLimit), byCost(a, b), cmp.Compare(a.LargestPush.Value, b.LargestPush.Value))
	})
}
