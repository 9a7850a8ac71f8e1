package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/importer/edgelist"
	"github.com/fanline/fanline/services/importer/posttable"
)

type importCmd struct {
	remote
	File        string        `arg:"" help:"An edge list (follower, followee), a table of posts, or events as JSON Lines, plain or gzip; - is standard input."`
	DryRun      bool          `help:"Read the whole file and say how it was read, without a server. Nothing is stored."`
	WaitTimeout time.Duration `default:"10m" help:"How long to wait for the server's background work afterwards; 0 does not wait."`

	As      *string  `group:"Tables" enum:"follows,mutes,blocks,posts" placeholder:"KIND" help:"What the rows are: follows, mutes, blocks or posts. If not given they are follows, and a file that says otherwise is refused."`
	Columns string   `group:"Tables" placeholder:"FOLLOWER,FOLLOWEE" help:"The two columns of ids, as numbers from 1 or as header names. Detected if not given. With --user, one column; COLUMN,@ if those accounts follow the user. For posts, FIELD=NAME,... as in author=poster."`
	Where   []string `group:"Tables" sep:"none" placeholder:"COLUMN=VALUE" help:"Import only the rows with this value, which may be empty; COLUMN!=VALUE leaves them out. May be repeated."`
	Ignore  []string `group:"Tables" sep:"none" placeholder:"COLUMN" help:"Do not read this column, even if it seems to tell a row's state or kind. May be repeated."`
	User    *string  `group:"Tables" placeholder:"ID" help:"The file lists the accounts that this one follows, mutes or blocks, or holds this account's posts."`

	Visibility []string `group:"Posts" sep:"none" placeholder:"VALUE=LEVEL" help:"Read this value of the visibility column as public, followers or direct. LEVEL alone makes every post at least that narrow. May be repeated."`
	DateOrder  string   `group:"Posts" placeholder:"dmy|mdy" help:"Whether the day or the month comes first in 01/02/2026, if no date in the file shows it."`
	Escapes    string   `group:"Posts" placeholder:"backslash|none" help:"Whether a backslash starts an escape, as in the text formats of MySQL and PostgreSQL."`
}

func (cmd *importCmd) tableOptions() (edgelist.Options, error) {
	o := edgelist.Options{Columns: cmd.Columns, Where: cmd.Where, Ignore: cmd.Ignore, Path: cmd.File}
	if cmd.As != nil {
		o.As = edgelist.Kind(*cmd.As)
	}
	if cmd.User != nil {
		o.User = *cmd.User
		return o, domain.CheckID("--user", o.User)
	}
	return o, nil
}

func (cmd *importCmd) Run(ctx context.Context, std streams) error {
	table, err := cmd.tableOptions()
	if err != nil {
		return err
	}
	in, err := std.open(ctx, cmd.File)
	if err != nil {
		return err
	}
	defer in.Close()
	bars := &stageBars{std: std, size: in.size}
	o := importer.Options{Table: table, Progress: bars.start}
	o.Posts = posttable.Options{Visibility: cmd.Visibility, DateOrder: cmd.DateOrder, Escapes: cmd.Escapes}
	if cmd.DryRun {
		preview, err := importer.DryRun(ctx, in.ReadCloser, o)
		bars.clear()
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		return printImportPreview(std, in.name, table.Kind(), preview)
	}
	c, err := cmd.dial(std.bulkOptions())
	if err != nil {
		return err
	}
	defer c.Close()

	// The file itself can seek, which spares the importer a copy.
	summary, err := importer.Import(ctx, c, in.ReadCloser, o)
	bars.clear()
	printImportSummary(std, in.name, summary)
	if err != nil {
		if summary == (importer.Summary{}) {
			fmt.Fprintln(std.err, "Nothing was stored.")
		} else {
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
	if events := summary.Outcomes(); events != nil && events.Invalid > 0 {
		return fmt.Errorf("%s: %d of %d events are invalid, the first on line %d; the others are stored, so repair those lines and import again",
			in.name, events.Invalid, events.Read, events.Problems[0].Line)
	}
	return nil
}

// stageBars shows one progress bar for each reading of a file.
type stageBars struct {
	std     streams
	size    int64
	current *progressBar
}

func (b *stageBars) start(stage string) io.Writer {
	b.clear()
	b.current = new(b.std.progress(stage, b.size, true))
	return b.current
}

func (b *stageBars) clear() {
	if b.current != nil {
		b.current.clear()
	}
}
