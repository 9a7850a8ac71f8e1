package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

var errWorkPending = errors.New("the server still has work pending")

// bulkOptions suit a long job, which should outlast a backlog or a server's restart, and say why it has paused.
func (s streams) bulkOptions() client.Options {
	note := &rate.Sometimes{Interval: 30 * time.Second}
	return client.Options{
		Timeout:          2 * time.Minute,
		MaxAttempts:      12,
		OverloadPatience: 30 * time.Minute,
		OnRetry: func(_ string, err error, _ time.Duration) {
			note.Do(func() { fmt.Fprintf(s.err, "Waiting to retry: %s\n", page.Printable(status.Convert(err).Message())) })
		},
	}
}

// awaitWork waits until the server has finished the work that it acknowledged before the call. It fails with
// errWorkPending after the timeout, and sooner if no worker is running.
func (s streams) awaitWork(ctx context.Context, c *client.Client, timeout time.Duration) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Each round is longer than the last, so that one of them outlasts the jobs of a server that is never idle.
	for round := 3 * time.Second; ; round *= 2 {
		limited, cancel := context.WithTimeout(bounded, round)
		state, err := c.WaitCaughtUp(limited)
		deadline, _ := limited.Deadline()
		cancel()
		switch {
		case err == nil:
			if n := state.GetFailedJobs(); n > 0 {
				fmt.Fprintf(s.err, "Failed jobs on the server: %d. See `fanline jobs list`.\n", n)
			}
			return nil
		case ctx.Err() != nil || time.Now().Before(deadline):
			return err
		}
		if end, _ := bounded.Deadline(); !time.Now().Before(end) {
			return fmt.Errorf("%w after %v; `fanline jobs` shows its progress", errWorkPending, timeout)
		}
		if lacksWorker(bounded, c) {
			return fmt.Errorf("%w and no worker is running; start one with `fanline serve --role worker`", errWorkPending)
		}
		fmt.Fprintf(s.err, "Waiting for the server's background work; pending jobs: %d\n", state.GetPendingJobs())
	}
}

// lacksWorker is false when it cannot tell.
func lacksWorker(ctx context.Context, c *client.Client) bool {
	stats, err := c.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
	return err == nil && !slices.ContainsFunc(stats.GetNodes(), func(n *fanlinev1.NodeStats) bool { return n.GetRole() != "api" })
}
