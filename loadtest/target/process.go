package target

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	psutil "github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/loadtest/daemon"
)

// launcher runs the fanline program, with a private directory for its files.
type launcher struct {
	program, dir, key string
	// env holds FANLINE_ settings to pass on. All others are withheld: one could aim a throwaway server at real data.
	env []string
}

func newLauncher(program string, env []string) (launcher, error) {
	dir, err := os.MkdirTemp("", "fanline-loadtest-")
	if err != nil {
		return launcher{}, fmt.Errorf("make a directory for the throwaway server: %w", err)
	}
	return launcher{program: program, dir: dir, key: rand.Text(), env: env}, nil
}

// Close removes the directory.
func (l launcher) Close() error { return os.RemoveAll(l.dir) }

func (l launcher) command(ctx context.Context, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, l.program, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FANLINE_") })
	command.Env = slices.Concat(inherited, l.env, []string{"FANLINE_API_KEY=" + l.key})
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Minute
	tieToParent(command)
	return command
}

// run runs a command to its end.
func (l launcher) run(ctx context.Context, args ...string) error {
	if out, err := l.command(ctx, args).CombinedOutput(); err != nil {
		return fmt.Errorf("fanline %s: %w\n%s", args[0], err, daemon.LastLines(out))
	}
	return nil
}

// process is a running `fanline serve`.
type process struct {
	Endpoint
	// stop ends the server, and fails if it had already ended.
	stop func() error
}

// serve starts a server and waits until it listens. It then outlives ctx, until stop.
func (l launcher) serve(ctx context.Context, args ...string) (*process, error) {
	readyFile := filepath.Join(l.dir, rand.Text()+".ready")
	command := l.command(context.WithoutCancel(ctx), append(slices.Clone(args), "--ready-file="+readyFile))
	var ready struct{ HTTP, GRPC string }
	stop, err := daemon.Start(ctx, "a throwaway server", l.dir, command, func() error {
		text, err := os.ReadFile(readyFile)
		return errors.Join(err, json.Unmarshal(text, &ready))
	})
	resident := func(ctx context.Context) int64 {
		memory, err := (&psutil.Process{Pid: int32(command.Process.Pid)}).MemoryInfoWithContext(ctx)
		if err != nil {
			return 0
		}
		return int64(memory.RSS)
	}
	return &process{Endpoint{GRPC: ready.GRPC, REST: "http://" + ready.HTTP, APIKey: l.key, Resident: resident}, stop}, err
}
