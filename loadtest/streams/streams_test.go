package streams

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestAPostThatMissesOneOfItsStreamsIsAnError(t *testing.T) {
	node, ctx := servertest.Embedded(t), t.Context()
	if _, err := node.Client.Follow(ctx, &fanlinev1.FollowRequest{User: "fan", Target: "author"}); err != nil {
		t.Fatal(err)
	}
	set, err := Open(ctx, []string{"fan", "stranger"}, time.Minute, func(int) *client.Client { return node.Client })
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	missed, delivered := set.Expect("p1", []string{"fan", "stranger"}), set.Expect("p2", []string{"fan"})
	for _, id := range []string{"p1", "p2"} {
		if _, err := node.Client.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "author", Id: id, Text: "hello"}); err != nil {
			t.Fatal(err)
		}
	}
	if arrivals, err := delivered.Wait(ctx); err != nil || arrivals["fan"].IsZero() {
		t.Errorf("the follower's stream: %v, %v", arrivals, err)
	}
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if arrivals, err := missed.Wait(brief); !errors.Is(err, context.DeadlineExceeded) || !arrivals["stranger"].IsZero() {
		t.Errorf("the stranger's stream: %v, %v", arrivals, err)
	}
}
