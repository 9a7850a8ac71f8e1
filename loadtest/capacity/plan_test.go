package capacity

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func workloadOf(postsPerDay, reads float64) Workload {
	return Workload{
		PostsPerDay: postsPerDay, PeakFactor: 3, Reads: reads, Days: 365, TextBytes: 140, PageSize: 50, TimelineLength: 800,
		Replicas: 3, NodeVCPUs: 16, NodeDisk: 1e14, ProcessVCPUs: 4, FollowLimits: []int64{10_000, 2000, 100}, PullThresholds: []int64{0, 100_000},
		PushTarget: 10 * time.Second, MaxSampled: 0.01, MinSaving: 0.1,
	}
}

func assumed() *Costs { return Assume(ScyllaDB, 100*time.Millisecond) }

func TestTheRecommendationFollowsTheWorkload(t *testing.T) {
	large := must(OfUsers(32e6, 0, 0.25))
	impossible := workloadOf(1e8, 100)
	impossible.PushTarget = time.Millisecond
	for want, p := range map[Choice]*Plan{
		EmbeddedIsEnough: must(New(must(OfUsers(50_000, 0, 0.25)), workloadOf(25_000, 10), assumed())),
		StayLossless:     must(New(large, workloadOf(1e6, 50_000), assumed())),
		SetLimit:         must(New(large, workloadOf(1e9, 100), assumed())),
		NoneMeetsTargets: must(New(large, impossible, assumed())),
	} {
		var text strings.Builder
		if err := errors.Join(p.Page().WriteText(&text), p.Page().WriteHTML(io.Discard), json.NewEncoder(io.Discard).Encode(p)); err != nil {
			t.Fatal(err)
		}
		if p.Choice != want || !strings.HasPrefix(text.String(), "Capacity plan: "+string(want)) {
			t.Errorf("want %q, got:\n%s", want, &text)
		}
		if p.Recommended.FollowLimit == 100 {
			t.Errorf("%s: the limit samples %g of readers", want, p.Recommended.SampledShare.Value)
		}
	}
}

func TestTheNodesThatAreLeftCarryThePeak(t *testing.T) {
	w, c := workloadOf(5e8, 0), assumed()
	for _, candidate := range must(New(must(OfUsers(32e6, 0, 0.25)), w, c)).Candidates {
		room := (candidate.Nodes.Value - 1) * float64(w.NodeVCPUs) * c.Operations.Value * c.Ceiling.Value
		if load := candidate.DatabaseWrites.Value * float64(w.Replicas); load > room || load < room*0.8 {
			t.Errorf("%+v: %.0f replica writes a second on room for %.0f", candidate.Settings, load, room)
		}
	}
}

func TestATighterTargetOrSmallerDisksNeedMoreNodes(t *testing.T) {
	population, w := must(OfUsers(32e6, 0, 0.25)), workloadOf(1e8, 5000)
	base := must(New(population, w, assumed())).Lossless
	tight := must(New(population, w, Assume(ScyllaDB, 20*time.Millisecond))).Lossless
	w.NodeDisk = 1e11
	cramped := must(New(population, w, assumed())).Lossless
	if tight.Nodes.Value < 2*base.Nodes.Value || cramped.NodesSetBy != "disk" || cramped.Nodes.Value*w.NodeDisk < 2*cramped.Disk.Value {
		t.Errorf("%g nodes, %g for a tight target, and %g by %s", base.Nodes.Value, tight.Nodes.Value, cramped.Nodes.Value, cramped.NodesSetBy)
	}
}

func TestWithNothingMeasuredEveryFigureIsAssumed(t *testing.T) {
	text := string(must(json.Marshal(must(New(must(OfUsers(3e6, 0, 0.25)), workloadOf(1e6, 500), assumed())))))
	if all := strings.Count(text, `"basis":`); all == 0 || strings.Count(text, `"basis":"assumed"`) != all {
		t.Errorf("some figure claims more: %s", text)
	}
}

func TestTheChangeFeedIsOnDiskForThreeDays(t *testing.T) {
	population, w, c := must(OfUsers(1e5, 0, 0.25)), workloadOf(1e6, 0), assumed()
	with := must(New(population, w, c)).Lossless.Disk.Value
	size := c.CQL.Change.Value
	c.CQL.Change.Value = 0
	near(t, "its size", with-must(New(population, w, c)).Lossless.Disk.Value, 3*w.PostsPerDay*size*float64(w.Replicas), 1e-6)
}

func TestBadInputIsRefusedByName(t *testing.T) {
	population := must(OfUsers(1000, 0, 0))
	plan := func(c *Costs, change func(*Workload)) error {
		w := workloadOf(1000, 1)
		change(&w)
		_, err := New(population, w, c)
		return err
	}
	for want, err := range map[string]error{
		"peak factor":   plan(assumed(), func(w *Workload) { w.PeakFactor = 0.5 }),
		"negative":      plan(assumed(), func(w *Workload) { w.FollowLimits = []int64{-1} }),
		"idle cluster":  plan(Assume(ScyllaDB, time.Millisecond), func(*Workload) {}),
		"db.operations": assumed().Set("db.speed", 1),
		"from 0 to 1":   assumed().Set("page.cacheHits", 2),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAVeryLargeAccountMustBePulled(t *testing.T) {
	p := must(New(must(OfUsers(32e6, 20e6, 0.25)), workloadOf(1e7, 5000), assumed()))
	if pushed := p.Candidates[0]; p.Recommended.PullThreshold == 0 || len(pushed.Problems) != 1 || pushed.Problems[0] != "slow push" {
		t.Errorf("recommended %+v; always pushing has the problems %q", p.Recommended.Settings, pushed.Problems)
	}
}

func TestALimitIsRecommendedOnlyIfItSavesEnoughAgainstLossless(t *testing.T) {
	population := must(OfUsers(32e6, 0, 0.25))
	for reads := 2000.0; reads <= 30_000; reads += 2000 {
		p := must(New(population, workloadOf(9e7, reads), assumed()))
		if saved := 1 - p.Recommended.VCPUs.Value/p.Lossless.VCPUs.Value; p.Choice == SetLimit && len(p.Lossless.Problems) == 0 && saved < p.Workload.MinSaving {
			t.Errorf("at %v reads a second, a limit of %d saves only %.3f", reads, p.Settings.FollowLimit, saved)
		}
	}
}
