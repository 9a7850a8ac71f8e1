package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestFindsOnlyWhatIsStillPublic(t *testing.T) {
	node, ctx := servertest.Embedded(t), t.Context()
	c, err := client.New(node.GRPCAddr, client.Options{APIKey: node.Key})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	ok := func(_ proto.Message, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var posts index
	await := func(want ...string) {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); !slices.Equal(posts.search("cat"), want); time.Sleep(20 * time.Millisecond) {
			if err := posts.catchUp(ctx, c); err != nil || time.Now().After(deadline) {
				t.Fatalf("found %q, %v; want %q", posts.search("cat"), err, want)
			}
		}
	}

	for _, user := range []string{"a", "b", "c", "d"} {
		ok(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: user, Id: "1", Text: "cat"}))
	}
	await(`"a": "cat"`, `"b": "cat"`, `"c": "cat"`, `"d": "cat"`)

	ok(c.UpdatePost(ctx, &fanlinev1.UpdatePostRequest{User: "a", Id: "1", Text: new("two cats")}))
	ok(c.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: "b", Id: "1"}))
	ok(c.UpdateUser(ctx, &fanlinev1.UpdateUserRequest{User: "c", Private: new(true)}))
	ok(c.EraseUser(ctx, &fanlinev1.EraseUserRequest{User: "d"}))
	await(`"a": "two cats"`)

	var out strings.Builder
	if err := run(ctx, node.GRPCAddr, node.Key, "cat", &out); err != nil || out.String() != "\"a\": \"two cats\"\n" {
		t.Errorf("from the start of the feed: printed %q, %v", out.String(), err)
	}
}
