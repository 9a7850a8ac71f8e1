// Command timeline follows an account, posts as it, and reads the follower's timeline.
//
//	FANLINE_API_KEY=$(cat fanline-data/api-key) go run ./client/examples/timeline
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func main() {
	addr := cmp.Or(os.Getenv("FANLINE_SERVER"), "127.0.0.1:7071")
	if err := run(context.Background(), addr, os.Getenv("FANLINE_API_KEY"), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, addr, key string, out io.Writer) error {
	c, err := client.New(addr, client.Options{APIKey: key})
	if err != nil {
		return err
	}
	defer c.Close()

	if _, err := c.Follow(ctx, &fanlinev1.FollowRequest{User: "reader", Target: "author"}); err != nil {
		return err
	}
	if _, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "author", Text: "hello"}); err != nil {
		return err
	}
	// Other people's posts arrive a moment after they are acknowledged.
	if _, err := c.WaitCaughtUp(ctx); err != nil {
		return err
	}
	for item, err := range client.Items(c.TimelinePages(ctx, &fanlinev1.GetTimelineRequest{User: "reader"})) {
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%q: %q\n", item.GetPost().GetAuthor(), item.GetPost().GetText())
	}
	return nil
}
