//go:build linux

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
)

const apiKey = "fault-suite-key-0123456789"

// process is one fanline serve, across its restarts.
type process struct {
	name, binary string
	args         []string
	dir          string // for its log and ready file
	points       string // where a file named after a hand-off kills it
	clock        time.Duration
	links        map[service]*link // in a cluster
	withdrawn    atomic.Bool       // the balancer sends it nothing
	writing      atomic.Int64      // the balancer's writes that it has yet to answer

	cmd            *exec.Cmd
	exited         chan struct{}
	addr, httpAddr string
	conn           atomic.Pointer[grpc.ClientConn]
}

func (p *process) logPath() string { return filepath.Join(p.dir, p.name+".log") }

func (p *process) stepPath() string { return filepath.Join(p.dir, p.name+".clock") }

// stepClock sets the running process's clock this far from where it started.
func (p *process) stepClock(by time.Duration) error {
	if err := os.WriteFile(p.stepPath()+".new", []byte(by.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(p.stepPath()+".new", p.stepPath())
}

// readiness returns the answer of /readyz.
func (p *process) readiness() string { return p.get("/readyz") }

// once returns a client of this process alone, which does not retry.
func (p *process) once(timeout time.Duration) *client.Client {
	return client.Wrap(p.conn.Load(), client.Options{APIKey: apiKey, Timeout: timeout, MaxAttempts: 1})
}

func (p *process) get(path string) string {
	reply, err := http.Get("http://" + p.httpAddr + path)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return strings.TrimSpace(string(text))
}

// environment is this process's, without the settings that a developer may have for a server of their own.
func environment(more ...string) []string {
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "FANLINE_") {
			more = append(more, entry)
		}
	}
	return more
}

func (p *process) start(ctx context.Context) error {
	ready := filepath.Join(p.dir, p.name+".ready")
	if err := errors.Join(os.RemoveAll(ready), os.MkdirAll(p.points, 0o700)); err != nil {
		return err
	}
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	cmd := exec.Command(p.binary, append([]string{"serve", "--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0", "--ready-file=" + ready}, p.args...)...)
	cmd.Env = environment("FANLINE_API_KEY="+apiKey, "FANLINE_FAULTS_DIR="+p.points, "FANLINE_FAULTS_CLOCK="+p.clock.String(), "FANLINE_FAULTS_CLOCK_STEP="+p.stepPath())
	// The log goes through a pipe, so that it can still be written when the process's files cannot.
	cmd.Stderr, cmd.SysProcAttr = io.MultiWriter(log), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, log.Close())
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		defer close(exited)
		defer log.Close()
		_ = cmd.Wait() // how it ended is in cmd.ProcessState
	}()
	var addresses struct{ GRPC, HTTP string }
	if err := await(ctx, p.name+" to serve", func() bool {
		content, err := os.ReadFile(ready)
		return err == nil && json.Unmarshal(content, &addresses) == nil || p.dead()
	}); err != nil {
		return err
	}
	if p.addr, p.httpAddr = addresses.GRPC, addresses.HTTP; p.addr == "" {
		return fmt.Errorf("%s did not start: %v", p.name, cmd.ProcessState)
	}
	conn, err := grpc.NewClient(p.addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	p.conn.Store(conn)
	return err
}

func (p *process) dead() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// kill is kill -9, and returns when the process is gone.
func (p *process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // fails only if it has ended
		<-p.exited
	}
	if conn := p.conn.Swap(nil); conn != nil {
		conn.Close()
	}
}

func (p *process) restart(ctx context.Context) error {
	p.kill()
	return p.start(ctx)
}

// balancer sends each attempt to any API process, and can lose replies.
type balancer struct {
	nodes   []*process
	toLose  atomic.Int64 // how many more replies to successful writes are dropped
	refused atomic.Int64 // attempts that a server answered with 503
	streams atomic.Int64 // that were opened
}

func (b *balancer) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	first := rand.IntN(len(b.nodes))
	reads := strings.Contains(method, "/Get") || strings.Contains(method, "/List")
	var writes int64
	if !reads {
		writes = 1
	}
	for i := range b.nodes {
		p := b.nodes[(first+i)%len(b.nodes)]
		p.writing.Add(writes)
		conn := p.conn.Load()
		if conn == nil || p.withdrawn.Load() {
			p.writing.Add(-writes)
			continue
		}
		err := conn.Invoke(ctx, method, request, reply, opts...)
		p.writing.Add(-writes)
		switch {
		case status.Code(err) == codes.Canceled && ctx.Err() == nil:
			return status.Error(codes.Unavailable, "the connection was closed")
		case status.Code(err) == codes.Unavailable && len(status.Convert(err).Details()) > 0:
			b.refused.Add(1)
		case err == nil && !reads && b.toLose.Load() > 0 && rand.IntN(2) == 0:
			b.toLose.Add(-1)
			return status.Error(codes.Unavailable, "the reply was lost")
		}
		return err
	}
	return status.Error(codes.Unavailable, "no API process is up")
}

func (b *balancer) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	p := b.nodes[rand.IntN(len(b.nodes))]
	conn := p.conn.Load()
	if conn == nil || p.withdrawn.Load() {
		return nil, status.Error(codes.Unavailable, "that API process is not up")
	}
	stream, err := conn.NewStream(ctx, desc, method, opts...)
	if err == nil {
		b.streams.Add(1)
	}
	return stream, err
}

// patience bounds every wait. It is far more than any needs, since a slow machine is not a fault.
const patience = 4 * time.Minute

func await(ctx context.Context, what string, done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %v for %s", patience, what)
		}
		if !sleep(ctx, 20*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// sleep waits for d and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// execute runs a command to its end, and puts its output in any error.
func execute(env []string, name string, args ...string) (string, error) {
	cmd := exec.Command(name, args...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(name), strings.Join(args, " "), err, out)
	}
	return string(out), err
}
