//go:build unix

package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// secretMark is in every key and password that these tests use, and must be in nothing that a process prints.
const (
	secretMark = "s3cr3t"
	adminKey   = "admin-" + secretMark
)

// invocation is a run of the real program, which sees no environment but env.
type invocation struct{ args, env []string }

// with adds NAME=VALUE variables and --flags. A later one replaces an earlier one.
func (in invocation) with(settings ...string) invocation {
	in.args, in.env = slices.Clone(in.args), slices.Clone(in.env)
	for _, s := range settings {
		if strings.HasPrefix(s, "-") {
			in.args = append(in.args, s)
		} else {
			in.env = append(in.env, s)
		}
	}
	return in
}

func invoke(args ...string) invocation { return invocation{args: args} }

func (in invocation) command(ctx context.Context, t *testing.T) *exec.Cmd {
	if in.args[0] == "serve" {
		in = in.with("--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0")
	}
	cmd := exec.CommandContext(ctx, linkProgram(t), in.args...)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{"GORACE=atexit_sleep_ms=0"}, in.env...)
	return cmd
}

func assertNoSecret(t *testing.T, output []byte) {
	t.Helper()
	if strings.Contains(string(output), secretMark) {
		t.Errorf("a secret was printed:\n%s", output)
	}
}

// run waits for the program to end.
func (in invocation) run(t *testing.T) remoteResult {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	output, err := in.command(ctx, t).CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("fanline %s did not end:\n%s", in.args[0], output)
	}
	assertNoSecret(t, output)
	return remoteResult{out: string(output), err: err}
}

type addresses struct{ HTTP, GRPC string }

// serve starts a server, which must stop cleanly on SIGTERM when the test ends.
func (in invocation) serve(t *testing.T) (at addresses) {
	t.Helper()
	ready := filepath.Join(t.TempDir(), "ready")
	cmd := in.with("--ready-file="+ready).command(t.Context(), t)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	var output []byte
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		output, _ = cmd.CombinedOutput() // the exit status is checked below
	}()
	t.Cleanup(func() {
		<-ended
		assertNoSecret(t, output)
		if t.Failed() || cmd.ProcessState.ExitCode() != 0 {
			t.Errorf("fanline %v: %v\n%s", in.args, cmd.ProcessState, output)
		}
	})
	await(t, "the server to start", func() error {
		select {
		case <-ended:
			t.Fatal("the server ended")
		default:
		}
		text, err := os.ReadFile(ready)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &at)
	})
	return at
}

func await(t *testing.T, what string, check func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > 2*time.Minute {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}

func (at addresses) dial(t *testing.T, key string, config *tls.Config) *client.Client {
	t.Helper()
	c, err := client.New(at.GRPC, client.Options{APIKey: key, TLS: config, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// assertDelivers checks that a post is fanned out, which in a cluster takes the database, Redis and a worker.
func assertDelivers(t *testing.T, c *client.Client) {
	t.Helper()
	ctx, author := t.Context(), fmt.Sprint("author-", time.Now().UnixNano())
	reader := "reader-of-" + author
	if _, err := c.Follow(ctx, &fanlinev1.FollowRequest{User: reader, Target: author}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: author, Id: "p", Text: "hello"}); err != nil {
		t.Fatal(err)
	}
	await(t, "the post to be delivered", func() error {
		if s, err := c.GetStatus(ctx, &fanlinev1.GetStatusRequest{}); err != nil || s.GetPendingJobs()+s.GetFailedJobs() > 0 {
			return fmt.Errorf("status %v, %w", s, err)
		}
		return nil
	})
	if page, err := c.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: reader}); err != nil || len(page.GetItems()) != 1 {
		t.Fatalf("the timeline is %v, %v", page, err)
	}
}
