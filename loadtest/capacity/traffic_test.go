package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/workload"
)

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %g, want %g within %g%%", name, got, want, 100*tolerance)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTrafficIsWhatTheProductionRulesDoToRealPosts(t *testing.T) {
	g := must(graph.Generate(graph.Spec{Accounts: 1000}, 3))
	const posts = 20_000
	s, w := cost.Settings{FollowLimit: 100, PullThreshold: 150}, Workload{PostsPerDay: posts, PeakFactor: secondsPerDay, Days: 1, Active: 1, TimelineLength: 160, PageSize: 50}
	rows := make([]float64, g.Accounts())
	var written, dropped float64
	phase := workload.Phase{Name: "p", Mix: workload.Mix{Posts: posts}, Length: time.Second}
	for op := range workload.NewPopulation(g, 0.25, 3).Schedule(phase) {
		rows[op.User]++
		if fanout.Choose(int64(len(g.Followers(op.User))), s.PullThreshold) == fanout.Pull {
			continue
		}
		key := domain.PostKey{Author: g.ID(op.User), ID: op.ID}
		for _, a := range g.Followers(op.User) {
			if keep := sampling.KeepProbability(s.FollowLimit, int64(len(g.Follows(a)))); keep == 1 || sampling.Keeps(g.ID(a), key, keep) {
				written, rows[a] = written+1, rows[a]+1
			} else {
				dropped++
			}
		}
	}
	var kept, hottest float64
	for _, n := range rows {
		kept, hottest = kept+min(n, 200), max(hottest, n)
	}

	got := must(OfGraph(g, workload.AuthorWeights(g, 0.25, 3))).Traffic(s, w, assumed())
	near(t, "rows written", got.Rows, written, 0.03)
	near(t, "rows dropped", got.Dropped, dropped, 0.03)
	near(t, "rows kept", got.Stored.Rows, kept, 0.15) // by classes, with each account's own posts taken as the mean
	near(t, "the hottest partition", got.Hottest, hottest, 0.2)
}

func TestAUserCountAgreesWithAGraphOfThatSize(t *testing.T) {
	const users = 2000
	g := must(graph.Generate(graph.Spec{Accounts: users}, 1))
	s, w := cost.Settings{FollowLimit: 200}, workloadOf(1e5, 1)
	exact, classes := must(OfGraph(g, BiasedWeights(g, 0))).Traffic(s, w, assumed()), must(OfUsers(users, 0, 0)).Traffic(s, w, assumed())
	near(t, "rows", classes.Rows, exact.Rows, 0.05)
	near(t, "readers sampled", classes.Heavy, exact.Heavy, 0.15)
	near(t, "the share lost", classes.Lost, exact.Lost, 0.2)
}

func TestAGrownGraphKeepsEachReadersFollowsAndGrowsItsLargestAccount(t *testing.T) {
	g := must(graph.Generate(graph.Spec{Accounts: 2000}, 1))
	small, w := must(OfGraph(g, BiasedWeights(g, 0.25))), workloadOf(1e4, 1)
	large := must(small.Resized(2e5))
	before, after := small.Traffic(cost.Settings{}, w, assumed()), large.Traffic(cost.Settings{}, w.times(100), assumed())
	near(t, "follows", large.Follows, 100*small.Follows, 1e-9)
	near(t, "the busiest reader's rows", after.Hottest, before.Hottest, 1e-6)
	if grew := after.LargestPushed / before.LargestPushed; grew < 5 || grew > 100 || large.Basis != Extrapolated {
		t.Errorf("the largest account grew %g times, and the population is %s", grew, large.Basis)
	}
}

func TestIdleReadersGetNoRows(t *testing.T) {
	p, w := must(OfUsers(3e6, 0, 0.25)), workloadOf(1e6, 1)
	all := p.Traffic(cost.Settings{}, w, assumed())
	w.Active = 0.25
	some := p.Traffic(cost.Settings{}, w, assumed())
	near(t, "rows", some.Rows, all.Rows/4, 1e-9)
	near(t, "followers left out", some.Dropped, all.Rows*3/4, 1e-9)
}

func TestMissesAreThoseOfARealCacheOfThatSize(t *testing.T) {
	// A hundred popular things and ten thousand rare ones, in a list that evicts the least recently used.
	demands := []demand{{count: 100, bytes: 1, readers: 1000, rate: 1e-4, others: 1}, {count: 10_000, bytes: 1, readers: 10, rate: 1e-4, others: 1}}
	const room, requests = 300, 100_000
	random, missed := rand.New(rand.NewPCG(1, 2)), 0.0
	var recent []int
	for range requests {
		key := [...]int{random.IntN(100), 100 + random.IntN(10_000)}[random.IntN(2)]
		if i := slices.Index(recent, key); i >= 0 {
			recent = slices.Delete(recent, i, i+1)
		} else {
			missed++
		}
		recent = append(recent[max(0, len(recent)+1-room):], key)
	}
	misses, held := serve(demands, room, 1e9)
	near(t, "the share missed", misses/20, missed/requests, 0.03)
	near(t, "the bytes held", held, room, 0.03)
}
