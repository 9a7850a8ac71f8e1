// Package daemon runs a baseline's server as a child process on loopback.
package daemon

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), l.Close()
}

// Start runs cmd and waits until ready succeeds. stop interrupts the process and waits for its end.
func Start(ctx context.Context, cmd *exec.Cmd, ready func() error) (stop func(), err error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its output says why
	}()
	stop = func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended
		<-ended
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		select {
		case <-ended:
			return nil, fmt.Errorf("%s ended at its start: %s", cmd.Path, &output)
		case <-ctx.Done():
			stop()
			return nil, fmt.Errorf("%s did not answer: %w: %s", cmd.Path, ctx.Err(), &output)
		case <-time.After(50 * time.Millisecond):
			if ready() == nil {
				return stop, nil
			}
		}
	}
}
