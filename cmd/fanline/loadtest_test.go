//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// TestMain makes the test binary the real program when it is called fanline, so that tests can start servers.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "fanline" {
		main()
		return
	}
	m.Run()
}

// linkProgram returns the path of a program that is fanline.
func linkProgram(t *testing.T) string {
	t.Helper()
	self, err := os.Executable()
	program := filepath.Join(t.TempDir(), "fanline")
	if err := errors.Join(err, os.Symlink(self, program)); err != nil {
		t.Fatal(err)
	}
	return program
}

// smallScenario is patient, because tests share their machine.
const smallScenario = `
graph: {accounts: 60, heavyFollowers: [{count: 2, degree: 60}], celebrities: [{count: 1, degree: 120}]}
history: 20
warmup: 200ms
duration: 2s
load: {posts: 30, reads: 50, follows: 4, unfollowsPerFollow: 0.5, deletesPerPost: 0.2}
limits: {sendLag: 1m, request: 1m}
thresholds: [errors<0.1%]
`

// runLoadtest runs the command on a scenario's text. The result is nil if none was written.
func runLoadtest(ctx context.Context, t *testing.T, text string, progress io.Writer, args ...string) (*result.Result, string, error) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "small.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var parsed cli
	parser, err := newParser(&parsed)
	if err == nil {
		_, err = parser.Parse(append([]string{"loadtest", file, "--out", dir}, args...))
	}
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err = parsed.Loadtest.Start.Run(ctx, streams{out: &out, err: progress}, executable(linkProgram(t)))
	r, _ := result.Read(dir)
	return r, out.String(), err
}

// onStage calls do when progress first names the stage.
type onStage struct {
	stage string
	do    func()
	once  sync.Once
}

func (o *onStage) Write(line []byte) (int, error) {
	if strings.Contains(string(line), o.stage) {
		o.once.Do(o.do)
	}
	return len(line), nil
}

func TestLoadtestGivesEachArmItsSettingsAndTheSameLoad(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r, out, err := runLoadtest(t.Context(), t, smallScenario+`
arms:
  - {name: classic, server: {fanout: classic, followLimit: 0, pullThreshold: 0}}
  - {name: full}
`, io.Discard, "--follow-limit=35", "--pull-threshold=100", "--protocol=rest")
	if err != nil {
		t.Fatal(err, out)
	}
	classic, full := r.Arms[0].Runs[0], r.Arms[1].Runs[0]
	if classic.Server.RowsDropped != 0 || classic.Server.PostsPulled != 0 || full.Server.RowsDropped == 0 || full.Server.PostsPulled != 1 {
		t.Errorf("classic did %+v, and full %+v", classic.Server, full.Server)
	}
	if classic.Achieved != full.Achieved || r.Target.Store != "pebble" || r.Arms[1].Settings.FollowLimit != 35 {
		t.Errorf("achieved %+v and %+v on %+v", classic.Achieved, full.Achieved, r.Target)
	}
	for _, run := range []result.Run{classic, full} {
		for _, metric := range scenario.Metrics() {
			if n := run.Timings[metric].Count; (n == 0) != slices.Contains(feedMetrics(), metric) {
				t.Errorf("%s has %d samples", metric, n)
			}
		}
		if run.Derived.Deviation > 0.03 || run.Verification.Items == 0 || run.Disk.Rows <= run.Server.RowsWritten || run.Disk.Seeded.Bytes == 0 {
			t.Errorf("derived %+v, counted %+v, verified %+v, disk %+v", run.Derived, run.Server, run.Verification, run.Disk)
		}
	}
}

func TestLoadtestRunsOnAThrowawayCluster(t *testing.T) {
	t.Parallel()
	hosts, redis := strings.Join(testenv.Scylla(t), ","), testenv.Redis(t)
	r, out, err := runLoadtest(t.Context(), t, smallScenario, io.Discard, "--scylla", hosts, "--redis", redis)
	if err != nil {
		t.Fatal(err, out)
	}
	run := r.Arms[0].Runs[0]
	if len(run.Server.Nodes) != 3 || run.Server.StoreQueries == 0 || run.Server.RowsWritten == 0 || run.Derived.Deviation > 0.1 || len(r.Notes) > 0 {
		t.Errorf("derived %+v, counted %+v, notes %q", run.Derived, run.Server, r.Notes)
	}
}

