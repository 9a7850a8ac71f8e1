package capacity

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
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
	s, h := Settings{FollowLimit: 100, PullThreshold: 150}, History{Posts: 20_000, TimelineLength: 200, PageSize: 50}
	rows := make([]float64, g.Accounts())
	var written, dropped float64
	phase := workload.Phase{Name: "p", Mix: workload.Mix{Posts: h.Posts}, Length: time.Second}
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

	got := must(OfGraph(g, workload.AuthorWeights(g, 0.25, 3))).Traffic(s, h)
	near(t, "rows written", got.Rows*h.Posts, written, 0.03)
	near(t, "rows dropped", got.Dropped*h.Posts, dropped, 0.03)
	near(t, "rows kept", got.RowsKept, kept, 0.03)
	near(t, "the hottest partition", got.Hottest*h.Posts, hottest, 0.1)
}

func TestAUserCountAgreesWithAGraphOfThatSize(t *testing.T) {
	const users = 2000
	g := must(graph.Generate(graph.Spec{Accounts: users}, 1))
	s, h := Settings{FollowLimit: 200}, History{Posts: 1e5, TimelineLength: 800, PageSize: 50}
	exact, classes := must(OfGraph(g, BiasedWeights(g, 0))).Traffic(s, h), must(OfUsers(users, 0, 0)).Traffic(s, h)
	near(t, "rows", classes.Rows, exact.Rows, 0.05)
	near(t, "readers sampled", classes.Sampled, exact.Sampled, 0.15)
	near(t, "the share lost", classes.Lost, exact.Lost, 0.2)
}

func TestPostCountsAreReadByID(t *testing.T) {
	g := must(graph.Generate(graph.Spec{Accounts: 10}, 1))
	weights, unknown, err := ReadWeights(g, strings.NewReader("id,posts\r\n"+g.ID(2)+",2\nstranger,1\n"+g.ID(2)+", 1\n"))
	if err != nil || weights[2] != 3 || unknown != 0.25 {
		t.Errorf("got %v, %g unknown, error %v", weights, unknown, err)
	}
	for text, want := range map[string]string{"a,1\nb,-1": "line 2", "a,1\nb,NaN": "line 2", "a,1,2": "an id and a number"} {
		if _, _, err := ReadWeights(g, strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadWeights(f *testing.F) {
	g := must(graph.Generate(graph.Spec{Accounts: 10}, 1))
	f.Add("id,posts\n" + g.ID(1) + ",1e3\n\"x\",4")
	f.Fuzz(func(t *testing.T, text string) {
		weights, unknown, err := ReadWeights(g, strings.NewReader(text))
		for _, w := range weights {
			if !(w >= 0) || math.IsInf(w, 0) {
				t.Fatalf("weight %g", w)
			}
		}
		if err == nil && !(unknown >= 0 && unknown <= 1) {
			t.Fatalf("unknown share %g", unknown)
		}
	})
}
