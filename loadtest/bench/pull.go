package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/services/server"
)

func (b *bench) pull(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.seedFollowers(ctx)
	if err != nil {
		return "", nil, err
	}
	config := pushOnly(c.dir)
	config.PullThreshold = min(server.Defaults().PullThreshold, int64(c.followers))
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	figure, err := b.pulledAgainstPushed(ctx, n, c, b.size(200, 5))
	figure.Relation, figure.AtMost = table.Ratio, new(2.0)
	return fmt.Sprintf("%s followers; pull is on", page.Count(c.followers)), []table.Figure{figure}, err
}

// pulledAgainstPushed posts as the huge account and a small one in turn, and takes each one's median time until a
// follower reads the post. The follower is a different one each time.
func (b *bench) pulledAgainstPushed(ctx context.Context, n *node, c *followerSet, posts int) (table.Figure, error) {
	f := table.Figure{Label: "Post-to-visible, median", Unit: "ms", Against: fmt.Sprintf("a push to %d", smallFollowers)}
	for run := range b.Runs {
		s := series{}
		measure := func(author, reader string) error {
			began := time.Now()
			err := n.postUntilSeen(ctx, author, reader)
			s.add(author, latency.Millis(time.Since(began)))
			return errors.Join(err, n.drain(ctx))
		}
		_, err := b.timeFanline("posts", func() error {
			return each(ctx, 1, posts, func(i int) error {
				i += run * posts
				return errors.Join(measure(c.celebrity, id("fan", i%c.followers)), measure(c.small[0], id(c.small[0], i%smallFollowers)))
			})
		})
		if err != nil {
			return f, err
		}
		f.Fanline, f.Baseline = append(f.Fanline, table.Median(s[c.celebrity])), append(f.Baseline, table.Median(s[c.small[0]]))
	}
	pulled, err := n.store.Pulled(ctx)
	if err == nil && !slices.Contains(pulled, c.celebrity) {
		err = errors.New("the huge account's posts were not pulled")
	}
	return f, err
}
