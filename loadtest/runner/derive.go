package runner

import (
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
)

const hottestPartitions = 10

// derive replays the acknowledged posts through the production rules, because the server keeps no statistic for
// each partition. Counted is the servers' own totals, to check it against.
func (r *Runner) derive(posts []ackedPost, seconds float64, counted result.Server) result.Derived {
	g := r.Graph
	out, settings := result.Derived{Posts: int64(len(posts))}, cost.Settings{FollowLimit: r.settings.GetFollowLimit(), PullThreshold: r.settings.GetPullThreshold()}
	keep := make([]float64, g.Accounts())
	for a := range graph.Account(g.Accounts()) {
		keep[a] = settings.Keep(float64(int64(len(g.Follows(a))) + r.follows.peak(a)))
	}
	written, dropped := make([]int64, g.Accounts()), make([]int64, g.Accounts())
	for _, post := range posts {
		seeded, added := g.Followers(post.author), r.follows.followersAt(post.author, post.at)
		followers := int64(len(seeded) + len(added))
		out.Deliveries += followers
		if settings.Strategy(float64(followers)) == fanout.Pull {
			continue
		}
		key := domain.PostKey{Author: g.ID(post.author), ID: post.id}
		for _, readers := range [][]graph.Account{seeded, added} {
			for _, a := range readers {
				switch {
				case r.SkipsIdle && r.Population.Idle(a):
					out.RowsSkipped++
				case keep[a] == 1 || sampling.Keeps(g.ID(a), key, keep[a]):
					written[a]++
				default:
					dropped[a]++
				}
			}
		}
	}

	out.Shards = make([]float64, r.Shards)
	var busy []graph.Account
	for a := range graph.Account(g.Accounts()) {
		out.RowsWritten += written[a]
		out.RowsDropped += dropped[a]
		if int64(len(g.Follows(a))) > r.HeavyAbove {
			out.HeavyReaders++
			out.HeavyOffered += written[a] + dropped[a]
			out.HeavyKept += written[a]
		}
		if written[a] > 0 {
			busy = append(busy, a)
			out.Shards[xxhash.Sum64String(g.ID(a))%uint64(r.Shards)] += float64(written[a]) / seconds
		}
	}
	slices.SortFunc(out.Shards, func(a, b float64) int { return cmp.Compare(b, a) })
	slices.SortFunc(busy, func(a, b graph.Account) int { return cmp.Or(cmp.Compare(written[b], written[a]), cmp.Compare(a, b)) })
	for _, a := range busy[:min(hottestPartitions, len(busy))] {
		out.Hottest = append(out.Hottest, result.Partition{Reader: g.ID(a), Follows: len(g.Follows(a)), RowsPerSecond: float64(written[a]) / seconds})
	}
	out.Deviation = max(deviation(out.RowsWritten, counted.RowsWritten), deviation(out.RowsSkipped, counted.RowsSkipped))
	return out
}

func deviation(a, b int64) float64 { return math.Abs(float64(a-b)) / float64(max(1, a, b)) }
