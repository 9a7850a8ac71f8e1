package client

import (
	"context"
	"time"

	"google.golang.org/grpc/status"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// WaitDrained returns once the server reports no pending job, so that every write acknowledged before the call is
// in its timelines, except those of failed jobs, which the returned status counts. A busy server may never be
// idle: bound the wait with ctx, or use [Client.WaitCaughtUp]. With an error it returns the last status that it
// saw, if any.
func (c *Client) WaitDrained(ctx context.Context) (*fanlinev1.Status, error) {
	return c.pollStatus(ctx, func(s *fanlinev1.Status) bool { return s.GetPendingJobs() == 0 })
}

// WaitCaughtUp is [Client.WaitDrained] for a server that has other traffic. It also returns once the oldest
// pending job is younger than this call by 2 s, which allows for the clocks of a cluster's nodes to differ.
func (c *Client) WaitCaughtUp(ctx context.Context) (*fanlinev1.Status, error) {
	const clockSkew = 2 * time.Second
	start := time.Now()
	// The server measures an age some time after the previous reply, so that moment is the safe one to compare.
	var waited time.Duration
	return c.pollStatus(ctx, func(s *fanlinev1.Status) bool {
		done := s.GetPendingJobs() == 0 || s.GetOldestPendingAge().AsDuration()+clockSkew < waited
		waited = time.Since(start)
		return done
	})
}

func (c *Client) pollStatus(ctx context.Context, done func(*fanlinev1.Status) bool) (*fanlinev1.Status, error) {
	var last *fanlinev1.Status
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		now, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
		if err != nil {
			return last, err
		}
		if last = now; done(now) {
			return now, nil
		}
		if err := sleep(ctx, pause); err != nil {
			return last, err
		}
	}
}

// sleep fails with the status error that a call would get from the same context.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}
