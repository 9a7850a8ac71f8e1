package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/rest"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// trial is one run of one arm, from starting its server to stopping it.
type trial struct {
	*experiment
	arm    scenario.Arm
	repeat int
	label  string

	settings    result.Settings
	posts, rows int64
}

func (t *trial) progress(stage, detail string) {
	if t.label != "" {
		stage = t.label + ": " + stage
	}
	t.Progress(stage, detail)
}

func (t *trial) run(ctx context.Context) (result.Run, error) {
	t.progress("starting", "")
	t.arm.Server.IdleReaders = t.Scenario.ActiveShare() < 1 && !t.existing()
	server, err := t.Target.Start(ctx, t.arm.Server, t.seed)
	if err != nil {
		return result.Run{}, err
	}
	run, err := t.drive(ctx, server)
	t.progress("cleaning up", "")
	remains, stopErr := server.Stop()
	if run.Disk = remains.Disk; run.Disk != nil {
		run.Disk.Posts, run.Disk.Rows = t.posts, t.rows
	}
	if remains.Left != nil && err != nil {
		err = errors.Join(err, remains.Left)
	} else if remains.Left != nil {
		t.result.Notes = append(t.result.Notes, "Cleaning up failed: "+strings.Join(strings.Fields(remains.Left.Error()), " "))
	}
	run.SeedSeconds = t.seedSeconds
	return run, errors.Join(stopErr, err)
}

func (t *trial) seed(ctx context.Context, e target.Endpoint) error {
	control, err := e.DialControl()
	if err != nil {
		return err
	}
	defer control.Close()
	started := time.Now()
	err = runner.Seed(ctx, control, t.graph, t.Scenario.Limits.Drain.Std(), t.progress)
	t.seedSeconds = time.Since(started).Seconds()
	return err
}

// dialLoad makes the client for what is measured. It never retries, which would hide failures and add load.
func (t *trial) dialLoad(e target.Endpoint) (c *client.Client, closeIt func(), err error) {
	o := client.Options{APIKey: e.APIKey, TLS: e.TLS, Timeout: t.Scenario.Limits.Request.Std(), MaxAttempts: 1}
	if !t.REST {
		c, err = client.New(e.GRPC, o)
		return c, func() { _ = c.Close() }, err
	}
	conn, err := rest.New(e.REST, e.TLS)
	if err != nil {
		return nil, nil, err
	}
	return client.Wrap(conn, o), conn.Close, nil
}

func (t *trial) drive(ctx context.Context, server *target.Server) (run result.Run, err error) {
	e := server.Endpoint
	control, err := e.DialControl()
	if err != nil {
		return run, err
	}
	defer control.Close()
	load, closeLoad, err := t.dialLoad(e)
	if err != nil {
		return run, err
	}
	defer closeLoad()
	if _, err := load.GetStatus(ctx, &fanlinev1.GetStatusRequest{}); err != nil {
		return run, fmt.Errorf("call the server over %s: %w", t.result.Target.Protocol, err)
	}
	s := t.Scenario
	r, err := runner.New(ctx, runner.Config{
		Load: load, Control: control, Graph: t.graph, Population: t.population, Limits: s.Limits,
		Seed: s.Seed, Shards: s.Shards, HeavyAbove: t.result.HeavyAbove, Progress: t.progress,
		Partitions: server.Partitions, Resident: server.Resident, SkipsIdle: t.arm.Server.IdleReaders && t.arm.Server.Fanout != "classic",
	})
	if err != nil {
		return run, err
	}
	t.noteSettings(r.Settings())

	if err := t.warmUp(ctx, r); err != nil {
		return run, err
	}
	drained := true
	if s.Saturate == nil {
		run.Measurement, err = r.Measure(ctx, "measuring", t.phase("load", 1, s.Duration))
		drained = run.Drained
	} else if run.Saturation, run.Measurement, err = t.saturate(ctx, r); err == nil {
		drained = run.Saturation.Steps[len(run.Saturation.Steps)-1].Drained
	}
	// With a backlog, undelivered posts would show as differences.
	if err == nil && drained {
		run.Verification, err = r.Verify(ctx)
	}
	if err == nil {
		t.posts, t.rows, err = r.Totals(ctx)
	}
	return run, err
}

// warmUp brings the server to the state in which it is measured.
func (t *trial) warmUp(ctx context.Context, r *runner.Runner) error {
	s := t.Scenario
	if !t.existing() || t.repeat == 0 {
		if err := r.AwaitCounts(ctx); err != nil {
			return err
		}
		if t.arm.Server.IdleReaders {
			if err := r.Wake(ctx); err != nil {
				return err
			}
		}
		if err := r.SeedFeeds(ctx, s.Load.Feeds); err != nil {
			return err
		}
		if err := r.History(ctx, s.Load, s.History); err != nil {
			return err
		}
	}
	if s.Warmup == 0 {
		return nil
	}
	return r.Warm(ctx, t.phase("warmup", 1, s.Warmup))
}

func (t *trial) phase(name string, multiple float64, length workload.Duration) workload.Phase {
	if t.existing() && t.repeat > 0 {
		// The server still has the posts of the last repeat, so these need other ids.
		name += "-run" + strconv.Itoa(t.repeat+1)
	}
	return workload.Phase{Name: name, Mix: t.Scenario.Load.Times(multiple), Length: length.Std(), Celebrities: !t.arm.NoCelebrityPosts}
}

func (t *trial) noteSettings(stats *fanlinev1.Stats) {
	t.result.Target.Store, t.result.Target.Version = stats.GetStore(), stats.GetVersion()
	t.settings = result.Settings{
		FollowLimit: stats.GetFollowLimit(), PullThreshold: stats.GetPullThreshold(),
		TimelineLength: stats.GetTimelineLength(), CacheRefreshSeconds: stats.GetCacheRefresh().AsDuration().Seconds(),
	}
	var modes []string
	for _, node := range stats.GetNodes() {
		modes = append(modes, strings.Fields(node.GetFanout())...)
	}
	slices.Sort(modes)
	t.settings.Fanout = strings.Join(slices.Compact(modes), " and ")
}
