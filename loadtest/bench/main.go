// Command bench runs Fanline and its baselines in turn on the same data, and says whether each target holds.
// docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/result"
)

type options struct {
	Only       []string `placeholder:"ROW" help:"The rows to run, of: ${rows}. All by default."`
	Runs       int      `default:"3" help:"How often each side of a row runs."`
	Scale      float64  `default:"1" help:"Multiplies the sizes and durations, for a quick look."`
	Results    string   `default:"loadtest-out/bench.json" help:"The results file. A row that is run replaces its earlier result there."`
	CPUProfile string   `name:"cpuprofile" placeholder:"DIR" help:"Write a CPU profile of each of Fanline's timed phases here."`
	Previous   string   `placeholder:"FILE" type:"existingfile" help:"An earlier release's fanline program, for feeds, cluster-feeds, cluster-cpu and cluster-saturate to compare with."`
	Publish    string   `placeholder:"PAGE" help:"Run nothing: write the results file's table into this Markdown page, and its chart beside it."`
}

type benchmark struct {
	name, work string
	run        func(*bench, context.Context) (data string, figures []table.Figure, err error)
}

// benchmarks lists the rows in the order that they run. pull must follow push and isolation, whose store it shares:
// an author who has been pulled once is merged into reads for good.
func benchmarks() []benchmark {
	return []benchmark{
		{"push", "Embedded: one post pushed to a huge account's followers", (*bench).push},
		{"isolation", "Embedded: small accounts while that push runs", (*bench).isolation},
		{"pull", "Embedded: that post pulled instead", (*bench).pull},
		{"sustained", "Embedded: sustained deliveries into full timelines", (*bench).sustained},
		{"pages", "Embedded: filtered pages of 50 over gRPC", (*bench).pages},
		{"rest", "Embedded: the same pages over REST", (*bench).rest},
		{"keep", "The keep decision with its count look-up", (*bench).keep},
		{"import", "Embedded: importing an edge list", (*bench).importEdges},
		{"tenfold", "Embedded: ten times the size", (*bench).tenfold},
		{"feeds", "Embedded: home pages, lists, topics and threads", embedded.row((*bench).feeds)},
		{"feeds-large", "Embedded: a large list, thread and topic", embedded.row((*bench).largeFeeds)},
		{"streams", "Embedded: open streams", embedded.row((*bench).streams)},
		{"batch", "Embedded: a batch of 100 against 100 calls", embedded.row((*bench).batch)},
		{"cluster-sustained", "Cluster: sustained deliveries into full timelines", (*bench).clusterSustained},
		{"cluster-pages", "Cluster: pages of 50 with a warm post cache", (*bench).clusterPages},
		{"cluster-pull", "Cluster: a pulled post", (*bench).clusterPull},
		{"cluster-reads", "Cluster: partitions read, by the database's counters", (*bench).clusterReads},
		{"cluster-pulled", "Cluster: a page among many pulled authors", (*bench).clusterPulled},
		{"cluster-return", "Cluster: a returning reader's first page", (*bench).clusterReturn},
		{"cluster-calls", "Cluster: other calls at ten times the size", (*bench).clusterCalls},
		{"cluster-cpu", "Cluster: the database's CPU under a steady load", (*bench).clusterCPU},
		{"cluster-saturate", "Cluster: the highest rate that holds", (*bench).clusterSaturate},
		{"cluster-sustained-idle", "Cluster: sustained deliveries among many accounts, most of them idle", (*bench).clusterSustainedIdle},
		{"cluster-memory", "Cluster: an API process reading ten times what its cache holds", (*bench).clusterMemory},
		{"cluster-feeds", "Cluster: home pages, lists, topics and threads", clustered.row((*bench).feeds)},
		{"cluster-feeds-large", "Cluster: a large list, thread and topic", clustered.row((*bench).largeFeeds)},
		{"cluster-streams", "Cluster: open streams", clustered.row((*bench).streams)},
		{"cluster-batch", "Cluster: a batch of 100 against 100 calls", clustered.row((*bench).batch)},
	}
}

func rowNames() (names []string) {
	for _, b := range benchmarks() {
		names = append(names, b.name)
	}
	return names
}

func main() {
	serveIfChild()
	var o options
	cli := kong.Parse(&o, kong.Name("bench"), kong.Vars{"rows": strings.Join(rowNames(), ", ")},
		kong.Description("Measure Fanline beside its baselines. Run it from the root of the repository."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := o.run(ctx, os.Stdout)
	stop()
	cli.FatalIfErrorf(err)
}

func (o options) check() error {
	for _, name := range o.Only {
		if !slices.Contains(rowNames(), name) {
			return fmt.Errorf("--only: there is no row %q; the rows are %s", name, strings.Join(rowNames(), ", "))
		}
	}
	if o.Runs < 1 || o.Runs > 100 {
		return errors.New("--runs must be from 1 to 100")
	}
	if !(o.Scale > 0 && o.Scale <= 10) {
		return errors.New("--scale must be above 0 and at most 10")
	}
	if _, err := table.Load(o.Results); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// run goes on after a row fails, and saves each row as it ends. A missed target is a result, not an error.
func (o options) run(ctx context.Context, out io.Writer) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	if o.Publish != "" {
		rows, err := table.Load(o.Results)
		if err != nil {
			return err
		}
		return table.Publish(rows, o.Publish)
	}
	b := &bench{options: o}
	if b.dir, err = os.MkdirTemp("", "fanline-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	hardware, build := result.ThisMachine(ctx), result.ThisBuild(ctx)
	for _, m := range benchmarks() {
		if !b.wants(m.name) || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		b.row, b.profiles = m.name, 0
		data, figures, failure := m.run(b, ctx)
		if failure = errors.Join(failure, b.rowCleanup.run()); failure != nil {
			fmt.Fprintf(out, "\n%s failed: %v\n", m.name, failure)
			err = errors.Join(err, fmt.Errorf("%s: %w", m.name, failure))
			continue
		}
		row := table.Row{
			Name: m.name, Work: m.work, Data: data, Figures: figures,
			Scale: o.Scale, Date: began.UTC().Format(time.DateOnly), Hardware: hardware, Build: build,
		}
		err = errors.Join(err, row.Print(out), table.Save(o.Results, row, rowNames()))
		fmt.Fprintf(out, "  took %v at scale %g; saved in %s\n", time.Since(began).Round(time.Second), o.Scale, o.Results)
	}
	return errors.Join(err, ctx.Err())
}
