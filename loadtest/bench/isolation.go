package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
)

// smallTraffic returns the P99s of small accounts' posts and reads, sent on a schedule for as long as meanwhile runs.
func smallTraffic(ctx context.Context, r remote, c *followerSet, meanwhile func() error) (visible, read float64, err error) {
	pick := func(i int) (author, reader string) {
		author = c.small[i%len(c.small)]
		return author, id(author, i%(smallFollowers-1))
	}
	stop := make(chan struct{})
	var senders errgroup.Group
	senders.Go(func() (err error) {
		visible, err = onSchedule(ctx, time.Second/postsPerSecond, stop, func(i int) error {
			author, reader := pick(i)
			return r.postUntilSeen(ctx, author, reader)
		})
		return err
	})
	senders.Go(func() (err error) {
		read, err = onSchedule(ctx, time.Second/readsPerSecond, stop, func(i int) error {
			_, reader := pick(7 * i)
			_, err := r.newest(ctx, reader, pageSize)
			return err
		})
		return err
	})
	err = meanwhile()
	close(stop)
	err = errors.Join(err, senders.Wait())
	return visible, read, err
}

const postsPerSecond, readsPerSecond = 200, 400

func (b *bench) isolation(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.seedFollowers(ctx)
	if err != nil {
		return "", nil, err
	}
	n, err := b.startChild(c.dir, "server")
	if err != nil {
		return "", nil, err
	}
	// Every reader gets a whole page, so that reads cost the same in each phase.
	err = each(ctx, 64, len(c.small)*b.size(pageSize, 1), func(i int) error {
		_, err := n.post(ctx, c.small[i%len(c.small)])
		return err
	})
	if err = errors.Join(err, n.drain(ctx)); err != nil {
		return "", nil, err
	}
	// A sleeping sender holds on to one of the scheduler's processors.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + 2))
	span := b.span(3 * time.Second)
	phases := map[string]func() error{
		"alone": func() error { time.Sleep(span); return ctx.Err() },
		"beside": func() error {
			for began := time.Now(); time.Since(began) < span; {
				// A busy server may never drain, so this waits for the follower whom the embedded store reaches last.
				if err := n.postUntilSeen(ctx, c.celebrity, c.lastFan); err != nil {
					return err
				}
			}
			return nil
		},
	}
	s := series{}
	for i, phase := range append([]string{"alone"}, slices.Repeat([]string{"alone", "beside"}, b.Runs)...) {
		if err := errors.Join(n.drain(ctx), n.quiesce()); err != nil {
			return "", nil, err
		}
		visible, read, err := smallTraffic(ctx, n.remote, c, phases[phase])
		if err != nil {
			return "", nil, err
		}
		if i > 0 { // the first warms the caches
			s.add("visible "+phase, visible)
			s.add("read "+phase, read)
		}
	}
	figure := func(label, name string) table.Figure {
		return table.Figure{
			Label: label, Unit: "ms", Fanline: s[name+" beside"], Against: "with no push", Baseline: s[name+" alone"],
			Relation: table.Ratio, AtMost: new(3.0),
		}
	}
	data := fmt.Sprintf("%d posts and %d reads a second among %d accounts of %d followers, beside one push after another to %s followers",
		postsPerSecond, readsPerSecond, len(c.small), smallFollowers, page.Count(c.followers))
	return data, []table.Figure{figure("Post-to-visible P99", "visible"), figure("Read P99", "read")}, nil
}
