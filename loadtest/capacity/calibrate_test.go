package capacity

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// search is a result whose steps have read P99s of 10 ms and 80 ms, and then fail.
func search(kind, store string) *result.Result {
	saturation := &result.Saturation{Multiple: 2}
	for i, p99 := range []time.Duration{10 * time.Millisecond, 80 * time.Millisecond, time.Second} {
		var reads latency.Recorder
		reads.Record(p99)
		n := float64(i + 1)
		step := result.Step{Multiple: n, Measurement: result.Measurement{
			Seconds: 10, Drained: true, Achieved: result.Rates{Posts: 100 * n, Reads: 500 * n}, ItemsPerPage: 40,
			Timings: result.Timings{scenario.TimelineRead: result.NewTiming(reads.Histogram())},
			Server: result.Server{
				RowsWritten: int64(1e5 * n), CPUSeconds: 6 * n, Nodes: []result.Node{{Role: "api", CPUSeconds: 4 * n}, {Role: "worker", CPUSeconds: 2 * n}},
			},
			Generator: result.Generator{CPUSeconds: 2 * n},
		}}
		if p99 == time.Second {
			step.Failures = []string{"too slow"}
		}
		saturation.Steps = append(saturation.Steps, step)
	}
	return &result.Result{
		Target: result.Target{Kind: kind, Store: store, ReplicationFactor: 1}, Hardware: result.Hardware{Cores: 2},
		Arms: []result.Arm{{Settings: result.Settings{TimelineLength: 800}, Runs: []result.Run{{Saturation: saturation}}}},
	}
}

func calibrated(database string, p99 time.Duration, results ...*result.Result) *Costs {
	c := Assume(database, p99)
	c.Calibrate(Evidence{Results: results, DatabaseVCPUs: 4, Replicas: 3})
	return c
}

func TestFitFindsCostsThatTheRunsTellApart(t *testing.T) {
	truth, c := assumed().Embedded, assumed().Embedded
	truth[0].Value, truth[1].Value, truth[2].Value = 900, 1, 400
	var samples []sample
	for _, w := range []cost.Work{{Posts: 1000}, {Posts: 100, Rows: 1e6}, {Pages: 2500}, {Pages: 1000, Items: 50_000}} {
		samples = append(samples, sample{cpuAmounts(w), truth.Seconds(w).Value, 1})
	}
	c.fit(samples, "")
	other := cost.Work{Posts: 500, Rows: 2e5, Pages: 300, Items: 9000}
	near(t, "another mix's time", c.Seconds(other).Value, truth.Seconds(other).Value, 0.05)
	if c[0].Basis != Measured || c[4].Basis != Assumed {
		t.Errorf("posts are %s, and follows, of which there were none, %s", c[0].Basis, c[4].Basis)
	}
}

func TestTheTargetChoosesTheStepThatCounts(t *testing.T) {
	for p99, want := range map[time.Duration]float64{100 * time.Millisecond: 0.8, 50 * time.Millisecond: 0.4} {
		c := calibrated(ScyllaDB, p99, search("embedded", Pebble))
		near(t, "the load that holds", c.EmbeddedHoldsTo.Value, want, 0.01)
	}
}

func TestPebbleNeverPricesACluster(t *testing.T) {
	c, want := calibrated(ScyllaDB, 100*time.Millisecond, search("embedded", Pebble)), assumed()
	if c.Embedded[perPage].Basis != Extrapolated { // a search has one mix
		t.Error("the embedded server was not calibrated")
	}
	want.Embedded, want.Generator, want.EmbeddedHoldsTo, want.Notes = c.Embedded, c.Generator, c.EmbeddedHoldsTo, c.Notes
	if !reflect.DeepEqual(c, want) {
		t.Errorf("got %+v, want %+v", c, want)
	}
}

func TestCassandraPricesCassandraButNotScyllaDB(t *testing.T) {
	r := search("cluster", Cassandra)
	c, prior := calibrated(ScyllaDB, 100*time.Millisecond, r), assumed()
	if c.Operations != prior.Operations || c.Worker[perRow] != prior.Worker[perRow] || !strings.Contains(strings.Join(c.Notes, " "), "say nothing of scylladb") {
		t.Errorf("ScyllaDB got %+v and %+v, with notes %q", c.Operations, c.Worker[perRow], c.Notes)
	}
	if !strings.Contains(c.API[perPage].Source, Cassandra) {
		t.Errorf("the API's cost does not name its store: %+v", c.API[perPage])
	}
	c = calibrated(Cassandra, 100*time.Millisecond, r)
	// The step that held wrote 20,000 rows a second on 4 vCPUs, and did more besides.
	if c.Operations.Basis != Measured || c.Operations.Value < 5000 || c.Worker[perRow].Basis != Extrapolated {
		t.Errorf("Cassandra got %+v and %+v", c.Operations, c.Worker[perRow])
	}
}

func TestClassicAndWrongRunsAreNotUsed(t *testing.T) {
	classic, wrong := search("embedded", Pebble), search("embedded", Pebble)
	classic.Arms[0].Settings.Fanout, wrong.Verdict = "classic", result.Wrong
	if c := calibrated(ScyllaDB, time.Second, classic, wrong); c.Embedded != assumed().Embedded || !strings.Contains(c.Notes[0], "not used") {
		t.Errorf("got %+v, with notes %q", c.Embedded, c.Notes)
	}
}

func TestSizesAreScaledToTheTablesOfAFlushedRun(t *testing.T) {
	r := search("embedded", Pebble)
	r.Graph.Accounts, r.Graph.Edges, r.Arms[0].Runs[0].Disk = 1e4, 1e6, &result.Disk{Final: result.Usage{Bytes: 230e6, LogBytes: 30e6}, Posts: 1000, Rows: 1e5}
	if got := calibrated(ScyllaDB, time.Second, r).Pebble; got != assumed().Pebble {
		t.Errorf("a store with posts still in its log gave %+v", got)
	}
	r.Arms[0].Runs[0].Disk.Flushed = true
	near(t, "that run's size", calibrated(ScyllaDB, time.Second, r).Bytes(Pebble, StoredBy(r, 1000, 1e5)).Value, 200e6, 1e-9)
}
