package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// maxListedJobs is how many failed jobs the server lists at once.
const maxListedJobs = 1000

type jobsCmd struct {
	remote
	Action string   `arg:"" optional:"" default:"status" enum:"status,list,retry" help:"status (the default), list the failed jobs, or retry them."`
	IDs    []string `arg:"" optional:"" name:"id" help:"The failed jobs to retry."`
	All    bool     `help:"Retry every failed job."`
}

func (cmd *jobsCmd) Run(ctx context.Context, std streams) error {
	switch named := len(cmd.IDs) > 0; {
	case cmd.Action == "retry" && named == cmd.All:
		return errors.New("jobs retry takes either ids from `fanline jobs list`, or --all")
	case cmd.Action != "retry" && named:
		return fmt.Errorf("jobs %s takes no id", cmd.Action)
	}
	c, err := cmd.dial(client.Options{})
	if err != nil {
		return err
	}
	defer c.Close()

	switch {
	case cmd.Action == "status":
		return printJobStatus(ctx, c, std.out)
	case cmd.Action == "list":
		return printFailedJobs(ctx, c, std.out)
	case cmd.All:
		return retryAllJobs(ctx, c, std.out)
	}
	for _, id := range cmd.IDs {
		if _, err := c.Admin.RetryFailedJob(ctx, &fanlinev1.RetryFailedJobRequest{Id: id}); err != nil {
			return fmt.Errorf("retry job %q: %w", id, err)
		}
		fmt.Fprintf(std.out, "Queued again: %s\n", id)
	}
	return nil
}

func printJobStatus(ctx context.Context, c *client.Client, w io.Writer) error {
	s, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
	if err != nil {
		return fmt.Errorf("read the status: %w", err)
	}
	_, err = fmt.Fprintf(w, "pending jobs    %d\noldest pending  %v\nfailed jobs     %d\ncache age       %v\n",
		s.GetPendingJobs(), s.GetOldestPendingAge().AsDuration().Round(time.Millisecond),
		s.GetFailedJobs(), s.GetCacheAge().AsDuration().Round(time.Millisecond))
	return err
}

func printFailedJobs(ctx context.Context, c *client.Client, w io.Writer) error {
	list, err := c.Admin.ListFailedJobs(ctx, &fanlinev1.ListFailedJobsRequest{})
	if err != nil {
		return fmt.Errorf("list failed jobs: %w", err)
	}
	if len(list.GetJobs()) == 0 {
		_, err := fmt.Fprintln(w, "No job has failed.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tACCEPTED\tJOB\tREASON")
	for _, job := range list.GetJobs() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", job.GetId(), job.GetAcceptedAt().AsTime().Format(time.RFC3339),
			page.Printable(job.GetSummary()), page.Printable(job.GetReason()))
	}
	if len(list.GetJobs()) == maxListedJobs {
		fmt.Fprintf(table, "These are the oldest %d; `fanline jobs` counts them all.\n", maxListedJobs)
	}
	return table.Flush()
}

// retryAllJobs stops after as many jobs as had failed at its start, or it would chase those that fail again.
func retryAllJobs(ctx context.Context, c *client.Client, w io.Writer) error {
	s, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{})
	if err != nil {
		return fmt.Errorf("read the status: %w", err)
	}
	var queued, seen int64
	for more := true; more; {
		list, err := c.Admin.ListFailedJobs(ctx, &fanlinev1.ListFailedJobsRequest{})
		if err != nil {
			return fmt.Errorf("list failed jobs: %w", err)
		}
		for _, job := range list.GetJobs() {
			_, err := c.Admin.RetryFailedJob(ctx, &fanlinev1.RetryFailedJobRequest{Id: job.GetId()})
			switch status.Code(err) {
			case codes.OK:
				queued++
			case codes.NotFound: // another operator has retried it
			default:
				return fmt.Errorf("retry job %q: %w", job.GetId(), err)
			}
		}
		seen += int64(len(list.GetJobs()))
		more = len(list.GetJobs()) == maxListedJobs && seen < s.GetFailedJobs()
	}
	_, err = fmt.Fprintf(w, "Jobs queued again: %d\n", queued)
	return err
}
