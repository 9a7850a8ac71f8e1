package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/bench/redisfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/page"
)

const graphAccounts = 20_000

func (b *bench) sustained(ctx context.Context) (string, []table.Figure, error) {
	g, err := newNetwork(b.size(graphAccounts, 40))
	if err != nil {
		return "", nil, err
	}
	config := pushOnly(filepath.Join(b.dir, "sustained"))
	n, err := b.start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	redis, err := b.redis(ctx)
	if err != nil {
		return "", nil, err
	}
	if err := fillBoth(ctx, n, redis, g, config.TimelineLength, b.size(20, 1)); err != nil {
		return "", nil, err
	}
	// Fanline's bursts must fill several memtables. Redis defers no work, so the start of a burst gives its rate.
	deliveries := map[string]int{"even": b.size(3_000_000, 1000), "popular": b.size(15_000_000, 1000), "redis": b.size(750_000, 1000)}
	data := fmt.Sprintf("%v, every timeline full at %d", g, config.TimelineLength)
	var figures []table.Figure
	perEntry := make([]float64, b.Runs)
	for _, m := range mixes() {
		s := series{}
		for run := range b.Runs {
			posts := m.burst(g, run, deliveries[m.name])
			bytes, err := b.burstEmbedded(ctx, n, m, posts, s)
			if err != nil {
				return "", nil, err
			}
			entries, err := storedEntries(ctx, n.store, g.ids, config.TimelineLength)
			if err != nil {
				return "", nil, err
			}
			perEntry[run] = max(perEntry[run], float64(bytes)/entries)
			if err := burstRedis(ctx, redis, m.burst(g, run, deliveries["redis"]), s); err != nil {
				return "", nil, fmt.Errorf("in Redis: %w", err)
			}
			if run == 0 {
				data += fmt.Sprintf("; when %s, %s posts make %s deliveries", m.label, page.Count(len(posts.authors)), page.Count(posts.deliveries))
			}
		}
		figures = append(figures, table.Figure{
			Label: "Deliveries when " + m.label, Unit: "/s", Fanline: s["paid"], Against: "Redis", Baseline: s["redis"],
			Relation: table.Ratio, AtLeast: new(5.0), Chart: "Deliveries when " + m.label,
		}, table.Figure{
			Label: "The same, before compaction is waited for", Unit: "/s", Fanline: s["visible"], Against: "Redis", Baseline: s["redis"], Relation: table.Ratio,
		})
	}
	data += fmt.Sprintf("; %s runs the first %s", redis.Version(ctx), page.Count(deliveries["redis"]))
	return data, append(figures, table.Figure{Label: "Disk for a timeline entry", Unit: "bytes", Fanline: perEntry, AtMost: new(24.0)}), nil
}

// fillBoth gives both sides the same graph and the same full timelines.
func fillBoth(ctx context.Context, n *node, redis *redisfeed.Server, g network, length, variety int) error {
	if err := n.follow(ctx, g.edges); err != nil {
		return err
	}
	past, err := newHistory(ctx, n.remote, length, variety)
	if err != nil {
		return err
	}
	var both errgroup.Group
	both.Go(func() error {
		return errors.Join(past.fill(ctx, n.store, g.ids, 500), n.server.RefreshCounts(ctx), n.pebble().PayDebt(ctx))
	})
	both.Go(func() error {
		return each(ctx, redisfeed.Connections, len(g.ids), func(a int) error {
			var followers []string
			for _, follower := range g.Followers(graph.Account(a)) {
				followers = append(followers, g.ids[follower])
			}
			posts := make([]redisfeed.Post, length)
			for i, at := range past.of(a) {
				posts[i] = redisfeed.Post{ID: past.entries[at].ID, Time: int64(past.entries[at].Time)}
			}
			return errors.Join(redis.AddFollowers(ctx, g.ids[a], followers), redis.Fill(ctx, g.ids[a], posts))
		})
	})
	return both.Wait()
}

// burstEmbedded times a burst until no compaction debt is left. It returns the timelines' size from before the last,
// forced compaction, as a running server would have it.
func (b *bench) burstEmbedded(ctx context.Context, n *node, m mix, posts burst, s series) (bytes uint64, err error) {
	var sent []string
	seconds, err := b.timeFanline(m.name, func() (err error) {
		began := time.Now()
		if sent, err = posts.sendTo(ctx, n.remote); err != nil {
			return err
		}
		s.add("visible", float64(posts.deliveries)/time.Since(began).Seconds())
		if err := n.pebble().Quiesce(ctx); err != nil {
			return err
		}
		bytes, err = n.pebble().TimelineBytes()
		return errors.Join(err, n.pebble().PayDebt(ctx))
	})
	if err != nil {
		return 0, err
	}
	s.add("paid", float64(posts.deliveries)/seconds)
	return bytes, posts.check(ctx, sent, n.newest)
}

// burstRedis sends the burst from few callers and from many, and records the better rate.
func burstRedis(ctx context.Context, redis *redisfeed.Server, posts burst, s series) error {
	var best float64
	for _, callers := range []int{redisfeed.Connections, redisfeed.MaxCallers} {
		var sent []string
		seconds, err := timed(func() (err error) {
			sent, err = posts.send(ctx, callers, func(author string) (string, error) {
				p := redisfeed.Post{Author: author, ID: newPostID(), Text: postText, Time: time.Now().UnixMicro()}
				return p.ID, redis.Publish(ctx, p)
			})
			return err
		})
		if err != nil {
			return err
		}
		if err := posts.check(ctx, sent, redis.Newest); err != nil {
			return err
		}
		best = max(best, float64(posts.deliveries)/seconds)
	}
	s.add("redis", best)
	return nil
}

// storedEntries estimates the readable entries of all timelines from up to 200, each of which must be about full.
func storedEntries(ctx context.Context, s store.Timelines, readers []string, length int) (float64, error) {
	sample, total := min(200, len(readers)), 0
	for i := range sample {
		w, err := s.Window(ctx, readers[i*len(readers)/sample], domain.Since(0), 2*length)
		if err != nil {
			return 0, err
		}
		if len(w.Entries) < length/2 || len(w.Entries) == 2*length {
			return 0, fmt.Errorf("a timeline that should be trimmed to about %d entries has %d", length, len(w.Entries))
		}
		total += len(w.Entries)
	}
	return float64(total) / float64(sample) * float64(len(readers)), nil
}
