package runner

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func phaseOf(length time.Duration) workload.Phase {
	mix := workload.DefaultMix()
	mix.Posts, mix.Reads, mix.Follows, mix.Probes = 100, 300, 0, 100
	return workload.Phase{Name: "p", Mix: mix, Length: length, Celebrities: true}
}

func measure(t *testing.T, r *Runner, phase workload.Phase) result.Measurement {
	t.Helper()
	m, err := r.Measure(t.Context(), "", phase)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func scheduled(r *Runner, phase workload.Phase, kind workload.Kind) (n int64) {
	for op := range r.Population.Schedule(phase) {
		if op.Kind == kind {
			n++
		}
	}
	return n
}

func TestAPauseShowsInP99OfEveryRequestThatWasDueDuringIt(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	const pause = 500 * time.Millisecond
	start := sync.OnceValue(time.Now)
	server := &knownServer{before: func(context.Context, any) error {
		if since := time.Since(start()); since > pause && since < 2*pause {
			time.Sleep(2*pause - since)
		}
		return nil
	}}
	m := measure(t, server.runner(t, graph.Spec{Accounts: 100}), phaseOf(4*pause))

	// A quarter of the requests are due in the pause, and wait for an even spread of it: P99 is 96% of the pause and
	// P90 is 60%. A generator that waited for each reply would have one slow request, and both near zero.
	for _, metric := range []scenario.Metric{scenario.TimelineRead, scenario.PostAck, scenario.PostVisible} {
		h := m.Timings[metric].Histogram
		if p99, p90 := h.Quantile(0.99), h.Quantile(0.9); p99 < pause*8/10 || p90 < pause*4/10 {
			t.Errorf("%s: P99 %v and P90 %v hide a pause of %v", metric, p99, p90, pause)
		}
	}
}

func TestVisibleTimeWaitsForTheSlowFollowersOfALargeAccount(t *testing.T) {
	t.Parallel()
	const slow = 300 * time.Millisecond
	server := &knownServer{delay: func(reader string) time.Duration { return slow * time.Duration(xxhash.Sum64String(reader)%2) }}
	r := server.runner(t, graph.Spec{Accounts: 100, Celebrities: []graph.Planted{{Count: 1, Degree: 1000}}})
	phase := phaseOf(500 * time.Millisecond)
	phase.Mix.CelebrityEvery = workload.Duration(50 * time.Millisecond)
	visible := measure(t, r, phase).Timings[scenario.CelebrityVisible]
	if fastest := visible.Histogram.Quantile(0); visible.Count != 8 || visible.Errors() != 0 || fastest < slow*99/100 {
		t.Errorf("the fastest of %d posts took %v, though half of the followers wait %v", visible.Count, fastest, slow)
	}
}

func TestAPostThatNeverArrivesStaysInTheStatistics(t *testing.T) {
	t.Parallel()
	r := (&knownServer{delay: func(string) time.Duration { return time.Hour }}).runner(t, graph.Spec{Accounts: 100})
	r.Limits.Visible = workload.Duration(200 * time.Millisecond)
	visible := measure(t, r, phaseOf(500*time.Millisecond)).Timings[scenario.PostVisible]
	if p50, atLeast := visible.Quantile(0.5); visible.Count == 0 || visible.TimedOut != visible.Count || p50 < 199*time.Millisecond || !atLeast {
		t.Errorf("%+v", visible)
	}
}

func TestAQuickFailureCountsAsTheWholeTimeLimit(t *testing.T) {
	t.Parallel()
	r := (&knownServer{before: func(_ context.Context, request any) error {
		if _, ok := request.(*fanlinev1.CreatePostRequest); ok {
			return status.Error(codes.ResourceExhausted, "busy")
		}
		return nil
	}}).runner(t, graph.Spec{Accounts: 100})
	m := measure(t, r, phaseOf(300*time.Millisecond))
	ack, visible := m.Timings[scenario.PostAck], m.Timings[scenario.PostVisible]
	if ack.Count == 0 || ack.Failed != ack.Count || ack.P50 < 9990 || m.Errors["post acknowledgement: ResourceExhausted"] != ack.Count || m.Achieved.Posts != 0 {
		t.Errorf("%+v, errors %v", ack, m.Errors)
	}
	if served, refused := m.Served[scenario.PostAck], m.Refused[scenario.PostAck]; served.Count != 0 || refused.Count != ack.Count || refused.P50 >= ack.P50 {
		t.Errorf("served %+v, refused %+v", served, refused)
	}
	if visible.Count == 0 || visible.Failed != visible.Count {
		t.Errorf("posts that failed left post-to-visible: %+v", visible)
	}
}

func TestAPostWhoseReplyWasLostIsStillWatched(t *testing.T) {
	t.Parallel()
	r := (&knownServer{lostReply: status.Error(codes.DeadlineExceeded, "late")}).runner(t, graph.Spec{Accounts: 100})
	m := measure(t, r, phaseOf(300*time.Millisecond))
	if ack, visible := m.Timings[scenario.PostAck], m.Timings[scenario.PostVisible]; ack.TimedOut != ack.Count || visible.Count == 0 || visible.Errors() != 0 {
		t.Errorf("acknowledgements %+v, visible %+v", ack, visible)
	}
}

func TestRequestsThatCouldNotBeSentAreCountedAndInvalidateTheRun(t *testing.T) {
	t.Parallel()
	r := (&knownServer{before: func(ctx context.Context, _ any) error {
		<-ctx.Done()
		return nil
	}}).runner(t, graph.Spec{Accounts: 100})
	r.Limits.InFlight, r.Limits.Request, r.HeavyAbove = 10, workload.Duration(200*time.Millisecond), 1000
	r.Limits.Visible = r.Limits.Request
	phase := phaseOf(500 * time.Millisecond)
	m := measure(t, r, phase)
	reads := m.Timings[scenario.TimelineRead]
	if reads.Count != scheduled(r, phase, workload.Read) || reads.Dropped == 0 || reads.TimedOut == 0 || reads.Errors() != reads.Count {
		t.Errorf("%+v", reads)
	}
	if !strings.Contains(strings.Join(m.Invalid, " "), "never sent") {
		t.Errorf("invalid: %q", m.Invalid)
	}
}

func TestALateGeneratorInvalidatesTheRun(t *testing.T) {
	t.Parallel()
	r := (&knownServer{}).runner(t, graph.Spec{Accounts: 100})
	r.Limits.SendLag = 1
	if m := measure(t, r, phaseOf(200*time.Millisecond)); !strings.Contains(strings.Join(m.Invalid, " "), "sent late") {
		t.Errorf("invalid: %q", m.Invalid)
	}
}

func TestUnderSamplingProbesAreKeptAndDerivedRowsMatchTheServer(t *testing.T) {
	t.Parallel()
	r := (&knownServer{followLimit: 40}).runner(t, graph.Spec{Accounts: 160, HeavyFollowers: []graph.Planted{{Count: 5, Degree: 160}}})
	phase := phaseOf(time.Second)
	phase.Mix.Posts, phase.Mix.Reads, phase.Mix.Probes = 400, 0, 200
	m := measure(t, r, phase)
	d := m.Derived
	if errors, _ := m.Timings.Errors(); errors != 0 || d.RowsDropped == 0 || d.RowsWritten != m.Server.RowsWritten || d.RowsDropped != m.Server.RowsDropped {
		t.Errorf("%d errors; derived %+v, counted %+v", errors, d, m.Server)
	}
	var onShards, offered, seen float64
	for _, rate := range d.Shards {
		onShards += rate * m.Seconds
	}
	for _, reader := range m.HeavyReaders {
		offered, seen = offered+float64(reader.Offered), seen+float64(reader.Seen)
	}
	if math.Round(onShards) != float64(d.RowsWritten) || offered < 500 || math.Abs(seen/offered-0.25) > 0.06 {
		t.Errorf("%v rows on shards of %d; heavy readers saw %v of %v, and should keep a quarter", onShards, d.RowsWritten, seen, offered)
	}
}

func TestTotalsAreSubtractedNodeByNode(t *testing.T) {
	node := func(name string, rows int64) *fanlinev1.NodeStats {
		return &fanlinev1.NodeStats{Node: name, RowsWritten: rows, FanoutPage: &fanlinev1.Histogram{Micros: []int64{7}, Counts: []int64{rows}}}
	}
	got := between(
		&fanlinev1.Stats{Nodes: []*fanlinev1.NodeStats{node("stays", 100), node("dies", 500)}},
		&fanlinev1.Stats{Nodes: []*fanlinev1.NodeStats{node("joins", 3), node("stays", 110)}},
	)
	if got.RowsWritten != 13 || got.page.Count() != 13 || got.lost != 1 {
		t.Errorf("%+v", got)
	}
}

func TestPartitionsAreCountedOrExplained(t *testing.T) {
	count := func(err error, posts ...int64) *result.Database {
		r := &Runner{Config: Config{Partitions: func(context.Context) (reads, writes map[string]int64, _ error) {
			reads, posts = map[string]int64{"posts": posts[0], "quiet": 9}, posts[1:]
			return reads, nil, err
		}}}
		return r.countPartitions(t.Context())()
	}
	if d := count(nil, 10, 25); d.Reads.Total != 15 || len(d.Reads.ByTable) != 1 || d.Unavailable != "" {
		t.Errorf("%+v", d.Reads)
	}
	for want, d := range map[string]*result.Database{"system_views": count(errors.ErrUnsupported, 0), "went down": count(nil, 25, 10)} {
		if d.Reads != nil || !strings.Contains(d.Unavailable, want) {
			t.Errorf("%+v, want %q", d, want)
		}
	}
}

func TestIdleReadersAreNeverReadAndMustBeSkipped(t *testing.T) {
	t.Parallel()
	server := &knownServer{}
	r := server.runner(t, graph.Spec{Accounts: 160, HeavyFollowers: []graph.Planted{{Count: 5, Degree: 160}}})
	r.Population, _ = r.Population.WithActive(0.3)
	r.SkipsIdle = true
	server.before = func(_ context.Context, request any) error {
		if read, ok := request.(*fanlinev1.GetTimelineRequest); ok && r.Population.Idle(server.accounts[read.GetUser()]) {
			t.Errorf("%s is idle, and was read", read.GetUser())
		}
		return nil
	}
	m := measure(t, r, phaseOf(time.Second))
	// This server skips nobody.
	if d := m.Derived; d.RowsSkipped < d.RowsWritten || d.RowsWritten+d.RowsSkipped != m.Server.RowsWritten {
		t.Errorf("derived %+v, counted %+v", d, m.Server)
	}
	if !strings.Contains(strings.Join(m.Invalid, " "), "not idle") {
		t.Errorf("invalid: %q", m.Invalid)
	}
	if _, err := r.Population.WithActive(1e-12); err == nil {
		t.Error("a population with no reader was accepted")
	}
}
