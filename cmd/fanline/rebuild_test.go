package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/emptypb"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestRebuildWaitsForAllOrForAListLongerThanOneCall(t *testing.T) {
	node := nodeWithFans(t, 20)
	var users strings.Builder
	for i := range 1100 {
		fmt.Fprintln(&users, i)
	}
	runOnNode(t, node, users.String(), "rebuild", "--users", "-", "--wait").prints(t, "rebuilding: 1100\n", "finished")
	runOnNode(t, node, "", "rebuild", "--wait").prints(t, "rebuilding: all\n", "finished")
	runOnNode(t, node, "", "jobs").prints(t, "pending jobs    0\n", "failed jobs     0\n")
	runOnNode(t, node, "1\n20\n", "verify", "--users", "-").prints(t, "items 6, timelines that differ 0")
	runOnNode(t, node, "\n", "rebuild", "--users", "-").fails(t, "names no account")
}

func (troubledServer) Rebuild(context.Context, *fanlinev1.RebuildRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func TestRebuildFailsIfItsWaitRunsOut(t *testing.T) {
	runRemote(t, troubledServer{pending: 1}.start(t), "k", "", "rebuild", "--wait", "--wait-timeout", "50ms").fails(t, "is queued", "pending after 50ms")
}
