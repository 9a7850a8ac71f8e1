package runner

import (
	"context"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/scenario"
	"github.com/fanline/fanline/loadtest/streams"
	"github.com/fanline/fanline/loadtest/workload"
)

// maxStreamProbes bounds the streams that one post is awaited on.
const maxStreamProbes = 16

// openStreams is the streams of one measured phase.
type openStreams struct {
	*streams.Set
	// followers has, for each author, the followers whose stream is open, in a random order.
	followers map[graph.Account][]graph.Account
}

func (r *Runner) openStreams(ctx context.Context, feeds workload.Feeds) (s openStreams, err error) {
	s.followers = map[graph.Account][]graph.Account{}
	var readers []string
	for _, reader := range r.Population.Streamers(feeds) {
		readers = append(readers, r.Graph.ID(reader))
		for _, author := range r.Graph.Follows(reader) {
			s.followers[author] = append(s.followers[author], reader)
		}
	}
	s.Set, err = streams.Open(ctx, readers, r.Limits.Request.Std(), func(int) *client.Client { return r.Load })
	return s, err
}

// watchStreams times a sampled post, which is about to be sent, until it has reached some of its followers' streams.
func (d *drive) watchStreams(ctx context.Context, op workload.Op) {
	if !op.Sampled {
		return
	}
	var readers []string
	key := domain.PostKey{Author: d.Graph.ID(op.User), ID: op.ID}
	for _, a := range d.streams.followers[op.User] {
		if d.isDue(a, key) {
			if readers = append(readers, d.Graph.ID(a)); len(readers) == maxStreamProbes {
				break
			}
		}
	}
	if len(readers) == 0 {
		return
	}
	due, limit := d.start.Add(op.At), d.Limits.Visible.Std()
	record := func(err error) { d.tally.record(op.At, time.Since(due), limit, err, scenario.PostStream) }
	if !d.watchSlots.TryAcquire(1) {
		record(errDropped)
		return
	}
	delivery := d.streams.Expect(op.ID, readers)
	d.watchers.Go(func() {
		defer d.watchSlots.Release(1)
		ctx, cancel := context.WithDeadline(ctx, due.Add(limit))
		defer cancel()
		_, err := delivery.Wait(ctx)
		record(err)
	})
}

// countBrokenStreams records an error for each stream that did not last, even if no watched post was due to it.
func (d *drive) countBrokenStreams() {
	for _, err := range d.streams.Broken() {
		d.tally.record(d.phase.Length, 0, d.Limits.Visible.Std(), err, scenario.PostStream)
	}
}
