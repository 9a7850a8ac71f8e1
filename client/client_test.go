package client_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func connect(t *testing.T, node *servertest.Node, o client.Options) *client.Client {
	t.Helper()
	o.APIKey = node.Key
	c, err := client.New(node.GRPCAddr, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// must is used as must(call())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func collect[T any](t *testing.T, all iter.Seq2[T, error]) []T {
	t.Helper()
	var values []T
	for value, err := range all {
		values = append(values, must(value, err)(t))
	}
	return values
}

func postIDs(t *testing.T, pages iter.Seq2[*fanlinev1.Page, error]) []string {
	t.Helper()
	var ids []string
	for _, item := range collect(t, client.Items(pages)) {
		ids = append(ids, item.GetPost().GetId())
	}
	return ids
}

func TestACreateWhoseRepliesAreLostMakesOnePost(t *testing.T) {
	node := servertest.Embedded(t)
	var creates int
	loseTwoInThree := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if err := next(ctx, method, request, reply, conn, opts...); err != nil || method != fanlinev1.FanlineService_CreatePost_FullMethodName {
			return err
		}
		if creates++; creates%3 != 0 {
			return status.Error(codes.Unavailable, "the reply was lost")
		}
		return nil
	}
	c := connect(t, node, client.Options{Backoff: time.Millisecond, DialOptions: []grpc.DialOption{grpc.WithUnaryInterceptor(loseTwoInThree)}})

	request := &fanlinev1.CreatePostRequest{User: "u", Text: "twice on purpose"}
	first := must(c.CreatePost(t.Context(), request))(t)
	second := must(c.CreatePost(t.Context(), request))(t)

	got := postIDs(t, c.ProfilePages(t.Context(), &fanlinev1.ListPostsRequest{User: "u"}))
	if want := []string{second.GetId(), first.GetId()}; creates != 6 || !slices.Equal(got, want) {
		t.Errorf("%d attempts stored %q, want %q", creates, got, want)
	}
	if request.GetRequestId() != "" {
		t.Error("the caller's message was changed")
	}
}

func TestIteratorsWalkEveryPage(t *testing.T) {
	c, ctx := connect(t, servertest.Embedded(t), client.Options{}), t.Context()
	var fans []string
	var edges []*fanlinev1.Edge
	for i := range 2100 {
		fans = append(fans, fmt.Sprintf("fan%04d", i))
		edges = append(edges, &fanlinev1.Edge{Follower: fans[i], Followee: "star"})
	}
	must(c.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: edges}))(t)
	must(c.Mute(ctx, &fanlinev1.RelationRequest{User: "star", Target: "m"}))(t)
	must(c.Block(ctx, &fanlinev1.RelationRequest{User: "star", Target: "b"}))(t)
	var posts []string
	for i := range 7 {
		posts = slices.Insert(posts, 0, fmt.Sprint("p", i))
		must(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "star", Id: posts[0], Text: "t"}))(t)
	}
	must(c.WaitDrained(ctx))(t)

	timeline := &fanlinev1.GetTimelineRequest{User: fans[0], PageSize: 2}
	sorted := func(ids iter.Seq2[string, error]) []string { return slices.Sorted(slices.Values(collect(t, ids))) }
	for name, lists := range map[string][2][]string{
		"timeline":  {postIDs(t, c.TimelinePages(ctx, timeline)), posts},
		"profile":   {postIDs(t, c.ProfilePages(ctx, &fanlinev1.ListPostsRequest{User: "star", PageSize: 3})), posts},
		"followers": {sorted(c.Followers(ctx, "star")), fans},
		"follows":   {sorted(c.Follows(ctx, fans[0])), {"star"}},
		"mutes":     {sorted(c.Mutes(ctx, "star")), {"m"}},
		"blocks":    {sorted(c.Blocks(ctx, "star")), {"b"}},
		"readers":   {slices.DeleteFunc(sorted(c.Readers(ctx)), func(id string) bool { return id == "star" }), fans},
	} {
		if got, want := lists[0], lists[1]; !slices.Equal(got, want) {
			t.Errorf("%s: got %d ids, from %q; want %d", name, len(got), got[:min(len(got), 8)], len(want))
		}
	}
	if all, own := collect(t, c.Export(ctx, "")), collect(t, c.Export(ctx, "star")); len(all) != 2109 || len(own) != 9 {
		t.Errorf("exported %d events, and %d for one account", len(all), len(own))
	}
	if timeline.GetPageToken() != "" {
		t.Error("the caller's message was changed")
	}
}

func TestTheLargestPageFitsInAReply(t *testing.T) {
	c, ctx := connect(t, servertest.Embedded(t), client.Options{Timeout: time.Minute}), t.Context()
	text := strings.Repeat("x", 64<<10)
	for i := range 100 {
		id := fmt.Sprint(i)
		must(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "other", Id: id, Text: text}))(t)
		must(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "u", Id: id, Text: text, QuoteOf: &fanlinev1.PostRef{Author: "other", Id: id}}))(t)
	}
	items := collect(t, client.Items(c.TimelinePages(ctx, &fanlinev1.GetTimelineRequest{User: "u", PageSize: 100})))
	if len(items) != 100 || items[99].GetOriginal().GetText() != text {
		t.Errorf("got %d items", len(items))
	}
}

func TestRefusalsAreNotRetriedAndNameTheirCause(t *testing.T) {
	c := connect(t, servertest.Embedded(t), client.Options{OnRetry: func(_ string, err error, _ time.Duration) { t.Errorf("retried %v", err) }})

	_, err := c.GetPost(t.Context(), &fanlinev1.GetPostRequest{User: "u", Id: "none"})
	if got := client.Reason(fmt.Errorf("wrapped: %w", err)); got != "POST_NOT_FOUND" {
		t.Errorf("Reason(%v) = %q", err, got)
	}
	_, err = c.Follow(t.Context(), &fanlinev1.FollowRequest{User: "u"})
	if got := client.Field(err); got != "target" {
		t.Errorf("Field(%v) = %q", err, got)
	}
	_, err = c.CreatePost(t.Context(), &fanlinev1.CreatePostRequest{User: "u", Text: strings.Repeat("x", 5<<20)})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("an oversized request: %v", err)
	}
	if client.Reason(nil) != "" || client.Reason(context.Canceled) != "" {
		t.Error("an error that is not the server's has a reason")
	}
}
