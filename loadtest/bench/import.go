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

	"github.com/fanline/fanline/loadtest/bench/table"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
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

func (r remote) counts(ctx context.Context, user string) (follows, followers int64, err error) {
	u, err := r.GetUser(ctx, &fanlinev1.GetUserRequest{User: user})
	return u.GetFollowsCount(), u.GetFollowersCount(), err
}

func (b *bench) importEdges(ctx context.Context) (string, []table.Figure, error) {
	g, err := newNetwork(b.size(graphAccounts, 40))
	if err != nil {
		return "", nil, err
	}
	loadWith, err := b.edgeFile(g.edges)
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
		seconds, err := b.timeFanline("edges", func() error { return errors.Join(loadWith(ctx, n.importList), n.pebble().PayDebt(ctx)) })
		if err = errors.Join(err, g.checkCounts(ctx, n.counts), n.close()); err != nil {
			return "", nil, err
		}
		s.add("fanline", float64(g.Edges())/seconds)
		seconds, err = timed(func() error { return loadWith(ctx, redis.Import) })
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
