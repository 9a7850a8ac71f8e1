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
)

const (
	startLimit = 2 * time.Minute
	stopLimit  = time.Minute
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
	command.WaitDelay = stopLimit
	tieToParent(command)
	return command
}

// run runs a command to its end.
func (l launcher) run(ctx context.Context, args ...string) error {
	if out, err := l.command(ctx, args).CombinedOutput(); err != nil {
		return fmt.Errorf("fanline %s: %w\n%s", args[0], err, lastLines(out))
	}
	return nil
}

// process is a running `fanline serve`.
type process struct {
	Endpoint
	log       string
	terminate context.CancelFunc
	exited    chan struct{}
	state     *os.ProcessState // set before exited closes
}

// serve starts a server and waits until it listens. It then outlives ctx, until stop.
func (l launcher) serve(ctx context.Context, args ...string) (*process, error) {
	log, err := os.CreateTemp(l.dir, "serve-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	readyFile := filepath.Join(l.dir, filepath.Base(log.Name())+".ready")
	life, terminate := context.WithCancel(context.WithoutCancel(ctx))
	command := l.command(life, append(slices.Clone(args), "--ready-file="+readyFile))
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		terminate()
		return nil, fmt.Errorf("start a throwaway server: %w", err)
	}
	p := &process{log: log.Name(), terminate: terminate, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = command.Wait() // the state says more
		p.state = command.ProcessState
	}()

	for giveUp := time.After(startLimit); ; {
		var ready struct{ HTTP, GRPC string }
		if text, err := os.ReadFile(readyFile); err == nil && json.Unmarshal(text, &ready) == nil {
			p.Endpoint = Endpoint{GRPC: ready.GRPC, REST: "http://" + ready.HTTP, APIKey: l.key}
			return p, nil
		}
		select {
		case <-p.exited:
			return nil, p.stop()
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), p.stop())
		case <-giveUp:
			return nil, errors.Join(p.failure("was not ready after "+startLimit.String()), p.stop())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// stop ends the server, and fails if it had already ended.
func (p *process) stop() error {
	defer p.terminate()
	select {
	case <-p.exited:
		return p.failure(fmt.Sprintf("ended by itself (%v)", p.state))
	default:
		p.terminate()
		<-p.exited
		return nil
	}
}

func (p *process) failure(what string) error {
	log, err := os.ReadFile(p.log)
	return errors.Join(fmt.Errorf("a throwaway server %s. Its last output:\n%s", what, lastLines(log)), err)
}

func lastLines(out []byte) string {
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
