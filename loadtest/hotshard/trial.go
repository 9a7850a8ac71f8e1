package hotshard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/dbstats"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/runner"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/target"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// readingShare of the accounts read. Each must read once before the load, to have a window, which takes time.
const readingShare = 0.05

// trial is one arm on a keyspace of its own, so that it meets no other arm's rows or tombstones.
//
// The server runs in this process. That keeps the trim by rows out of reach of fanline serve, and lets the trial age
// partitions through the server's own store.
type trial struct {
	Design
	cluster  server.Cluster
	arm      string
	heavy    int
	progress runner.Progress

	graph    *graph.Graph
	store    store.Store
	rowTrims *baseline.RowTrims // nil under Fanline's own trim
	runner   *runner.Runner
}

// run calls do once the server has the graph, the heavy followers have their history, and the caches are warm.
func (t *trial) run(ctx context.Context, do func() error) (err error) {
	t.progress("starting", "")
	t.cluster.Database.Keyspace = target.NewKeyspace()
	if err := server.Migrate(ctx, t.cluster, 1); err != nil {
		_ = server.Drop(context.WithoutCancel(ctx), t.cluster) // part of the schema may exist; more often nothing is in reach
		return err
	}
	defer func() { err = errors.Join(err, t.drop(ctx)) }()
	if err := baseline.CheckOneNode(ctx, t.cluster.Database); err != nil {
		return err
	}
	config := t.config()
	if TrimsByRows(t.arm) {
		if t.rowTrims, err = baseline.OpenRowTrims(t.cluster.Database, t.TimelineLength); err != nil {
			return err
		}
		defer t.rowTrims.Close()
		config.Baseline = t.rowTrims.Classic
	}
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()

	control, err := target.Endpoint{GRPC: running.GRPCAddr, APIKey: config.AdminKeys[0]}.DialControl()
	if err != nil {
		return err
	}
	defer control.Close()
	limits := scenario.DefaultLimits()
	load, err := client.New(running.GRPCAddr, client.Options{APIKey: config.AdminKeys[0], Timeout: limits.Request.Std(), MaxAttempts: 1})
	if err != nil {
		return err
	}
	defer load.Close()

	t.graph = t.Graph(t.heavy)
	population, err := workload.NewPopulation(t.graph, 0, t.Seed).WithActive(readingShare)
	if err != nil {
		return err
	}
	t.runner, err = runner.New(ctx, runner.Config{
		Load: load, Control: control, Graph: t.graph, Population: population, Limits: limits, Seed: t.Seed, Shards: 1,
		HeavyAbove: t.FollowLimit, Progress: t.progress,
	})
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error {
			return runner.Seed(ctx, control, t.graph, limits.Drain.Std(), t.progress)
		},
		running.RefreshCounts, t.runner.Wake, t.age,
		func(ctx context.Context) error { return t.runner.Warm(ctx, t.Phase("warmup", t.Warmup)) },
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return do()
}

// config is the product's defaults, but for what the arm changes.
func (t *trial) config() server.Config {
	c := server.Defaults()
	c.HTTPAddr, c.GRPCAddr, c.AdminKeys, c.Cluster, c.Log = "127.0.0.1:0", "127.0.0.1:0", []string{rand.Text()}, &t.cluster, t.cluster.Database.Log
	c.FollowLimit, c.TimelineLength = t.LimitOf(t.arm), t.TimelineLength
	c.Tuning.WrapStore = func(s store.Store) store.Store { t.store = s; return s }
	if t.arm == RangeTrims {
		c.Baseline = baseline.Classic
	}
	return c
}

// drop runs even after an interrupt.
func (t *trial) drop(ctx context.Context) error {
	return target.DropKeyspace(ctx, strings.Join(t.cluster.Database.Hosts, ","), t.cluster.Database.Keyspace, func(ctx context.Context) error {
		return server.Drop(ctx, t.cluster)
	})
}

// measure runs one phase. Its name begins its posts' ids.
func (t *trial) measure(ctx context.Context, name string) (Point, error) {
	if t.rowTrims != nil {
		t.rowTrims.TakeCounts()
	}
	m, err := t.runner.Measure(ctx, "measuring", t.Phase(name, t.Duration))
	if err != nil {
		return Point{}, err
	}
	whole, acks := m.Timings[scenario.FanoutWhole].Histogram, m.Timings[scenario.PostAck]
	// A post that was never delivered counts at the time limit, so that failing cannot improve a percentile.
	lost := max(0, acks.Count-whole.Count())
	whole = whole.Plus(latency.Histogram{Micros: []int64{t.runner.Limits.Request.Std().Microseconds()}, Counts: []int64{lost}})
	p := Point{
		Arm: t.arm, Heavy: t.heavy, Posts: whole.Count(), Undelivered: lost, Whole: summarise(whole),
		Ack: summarise(acks.Histogram), Read: summarise(m.Timings[scenario.TimelineRead].Histogram),
		MachineBusy: m.Generator.MachineBusy, SendLagP99: m.Generator.SendLag.P99, Doubts: m.Invalid,
		RowsWritten: m.Server.RowsWritten, RowsDropped: m.Server.RowsDropped, HeavyOffered: m.Derived.Posts * int64(t.heavy),
	}
	if t.rowTrims != nil {
		p.Trims = new(t.rowTrims.TakeCounts())
	}
	if strain, err := dbstats.ReadStrain(ctx, t.cluster.Database.Hosts[0], t.cluster.Database.Keyspace); err == nil {
		p.Database = &strain
	} else {
		p.Doubts = append(p.Doubts, "the database's counters could not be read: "+err.Error())
	}
	if t.heavy > 0 && t.LimitOf(t.arm) > 0 {
		p.Seen, err = t.readHeavy(ctx, name)
	}
	return p, err
}

// readHeavy counts the phase's posts on the first page of the first heavy follower, who keeps far less than a page.
func (t *trial) readHeavy(ctx context.Context, phase string) (*Seen, error) {
	page, err := t.runner.Control.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: t.heavyFollower(0), PageSize: 100})
	if err != nil {
		return nil, fmt.Errorf("read a heavy follower's timeline: %w", err)
	}
	seen := &Seen{KeepProbability: page.GetKeepProbability()}
	for _, item := range page.GetItems() {
		if strings.HasPrefix(item.GetPost().GetId(), phase) {
			seen.Posts++
		}
	}
	return seen, nil
}

func (t *trial) heavyFollower(i int) string { return t.graph.ID(graph.Account(t.Accounts + i)) }
