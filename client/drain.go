package client

import (
	"context"
	"time"

	"google.golang.org/grpc/status"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// WaitDrained returns once the server reports no pending job, so that every write acknowledged before the call is
// in its timelines, except those of failed jobs, which the returned status counts. A busy server may never be
// idle: bound the wait with ctx. With an error it returns the last status that it saw, if any.
func (c *Client) WaitDrained(ctx context.Context) (*fanlinev1.Status, error) {
	var last *fanlinev1.Status
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		now, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
		if err != nil {
			return last, err
		}
		last = now
		if now.GetPendingJobs() == 0 {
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
