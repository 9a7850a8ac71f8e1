package main

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/capacity"
	"github.com/fanline/fanline/loadtest/capacity/validation"
	"github.com/fanline/fanline/loadtest/simulation"
)

// runPlanning runs capacity or simulate, and returns what it printed.
func runPlanning(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var parsed cli
	parser, err := newParser(&parsed)
	if err != nil {
		t.Fatal(err)
	}
	command, err := parser.Parse(args)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	switch std := (streams{out: &out, err: io.Discard}); command.Command() {
	case "simulate":
		err = parsed.Simulate.Run(t.Context(), std)
	case "capacity validate":
		err = parsed.Capacity.Check.Run(t.Context(), std, executable(linkProgram(t)))
	default:
		err = parsed.Capacity.Plan.Run(t.Context(), std)
	}
	return out.String(), err
}

func decodePlanning[T any](t *testing.T, args ...string) (report T) {
	t.Helper()
	out, err := runPlanning(t, append(args, "--json")...)
	if err := errors.Join(err, json.Unmarshal([]byte(out), &report)); err != nil {
		t.Fatal(err, out)
	}
	return report
}

func TestCapacityPlansAGraphFromItsAuthorsRealShares(t *testing.T) {
	dir := t.TempDir()
	edges, authors, html := filepath.Join(dir, "follows.csv"), filepath.Join(dir, "authors.csv"), filepath.Join(dir, "plan.html")
	if err := errors.Join(
		os.WriteFile(edges, []byte("follower,followee\na,x\na,y\nb,x\nc,x\n"), 0o600), os.WriteFile(authors, []byte("x,3\ny,1\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	plan := decodePlanning[capacity.Plan](t, "capacity", "--graph", edges, "--authors", authors, "--posts-per-day=86.4k", "--peak-factor=4", "--active=1",
		"--follow-limits=1", "--pull-thresholds=0", "--html", html)
	// Each second x posts three times to three readers, and y once to one. At limit 1, a keeps half of its four.
	lossless, lossy := plan.Candidates[0], plan.Candidates[1]
	if math.Abs(lossless.TimelineWrites.Value-10) > 1e-3 || math.Abs(lossy.TimelineWrites.Value-8) > 1e-3 || lossy.Lost.Value != 0.5 ||
		lossy.Sampled != (capacity.Figure{Value: 1, Basis: capacity.Measured}) || plan.Choice != capacity.EmbeddedIsEnough {
		t.Errorf("got %q from %+v", plan.Choice, plan.Candidates)
	}
	if page, err := os.ReadFile(html); err != nil || !strings.Contains(string(page), "<svg") {
		t.Errorf("the page has no chart: %v", err)
	}
}

func TestASmallPlanFindsWhereEmbeddedEndsAsALargeOneDoes(t *testing.T) {
	from := func(users string) float64 {
		return decodePlanning[capacity.Plan](t, "capacity", "--users", users).Summary.ClusterFrom
	}
	if small, large := from("100"), from("5M"); math.Abs(small/large-1) > 0.1 {
		t.Errorf("a cluster from %g users, or from %g", small, large)
	}
}

func TestPlanningCommandsNameBadInput(t *testing.T) {
	for args, want := range map[string]string{
		"capacity":                                   "give --users",
		"capacity --users=3MB":                       "not a number",
		"capacity --users=1k --cache-mib=4GB":        "in MiB",
		"capacity --users=1k --node-price=1,5":       "not a number",
		"capacity --users=1k --node-disk=3000":       "with its unit",
		"capacity --users=1k --follow-limits=10,000": "10000 or 10k",
		"capacity --users=1k --assume=db.write=x":    "db.write: \"x\" is not a number",
		"capacity --users=1k --text-bytes=2M":        "1,048,576 bytes",
		"simulate --users=2B":                        "1,000,000,000 accounts",
		"capacity --graph=missing":                   "--graph",
		"capacity --users=5":                         "--users must be from 100 to 10,000,000,000 accounts",
		"capacity --users=1k --authors=a.csv":        "need --graph",
		"capacity --users=1k --node-disk=big":        "--node-disk",
		"capacity --users=1k --result=missing":       "--result",
		"capacity --users=1k --assume=db.speed=1":    "db.operations",
		"capacity --users=1k --replication-factor=0": "--replication-factor must be from 1 to 9 copies",
		"capacity validate --accounts=3":             "accounts must be",
		"capacity --users=1k --active=50":            "--active must be from 0.001 to 1 (a share)",
		"capacity --users=1k --node-price=-1":        "--node-price",
		"capacity validate --scylla=127.0.0.1":       "both --scylla and --redis",
		"simulate --shards=1":                        "shards must be",
		"simulate --check=missing":                   "read the result",
	} {
		if _, err := runPlanning(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestThePlannerPredictsARealServersRowsAndDisk(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	out, err := runPlanning(t, "capacity", "validate", "--accounts=200", "--step=1s", "--no-saturation", "--json")
	var r validation.Report
	if json.Unmarshal([]byte(out), &r) != nil {
		t.Fatal(err, out)
	}
	// So few posts leave more to chance than the command's own bounds allow.
	for _, c := range r.Comparisons[:2] {
		if !(math.Abs(c.Error()) <= 0.35) {
			t.Errorf("%+v", c)
		}
	}
}

func TestTheSimulationReplaysAMeasuredRun(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r, out, err := runLoadtest(t.Context(), t, strings.Replace(smallScenario, "follows: 4", "follows: 0", 1)+`
arms:
  - {name: lossless, server: {followLimit: 0}}
  - {name: lossy, server: {followLimit: 35}}
`, io.Discard)
	if err != nil {
		t.Fatal(err, out)
	}
	var saved strings.Builder
	path := filepath.Join(t.TempDir(), "result.json")
	if err := errors.Join(r.Write(&saved), os.WriteFile(path, []byte(saved.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	check := decodePlanning[simulation.Check](t, "simulate", "--check", path)
	if !check.Arms[0].Fitted || check.Arms[1].Fitted || check.Arms[1].Simulated.RowsDropped == 0 {
		t.Errorf("got %+v", check.Arms)
	}
	// A post that is deleted before its fan-out writes no rows, which the simulation does not know.
	for _, arm := range check.Arms {
		if m, s := float64(arm.Measured.RowsWritten), float64(arm.Simulated.RowsWritten); s < m || s > 1.2*m {
			t.Errorf("%s: %g rows measured, and %g simulated", arm.Measured.Name, m, s)
		}
	}
	if text, err := runPlanning(t, "simulate", "--check", path); err != nil || !strings.Contains(text, "Measured on Pebble") {
		t.Errorf("got %q, error %v", text, err)
	}
}

func TestNumbersAreReadAsPeopleWriteThem(t *testing.T) {
	w := decodePlanning[capacity.Plan](t, "capacity", "--users=1k", "--posts-per-day=1.5B", "--active=25%", "--node-price=1,200.50", "--follow-limits=2k").Workload
	if w.PostsPerDay != 1.5e9 || w.Active != 0.25 || w.NodePrice != 1200.5 || w.FollowLimits[1] != 2000 {
		t.Errorf("got %+v", w)
	}
}
