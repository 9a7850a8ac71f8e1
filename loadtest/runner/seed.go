package runner

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	edgesPerCall    = 5000
	importsInFlight = 4
	historyInFlight = 32
	wakesInFlight   = 16
	wakeGap         = 3500 * time.Millisecond
)

// Seed imports the graph, and waits until the server has counted it.
func Seed(ctx context.Context, c *client.Client, g *graph.Graph, drainLimit time.Duration, progress Progress) error {
	const stage = "seeding"
	progress(stage, humanize.Comma(int64(g.Edges()))+" follows")
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(importsInFlight)
	var stored atomic.Int64
	send := func(edges []*fanlinev1.Edge) {
		group.Go(func() error {
			if _, err := c.Admin.ImportFollows(groupCtx, &fanlinev1.ImportFollowsRequest{Edges: edges}); err != nil {
				return fmt.Errorf("import the graph: %w", err)
			}
			progress(stage, fmt.Sprintf("%s of %s follows", humanize.Comma(stored.Add(int64(len(edges)))), humanize.Comma(int64(g.Edges()))))
			return nil
		})
	}
	var batch []*fanlinev1.Edge
	for follower, followee := range g.All() {
		if batch = append(batch, &fanlinev1.Edge{Follower: g.ID(follower), Followee: g.ID(followee)}); len(batch) == edgesPerCall {
			send(batch)
			if batch = nil; groupCtx.Err() != nil {
				break
			}
		}
	}
	if len(batch) > 0 {
		send(batch)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// Counting takes time in proportion to the graph.
	return requireDrained(ctx, c, drainLimit+time.Duration(g.Edges())*100*time.Microsecond, stage, progress)
}

// AwaitCounts waits until every node has reloaded its cached counts, so that sampling and strategy apply to the
// seeded graph.
func (r *Runner) AwaitCounts(ctx context.Context) error {
	refresh := r.settings.GetCacheRefresh().AsDuration()
	r.Progress("waiting for the cached counts", refresh.String())
	parallel.Sleep(ctx, refresh+500*time.Millisecond)
	return ctx.Err()
}

// Wake brings back the active readers of a server in which everyone is idle. A reader's first read has the workers feed
// them again. Their second, once every worker must have heard of the first, rebuilds their window.
func (r *Runner) Wake(ctx context.Context) error {
	const stage = "waking the active readers"
	var readers []graph.Account
	for a := range graph.Account(r.Graph.Accounts()) {
		if len(r.Graph.Follows(a)) > 0 && !r.Population.Idle(a) {
			readers = append(readers, a)
		}
	}
	for pass, wait := range []time.Duration{0, wakeGap} {
		parallel.Sleep(ctx, wait)
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(wakesInFlight)
		for i := 0; i < len(readers) && groupCtx.Err() == nil; i++ {
			r.Progress(stage, fmt.Sprintf("%s of %s reads", humanize.Comma(int64(pass*len(readers)+i)), humanize.Comma(int64(2*len(readers)))))
			group.Go(func() error {
				_, err := r.Control.GetTimeline(groupCtx, &fanlinev1.GetTimelineRequest{User: r.Graph.ID(readers[i]), PageSize: 1})
				return err
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
			return fmt.Errorf("wake the active readers: %w", err)
		}
	}
	return requireDrained(ctx, r.Control, r.Limits.Drain.Std(), stage, r.Progress)
}

// History makes n posts of the mix as fast as the server takes them, and waits for their fan-out.
func (r *Runner) History(ctx context.Context, mix workload.Mix, n int) error {
	const stage = "posting history"
	if n == 0 {
		return nil
	}
	// Only originals: a repost or a delete would have to wait for the post that it names.
	mix = workload.Mix{Posts: workload.MaxRate, TextBytes: mix.TextBytes, Feeds: workload.Feeds{Topics: mix.Topics, TopicShare: mix.TopicShare}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(historyInFlight)
	for op := range r.Population.Schedule(workload.Phase{Name: "history", Mix: mix, Length: 24 * time.Hour}) {
		if op.Seq > int64(n) || groupCtx.Err() != nil {
			break
		}
		r.Progress(stage, fmt.Sprintf("%s of %s posts", humanize.Comma(op.Seq), humanize.Comma(int64(n))))
		group.Go(func() error {
			text := r.texts.Of(op, mix.TextBytes)
			_, err := r.Control.CreatePost(groupCtx, &fanlinev1.CreatePostRequest{User: r.Graph.ID(op.User), Id: op.ID, Text: text, Topics: r.topicsOf(op)})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("post the history: %w", err)
	}
	r.posts += int64(n)
	return requireDrained(ctx, r.Control, r.Limits.Drain.Std(), stage, r.Progress)
}

// Warm runs a phase without measuring it, and waits for its work to finish.
func (r *Runner) Warm(ctx context.Context, phase workload.Phase) error {
	const stage = "warming up"
	r.Progress(stage, phase.Length.String())
	phase.Mix.Probes, phase.Celebrities = 0, false
	d := r.newDrive(phase)
	d.send(ctx)
	d.wait()
	r.posts += int64(len(d.tally.posts))
	if err := ctx.Err(); err != nil {
		return err
	}
	return requireDrained(ctx, r.Control, r.Limits.Drain.Std(), stage, r.Progress)
}
