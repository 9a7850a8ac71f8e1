package rest

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func dial(t *testing.T, node *servertest.Node, key string) *client.Client {
	t.Helper()
	conn, err := New("http://"+node.HTTPAddr, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return client.Wrap(conn, client.Options{APIKey: key, MaxAttempts: 1})
}

func TestCallsReachTheSameAccountsAsOverGRPCWhateverTheirIDs(t *testing.T) {
	node, ctx := servertest.Embedded(t), t.Context()
	c := dial(t, node, node.Key)
	for _, id := range []string{"did:plc:abc", "a/b", "..", "50%2F?x#y", "名 前"} {
		reader := id + "r"
		if _, err := c.Follow(ctx, &fanlinev1.FollowRequest{User: reader, Target: id}); err != nil {
			t.Fatal(id, err)
		}
		if _, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: id, Id: id, Text: "hello"}); err != nil {
			t.Fatal(id, err)
		}
		node.Drain(t)
		for _, via := range []*client.Client{c, node.Client} {
			page, err := via.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: reader})
			if err != nil || len(page.GetItems()) != 1 || page.GetItems()[0].GetPost().GetAuthor() != id {
				t.Fatalf("%q: %v, %v", id, page, err)
			}
		}
		if _, err := c.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: id, Id: id}); err != nil {
			t.Fatal(id, err)
		}
		if _, err := node.Client.GetPost(ctx, &fanlinev1.GetPostRequest{User: id, Id: id}); status.Code(err) != codes.NotFound {
			t.Errorf("%q after its delete: %v", id, err)
		}
		if relation, err := c.Unfollow(ctx, &fanlinev1.RelationRequest{User: reader, Target: id}); err != nil || relation.GetFollowing() || relation.GetTarget() != id {
			t.Errorf("%q after its unfollow: %v, %v", id, relation, err)
		}
	}
}

func TestRefusalsKeepTheirGRPCCodes(t *testing.T) {
	node := servertest.Embedded(t)
	_, wrongKey := dial(t, node, "wrong").GetStatus(t.Context(), &fanlinev1.GetStatusRequest{})
	_, noRoute := dial(t, node, node.Key).Block(t.Context(), &fanlinev1.RelationRequest{User: "a", Target: "b"})
	for want, err := range map[codes.Code]error{
		codes.Unauthenticated: wrongKey, codes.Unimplemented: noRoute, codes.Unavailable: refusal(502, []byte("<html>")),
	} {
		if status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAStreamGivesItsHeartbeatItemsAndRemovals(t *testing.T) {
	node, ctx := servertest.Embedded(t), t.Context()
	c := dial(t, node, node.Key)
	if _, err := dial(t, node, "wrong").WatchTimeline(ctx, &fanlinev1.WatchTimelineRequest{User: "a/b"}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("with a wrong key: %v", err)
	}
	stream, err := c.WatchTimeline(ctx, &fanlinev1.WatchTimelineRequest{User: "a/b"})
	if err != nil {
		t.Fatal(err)
	}
	if event, err := stream.Recv(); err != nil || event.GetId() == "" || event.GetEvent() != nil {
		t.Fatalf("got %v, %v, want a heartbeat", event, err)
	}
	if _, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "a/b", Id: "p", Text: "id: 1\n\ndata: 2"}); err != nil {
		t.Fatal(err)
	}
	if event, err := stream.Recv(); err != nil || len(event.GetItems().GetItems()) != 1 || event.GetItems().GetItems()[0].GetPost().GetText() != "id: 1\n\ndata: 2" {
		t.Fatalf("got %v, %v, want the post", event, err)
	}
	if _, err := c.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: "a/b", Id: "p"}); err != nil {
		t.Fatal(err)
	}
	if event, err := stream.Recv(); err != nil || event.GetRemoved().GetId() != "p" {
		t.Fatalf("got %v, %v, want its removal", event, err)
	}
}
