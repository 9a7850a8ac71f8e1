package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// errDropped is the fate of a request that was due while the generator was at its limit.
var errDropped = errors.New("not sent: too many in flight")

// drive is one phase under way.
type drive struct {
	*Runner
	phase workload.Phase
	start time.Time
	tally *tally
	// streams is unset in a phase that watches no post.
	streams openStreams

	requests, watchers sync.WaitGroup
	slots, watchSlots  *semaphore.Weighted

	mu sync.Mutex
	// unfinished has, by Seq, a channel that closes when that write ends.
	unfinished map[int64]chan struct{}
}

func (r *Runner) newDrive(phase workload.Phase) *drive {
	return &drive{
		Runner: r, phase: phase, start: time.Now(), tally: newTally(phase.Length),
		slots: semaphore.NewWeighted(int64(r.Limits.InFlight)), watchSlots: semaphore.NewWeighted(int64(r.Limits.InFlight)),
		unfinished: map[int64]chan struct{}{},
	}
}

// send starts each request when it is due, and returns at the end of the schedule.
func (d *drive) send(ctx context.Context) {
	for op := range d.Population.Schedule(d.phase) {
		due := d.start.Add(op.At)
		if sleepUntil(ctx, due) != nil {
			return
		}
		d.watchStreams(ctx, op)
		// A request that is a whole phase late is dropped, or a generator that cannot keep up would never end.
		if time.Since(due) > max(d.phase.Length, 5*time.Second) || !d.slots.TryAcquire(1) {
			d.finish(ctx, op, nil, errDropped)
			continue
		}
		parent, done := d.register(op)
		d.requests.Go(func() {
			defer d.slots.Release(1)
			defer done()
			d.tally.sent(time.Since(due))
			if parent != nil {
				<-parent
			}
			limited, cancel := context.WithTimeout(ctx, d.Limits.Request.Std())
			defer cancel()
			post, err := d.call(limited, op)
			d.finish(ctx, op, post, err)
		})
	}
	_ = sleepUntil(ctx, d.start.Add(d.phase.Length)) // the caller checks ctx
}

func (d *drive) wait() {
	d.requests.Wait()
	d.watchers.Wait()
}

// register returns what op must wait for, if anything, and what to call when op has ended.
func (d *drive) register(op workload.Op) (parent <-chan struct{}, done func()) {
	if op.Kind.Reads() {
		return nil, func() {}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	own := make(chan struct{})
	d.unfinished[op.Seq] = own
	return d.unfinished[op.After], func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.unfinished, op.Seq)
		close(own)
	}
}

// call sends op, and returns the post if it made one.
func (d *drive) call(ctx context.Context, op workload.Op) (post *fanlinev1.Post, err error) {
	user, pageSize, text := d.Graph.ID(op.User), int32(d.phase.Mix.PageSize), d.texts.Of(op, d.phase.Mix.TextBytes)
	switch op.Kind {
	case workload.Post:
		return d.Load.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: user, Id: op.ID, Text: text, Topics: d.topicsOf(op)})
	case workload.Reply:
		parent := &fanlinev1.PostRef{Author: d.Graph.ID(op.Target), Id: op.Original}
		return d.Load.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: user, Id: op.ID, Text: text, ReplyTo: parent})
	case workload.Repost:
		original := &fanlinev1.PostRef{Author: d.Graph.ID(op.Target), Id: op.Original}
		return d.Load.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: user, Id: op.ID, RepostOf: original})
	case workload.Delete:
		_, err = d.Load.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: user, Id: op.ID})
	case workload.Read:
		var page *fanlinev1.Page
		page, err = d.Load.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: user, PageSize: pageSize})
		d.tally.items.Add(int64(len(page.GetItems())))
	case workload.ListRead:
		_, err = d.Load.GetListTimeline(ctx, &fanlinev1.GetListTimelineRequest{User: user, List: listID, PageSize: pageSize})
	case workload.TopicRead:
		_, err = d.Load.ListTopicPosts(ctx, &fanlinev1.ListTopicPostsRequest{Topic: d.topicID(op.Topic), Viewer: user, PageSize: pageSize})
	case workload.ThreadRead:
		_, err = d.Load.ListReplies(ctx, &fanlinev1.ThreadRequest{User: d.Graph.ID(op.Target), Id: op.Original, Viewer: user, PageSize: pageSize})
	case workload.Follow:
		if _, err = d.Load.Follow(ctx, &fanlinev1.FollowRequest{User: user, Target: d.Graph.ID(op.Target)}); err == nil {
			d.follows.follow(op.User, op.Target)
		}
	case workload.Unfollow:
		if _, err = d.Load.Unfollow(ctx, &fanlinev1.RelationRequest{User: user, Target: d.Graph.ID(op.Target)}); err == nil {
			d.follows.unfollow(op.User, op.Target)
		}
	}
	return nil, err
}

// finish records how op ended, and starts watching for its post.
func (d *drive) finish(ctx context.Context, op workload.Op, post *fanlinev1.Post, err error) {
	record := func(metrics ...scenario.Metric) {
		d.tally.record(op.At, time.Since(d.start)-op.At, d.Limits.Request.Std(), err, metrics...)
	}
	switch op.Kind {
	case workload.Post, workload.Repost, workload.Reply:
		record(scenario.PostAck)
		if err == nil {
			d.tally.posted(ackedPost{author: op.User, id: op.ID, at: time.Now(), sortTime: post.GetSortTime().AsTime(), sampled: op.Sampled})
		}
		if op.Sampled || op.Celebrity {
			d.watch(ctx, op, post, err)
		}
		if op.Sampled && err != nil && !mayBeStored(err) {
			d.streams.Abandon(op.ID, err)
		}
	case workload.Delete:
		record(scenario.DeleteAck)
	case workload.ListRead:
		record(scenario.ListRead)
	case workload.TopicRead:
		record(scenario.TopicRead)
	case workload.ThreadRead:
		record(scenario.ThreadRead)
	case workload.Follow, workload.Unfollow:
		record(scenario.FollowAck)
	case workload.Read:
		if int64(len(d.Graph.Follows(op.User))) > d.HeavyAbove {
			record(scenario.TimelineRead, scenario.HeavyRead)
		} else {
			record(scenario.TimelineRead, scenario.OrdinaryRead)
		}
	}
}
