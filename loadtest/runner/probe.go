package runner

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// maxProbeFollows leaves out readers who cannot page below their stored window. A late post can be past that window
// when it lands, and would seem never to have arrived.
const maxProbeFollows = 10_000

// watch times a post until several of its author's followers have all read it. A post that was refused counts
// as never seen.
func (d *drive) watch(ctx context.Context, op workload.Op, post *fanlinev1.Post, err error) {
	readers := d.chooseProbes(op.User, op.ID)
	if len(readers) == 0 {
		d.tally.noReader.Add(1)
		return
	}
	metrics := []scenario.Metric{scenario.OrdinaryVisible}
	if op.Celebrity {
		metrics[0] = scenario.CelebrityVisible
	}
	if op.Sampled {
		metrics = append(metrics, scenario.PostVisible)
	}
	due := d.start.Add(op.At)
	record := func(err error) { d.tally.record(op.At, time.Since(due), d.Limits.Visible.Std(), err, metrics...) }
	if mayBeStored(err) {
		// It may have been stored at some time after it was due by the server's clock.
		const clockSkew = 2 * time.Second
		post, err = &fanlinev1.Post{Author: d.Graph.ID(op.User), Id: op.ID, SortTime: timestamppb.New(due.Add(-clockSkew))}, nil
	}
	if err == nil && !d.watchSlots.TryAcquire(1) {
		err = errDropped
	}
	if err != nil {
		record(err)
		return
	}
	d.watchers.Go(func() {
		defer d.watchSlots.Release(1)
		ctx, cancel := context.WithDeadline(ctx, due.Add(d.Limits.Visible.Std()))
		defer cancel()
		record(d.awaitReaders(ctx, readers, post, due))
	})
}

// mayBeStored reports whether a write that failed so may have been stored all the same.
func mayBeStored(err error) bool {
	code := status.Code(err)
	return code == codes.DeadlineExceeded || code == codes.Unavailable
}

// isDue reports whether a follower is sure to be given a post.
func (d *drive) isDue(a graph.Account, key domain.PostKey) bool {
	// The margin covers follows that the server has counted and this run has not yet heard back about.
	const margin = 8
	follows := int64(len(d.Graph.Follows(a))) + d.follows.peak(a)
	p := sampling.KeepProbability(d.settings.GetFollowLimit(), follows+margin)
	return !d.Population.Idle(a) && follows <= maxProbeFollows && sampling.Keeps(d.Graph.ID(a), key, p)
}

// chooseProbes picks followers at random among the active who keep the post. The order of delivery is unknown, and
// the last of n random followers is on average n/(n+1) of the way through it, so a larger fan-out gets more.
func (d *drive) chooseProbes(author graph.Account, id string) []string {
	followers := d.Graph.Followers(author)
	want := 2
	for n := len(followers); n >= 100 && want < 16; n /= 10 {
		want *= 2
	}
	key := domain.PostKey{Author: d.Graph.ID(author), ID: id}
	random := rand.New(rand.NewPCG(d.Seed, xxhash.Sum64String(id)))
	var readers []string
	consider := func(a graph.Account) {
		if reader := d.Graph.ID(a); d.isDue(a, key) && !slices.Contains(readers, reader) {
			readers = append(readers, reader)
		}
	}
	const tries = 256
	if len(followers) <= tries {
		for _, i := range random.Perm(len(followers)) {
			if len(readers) < want {
				consider(followers[i])
			}
		}
		return readers
	}
	for i := 0; i < tries && len(readers) < want; i++ {
		consider(followers[random.IntN(len(followers))])
	}
	return readers
}

// awaitReaders reads everyone at once, then only the first who lacked the post until they have it, and so on. Polls
// are a tenth of the post's age apart, which bounds both their error and the load that they add to a slow server.
func (d *drive) awaitReaders(ctx context.Context, readers []string, post *fanlinev1.Post, due time.Time) error {
	for {
		var reads sync.WaitGroup
		for i, reader := range readers {
			reads.Go(func() {
				if d.sees(ctx, reader, post) {
					readers[i] = ""
				}
			})
		}
		reads.Wait()
		if readers = slices.DeleteFunc(readers, func(reader string) bool { return reader == "" }); len(readers) == 0 {
			return nil
		}
		for seen := false; !seen; seen = d.sees(ctx, readers[0], post) {
			if !parallel.Sleep(ctx, max(time.Millisecond, time.Since(due)/10)) {
				return ctx.Err()
			}
		}
		readers = readers[1:]
	}
}

// sees pages through a timeline down to the post's place in it. A read that fails has not seen the post.
func (d *drive) sees(ctx context.Context, reader string, post *fanlinev1.Post) bool {
	request := &fanlinev1.GetTimelineRequest{User: reader, PageSize: 5}
	for {
		d.tally.probeReads.Add(1)
		page, err := d.Load.GetTimeline(ctx, request)
		if err != nil {
			return false
		}
		for _, item := range page.GetItems() {
			switch p := item.GetPost(); {
			case p.GetId() == post.GetId() && p.GetAuthor() == post.GetAuthor():
				return true
			case p.GetSortTime().AsTime().Before(post.GetSortTime().AsTime()):
				return false
			}
		}
		if page.GetNextPageToken() == "" {
			return false
		}
		request = &fanlinev1.GetTimelineRequest{User: reader, PageSize: min(100, 4*request.GetPageSize()), PageToken: page.GetNextPageToken()}
	}
}
