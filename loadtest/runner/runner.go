// Package runner drives one server through its public API and measures it.
//
// The load is an open loop: each request leaves when it is due, whatever became of those before it, and is timed
// from that moment. A generator that waited for replies would send less to a stalled server, and so record one slow
// request where users would have met thousands.
package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Progress is told the current stage, and often how far it has come. It may be called concurrently.
type Progress func(stage, detail string)

// Config is what a Runner works with.
type Config struct {
	// Load carries the measured requests, and must not retry. Control carries everything else, and should.
	Load, Control *client.Client
	Graph         *graph.Graph
	Population    *workload.Population
	Limits        scenario.Limits
	Seed          uint64
	Shards        int
	// HeavyAbove is the follow count past which a reader counts as heavy.
	HeavyAbove int64
	Progress   Progress
	// SkipsIdle says that the server writes no rows for the population's idle readers.
	SkipsIdle bool
	// Partitions, if set, returns the partitions that the database has read and written so far, by table.
	Partitions func(context.Context) (reads, writes map[string]int64, err error)
	// Resident, if set, returns the memory of the process that serves the load.
	Resident func(context.Context) int64
}

// Runner runs one phase at a time against a server that holds its graph.
type Runner struct {
	Config
	settings *fanlinev1.Stats
	follows  *followLog
	texts    workload.Texts
	posts    int64
}

// New asks the server for its settings.
func New(ctx context.Context, c Config) (*Runner, error) {
	stats, err := c.Control.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	return &Runner{Config: c, settings: stats, follows: newFollowLog(), texts: workload.NewTexts()}, nil
}

// Settings returns the server's report from when the runner was made.
func (r *Runner) Settings() *fanlinev1.Stats { return r.settings }

// Totals returns the posts that this runner has made and the rows that the server has written since it began.
func (r *Runner) Totals(ctx context.Context) (posts, rows int64, err error) {
	now, err := r.freshStats(ctx)
	if err != nil {
		return 0, 0, err
	}
	return r.posts, between(r.settings, now).RowsWritten, nil
}

// drain waits for the work acknowledged so far. It returns false if the limit passes first.
func drain(ctx context.Context, c *client.Client, limit time.Duration) (bool, error) {
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	deadline, _ := bounded.Deadline()
	_, err := c.WaitCaughtUp(bounded)
	switch {
	case err == nil:
		return true, nil
	case ctx.Err() == nil && !time.Now().Before(deadline):
		return false, nil
	default:
		return false, fmt.Errorf("wait for the backlog: %w", err)
	}
}

// watchBacklog reports the server's status at intervals until stop is called. A failed reading is skipped.
func watchBacklog(ctx context.Context, c *client.Client, every time.Duration, each func(*fanlinev1.Status)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var polling sync.WaitGroup
	polling.Go(func() {
		for parallel.Sleep(ctx, every) {
			if status, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{}); err == nil {
				each(status)
			}
		}
	})
	return func() {
		cancel()
		polling.Wait()
	}
}

// requireDrained waits for the backlog to drain between two phases, and fails if it has not within the limit.
func requireDrained(ctx context.Context, c *client.Client, limit time.Duration, stage string, progress Progress) error {
	defer watchBacklog(ctx, c, time.Second, func(s *fanlinev1.Status) {
		progress(stage, fmt.Sprintf("waiting for %d jobs", s.GetPendingJobs()))
	})()
	drained, err := drain(ctx, c, limit)
	if err == nil && !drained {
		return fmt.Errorf("%s: the server still had a backlog after %v; lower the load, or raise limits.drain", stage, limit)
	}
	return err
}
