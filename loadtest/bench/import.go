package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/graph"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// edgeFile writes an edge list to disk, and returns a function that hands it to an importer.
func (b *bench) edgeFile(edges iter.Seq2[string, string]) (func(context.Context, func(context.Context, io.Reader) error) error, error) {
	file, err := os.CreateTemp(b.dir, "edges")
	if err != nil {
		return nil, err
	}
	b.rowCleanup.add(func() error { return errors.Join(file.Close(), os.Remove(file.Name())) })
	return func(ctx context.Context, load func(context.Context, io.Reader) error) error {
		return load(ctx, io.NewSectionReader(file, 0, math.MaxInt64))
	}, errors.Join(writeEdges(file, edges), file.Sync())
}

// checkCounts compares some accounts' counts with the graph's.
func (n network) checkCounts(ctx context.Context, counts func(context.Context, string) (follows, followers int64, err error)) error {
	const sample = 40
	return each(ctx, 4, sample, func(i int) error {
		a := graph.Account(i * n.Accounts() / sample)
		follows, followers, err := counts(ctx, n.ids[a])
		if err == nil && (int(follows) != len(n.Follows(a)) || int(followers) != len(n.Followers(a))) {
			return fmt.Errorf("%s has %d follows and %d followers, not %d and %d", n.ids[a], follows, followers, len(n.Follows(a)), len(n.Followers(a)))
		}
		return err
	})
}

func (r remote) counts(ctx context.Context, user string) (follows, followers int64, err error) {
	u, err := r.GetUser(ctx, &fanlinev1.GetUserRequest{User: user})
	return u.GetFollowsCount(), u.GetFollowersCount(), err
}

func (b *bench) importEdges(ctx context.Context) (string, []table.Figure, error) {
	g, err := newNetwork(b.size(graphAccounts, 40))
	if err != nil {
		return "", nil, err
	}
	feedTo, err := b.edgeFile(g.edges)
	if err != nil {
		return "", nil, err
	}
	redis, err := b.redis(ctx)
	if err != nil {
		return "", nil, err
	}
	s := series{}
	for run := range b.Runs {
		n, err := b.start(ctx, pushOnly(filepath.Join(b.dir, "import", strconv.Itoa(run))))
		if err != nil {
			return "", nil, err
		}
		seconds, err := b.timeFanline("edges", func() error { return errors.Join(feedTo(ctx, n.importList), n.pebble().PayDebt(ctx)) })
		if err = errors.Join(err, g.checkCounts(ctx, n.counts), n.close()); err != nil {
			return "", nil, err
		}
		s.add("fanline", float64(g.Edges())/seconds)
		seconds, err = timed(func() error { return feedTo(ctx, redis.Import) })
		if err = errors.Join(err, g.checkCounts(ctx, redis.Counts), redis.Clear(ctx)); err != nil {
			return "", nil, fmt.Errorf("in Redis: %w", err)
		}
		s.add("redis", float64(g.Edges())/seconds)
	}
	return fmt.Sprintf("%v, as a CSV file grouped by follower; %s", g, redis.Version(ctx)), []table.Figure{{
		Label: "Edges", Unit: "/s", Fanline: s["fanline"], Against: "Redis", Baseline: s["redis"],
		Relation: table.Ratio, AtLeast: new(0.5), Chart: "Edges imported",
	}}, nil
}

// tenfold runs once, whatever --runs says: its larger size takes minutes.
func (b *bench) tenfold(ctx context.Context) (string, []table.Figure, error) {
	followers := b.size(hugeFollowers, 200)
	small, err := b.importAndPush(ctx, "1x", followers)
	if err != nil {
		return "", nil, err
	}
	large, err := b.importAndPush(ctx, "10x", 10*followers)
	if err != nil {
		return "", nil, err
	}
	figure := func(label, name string) table.Figure {
		return table.Figure{Label: label, Unit: "s", Fanline: large[name], Against: "a tenth", Baseline: small[name], Relation: table.Ratio, AtMost: new(12.0)}
	}
	caches := server.Defaults().CacheBytes >> 20
	return fmt.Sprintf("%s followers of one account against %s, imported in no order; %d MiB of caches", count(10*followers), count(followers), caches),
		[]table.Figure{
			figure("Import, until compaction is idle", "import"), figure("Push, until all can read it", "push"),
			{Label: "Peak resident memory", Unit: "MiB", Fanline: large["memory"], AtMost: new(float64(caches + 512))},
		}, nil
}

func (b *bench) importAndPush(ctx context.Context, phase string, followers int) (series, error) {
	star, dir := id("star", 0), filepath.Join(b.dir, phase)
	feedTo, err := b.edgeFile(followersOf(star, "fan", followers))
	if err != nil {
		return nil, err
	}
	n, err := b.startChild(dir, phase)
	if err != nil {
		return nil, err
	}
	running, err := process.NewProcessWithContext(ctx, int32(n.pid))
	if err != nil {
		return nil, err
	}
	var unread error
	resident := func() uint64 {
		memory, err := running.MemoryInfoWithContext(ctx)
		if err != nil {
			unread = err
			return 0
		}
		return memory.RSS
	}
	s := series{}
	peak, err := peakDuring(20*time.Millisecond, resident, func() error {
		seconds, err := timed(func() error { return errors.Join(feedTo(ctx, n.importList), n.quiesce()) })
		if s.add("import", seconds); err != nil {
			return err
		}
		var postID string
		seconds, err = timed(func() (err error) {
			postID, err = n.pushToAll(ctx, star, followers)
			return err
		})
		s.add("push", seconds)
		return errors.Join(err, checkFans(ctx, n.newest, followers, postID))
	})
	s.add("memory", float64(peak)/(1<<20))
	return s, errors.Join(err, unread, n.close(), os.RemoveAll(dir))
}
