package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/report"
	"github.com/fanline/fanline/loadtest/workload"
	"github.com/fanline/fanline/services/server"
)

const hotShardNeedsServers = "hot-shard needs a real database of one node, and Redis. Give --scylla and --redis, " +
	"or run `make hot-shard` in a clone, which starts both and runs the experiment"

type loadtestHotShardCmd struct {
	Seed     uint64        `default:"1" placeholder:"N" help:"The seed of the graph and the load (1 if not given)."`
	Heavy    int           `default:"5" placeholder:"N" help:"The heavy followers of each arm (5 if not given)."`
	Age      time.Duration `default:"10m" help:"How much history their partitions start with."`
	Duration time.Duration `default:"16s" help:"How long to measure each point. The default gives over 2,000 posts."`
	Quick    bool          `help:"Run only the five arms, without the sweeps."`
	Out      string        `placeholder:"DIR" help:"Where to write result.json, report.html and chart.svg (a new directory under loadtest-out if not given)."`
	Servers  serverFlags   `embed:"" group:"The servers, on which it makes and drops keyspaces"`
}

func (cmd *loadtestHotShardCmd) Run(ctx context.Context, std streams) error {
	switch {
	case len(cmd.Servers.Scylla) == 0 || cmd.Servers.Redis == "":
		return errors.New(hotShardNeedsServers)
	case cmd.Heavy < 1 || cmd.Heavy > 50:
		return errors.New("--heavy must be from 1 to 50")
	case cmd.Age < 0 || cmd.Age > time.Hour:
		return errors.New("--age must be from 0s to 1h")
	case cmd.Duration < time.Second || cmd.Duration > time.Hour:
		return errors.New("--duration must be from 1s to 1h")
	}
	d := hotshard.Default()
	d.Seed, d.Heavy, d.Age, d.Duration = cmd.Seed, cmd.Heavy, workload.Duration(cmd.Age), workload.Duration(cmd.Duration)
	if cmd.Quick {
		d.Sweep, d.Inflows = nil, nil
	}
	logging.Disable()
	cluster, err := cmd.Servers.servers(slog.New(slog.DiscardHandler)) // an overloaded server's warnings would bury the progress
	if err != nil {
		return err
	}
	cluster.Lease = server.DefaultLease
	out, err := newResultDir(cmd.Out)
	if err != nil {
		return err
	}
	defer out.removeIfUnused()

	progress := &loadtestProgress{out: std.err, terminal: std.terminal}
	r, err := hotshard.Run(ctx, d, cluster, progress.show)
	progress.end()
	if len(r.Points) == 0 {
		if r.Store == "" && ctx.Err() == nil {
			err = fmt.Errorf("%w\n%s", err, hotShardNeedsServers)
		}
		return err
	}
	return errors.Join(out.publish(std.out, hotShardFiles(hotshard.Runs{r})), err)
}

func hotShardFiles(runs hotshard.Runs) report.Files {
	return report.Files{Result: runs.Write, Page: runs.Page(), Chart: runs.Chart}
}
