package main

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestJobsOnAHealthyServer(t *testing.T) {
	node := servertest.Embedded(t)
	runOnNode(t, node, "", "jobs", "list").prints(t, "No job has failed")
	runOnNode(t, node, "", "jobs", "retry", "--all").prints(t, "queued again: 0")
	runOnNode(t, node, "", "jobs", "retry", strings.Repeat("0", 32)).fails(t, "retry job")
	runOnNode(t, node, "", "jobs", "retry").fails(t, "--all")
}

func (troubledServer) ListFailedJobs(context.Context, *fanlinev1.ListFailedJobsRequest) (*fanlinev1.ListFailedJobsResponse, error) {
	return &fanlinev1.ListFailedJobsResponse{Jobs: []*fanlinev1.FailedJob{
		{Id: "gone", Summary: "rebuild", Reason: "timeout"},
		{Id: "j2", Summary: "post by \x1b[2J", Reason: "two\nlines"},
	}}, nil
}

func (troubledServer) RetryFailedJob(_ context.Context, r *fanlinev1.RetryFailedJobRequest) (*emptypb.Empty, error) {
	if r.GetId() != "j2" {
		return nil, status.Error(codes.NotFound, "no such job")
	}
	return &emptypb.Empty{}, nil
}

func TestFailedJobsAreListedSafelyAndRetried(t *testing.T) {
	addr := troubledServer{}.start(t)
	runRemote(t, addr, "k", "", "jobs", "list").prints(t, "j2", `post by \x1b[2J`, `two\nlines`)
	runRemote(t, addr, "k", "", "jobs", "retry", "j2").prints(t, "Queued again: j2")
	runRemote(t, addr, "k", "", "jobs", "retry", "--all").prints(t, "queued again: 1")
}
