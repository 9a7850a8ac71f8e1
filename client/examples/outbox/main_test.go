package main

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, node *servertest.Node, opts ...grpc.DialOption) *client.Client {
	t.Helper()
	c, err := client.New(node.GRPCAddr, client.Options{APIKey: node.Key, MaxAttempts: 1, DialOptions: opts})
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func assertTimeline(t *testing.T, c *client.Client, want ...string) {
	t.Helper()
	_, err := c.WaitDrained(t.Context())
	check(t, err)
	var got []string
	for item, err := range client.Items(c.TimelinePages(t.Context(), &fanlinev1.GetTimelineRequest{User: "reader"})) {
		check(t, err)
		got = append(got, item.GetPost().GetText())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the timeline is %q, want %q", got, want)
	}
}

func TestEventsWaitInTheOutboxUntilFanlineTakesThem(t *testing.T) {
	node, path := servertest.Embedded(t), filepath.Join(t.TempDir(), "app.db")
	if err := run(t.Context(), path, node.GRPCAddr, "a wrong key", io.Discard); status.Code(err) != codes.Unauthenticated {
		t.Fatalf("with a wrong key: %v", err)
	}
	var out strings.Builder
	check(t, run(t.Context(), path, node.GRPCAddr, node.Key, &out))
	if out.String() != "events delivered: 8\n" {
		t.Errorf("printed %q", out.String())
	}
	assertTimeline(t, connect(t, node), "hello from the outbox", "hello from the outbox")
}

func TestFanlineEndsWithWhatTheAppCommitted(t *testing.T) {
	node, ctx := servertest.Embedded(t), t.Context()
	a, err := openApp(ctx, filepath.Join(t.TempDir(), "app.db"))
	check(t, err)
	defer a.db.Close()
	c := connect(t, node)
	deliver := func(want int) {
		t.Helper()
		if got, err := relay(ctx, a.db, c); got != want || err != nil {
			t.Fatalf("delivered %d, %v; want %d", got, err, want)
		}
	}

	check(t, a.follow(ctx, "reader", "author"))
	check(t, a.publish(ctx, "author", strings.Repeat("an id too long for Fanline", 20), "invalid"))
	check(t, a.publish(ctx, "author", "1", "committed"))
	if a.publish(ctx, "author", "1", "rolled back") == nil {
		t.Fatal("the database took a second post with the same id")
	}
	lossy := connect(t, node, grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, next grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			check(t, next(ctx, method, request, reply, conn, opts...))
			return status.Error(codes.Unavailable, "the reply was lost")
		}))
	if _, err := relay(ctx, a.db, lossy); err == nil {
		t.Fatal("a lost reply counted as delivery")
	}
	deliver(2)
	assertTimeline(t, c, "committed")

	// Versions keep rising although delivered rows are deleted.
	check(t, a.unfollow(ctx, "reader", "author"))
	deliver(1)
	assertTimeline(t, c)
	check(t, a.follow(ctx, "reader", "author"))
	deliver(1)
	assertTimeline(t, c, "committed")
}
