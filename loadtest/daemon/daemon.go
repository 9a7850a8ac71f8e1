// Package daemon runs a server as a child process: a throwaway Fanline, or a baseline's Redis or PostgreSQL.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const (
	startLimit = 2 * time.Minute
	stopLimit  = time.Minute
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

// Start runs cmd with its output in a new file in dir, and waits until ready succeeds. The server then outlives ctx.
// stop interrupts it and waits for its end, and fails if it had already ended. Errors call the server by name.
func Start(ctx context.Context, name, dir string, cmd *exec.Cmd, ready func() error) (stop func() error, err error) {
	log, err := os.CreateTemp(dir, "output-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // cmd.ProcessState says more
	}()
	failure := func(what string) error {
		output, err := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("%s %s. Its last output:\n%s", name, what, LastLines(output)), err)
	}
	stop = func() error {
		select {
		case <-exited:
			return failure(fmt.Sprintf("ended by itself (%v)", cmd.ProcessState))
		default:
			_ = cmd.Process.Signal(os.Interrupt) // it may have just ended
			defer time.AfterFunc(stopLimit, func() { _ = cmd.Process.Kill() }).Stop()
			<-exited
			return nil
		}
	}
	for giveUp := time.After(startLimit); ; {
		select {
		case <-exited:
			return nil, stop()
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), stop())
		case <-giveUp:
			return nil, errors.Join(failure("was not ready after "+startLimit.String()), stop())
		case <-time.After(50 * time.Millisecond):
			if ready() == nil {
				return stop, nil
			}
		}
	}
}

// LastLines returns the end of a program's output, for an error message.
func LastLines(out []byte) string {
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
