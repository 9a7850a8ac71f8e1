package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/scenario"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// idleEveryone makes every reader of a store idle until they read, while no other server runs on it. It runs one to which a
// second is long. The cutoff that this leaves in the store only rises, so later servers go by it too.
func (l launcher) idleEveryone(ctx context.Context, settings scenario.Server, flags ...string) error {
	settings.Fanout = "" // classic fan-out skips nobody
	p, err := l.serve(ctx, slices.Concat(serveFlags(settings), flags, []string{"--idle-after=1s"})...)
	if err != nil {
		return err
	}
	if err := errors.Join(awaitSkip(ctx, p.Endpoint), p.stop()); err != nil {
		return fmt.Errorf("make the readers idle: %w", err)
	}
	return nil
}

// awaitSkip posts to a reader outside the graph, who has never read, until the server leaves them out.
func awaitSkip(ctx context.Context, e Endpoint) error {
	const author, reader = "loadtest-idle-author", "loadtest-idle-reader"
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	c, err := e.DialControl()
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Follow(ctx, &fanlinev1.FollowRequest{User: reader, Target: author}); err != nil {
		return err
	}
	for n := 0; parallel.Sleep(ctx, 250*time.Millisecond); n++ {
		if _, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: author, Id: strconv.Itoa(n), Text: "Is anyone reading?"}); err != nil {
			return err
		}
		stats, err := c.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
		if err != nil {
			return err
		}
		for _, node := range stats.GetNodes() {
			if node.GetRowsSkipped() > 0 {
				_, err := c.WaitCaughtUp(ctx)
				return err
			}
		}
	}
	return ctx.Err()
}
