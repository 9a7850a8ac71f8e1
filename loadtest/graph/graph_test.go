package graph

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
)

func generate(t *testing.T, s Spec, seed uint64) *Graph {
	t.Helper()
	g, err := Generate(s, seed)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestShapesGiveTheMeansAndTailsThatWereNotFitted(t *testing.T) {
	for _, c := range []struct {
		shape               Shape
		mean, edgesOver2000 float64
	}{{BlueskyFollows(), 65, 0.31}, {BlueskyFollowers(), 92, 0.51}} {
		var all, over float64
		degrees := c.shape.Degrees(500_000, math.MaxInt)
		for _, d := range degrees {
			if all += float64(d); d > 2000 {
				over += float64(d)
			}
		}
		if mean := all / float64(len(degrees)); math.Abs(mean/c.mean-1) > 0.1 || math.Abs(over/all-c.edgesOver2000) > 0.05 {
			t.Errorf("mean %.1f with %.2f of edges over 2,000; want about %v and %v", mean, over/all, c.mean, c.edgesOver2000)
		}
	}
}

func TestGeneratedGraphHasBlueskysPercentiles(t *testing.T) {
	s := generate(t, Spec{Accounts: 10_000}, 1).Stats()
	near := func(got, want int) bool { return math.Abs(float64(got)/float64(want)-1) < 0.35 }
	if f := s.Follows; f.P50 != 6 || !near(f.P90, 100) || !near(f.P99, 890) {
		t.Errorf("follows: %+v", f)
	}
	// Heavy followers lift the least followed accounts of so small a graph, but its mean and its tail hold.
	if f := s.Followers; !near(int(f.Mean), 92) || !near(f.P99, 1400) || f.P50 > 30 {
		t.Errorf("followers: %+v", f)
	}
}

func TestBothDirectionsAgreeWithNoSelfLoopsOrRepeatedIDs(t *testing.T) {
	g := generate(t, Spec{Accounts: 300, HeavyFollowers: []Planted{{2, 400}}, Celebrities: []Planted{{1, 1000}}}, 7)
	edges := 0
	for a, b := range g.All() {
		if edges++; a == b || !slices.Contains(g.Followers(b), a) {
			t.Fatalf("edge %d to %d is a self-loop or is missing from the followers", a, b)
		}
	}
	ids, followers := map[string]bool{}, 0
	for a := range Account(g.Accounts()) {
		followers += len(g.Followers(a))
		if ids[g.ID(a)] = true; len(g.ID(a)) != 32 {
			t.Fatalf("id %q is not 32 bytes", g.ID(a))
		}
	}
	if followers != edges || edges != g.Edges() || len(ids) != g.Accounts() {
		t.Errorf("%d edges, %d followers, %d ids; stats %+v", edges, followers, len(ids), g.Stats())
	}
}

func TestPlantedDegreesAreExactEvenPastTheOrdinaryAccounts(t *testing.T) {
	g := generate(t, Spec{Accounts: 300, HeavyFollowers: []Planted{{1, 400}, {1, 250}}, Celebrities: []Planted{{1, 1000}, {1, 50}}}, 7)
	heavy, celebrities := g.Heaviest(2), g.Celebrities()
	got := []int{len(g.Follows(heavy[0])), len(g.Follows(heavy[1])), len(g.Followers(celebrities[0])), len(g.Followers(celebrities[1]))}
	if !slices.Equal(got, []int{400, 250, 1000, 50}) || g.Active() != 302 || !g.Has(heavy[1], celebrities[1]) {
		t.Errorf("degrees %v, %d active", got, g.Active())
	}
}

func TestTheSeedDeterminesTheGraph(t *testing.T) {
	spec := Spec{Accounts: 200}
	a, same, other := generate(t, spec, 1), generate(t, spec, 1), generate(t, spec, 2)
	if !slices.Equal(a.follows.to, same.follows.to) || a.ID(5) != same.ID(5) || slices.Equal(a.follows.to, other.follows.to) {
		t.Error("one seed must give one graph, and another seed another")
	}
}

func TestAnOversizedGraphIsRefusedBeforeAnyWork(t *testing.T) {
	for _, s := range []Spec{{Accounts: 50_000_000}, {Accounts: 100, Celebrities: []Planted{{1000, 1_000_000}}}, Spec{Accounts: 100}.Scaled(1e30)} {
		if _, err := Generate(s, 1); err == nil {
			t.Errorf("%+v was accepted", s)
		}
	}
}

func TestReadingDropsSelfLoopsAndRepeats(t *testing.T) {
	g, err := read(t.Context(), strings.NewReader("follower,followee\na,b\na,b\nc,c\nb,a\nd,a\n"), "")
	if err != nil || g.Edges() != 3 || g.Accounts() != 3 || g.WithPrefix("x-").ID(0) != "x-a" || len(g.Followers(0)) != 2 {
		t.Fatalf("got %+v, %v", g, err)
	}
	if _, err := read(t.Context(), strings.NewReader("follower,followee\na,a\n"), ""); err == nil {
		t.Error("a file of self-loops made a graph")
	}
}

func TestARealGraphHasItsKnownDegrees(t *testing.T) {
	g, err := ReadFile(t.Context(), testenv.Graph(t, "soc-sign-bitcoinotc.csv"), "")
	if err != nil {
		t.Fatal(err)
	}
	if s := g.Stats(); s.Edges != 35_592 || s.Followers.Max != 535 || s.Follows.Max != 763 || g.ID(g.Heaviest(1)[0]) != "35" {
		t.Errorf("%+v", s)
	}
}
