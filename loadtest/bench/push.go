package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/bench/redisfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
)

const (
	hugeFollowers  = 2_000_000
	smallFollowers = 100
)

// followerSet is a store with one huge account, followed by id("fan", 0) onwards, and some small ones, each followed by
// id(its own id, 0) onwards.
type followerSet struct {
	dir       string
	celebrity string
	lastFan   string // the greatest id among its followers
	followers int
	small     []string
}

func (b *bench) seedFollowers(ctx context.Context) (*followerSet, error) {
	if b.followerSet != nil {
		return b.followerSet, nil
	}
	c := &followerSet{dir: filepath.Join(b.dir, "crowd"), celebrity: id("star", 0), followers: b.size(hugeFollowers, 200), small: ids("small", b.size(500, 20))}
	n, err := b.start(ctx, pushOnly(c.dir))
	if err != nil {
		return nil, err
	}
	// Straight into the store and in order, which is several times quicker than an import.
	put := func(author string, followers []string) error {
		slices.Sort(followers)
		for some := range slices.Chunk(followers, 20_000) {
			follows := make([]domain.Relation, len(some))
			for i, follower := range some {
				follows[i].RelationKey = domain.RelationKey{Kind: domain.Follows, User: follower, Target: author}
				follows[i].RelationState = domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false)
			}
			if _, err := n.store.PutRelations(ctx, follows); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	fans := ids("fan", c.followers)
	c.lastFan = strings.Clone(slices.Max(fans))
	err = errors.Join(
		each(ctx, 8, len(c.small), func(i int) error { return put(c.small[i], ids(c.small[i], smallFollowers)) }),
		put(c.celebrity, fans), n.pebble().PayDebt(ctx), n.close())
	if err == nil {
		b.followerSet = c
	}
	return c, err
}

// pushToAll posts and waits until every row is stored.
func (r remote) pushToAll(ctx context.Context, author string, followers int) (postID string, err error) {
	err = r.writesRows(ctx, followers, func() error {
		post, err := r.post(ctx, author)
		if postID = post.GetId(); err != nil {
			return err
		}
		return r.drain(ctx)
	})
	return postID, err
}

// timelines reads the top of a timeline, in Fanline or a baseline.
type timelines func(ctx context.Context, reader string, n int) ([]string, error)

// checkFans reads 200 of the huge account's followers, and fails unless the post is at the top for each.
func checkFans(ctx context.Context, newest timelines, followers int, postID string) error {
	const sample = 200
	return each(ctx, 8, sample, func(i int) error {
		reader := id("fan", i*(followers-1)/(sample-1))
		top, err := newest(ctx, reader, 1)
		if err == nil && !slices.Contains(top, postID) {
			return fmt.Errorf("the post is not at the top for follower %s", reader)
		}
		return err
	})
}

// heapGrowth returns how many MiB the Go heap rises by during work, with the collector kept close behind.
func heapGrowth(work func() error) (float64, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	heap := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	runtime.GC() // empties the pools too
	before := heap()
	peak, err := peakDuring(time.Millisecond, heap, work)
	return max(0, float64(peak)-float64(before)) / (1 << 20), err
}

func (b *bench) push(ctx context.Context) (string, []table.Figure, error) {
	c, err := b.seedFollowers(ctx)
	if err != nil {
		return "", nil, err
	}
	redis, err := b.redis(ctx)
	if err != nil {
		return "", nil, err
	}
	if err := redis.AddFollowers(ctx, c.celebrity, ids("fan", c.followers)); err != nil {
		return "", nil, err
	}
	n, err := b.start(ctx, pushOnly(c.dir))
	if err != nil {
		return "", nil, err
	}
	var postID string
	fanline := func() (err error) {
		postID, err = n.pushToAll(ctx, c.celebrity, c.followers)
		return err
	}
	baseline := func() error {
		postID = newPostID()
		return redis.Publish(ctx, redisfeed.Post{Author: c.celebrity, ID: postID, Text: postText, Time: time.Now().UnixMicro()})
	}
	// The first post makes the timelines on both sides, and is not timed.
	growth, err := heapGrowth(fanline)
	if err = errors.Join(err, n.pebble().Quiesce(ctx), baseline()); err != nil {
		return "", nil, err
	}
	s := series{}
	for range b.Runs {
		visible, err := b.timeFanline("post", fanline)
		began := time.Now()
		err = errors.Join(err, n.pebble().Quiesce(ctx))
		s.add("visible", visible)
		s.add("quiet", visible+time.Since(began).Seconds())
		if err = errors.Join(err, checkFans(ctx, n.newest, c.followers, postID)); err != nil {
			return "", nil, err
		}
		seconds, err := timed(baseline)
		if err = errors.Join(err, checkFans(ctx, redis.Newest, c.followers, postID)); err != nil {
			return "", nil, fmt.Errorf("in Redis: %w", err)
		}
		s.add("redis", seconds)
	}
	return fmt.Sprintf("%s followers, whose timelines hold only these posts; %s", page.Count(c.followers), redis.Version(ctx)), []table.Figure{
		{
			Label: "Until all can read it", Unit: "s", Fanline: s["visible"], Against: "Redis", Baseline: s["redis"],
			Relation: table.Speedup, AtLeast: new(4.0), Chart: "Time to reach " + page.Count(c.followers) + " followers",
		},
		{Label: "Until compaction is idle too", Unit: "s", Fanline: s["quiet"], Against: "Redis", Baseline: s["redis"], Relation: table.Speedup},
		{
			Label: "Peak growth of the Go heap", Unit: "MiB", Fanline: []float64{growth},
			Against: "the followers' ids", Baseline: []float64{float64(c.followers*len(c.celebrity)) / (1 << 20)}, Relation: table.Ratio, AtMost: new(1.0),
		},
	}, nil
}
