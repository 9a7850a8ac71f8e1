package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/fanline/fanline/services/importer"
)

type importCmd struct {
	remote
	File        string        `arg:"" help:"An edge list (follower, followee) or events as JSON Lines, plain or gzip; - is standard input."`
	Columns     string        `placeholder:"FOLLOWER,FOLLOWEE" help:"An edge list's two columns, as numbers from 1 or as header names. Detected if not given."`
	WaitTimeout time.Duration `default:"10m" help:"How long to wait for the server's background work afterwards; 0 does not wait."`
}

func (cmd *importCmd) Run(ctx context.Context) error { return cmd.run(ctx, processStreams()) }

func (cmd *importCmd) run(ctx context.Context, std streams) error {
	in, err := std.open(ctx, cmd.File)
	if err != nil {
		return err
	}
	defer in.Close()
	c, err := cmd.dial(std.bulkOptions())
	if err != nil {
		return err
	}
	defer c.Close()

	bar := std.progress("importing", in.size, true)
	summary, err := importer.Import(ctx, c, io.TeeReader(in, bar), importer.Options{Columns: cmd.Columns})
	bar.clear()
	printImportSummary(std, in.name, summary)
	if err != nil {
		if summary != (importer.Summary{}) {
			fmt.Fprintln(std.err, "The import stopped early. What is counted above is stored, and it is safe to run it again.")
		}
		return fmt.Errorf("%s: %w", in.name, err)
	}

	if cmd.WaitTimeout > 0 {
		// The import is durable by now, so a slow or absent worker is worth a note but is not a failure.
		if err := std.awaitWork(ctx, c, cmd.WaitTimeout); errors.Is(err, errWorkPending) {
			fmt.Fprintf(std.err, "The import is stored, but %v.\n", err)
		} else if err != nil {
			return fmt.Errorf("the import is stored, but waiting for its background work failed: %w", err)
		}
	}
	if events := summary.Events; events != nil && events.Invalid > 0 {
		return fmt.Errorf("%s: %d of %d events are invalid, the first on line %d; the others are stored, so repair those lines and import again",
			in.name, events.Invalid, events.Read, events.Problems[0].Line)
	}
	return nil
}

func printImportSummary(std streams, name string, s importer.Summary) {
	count := func(label string, n int64) { fmt.Fprintf(std.out, "%-11s %d\n", label, n) }
	if f := s.Follows; f != nil {
		fmt.Fprintf(std.out, "%-11s edge list, %s\n", "format", f.Layout)
		count("read", f.Read)
		count("added", f.Added)
		count("duplicates", f.Duplicates)
		count("self-loops", f.SelfLoops)
		if f.Overridden > 0 {
			count("overridden", f.Overridden)
		}
	}
	if e := s.Events; e != nil {
		for _, p := range e.Problems {
			fmt.Fprintf(std.err, "%s: line %d: %s\n", name, p.Line, printable(p.Reason))
		}
		if more := e.Invalid - int64(len(e.Problems)); more > 0 {
			fmt.Fprintf(std.err, "%s: and %d more invalid events\n", name, more)
		}
		fmt.Fprintf(std.out, "%-11s events, JSON Lines\n", "format")
		count("read", e.Read)
		count("applied", e.Applied)
		count("duplicate", e.Duplicate)
		count("stale", e.Stale)
		count("invalid", e.Invalid)
	}
}
