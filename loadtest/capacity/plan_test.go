package capacity

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/loadtest/cost"
)

func workloadOf(postsPerDay, reads float64) Workload {
	return Workload{
		PostsPerDay: postsPerDay, PeakFactor: 3, Reads: reads, Days: 365, TextBytes: 140, PageSize: 50, TimelineLength: 800, Active: 1, CacheMiB: 4096,
		Replicas: 3, NodeVCPUs: 16, NodeDisk: 1e14, ProcessVCPUs: 4, FollowLimits: []int64{10_000, 2000, 100}, PullThresholds: []int64{0, 100_000},
		PushTarget: 10 * time.Second, MaxSampled: 0.01, MinSaving: 0.1,
	}
}

// chosen is New without the summary, which takes most of the time.
func chosen(p *Population, w Workload, c *Costs) *Plan {
	w.FollowLimits, w.PullThresholds = loosestFirst(append([]int64{0}, w.FollowLimits...)), loosestFirst(w.PullThresholds)
	return choose(p, w, c)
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
	for _, candidate := range chosen(must(OfUsers(32e6, 0, 0.25)), w, c).Candidates {
		room := (candidate.Nodes.Value - 1) * float64(w.NodeVCPUs) * c.Operations.Value * c.Ceiling.Value
		if load := candidate.DatabaseWrites.Value * float64(w.Replicas); load > room || load < room*0.8 {
			t.Errorf("%+v: %.0f replica writes a second on room for %.0f", candidate.Settings, load, room)
		}
	}
}

