package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/verify"
)

type verifyCmd struct {
	remote
	Sample      *int          `xor:"readers" placeholder:"N" help:"Verify this many readers, chosen at random (100 if not given)."`
	All         bool          `xor:"readers" help:"Verify every reader."`
	Users       *string       `xor:"readers" placeholder:"FILE" help:"Verify the ids in this file, one on each line; - is standard input."`
	Seed        *uint64       `placeholder:"N" help:"Choose the same sample as an earlier run, which printed its seed."`
	Depth       int           `placeholder:"N" help:"Compare this many of each reader's newest items (the timeline length if not given)."`
	WaitTimeout time.Duration `default:"1m" help:"How long to wait for the server's pending work first; 0 does not wait."`
}

func (cmd *verifyCmd) Run(ctx context.Context, std streams) error {
	options, err := cmd.options(ctx, std)
	if err != nil {
		return err
	}
	c, err := cmd.dial(std.bulkOptions())
	if err != nil {
		return err
	}
	defer c.Close()
	if cmd.WaitTimeout > 0 {
		if err := std.awaitWork(ctx, c, cmd.WaitTimeout); errors.Is(err, errWorkPending) {
			fmt.Fprintf(std.err, "Undelivered posts may show as missing: %v.\n", err)
		} else if err != nil {
			return fmt.Errorf("read the status: %w", err)
		}
	}

	bar := std.progress("verifying", -1, false)
	options.Verified = bar.step
	report, err := verify.Run(ctx, c, options)
	bar.clear()
	printDifferences(std.out, report.Differences)
	if err != nil {
		return err
	}
	fmt.Fprintf(std.out, "readers %d, items %d, timelines that differ %d", report.Readers, report.Items, len(report.Differences))
	if !cmd.All && cmd.Users == nil {
		fmt.Fprintf(std.out, " (sampled with --seed %d)", options.Seed)
	}
	fmt.Fprintln(std.out)
	if len(report.Differences) > 0 {
		return errors.New("served timelines differ from the facts; `fanline rebuild` makes them again from the facts")
	}
	return nil
}

func (cmd *verifyCmd) options(ctx context.Context, std streams) (o verify.Options, err error) {
	o = verify.Options{All: cmd.All, Depth: cmd.Depth, Seed: uint64(rand.Uint32())}
	if cmd.Depth < 0 {
		return o, errors.New("--depth must be at least 1")
	}
	if cmd.Sample != nil {
		if o.Sample = *cmd.Sample; o.Sample < 1 {
			return o, errors.New("--sample must be at least 1")
		}
	}
	if cmd.Seed != nil {
		o.Seed = *cmd.Seed
	}
	if cmd.Users != nil {
		o.Users, err = std.readUsers(ctx, *cmd.Users)
	}
	return o, err
}

func printDifferences(w io.Writer, differences []verify.Difference) {
	for _, d := range differences {
		list := func(fault string, posts []*fanlinev1.PostRef) {
			for _, post := range posts {
				fmt.Fprintf(w, "reader %q: %s post %q by %q\n", d.User, fault, post.GetId(), post.GetAuthor())
			}
		}
		list("missing", d.Missing)
		list("extra", d.Extra)
		list("misordered", d.Misordered)
	}
}
