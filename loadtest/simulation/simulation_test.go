package simulation

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/hotshard"
)

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %g, want %g within %g%%", name, got, want, 100*tolerance)
	}
}

// onePost is a post to followers who are not sampled.
func onePost(followers int) load {
	return load{seconds: 1e3, posts: []post{{followers: followers}}, audience: func(p post, _ *rand.Rand) []int32 {
		audience := make([]int32, p.followers)
		for i := range audience {
			audience[i] = anonymous
		}
		return audience
	}}
}

func never() cost.Trim { return cost.Trim{Every: math.Inf(1)} }

func small() Assumptions {
	a := Bluesky()
	a.Users, a.Writes, a.Seconds, a.FollowLimit, a.PullThreshold = 200_000, 20_000, 0.5, 200, 5000
	a.Cluster.Shards, a.Cluster.Workers = 24, 2
	return a
}

func TestAShardQueuesAsTheoryPredicts(t *testing.T) {
	// With Poisson arrivals and a fixed service time, the mean wait is load/(2(1-load)) services.
	const service, load = 1e-3, 0.7
	d := newDatabase(Cluster{Shards: 1, Replicas: 1, Cores: 1, Service: service}, never(), 1)
	random := rand.New(rand.NewPCG(1, 2))
	for now := 0.0; d.writes < 300_000; now += random.ExpFloat64() * service / load {
		d.write(now, partition{})
	}
	near(t, "the mean latency", d.waited/float64(d.writes), service*(1+load/(2*(1-load))), 0.03)
}

func TestAnIdleClusterHasNoSlowWrites(t *testing.T) {
	c := Bluesky().Cluster
	d := newDatabase(c, c.RangeTrim, 1)
	for i := range 60_000 {
		d.write(float64(i), partition{token: uint32(i) * 2654435761})
	}
	near(t, "the slowest", d.sample.Histogram().Quantile(1).Seconds(), c.WriteMean, 0.01)
}

func TestLongTrimsShareWhatShortWorkLeaves(t *testing.T) {
	for _, c := range []struct {
		cores, owed float64
		want        []float64
	}{{1, 0, []float64{1, 5}}, {1, 4, []float64{3, 7}}, {8, 0, []float64{1}}, {1, 9, []float64{1, 4, 8}}} {
		s := shard{trims: []float64{1, 4, 8}, owed: c.owed}
		if s.run(7, c.cores); !slices.Equal(s.trims, c.want) {
			t.Errorf("%+v: left %v", c, s.trims)
		}
	}
}

func TestLossPaysOnlyWhereTrimsScanDeadRows(t *testing.T) {
	cut := func(tombstones float64) float64 {
		a := small()
		a.Bots, a.BotFollows, a.Seconds, a.Cluster.Tombstones = 10, a.Users/2, 2, tombstones
		arms, err := a.play(t.Context(), a.arms()[:2], 2)
		if err != nil {
			t.Fatal(err)
		}
		return 1 - arms[1].WholeP99/arms[0].WholeP99
	}
	if without, with := cut(0), cut(4*3600); without > 0.4 || with < 0.8 {
		t.Errorf("loss cut P99 by %.2f with no dead rows, and by %.2f with four hours'", without, with)
	}
}

func TestTheModelPredictsThePublishedHotShard(t *testing.T) {
	runs, err := hotshard.ReadAll([]string{"../../docs/results/hot-shard.json"})
	if err != nil {
		t.Fatal(err)
	}
	check, err := CheckHotShard(t.Context(), runs)
	if err != nil {
		t.Fatal(err)
	}
	fitted, within := check.Arms[0].Cluster, 0
	near(t, "a trim's cost", cost.RowTrim, fitted.RowTrim.Cost, 0.1)
	near(t, "the trims overtaken", cost.Overtaken, fitted.Overtaken, 0.1)
	near(t, "a dead row's cost", cost.DeadRow, fitted.RowTrim.DeadRow, 0.1)
	near(t, "the slice", cost.SliceSeconds, fitted.Slice, 0.1)
	for _, a := range check.Arms {
		// The measured points lie a thousand times apart. docs/simulation.md gives each error.
		near(t, a.Measured.Name, a.Simulated.WholeP99, a.Measured.WholeP99, 2.0/3)
		if !a.Fitted && math.Abs(a.Simulated.WholeP99/a.Measured.WholeP99-1) <= 0.3 {
			within++
		}
	}
	if within < 3 {
		t.Errorf("only %d predictions are within 30%%: %+v", within, check.Arms)
	}
}

func TestAQuorumHidesOneBusyReplicaButNotTwo(t *testing.T) {
	d := newDatabase(Cluster{Shards: 3, Replicas: 3, Cores: 1, Service: 1}, never(), 1)
	d.shards[1].freeAt = 100
	near(t, "a write past one busy replica", d.write(0, partition{token: 7}), 1, 1e-9)
	d.shards[2].freeAt = 50
	near(t, "a write past two", d.write(0, partition{token: 7}), 51, 1e-9)
}

