// Command fanline runs the home timeline service and its tools.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"
)

type cli struct {
	Serve    serveCmd    `cmd:"" help:"Run the service: embedded, or as a node of a cluster."`
	Migrate  migrateCmd  `cmd:"" help:"Create or upgrade a cluster's schema."`
	Import   importCmd   `cmd:"" help:"Load an edge list, or events as JSON Lines, into a running server."`
	Export   exportCmd   `cmd:"" help:"Write all facts as events that import reads."`
	Rebuild  rebuildCmd  `cmd:"" help:"Rebuild timelines from the facts, in the background."`
	Verify   verifyCmd   `cmd:"" help:"Compare served timelines with the facts."`
	Jobs     jobsCmd     `cmd:"" help:"Show the backlog, and list or retry failed jobs."`
	Loadtest loadtestCmd `cmd:"" help:"Measure latency under load, on a throwaway server or an existing one."`
	Capacity capacityCmd `cmd:"" help:"Plan the follow limit and the machines for a workload."`
	Simulate simulateCmd `cmd:"" help:"Simulate fan-out at Bluesky's scale."`
	Version  versionCmd  `cmd:"" help:"Print the version and commit."`
}

func newParser(into *cli) (*kong.Kong, error) {
	return kong.New(into, kong.Name("fanline"), kong.DefaultEnvars("FANLINE"), serveDefaults(),
		kong.Description("The home timeline of a social app, as a service."))
}

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "fanline:", err)
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) {
		os.Exit(coded.ExitCode())
	}
	os.Exit(1)
}

func run(args []string) error {
	parser, err := newParser(new(cli))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.BindToProvider(findExecutable); err != nil {
		return err
	}
	return command.Run(streams{in: os.Stdin, out: os.Stdout, err: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd()))})
}

// executable is the path of this program, from which a command starts its throwaway servers.
type executable string

func findExecutable() (executable, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program, to start a throwaway server: %w", err)
	}
	return executable(path), nil
}

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Println("fanline", version(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}

// version is the module's version, which names the commit unless it is a tag, and the commit if Go recorded one.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	text := cmp.Or(info.Main.Version, "unknown")
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			text += " commit " + setting.Value
		}
	}
	return text
}