func TestLoadtestShowsAStoppedServerInP99AndFailsItsThreshold(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	dir := t.TempDir()
	readyFile := filepath.Join(dir, "ready")
	server := exec.CommandContext(t.Context(), linkProgram(t), "serve", "--data-dir", dir, "--api-key", "a-key-for-the-pause-test",
		"--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0", "--cache-refresh=1s", "--ready-file", readyFile)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it
	var ready struct{ GRPC string }
	for giveUp := time.Now().Add(time.Minute); ready.GRPC == "" && time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		text, _ := os.ReadFile(readyFile)
		_ = json.Unmarshal(text, &ready)
	}
	if ready.GRPC == "" {
		t.Fatal("the server did not start")
	}

	const pause = time.Second
	var pausing sync.WaitGroup
	defer pausing.Wait()
	progress := &onStage{stage: "measuring", do: func() {
		pausing.Go(func() {
			time.Sleep(3 * pause / 2)
			stopErr := server.Process.Signal(syscall.SIGSTOP)
			time.Sleep(pause)
			if err := errors.Join(stopErr, server.Process.Signal(syscall.SIGCONT)); err != nil {
				t.Error(err)
			}
		})
	}}
	r, out, err := runLoadtest(t.Context(), t, smallScenario, progress,
		"--server", ready.GRPC, "--api-key", "a-key-for-the-pause-test", "--duration=4s", "--threshold", "timelineRead.p99<700ms")
	if verdict, _ := errors.AsType[verdictError](err); verdict.ExitCode() != 2 {
		t.Fatal(err, out)
	}
	// A quarter of the reads are due in the pause, so P90 is within it too.
	if reads := r.Arms[0].Runs[0].Timings[scenario.TimelineRead]; reads.P99 < 700 || reads.P90 < 300 || r.Target.IDPrefix == "" {
		t.Errorf("a pause of %v gave:\n%s", pause, out)
	}
}

func TestLoadtestExitsDifferentlyWhenTheRunIsInvalid(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	text := strings.Replace(smallScenario, "sendLag: 1m", "sendLag: 1ns", 1)
	r, out, err := runLoadtest(t.Context(), t, text, io.Discard, "--duration=300ms", "--threshold", "timelineRead.p99<1ns")
	if verdict, _ := errors.AsType[verdictError](err); verdict.ExitCode() != 3 || r.Verdict != result.Invalid || !strings.Contains(out, "sent late") {
		t.Error(err, out)
	}
}

func TestAnInterruptedLoadtestLeavesNothingBehind(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, _, err := runLoadtest(ctx, t, smallScenario, &onStage{stage: "waiting for the cached counts", do: cancel})
	if left, _ := os.ReadDir(temporary); r != nil || err == nil || len(left) > 0 {
		t.Errorf("got %v, and left %v", err, left)
	}
}

func TestLoadtestRefusesFlagsThatCannotWorkBeforeStartingAnything(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--duration=0s":                        "duration",
		"--rate=0":                             "--rate",
		"--scale=5e5":                          "limit",
		"--repeat=0":                           "--repeat",
		"--arm=none":                           "no arm",
		"--threshold=p99<1s":                   "timelineRead",
		"--graph=absent.csv":                   "absent.csv",
		"--graph=g.csv --scale=2":              "cannot go with",
		"--scylla=127.0.0.1:1":                 "both --scylla and --redis",
		"--server=127.0.0.1:1 --redis=r":       "one or the other",
		"--server=127.0.0.1:1 --protocol=rest": "--rest-url",
	} {
		if _, _, err := runLoadtest(t.Context(), t, smallScenario, io.Discard, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", args, err, want)
		}
	}
}