func TestTrimsAddTheirCostToTheShards(t *testing.T) {
	d := newDatabase(Cluster{Shards: 3, Replicas: 3, Cores: 1, Service: 1}, cost.Trim{Every: 10, Cost: 8, DeadRow: 0.01}, 1)
	for range 50_000 {
		d.write(0, partition{dead: 2000})
	}
	near(t, "the work of a write", (d.shards[0].work+d.shards[1].work+d.shards[2].work)/50_000, 3+(28+2)/10.0, 0.02)
}

func TestClassicWaitsForEachPageAndThePipelineDoesNot(t *testing.T) {
	c := Cluster{Shards: 100, Replicas: 1, Cores: 1, Service: 1e-9, WriteMean: 1, RangeTrim: never(), Workers: 16, Store: cqlStore()}
	c.Store.FirstStep = 0
	took := func(arm Arm) float64 {
		o, err := simulate(t.Context(), onePost(64_000), c, arm, 1)
		if err != nil || o.RowsWritten != 64_000 {
			t.Fatalf("%d rows written, error %v", o.RowsWritten, err)
		}
		return o.WholeP99
	}
	// Seven fetches, and 64 rounds of 1,000 writes.
	near(t, "classic", took(Arm{Classic: true}), acceptQueries+7+64, 2e-3)
	// Sixteen ranges at once, each two reads, one fetch and 4,000 rows in rounds of 256.
	near(t, "the pipeline", took(Arm{}), acceptQueries+2+1+16, 2e-3)
}

func TestAnAudienceHasEveryFollowerOnce(t *testing.T) {
	l, err := syntheticLoad(small())
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range l.posts {
		audience, seen := l.audience(p, rand.New(rand.NewPCG(1, 1))), map[int32]bool{}
		for _, i := range audience {
			if seen[i] && i != anonymous {
				t.Fatalf("reader %d gets one post twice", i)
			}
			seen[i] = true
		}
		if len(audience) != p.followers {
			t.Fatalf("%d of %d followers", len(audience), p.followers)
		}
	}
}

func TestAStudyAccountsForEveryRowAndRepeatsExactly(t *testing.T) {
	a := small()
	a.Writes, a.Cluster.Shards = 200_000, 120
	s, err := Run(t.Context(), a, false)
	if err != nil {
		t.Fatal(err)
	}
	classic, lossy, pipeline, full := s.Arms[0], s.Arms[1], s.Arms[3], s.Arms[5]
	near(t, "lossless rows", float64(classic.RowsWritten), a.Writes*a.Seconds, 0.3)
	for _, o := range []Outcome{lossy, pipeline} {
		if o.RowsDropped == 0 || o.RowsWritten+o.RowsDropped != classic.RowsWritten {
			t.Errorf("%s wrote %d and dropped %d of %d rows", o.Name, o.RowsWritten, o.RowsDropped, classic.RowsWritten)
		}
	}
	if full.RowsWritten+full.RowsDropped > classic.RowsWritten || full.LargePost > pipeline.LargePost/2 || lossy.HottestPartition >= classic.HottestPartition {
		t.Errorf("pull or loss saved nothing: %+v", s.Arms)
	}
	for _, o := range s.Arms {
		if o.whole.Count() != int64(o.Posts) {
			t.Errorf("%s finished %d of %d posts", o.Name, o.whole.Count(), o.Posts)
		}
	}
	if again, _ := Run(t.Context(), a, false); !reflect.DeepEqual(s, again) {
		t.Error("the same assumptions gave another study")
	}
}

func TestTheReportIsLabelledAndNamesEveryVariation(t *testing.T) {
	a := small()
	a.Users, a.FollowLimit = 20_000, 1000
	s, err := Run(t.Context(), a, true)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := errors.Join(s.Page().WriteText(&text), s.Page().WriteHTML(io.Discard)); err != nil {
		t.Fatal(err)
	}
	for _, v := range append(variations(), variation{name: "Fan-out at scale: simulated"}, variation{name: "down over 96%"}) {
		if !strings.Contains(text.String(), v.name) {
			t.Errorf("the report lacks %q", v.name)
		}
	}
}

func TestBadAssumptionsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Assumptions){
		"shards":           func(a *Assumptions) { a.Cluster.Shards = 2 },
		"tombstones":       func(a *Assumptions) { a.Cluster.Tombstones = -1 },
		"writes":           func(a *Assumptions) { a.Writes = math.NaN() },
		"200,000,000 rows": func(a *Assumptions) { a.Seconds = 1000 },
		"bot":              func(a *Assumptions) { a.Bots = 1 },
	} {
		a := Bluesky()
		change(&a)
		if _, err := Run(t.Context(), a, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestCancellingEndsAStudy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, small(), true); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
