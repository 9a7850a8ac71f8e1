package workload

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/fanline/fanline/loadtest/graph"
)

func population(t *testing.T, accounts int) *Population {
	t.Helper()
	g, err := graph.Generate(graph.Spec{Accounts: accounts, Celebrities: []graph.Planted{{Count: 2, Degree: 100}}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return NewPopulation(g, DefaultMix().AuthorBias, 1)
}

func phase() Phase {
	mix := DefaultMix()
	mix.Posts, mix.Reads, mix.Follows, mix.CelebrityEvery = 300, 200, 100, Duration(10*time.Second)
	return Phase{Name: "p", Mix: mix, Length: 100 * time.Second, Celebrities: true}
}

func TestScheduleHasTheRatesAskedForInOrderOfTime(t *testing.T) {
	counts, last, sampled := map[Kind]float64{}, Op{}, 0.0
	for op := range population(t, 500).Schedule(phase()) {
		if op.At < last.At || op.Seq <= last.Seq || op.At >= phase().Length {
			t.Fatalf("%+v follows %+v", op, last)
		}
		if counts[op.Kind]++; op.Sampled {
			sampled++
		}
		last = op
	}
	for kind, want := range map[Kind]float64{Post: 20_100, Repost: 9900, Delete: 1380, Read: 20_000, Follow: 10_000, Unfollow: 660} {
		if math.Abs(counts[kind]-want) > 4*math.Sqrt(want) {
			t.Errorf("kind %d: %v, want about %v", kind, counts[kind], want)
		}
	}
	if math.Abs(sampled-2500) > 200 {
		t.Errorf("%v posts sampled, want about 2,500", sampled)
	}
}

func TestNothingHidesAWatchedPostOrUndoesASeededFollow(t *testing.T) {
	p := population(t, 500)
	sent, usedFor := map[int64]Op{}, map[int64]Kind{}
	for op := range p.Schedule(phase()) {
		sent[op.Seq] = op
		parent := sent[op.After]
		switch op.Kind {
		case Repost, Delete:
			earlier, used := usedFor[op.After]
			if parent.ID == "" || parent.ID != op.ID && parent.ID != op.Original || parent.Sampled || parent.Celebrity || used && (earlier == Delete || op.Kind == Delete) {
				t.Fatalf("%+v acts on %+v", op, parent)
			}
			usedFor[op.After] = op.Kind
		case Unfollow:
			if parent.Kind != Follow || parent.User != op.User || parent.Target != op.Target || p.graph.Has(op.User, op.Target) {
				t.Fatalf("%+v undoes %+v", op, parent)
			}
		}
	}
}

func TestArmsWithAndWithoutCelebrityPostsGetTheSameOtherLoad(t *testing.T) {
	collect := func(celebrities bool) (others []Op, celebrityTimes []time.Duration) {
		ph := phase()
		ph.Celebrities, ph.Length = celebrities, 20*time.Second
		for op := range population(t, 500).Schedule(ph) {
			if op.Seq, op.After = 0, 0; op.Celebrity {
				celebrityTimes = append(celebrityTimes, op.At)
			} else {
				others = append(others, op)
			}
		}
		return others, celebrityTimes
	}
	with, times := collect(true)
	without, none := collect(false)
	if !slices.Equal(with, without) || len(none) != 0 || !slices.Equal(times, []time.Duration{5 * time.Second, 15 * time.Second}) {
		t.Errorf("%d and %d other requests; celebrity posts at %v and %v", len(with), len(without), times, none)
	}
}

func TestATenthOfAuthorsWriteAboutFourFifthsOfPosts(t *testing.T) {
	weights := AuthorWeights(population(t, 5000).graph, DefaultMix().AuthorBias, 1)
	slices.Sort(weights)
	totals := newWeighted(weights)
	if share := 1 - totals[len(totals)*9/10]/totals.total(); math.Abs(share-0.8) > 0.05 {
		t.Errorf("the top tenth write %.2f", share)
	}
}