func TestATighterTargetOrSmallerDisksNeedMoreNodes(t *testing.T) {
	population, w := must(OfUsers(32e6, 0, 0.25)), workloadOf(1e8, 5000)
	base := chosen(population, w, assumed()).Lossless
	tight := chosen(population, w, Assume(ScyllaDB, 20*time.Millisecond)).Lossless
	w.NodeDisk = 1e11
	cramped := chosen(population, w, assumed()).Lossless
	if tight.Nodes.Value < 2*base.Nodes.Value || cramped.NodesSetBy != "disk" || 0.7*cramped.Nodes.Value*w.NodeDisk < cramped.Disk.Value {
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
	with := chosen(population, w, c).Lossless.Disk.Value
	size := c.CQL[3].Value
	c.CQL[3].Value = 0
	near(t, "its size", with-chosen(population, w, c).Lossless.Disk.Value, 3*w.PostsPerDay*size*float64(w.Replicas), 1e-6)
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
		"--peak-factor must be from 1 to 1,000 times the mean": plan(assumed(), func(w *Workload) { w.PeakFactor = 0.5 }),
		"--follow-limits": plan(assumed(), func(w *Workload) { w.FollowLimits = []int64{-1} }),
		"idle cluster":    plan(Assume(ScyllaDB, time.Millisecond), func(*Workload) {}),
		"db.operations":   assumed().Set("db.speed", 1),
		"from 0 to 1":     assumed().Set("page.repostShare", 2),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAVeryLargeAccountMustBePulled(t *testing.T) {
	p := chosen(must(OfUsers(32e6, 20e6, 0.25)), workloadOf(1e7, 5000), assumed())
	if pushed := p.Candidates[0]; p.Recommended.PullThreshold == 0 || len(pushed.Problems) != 1 || pushed.Problems[0] != "slow push" {
		t.Errorf("recommended %+v; always pushing has the problems %q", p.Recommended.Settings, pushed.Problems)
	}
}

func TestALimitMustSaveEnoughAndTheSizeOfANodeDoesNotDecideIt(t *testing.T) {
	population, limited := must(OfUsers(32e6, 0, 0.25)), 0
	for posts := 5e7; posts < 1e9; posts *= 2 {
		w := workloadOf(posts, 2000)
		p := chosen(population, w, assumed())
		if saved := 1 - p.Recommended.expense/p.Lossless.expense; p.Choice == SetLimit {
			if limited++; len(p.Lossless.Problems) == 0 && saved < w.MinSaving {
				t.Errorf("at %v posts a day, a limit of %d saves only %.3f", posts, p.Settings.FollowLimit, saved)
			}
		}
		w.NodeVCPUs, w.NodeDisk = 64, 1e12
		if other := chosen(population, w, assumed()); other.Settings != p.Settings {
			t.Errorf("at %v posts a day, other nodes change %+v to %+v", posts, p.Settings, other.Settings)
		}
	}
	if limited == 0 {
		t.Error("no workload got a limit")
	}
}

func TestAReaderWhoGetsThousandsOfPostsASecondIsAHotShard(t *testing.T) {
	p := chosen(must(OfUsers(32e6, 0, 0.25)), workloadOf(2e9, 0), assumed())
	if !slices.Contains(p.Lossless.Problems, "hot shard") || p.Choice != SetLimit {
		t.Errorf("%s; lossless has %g rows a second to one reader, and the problems %q", p.Choice, p.Lossless.Hottest.Value, p.Lossless.Problems)
	}
}

func TestEveryKindOfWorkAndASmallerCacheCostReads(t *testing.T) {
	population, w := must(OfUsers(5e6, 0, 0.25)), workloadOf(1e7, 2000)
	base := population.Size(cost.Settings{}, w, assumed())
	for name, change := range map[string]func(*Workload){
		"a smaller cache": func(w *Workload) { w.CacheMiB = 64 }, "refreshes": func(w *Workload) { w.Refreshes = 1000 }, "streams": func(w *Workload) { w.Streams = 1e5 },
		"lists": func(w *Workload) { w.ListReads = 1000 }, "topics": func(w *Workload) { w.TopicReads = 1000 },
	} {
		changed := w
		if change(&changed); population.Size(cost.Settings{}, changed, assumed()).DatabaseReads.Value < base.DatabaseReads.Value+2000 {
			t.Errorf("%s cost too little", name)
		}
	}
}

func TestTheSummaryNarrowsWithWhatIsKnownAndAgreesWithPlansOfOtherSizes(t *testing.T) {
	population, w := must(OfUsers(32e6, 0, 0.25)), workloadOf(9e7, 6000)
	known := must(New(population, w, assumed())).Summary
	w.NotGiven, w.NodePrice, w.ProcessPrice = []string{"--posts-per-day", "--reads", "--authors"}, 1000, 100
	p := must(New(population, w, assumed()))
	s, r := p.Summary, p.Recommended
	if s.Nodes.Low >= known.Nodes.Low || s.Nodes.High <= known.Nodes.High || s.Nodes.Likely != r.Nodes.Value || len(s.Drivers) != 3 {
		t.Errorf("with guesses %+v, and without %+v", s, known)
	}
	if known.MonthlyCost != nil || s.MonthlyCost.Likely != 1000*r.Nodes.Value+100*(r.API.Value+r.Workers.Value) {
		t.Errorf("with prices %+v, and without %+v", s.MonthlyCost, known.MonthlyCost)
	}
	for times, embedded := range map[float64]bool{0.9: true, 1.1: false} {
		users := math.Round(times * s.ClusterFrom)
		if got := chosen(must(OfUsers(users, 0, 0.25)), w.times(users/32e6), assumed()).Choice; (got == EmbeddedIsEnough) != embedded {
			t.Errorf("a cluster is needed from %g users, but for %g: %s", s.ClusterFrom, users, got)
		}
	}
}

func TestPullIsNeededFromWhereAlwaysPushingIsWorse(t *testing.T) {
	w := workloadOf(9e7, 6000)
	from := must(New(must(OfUsers(32e6, 20e6, 0.25)), w, assumed())).Summary.PullFrom
	for times, needed := range map[float64]bool{0.9: false, 1.1: true} {
		users := math.Round(times * from)
		if p := chosen(must(OfUsers(users, math.Floor(users*20/32), 0.25)), w.times(users/32e6), assumed()); p.needsPull != needed {
			t.Errorf("pull is needed from %g users, but for %g: %+v", from, users, p.Candidates[0])
		}
	}
}

func TestWhereTheAnswerFlipsDependsOnNeitherThePlannedSizeNorTheCandidates(t *testing.T) {
	flips := func(users float64, thresholds ...int64) Summary {
		w := workloadOf(users/2, users/6000)
		w.NodeDisk, w.Active, w.PullThresholds = 3e12, 0.5, thresholds
		return must(New(must(OfUsers(users, 0, 0.25)), w, assumed())).Summary
	}
	want := flips(7e6, 0, 100_000)
	for name, got := range map[string]Summary{"fewer users": flips(1e6, 0, 100_000), "more users": flips(1e8, 0, 100_000), "one threshold": flips(7e6, 100_000)} {
		near(t, name+": a cluster", got.ClusterFrom, want.ClusterFrom, 0.05)
		near(t, name+": pull", got.PullFrom, want.PullFrom, 0.05)
	}
}

func TestALimitThatSavesNoneOfTheCallersNodesSaysSoFirst(t *testing.T) {
	for disk, warns := range map[float64]bool{1e12: true, 1e14: false} {
		w := workloadOf(9e7, 6000)
		w.NodeDisk, w.PullThresholds = disk, []int64{10_000}
		p := chosen(must(OfUsers(32e6, 20e6, 0.25)), w, assumed())
		if text := strings.Join(p.answer().Text, " "); p.Choice != SetLimit || strings.Contains(text, "it saves none") != warns {
			t.Errorf("with disks of %g: %s: %s", disk, p.Choice, text)
		}
	}
}

func TestTheLargestAccountThatIsAllowedCanGrow(t *testing.T) {
	if _, err := must(OfUsers(101, 91, 0.25)).Resized(1e9); err != nil {
		t.Error(err)
	}
}

func TestWorkThatCostsNothingStillGivesNumbers(t *testing.T) {
	c := assumed()
	c.Embedded.scale(0)
	if _, err := json.Marshal(chosen(must(OfUsers(1000, 0, 0)), workloadOf(10, 0), c)); err != nil {
		t.Error(err)
	}
}

func TestTheSmallestClusterGetsNoLimit(t *testing.T) {
	w, c := workloadOf(9e7, 6000).times(1.5/32), assumed()
	w.FollowLimits, c.EmbeddedCores.Value = []int64{1000}, 1
	w.MaxSampled = 0.05
	if p := chosen(must(OfUsers(1.5e6, 0, 0.25)), w, c); p.Choice != StayLossless || p.Recommended.Nodes.Value != 3 {
		t.Errorf("%s, on %g nodes", p.Choice, p.Recommended.Nodes.Value)
	}
}

func TestALosslessPlanNamesTheNextSizeThatHasALimit(t *testing.T) {
	w := workloadOf(9e7, 6000)
	w.Active, w.FollowLimits, w.PullThresholds = 0.5, []int64{2000, 1000}, []int64{10_000}
	s := must(New(must(OfUsers(32e6, 20e6, 0.25)), w, assumed())).Summary
	i := slices.IndexFunc(s.Growth, func(g Step) bool { return g.FollowLimit > 0 })
	if i < 1 || s.LimitFrom <= s.Growth[i-1].Users || s.LimitFrom > s.Growth[i].Users {
		t.Errorf("a limit from %g users, and the growth %+v", s.LimitFrom, s.Growth)
	}
}
