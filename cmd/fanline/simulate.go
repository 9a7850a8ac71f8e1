package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/simulation"
)

type simulateCmd struct {
	Check       string `placeholder:"RESULT" help:"Simulate this result.json of hot-shard or long-tail, or its directory, and print the two side by side. The model's flags do not apply."`
	Sensitivity bool   `default:"true" negatable:"" help:"Repeat the run with each assumption changed."`
	reportFlags

	Users             *quantity      `group:"Model" placeholder:"32000000" help:"Accounts, with Bluesky's shape."`
	Writes            *quantity      `group:"Model" placeholder:"1000000" help:"Timeline writes a second when nothing is dropped or pulled."`
	Duration          *time.Duration `group:"Model" placeholder:"3s" help:"Simulated time under load."`
	Seed              *uint64        `group:"Model" placeholder:"1" help:"The seed of the posts and the delays."`
	FollowLimit       *quantity      `group:"Model" placeholder:"2000" help:"The follow limit of the arms with loss."`
	PullThreshold     *quantity      `group:"Model" placeholder:"100000" help:"The pull threshold of the last arm."`
	AuthorBias        *float64       `group:"Model" placeholder:"0.25" help:"An account posts in proportion to (followers + 1) to this power."`
	Bots              *int           `group:"Model" placeholder:"0" help:"Add this many readers with --bot-follows each."`
	BotFollows        *quantity      `group:"Model" placeholder:"N" help:"How many accounts a bot follows."`
	Shards            *int           `group:"Model" placeholder:"960" help:"Database shards."`
	ReplicationFactor *int           `group:"Model" placeholder:"3" help:"Copies of each row. A write waits for a quorum."`
	Service           *time.Duration `group:"Model" placeholder:"80us" help:"How long a write occupies a shard."`
	WriteMean         *time.Duration `group:"Model" placeholder:"600us" help:"A write's mean latency before any queueing."`
	TrimEvery         *float64       `group:"Model" placeholder:"10" help:"Writes to a timeline for each trim by rows."`
	Tombstones        *time.Duration `group:"Model" placeholder:"1h" help:"How long the rows that such a trim deletes are still scanned."`
	TrimCost          *float64       `group:"Model" placeholder:"WRITES" help:"What such a trim costs with no dead rows, in plain writes (as measured on Cassandra if not given)."`
	DeadRowCost       *float64       `group:"Model" placeholder:"WRITES" help:"What each dead row adds to that."`
	Slice             *time.Duration `group:"Model" placeholder:"TIME" help:"How long a trim holds a shard before other work has its turn."`
	Workers           *int           `group:"Model" placeholder:"32" help:"Worker processes."`
}

func (cmd *simulateCmd) Run(ctx context.Context, std streams) error {
	if cmd.Check != "" {
		check, err := cmd.check(ctx)
		if err != nil {
			return fmt.Errorf("--check: %w", err)
		}
		return cmd.write(std.out, check)
	}
	if std.terminal {
		fmt.Fprintln(std.err, "simulating…")
	}
	study, err := simulation.Run(ctx, cmd.assumptions(), cmd.Sensitivity)
	if err != nil {
		return err
	}
	return cmd.write(std.out, study)
}

func (cmd *simulateCmd) check(ctx context.Context) (*simulation.Check, error) {
	runs, err := hotshard.ReadAll([]string{cmd.Check})
	if err == nil {
		return simulation.CheckHotShard(ctx, runs)
	}
	if !errors.Is(err, hotshard.ErrOtherResult) {
		return nil, err
	}
	measured, err := result.Read(cmd.Check)
	if err != nil {
		return nil, err
	}
	return simulation.CheckAgainst(ctx, measured)
}

func (cmd *simulateCmd) assumptions() simulation.Assumptions {
	a := simulation.Bluesky()
	c := &a.Cluster
	setIfGiven(&a.Users, cmd.Users)
	setIfGiven(&a.Writes, cmd.Writes)
	setIfGiven(&a.Seed, cmd.Seed)
	setIfGiven(&a.FollowLimit, cmd.FollowLimit)
	setIfGiven(&a.PullThreshold, cmd.PullThreshold)
	setIfGiven(&a.AuthorBias, cmd.AuthorBias)
	setIfGiven(&a.Bots, cmd.Bots)
	setIfGiven(&a.BotFollows, cmd.BotFollows)
	setIfGiven(&c.Shards, cmd.Shards)
	setIfGiven(&c.Replicas, cmd.ReplicationFactor)
	setIfGiven(&c.RowTrim.Every, cmd.TrimEvery)
	setIfGiven(&c.RowTrim.Cost, cmd.TrimCost)
	setIfGiven(&c.RowTrim.DeadRow, cmd.DeadRowCost)
	setIfGiven(&c.Workers, cmd.Workers)
	for seconds, flag := range map[*float64]*time.Duration{
		&a.Seconds: cmd.Duration, &c.Service: cmd.Service, &c.WriteMean: cmd.WriteMean, &c.Tombstones: cmd.Tombstones, &c.Slice: cmd.Slice,
	} {
		if flag != nil {
			*seconds = flag.Seconds()
		}
	}
	return a
}

func setIfGiven[T int | int64 | uint64 | float64, F int | uint64 | ~float64](value *T, flag *F) {
	if flag != nil {
		*value = T(*flag)
	}
}
