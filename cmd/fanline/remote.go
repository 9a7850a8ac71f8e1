package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/loopback"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// remote holds the flags of every command that calls a running server.
type remote struct {
	Server  string `placeholder:"HOST:PORT" help:"The server's gRPC address (127.0.0.1:7071 if not given)."`
	APIKey  string `name:"api-key" env:"FANLINE_API_KEY" placeholder:"KEY" help:"The server's API key. Prefer the environment variable: other users can see flags."`
	DataDir string `default:"fanline-data" placeholder:"DIR" help:"With no key given, where a server on this machine keeps its own (fanline-data if not given)."`
	TLS     bool   `name:"tls" help:"Connect with TLS."`
	TLSCA   string `name:"tls-ca" placeholder:"FILE" help:"Connect with TLS, and trust the PEM certificates in this file instead of the system's."`
}

// dial returns a client of a server that has just answered and accepted the key. It sets o's APIKey and TLS.
func (r remote) dial(o client.Options) (*client.Client, error) {
	addr := cmp.Or(r.Server, "127.0.0.1:7071")
	host, port, err := net.SplitHostPort(addr)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return nil, fmt.Errorf("--server %q: give the gRPC address as HOST:PORT, such as 127.0.0.1:7071", addr)
	}
	var keySource string
	if o.APIKey, keySource, err = r.findKey(host); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(o.APIKey, func(c rune) bool { return c < ' ' || c > '~' }) {
		return nil, fmt.Errorf("the API key from %s must be one line of printable ASCII", keySource)
	}
	if o.TLS, err = clientTLS(r.TLS, "--tls-ca", r.TLSCA); err != nil {
		return nil, err
	}
	if err := probeServer(addr, keySource, o); err != nil {
		return nil, err
	}
	return client.New(addr, o)
}

// findKey returns the key and, for messages, where it came from.
func (r remote) findKey(host string) (key, source string, err error) {
	if key := strings.TrimSpace(r.APIKey); key != "" {
		return key, "FANLINE_API_KEY or --api-key", nil
	}
	if !loopback.Is(host) {
		return "", "", fmt.Errorf("no API key for %s: set FANLINE_API_KEY (a key in --data-dir is sent only to a loopback address)", r.Server)
	}
	path := filepath.Join(r.DataDir, "api-key")
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("read the API key: %w; set FANLINE_API_KEY instead", err)
	}
	if key = strings.TrimSpace(string(saved)); key == "" {
		return "", "", fmt.Errorf("no API key in FANLINE_API_KEY or %s: start `fanline serve` in this directory, "+
			"or name a running server's directory with --data-dir, or set FANLINE_API_KEY", path)
	}
	return key, path, nil
}

// probeServer makes one call without retries, so that a wrong address or key fails at once. A server that is
// there but in trouble passes: the command's own calls wait for it.
func probeServer(addr, keySource string, o client.Options) error {
	c, err := client.New(addr, client.Options{
		APIKey: o.APIKey, TLS: o.TLS, DialOptions: o.DialOptions, MaxAttempts: 1, Timeout: 5 * time.Second,
	})
	if err != nil {
		return err
	}
	defer c.Close()
	var reached peer.Peer
	_, err = c.GetStatus(context.Background(), &fanlinev1.GetStatusRequest{}, grpc.Peer(&reached))
	switch s := status.Convert(err); {
	case s.Code() == codes.Unauthenticated:
		return fmt.Errorf("the server at %s refused the API key from %s: set FANLINE_API_KEY to that server's key", addr, keySource)
	case s.Code() == codes.Unimplemented:
		return fmt.Errorf("the server at %s does not serve Fanline's API: give an API node's gRPC address with --server", addr)
	case err != nil && reached.Addr == nil:
		return fmt.Errorf("no Fanline server answers at %s: start one with `fanline serve`, "+
			"or check --server (the gRPC port, not the HTTP one) and --tls (%s)", addr, s.Message())
	}
	return nil
}

var errWorkPending = errors.New("the server still has work pending")

// bulkOptions suit a long job, which should outlast a backlog or a server's restart, and say why it has paused.
func (s streams) bulkOptions() client.Options {
	note := &rate.Sometimes{Interval: 30 * time.Second}
	return client.Options{
		Timeout:          2 * time.Minute,
		MaxAttempts:      12,
		OverloadPatience: 30 * time.Minute,
		OnRetry: func(_ string, err error, _ time.Duration) {
			note.Do(func() { fmt.Fprintf(s.err, "Waiting to retry: %s\n", page.Printable(status.Convert(err).Message())) })
		},
	}
}

// awaitWork waits until the server has finished the work that it acknowledged before the call. It fails with
// errWorkPending after the timeout, and sooner if no worker is running.
func (s streams) awaitWork(ctx context.Context, c *client.Client, timeout time.Duration) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Each round is longer than the last, so that one of them outlasts the jobs of a server that is never idle.
	for round := 3 * time.Second; ; round *= 2 {
		limited, cancel := context.WithTimeout(bounded, round)
		state, err := c.WaitCaughtUp(limited)
		deadline, _ := limited.Deadline()
		cancel()
		switch {
		case err == nil:
			if n := state.GetFailedJobs(); n > 0 {
				fmt.Fprintf(s.err, "Failed jobs on the server: %d. See `fanline jobs list`.\n", n)
			}
			return nil
		case ctx.Err() != nil || time.Now().Before(deadline):
			return err
		}
		if end, _ := bounded.Deadline(); !time.Now().Before(end) {
			return fmt.Errorf("%w after %v; `fanline jobs` shows its progress", errWorkPending, timeout)
		}
		if lacksWorker(bounded, c) {
			return fmt.Errorf("%w and no worker is running; start one with `fanline serve --role worker`", errWorkPending)
		}
		fmt.Fprintf(s.err, "Waiting for the server's background work; pending jobs: %d\n", state.GetPendingJobs())
	}
}

// lacksWorker is false when it cannot tell.
func lacksWorker(ctx context.Context, c *client.Client) bool {
	stats, err := c.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
	return err == nil && !slices.ContainsFunc(stats.GetNodes(), func(n *fanlinev1.NodeStats) bool { return n.GetRole() != "api" })
}
