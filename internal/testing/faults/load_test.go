//go:build linux

package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/fanout"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// The accounts whose relations are imported before the faults begin.
const (
	star          = "star" // has enough followers for a post to be pushed in ranges
	idol          = "idol" // has enough to be pulled
	pullThreshold = fanout.SharedFrom + 200
	heavy         = "heavy" // follows four times the limit
	followLimit   = 100
	writers       = 6
)

func fan(n int) string { return fmt.Sprint("fan", n) }

// run is one deployment under load.
type run struct {
	t            *testing.T
	plan         plan
	seed         uint64
	dir, binary  string
	cluster      *cluster // nil when embedded
	apis         []*process
	workers      []*process // the same as apis when embedded
	bound        time.Duration
	balancer     *balancer
	api          *client.Client
	ledger       *ledger
	readers      []string
	large        []string
	own          *writer // for the writes that a fault needs
	stream       *liveStream
	injected     map[string]int
	feedMu       sync.Mutex
	feed         client.Replica
	caughtUpFrom atomic.Pointer[time.Time]
	injecting    time.Duration // from the first fault to the end of the last

	direct, byEvent atomic.Int64 // acknowledged writes
	pages, degraded atomic.Int64
	refreshes       atomic.Int64 // by readers who had been away
	serverTime      atomic.Int64 // of a recent post, in microseconds
	// gaveUp is the last call that failed after all of a default client's retries.
	gaveUp atomic.Pointer[failedCall]
}

type failedCall struct {
	began time.Time
	err   error
}

func (r *run) writes() int64 { return r.direct.Load() + r.byEvent.Load() }

// passing reports whether a call failed in a way that is safe to retry.
func passing(err error) bool {
	return slices.Contains([]codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted}, status.Code(err))
}

// insist repeats a call for as long as it fails in a way that is safe to retry.
func (r *run) insist(ctx context.Context, call func() error) error {
	for first := time.Now(); ; {
		began := time.Now()
		err := call()
		if !passing(err) || time.Since(first) > 2*patience || ctx.Err() != nil {
			return err
		}
		r.gaveUp.Store(&failedCall{began, err})
	}
}

func (r *run) importGraph(ctx context.Context) error {
	var edges []*fanlinev1.Edge
	for n := range pullThreshold {
		if n < fanout.SharedFrom && !r.plan.nodesOnly {
			edges = append(edges, &fanlinev1.Edge{Follower: fan(n), Followee: star})
		}
		if slices.Contains(r.large, idol) {
			edges = append(edges, &fanlinev1.Edge{Follower: fan(n), Followee: idol})
		}
		if n < 4*followLimit {
			edges = append(edges, &fanlinev1.Edge{Follower: heavy, Followee: fan(n)})
		}
	}
	for i, reader := range r.readers {
		for step := 1; step <= neighbours; step += 2 {
			edges = append(edges, &fanlinev1.Edge{Follower: reader, Followee: r.readers[(i+step)%len(r.readers)]})
		}
	}
	for n := range sleepers {
		for _, followee := range slices.Concat(r.readers[4*n:4*n+6], r.large) {
			edges = append(edges, &fanlinev1.Edge{Follower: sleeperName(n), Followee: followee})
		}
	}
	for _, followee := range append([]string{caster}, r.large...) {
		edges = append(edges, &fanlinev1.Edge{Follower: watcher, Followee: followee})
	}
	bulk := client.Wrap(r.balancer, client.Options{APIKey: apiKey, Timeout: time.Minute})
	for batch := range slices.Chunk(edges, 1000) {
		if err := r.insist(ctx, func() error {
			_, err := bulk.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: batch})
			return err
		}); err != nil {
			return fmt.Errorf("import follows: %w", err)
		}
	}
	for _, edge := range edges {
		e := &fanlinev1.Event{EventType: client.Followed, Data: &fanlinev1.EventData{User: edge.GetFollower(), Target: edge.GetFollowee()}}
		r.ledger.ack(r.ledger.send(e, time.Now()), time.Now(), 0)
	}
	if err := r.drain(ctx); err != nil {
		return err
	}
	return await(ctx, "every API process to know the heavy follower", func() bool { return r.checkHeavy(ctx) == nil })
}

