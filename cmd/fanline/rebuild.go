package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

type rebuildCmd struct {
	remote
	Users       *string       `placeholder:"FILE" help:"Rebuild only the timelines of the ids in this file, one on each line; - is standard input."`
	Wait        bool          `help:"Return when the rebuild has finished, not when it is queued."`
	WaitTimeout time.Duration `default:"24h" help:"With --wait, fail after this long. The rebuild goes on."`
}

func (cmd *rebuildCmd) Run(ctx context.Context, std streams) error {
	const usersPerCall = 1000
	requests, scope := []*fanlinev1.RebuildRequest{{All: true}}, "all"
	if cmd.Users != nil {
		users, err := std.readUsers(ctx, *cmd.Users)
		if err != nil {
			return err
		}
		slices.Sort(users)
		users = slices.Compact(users)
		requests, scope = nil, fmt.Sprint(len(users))
		for some := range slices.Chunk(users, usersPerCall) {
			requests = append(requests, &fanlinev1.RebuildRequest{Users: some})
		}
	}
	c, err := cmd.dial(std.bulkOptions())
	if err != nil {
		return err
	}
	defer c.Close()

	before, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
	if err != nil {
		return fmt.Errorf("read the status: %w", err)
	}
	for _, request := range requests {
		if _, err := c.Admin.Rebuild(ctx, request); err != nil {
			return fmt.Errorf("queue the rebuild: %w", err)
		}
	}
	fmt.Fprintf(std.out, "Timelines queued for rebuilding: %s\n", scope)
	if !cmd.Wait {
		return nil
	}
	return cmd.await(ctx, std, c, before.GetFailedJobs())
}

func (cmd *rebuildCmd) await(ctx context.Context, std streams, c *client.Client, failedBefore int64) error {
	if err := std.awaitWork(ctx, c, cmd.WaitTimeout); err != nil {
		return fmt.Errorf("the rebuild is queued, but %w", err)
	}
	after, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
	if err != nil {
		return fmt.Errorf("read the status: %w", err)
	}
	if after.GetFailedJobs() > failedBefore {
		return errors.New("a job failed during the rebuild, which may be incomplete")
	}
	fmt.Fprintln(std.out, "The rebuild has finished.")
	return nil
}
