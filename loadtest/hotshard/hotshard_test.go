package hotshard

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/workload"
	"github.com/fanline/fanline/services/server"
)

func smallDesign() Design {
	d := Default()
	d.Accounts, d.Degree, d.FollowLimit, d.TimelineLength, d.Posts, d.Reads, d.Heavy = 100, 3, 10, 20, 40, 5, 2
	d.Age, d.Warmup, d.Duration = workload.Duration(30*time.Second), workload.Duration(100*time.Millisecond), workload.Duration(2*time.Second)
	return d
}

// Each arm must differ in its cause, by the database's own count. Times are left to the experiment.
func TestEachArmLeavesItsOwnTombstonesAndDropsItsOwnShare(t *testing.T) {
	cluster := server.Cluster{Redis: testenv.Redis(t), Lease: server.DefaultLease}
	cluster.Database.Hosts, cluster.Database.Log = testenv.Scylla(t), slog.New(slog.DiscardHandler)
	for _, arm := range []string{Classic, Fanline} {
		t.Run(arm, func(t *testing.T) {
			t.Parallel()
			trial := &trial{Design: smallDesign(), cluster: cluster, arm: arm, heavy: 2, progress: func(string, string) {}}
			var p, beside Point
			err := trial.run(t.Context(), func() (err error) {
				if p, err = trial.measure(t.Context(), "load"); err == nil && arm == Fanline {
					beside, err = trial.measureBeside(t.Context(), 50)
				}
				return err
			})
			if err != nil && strings.Contains(err.Error(), "treats one node as one shard") {
				testenv.Skip(t, "the database has several nodes")
			}
			if err != nil || p.Posts < 40 || p.Undelivered > 0 || p.RowsWritten+p.RowsDropped != 5*p.Posts || p.HeavyOffered != 2*p.Posts {
				t.Fatalf("%+v: %v", p, err)
			}
			if arm == Classic && (p.RowsDropped > 0 || p.Trims.Done == 0 || p.Trims.Failed > 0) {
				t.Errorf("%+v, with trims %+v", p, p.Trims)
			}
			if arm == Fanline && (p.RowsDropped < p.HeavyOffered*3/4 || p.Seen.KeepProbability != 0.1 || p.Trims != nil || beside.InflowWritten == 0) {
				t.Errorf("%+v, seen %+v, beside %+v", p, p.Seen, beside)
			}
			if p.Database != nil && (p.Database.TombstonesP99 >= 1000) != (arm == Classic) {
				t.Errorf("the database met %+v", p.Database)
			}
		})
	}
}

func resultWith(seed uint64, classic float64, inflows ...float64) *Result {
	r := &Result{Experiment: experimentName, Store: "cassandra", Design: Default(), Trims: []TrimTime{{0, 1, ""}, {110_000, 40, "too many"}}}
	r.Design.Seed = seed
	for _, arm := range Arms() {
		p := Point{Arm: arm, Heavy: 5, Posts: 2100, Whole: Percentiles{P99: 10}}
		if arm == Classic {
			p.Whole.P99, p.Posts, p.Undelivered = classic, 1999, 3
		}
		r.Points = append(r.Points, p)
	}
	for i, p99 := range inflows {
		r.Inflows = append(r.Inflows, Point{Arm: Fanline, Inflow: append([]float64{0}, r.Design.Inflows...)[i], Posts: 2100, Whole: Percentiles{P99: p99}})
	}
	return r
}

func TestSeedsAreReportedWithTheirRangeAndTheirDoubts(t *testing.T) {
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "all.json")
	// The second seed's first doubling is a hiccup, since the next step is back down.
	written := Runs{resultWith(1, 100, 10, 11, 25, 50), resultWith(2, 200, 10, 30, 12, 25, 60), resultWith(3, 1000, 10, 11)}
	if err := errors.Join(written.Write(&file), os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	runs, err := ReadAll([]string{path})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	_, err = runs.Chart()
	if err := errors.Join(err, runs.Page().WriteText(&text), runs.Page().WriteHTML(io.Discard)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"200 ms (100 ms to 1.00 s)", "Loss alone cut it by 95.0% (90.0% to 99.0%)", "(2,000 to 4,000) rows a second", "In 1 of the runs it never doubled",
		"only 1999 posts", "3 posts failed", "the database failed the read",
	} {
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
}

func TestOnlyResultsOfOneDesignAreMerged(t *testing.T) {
	other := resultWith(2, 100)
	other.Design.Heavy++
	for want, runs := range map[string]Runs{"more than its seed": {resultWith(1, 100), other}, "its P99": {resultWith(1, 0)}, "is not a result": {{}},
		"given already": {other, other}} {
		var file bytes.Buffer
		path := filepath.Join(t.TempDir(), "all.json")
		if err := errors.Join(runs.Write(&file), os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadAll([]string{path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