// startLoad starts the clients, which report the first thing wrong to fail. stop lets each finish its call.
func (r *run) startLoad(ctx context.Context, fail context.CancelCauseFunc) (stop func()) {
	running, stopRunning := context.WithCancel(ctx)
	var group sync.WaitGroup
	repeat := func(pause time.Duration, step func() error) {
		group.Go(func() {
			for sleep(running, pause) {
				if err := step(); err != nil {
					fail(err)
				}
			}
		})
	}
	for n := range writers {
		w := r.newWriter(n, n%2 == 0)
		for at := n; at < len(r.readers); at += writers {
			w.accounts = append(w.accounts, at)
		}
		repeat(r.plan.pause, func() error { return w.step(ctx) })
	}
	if slices.Contains(r.large, idol) {
		w := r.newWriter(writers, true)
		repeat(3*time.Second, func() error { return w.sendDirect(ctx, w.newPost(idol)) })
	}
	repeat(3*r.plan.pause, func() error { return r.stream.post(ctx) })
	turn := 0
	repeat(r.plan.pause, func() error {
		turn++
		return r.read(ctx, r.readers[turn%len(r.readers)])
	})
	hot := 0
	repeat(max(r.plan.pause, 100*time.Millisecond), func() error {
		hot++
		return r.read(ctx, r.readers[hot%hotReaders])
	})
	for n := range sleepers {
		s := &sleeper{run: r, name: sleeperName(n)}
		// The first returns about as they fall idle, and the others well after.
		repeat(idleAfter+time.Duration(n)*idleAfter/2, func() error { return s.visit(ctx) })
	}
	repeat(r.plan.pause, func() error {
		began := time.Now()
		if now, err := r.api.WaitCaughtUp(running); err == nil && now.GetFailedJobs() == 0 {
			r.caughtUpFrom.Store(&began)
			// Other processes may take the bound to hear of a pulled post.
			time.AfterFunc(r.bound, func() { r.ledger.deliver(began) })
		}
		return nil
	})
	return func() {
		stopRunning()
		group.Wait()
	}
}

// read checks the first page of a timeline.
func (r *run) read(ctx context.Context, reader string) error {
	var seen reading
	if err := r.insist(ctx, func() (err error) {
		seen = r.ledger.beginReading(reader, r.bound)
		seen.page, err = r.api.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: reader, PageSize: 50})
		return err
	}); err != nil {
		return fmt.Errorf("read the timeline of %s: %w", reader, err)
	}
	return r.judge(seen)
}

// judge checks a page that has just been served.
func (r *run) judge(seen reading) error {
	seen.ended = time.Now()
	if r.pages.Add(1); seen.page.GetDegraded() {
		r.degraded.Add(1)
	}
	return problems("the timeline of "+seen.reader, r.ledger.check(seen))
}

// followFeed reads the change feed from its start, through every fault, until ctx ends.
func (r *run) followFeed(ctx context.Context) error {
	slow := client.Wrap(r.balancer, client.Options{APIKey: apiKey, Timeout: time.Minute, MaxAttempts: 200})
	for page, err := range slow.Changes(ctx, client.ChangesOptions{PageSize: 500}) {
		if err != nil {
			return fmt.Errorf("read the change feed: %w", err)
		}
		r.feedMu.Lock()
		for _, e := range page.GetEvents() {
			r.feed.Apply(e)
		}
		r.feedMu.Unlock()
	}
	return nil
}

// problems returns an error with the first few things found, if there are any.
func problems(in string, found []string) error {
	if len(found) == 0 {
		return nil
	}
	return fmt.Errorf("%d wrong in %s:\n  %s", len(found), in, strings.Join(found[:min(len(found), 10)], "\n  "))
}
