package main

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/fanline/fanline/internal/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestImportSumsUpAnEdgeListAndWaitsForItsCounts(t *testing.T) {
	node := servertest.Embedded(t)
	file := writeTestFile(t, "follows.csv", "idol,fan\nb,a\nb,a\nb,c\nb,b\n")
	runOnNode(t, node, "", "import", file, "--columns", "fan,idol").
		prints(t, "read        4\nadded       2\nduplicates  1\nself-loops  1\n")
	if user, err := dialNode(t, node).GetUser(t.Context(), &fanlinev1.GetUserRequest{User: "b"}); user.GetFollowersCount() != 2 {
		t.Errorf("got %v, %v", user, err)
	}
	runOnNode(t, node, "follower,followee\na,b\n", "import", "-").prints(t, "added       0\nduplicates  1\n")
}

func TestImportFailsOnBadInputAndNamesTheLine(t *testing.T) {
	node := servertest.Embedded(t)
	events := `{"eventType":"Followed","updatedAt":"2026-03-01T10:15:00Z","data":{"user":"a","target":"b"}}` + "\n{oops}\n"
	runOnNode(t, node, events, "import", "-").fails(t, "standard input: line 2: the line is not JSON", "applied     1\n", "invalid     1\n")
	runOnNode(t, node, events, "import", "-", "--columns", "1,2").fails(t, "--columns is for edge lists")
	runOnNode(t, node, "follower,followee\na,b\nc,\n", "import", "-").fails(t, "line 3")
	runOnNode(t, node, "", "import", t.TempDir()).fails(t, "is a directory")
}

func TestAReadOfASilentPipeEndsWithItsContext(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	in, err := streams{in: silent}.open(ctx, "-")
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := io.ReadAll(in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func (troubledServer) ImportFollows(_ context.Context, r *fanlinev1.ImportFollowsRequest) (*fanlinev1.ImportFollowsResponse, error) {
	return &fanlinev1.ImportFollowsResponse{Added: int64(len(r.GetEdges()))}, nil
}

func (troubledServer) GetStats(context.Context, *fanlinev1.GetStatsRequest) (*fanlinev1.Stats, error) {
	return &fanlinev1.Stats{Nodes: []*fanlinev1.NodeStats{{Role: "api"}}}, nil
}

func TestImportStopsWaitingForWorkThatDoesNotDrain(t *testing.T) {
	addr := troubledServer{pending: 5}.start(t)
	runRemote(t, addr, "k", "1,2\n", "import", "-", "--wait-timeout", "50ms").prints(t, "is stored", "pending after 50ms")
	runRemote(t, addr, "k", "1,2\n", "import", "-").prints(t, "is stored", "no worker is running")
}
