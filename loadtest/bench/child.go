package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/fanline/fanline/services/server"
)

// childVar makes this program an embedded server for its parent. It holds childSettings as JSON.
const childVar = "FANLINE_BENCH_CHILD"

type childSettings struct{ Dir, Key, Profile string }

// child is a server in a process of its own, so that the harness shares neither its memory nor its Go scheduler. It
// prints its address, answers each line of input once its store is quiet, and ends with its input.
type child struct {
	remote
	pid   int
	in    io.WriteCloser
	out   *bufio.Reader
	close func() error
}

func serveIfChild() {
	settings := os.Getenv(childVar)
	if settings == "" {
		return
	}
	if err := serveParent(context.Background(), settings); err != nil {
		fmt.Fprintln(os.Stderr, "bench server:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveParent(ctx context.Context, settings string) error {
	var s childSettings
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	c := pushOnly(s.Dir)
	c.AdminKeys = []string{s.Key}
	go server.LimitMemory(ctx, c)
	n, err := startNode(ctx, c)
	if err != nil {
		return err
	}
	err = profiled(s.Profile, func() error {
		fmt.Println(n.server.GRPCAddr)
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if err := n.pebble().Quiesce(ctx); err != nil {
				return err
			}
			fmt.Println()
		}
		return nil
	})
	return errors.Join(err, n.close())
}

// startChild starts a push-only server that lasts until it is closed or the row ends.
func (b *bench) startChild(dir, phase string) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := childSettings{Dir: dir, Key: rand.Text(), Profile: b.nextProfile(phase)}
	settings, _ := json.Marshal(s) // strings always encode
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVar+"="+string(settings)), os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{pid: cmd.Process.Pid, in: in, out: bufio.NewReader(out)}
	c.close = sync.OnceValue(func() error { return errors.Join(in.Close(), cmd.Wait()) })
	b.rowCleanup.add(c.close)
	addr, err := c.out.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	if c.remote, err = dial(strings.TrimSpace(addr), s.Key); err != nil {
		return nil, err
	}
	b.rowCleanup.add(c.Close)
	return c, nil
}

func (c *child) quiesce() error {
	if _, err := io.WriteString(c.in, "\n"); err != nil {
		return err
	}
	_, err := c.out.ReadString('\n')
	return err
}
