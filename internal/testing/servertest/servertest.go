// Package servertest starts real servers for tests, inside the test's process: an embedded one, or a cluster on the
// database and Redis that the environment names.
package servertest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/testenv"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// Node is a deployment, seen from its first API process.
type Node struct {
	GRPCAddr, HTTPAddr, Key string
	// Client makes one attempt at each call.
	Client *client.Client
	// Config is the first API process's.
	Config server.Config

	all *deployment
}

type deployment struct {
	mu      sync.Mutex
	servers []*server.Server
}

// Option changes the settings of every process. Counts are refreshed only by Converge unless it sets CacheRefresh.
type Option = func(*server.Config)

func defaults(t testing.TB) server.Config {
	c := server.Defaults()
	c.HTTPAddr, c.GRPCAddr, c.AdminKeys = "127.0.0.1:0", "127.0.0.1:0", []string{rand.Text()}
	c.CacheRefresh, c.CacheBytes = time.Hour, 64<<20
	c.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return c
}

// Embedded starts an embedded server.
func Embedded(t testing.TB, options ...Option) *Node {
	c := defaults(t)
	c.DataDir = t.TempDir()
	return (&Node{Config: c, all: new(deployment)}).Join(t, options...)
}

// Cluster starts one API process and two workers on a keyspace of their own, or skips the test.
func Cluster(t testing.TB, options ...Option) *Node {
	c := defaults(t)
	c.Role, c.Cluster = server.RoleAPI, Keyspace(t)
	api := (&Node{Config: c, all: new(deployment)}).Join(t, options...)
	for range 2 {
		api.Join(t, func(c *server.Config) { c.Role = server.RoleWorker })
	}
	return api
}

// Keyspace migrates a new keyspace, which is dropped when the test ends, or skips the test.
func Keyspace(t testing.TB) *server.Cluster {
	c := &server.Cluster{Lease: 5 * time.Second}
	c.Database.Hosts, c.Redis = testenv.Scylla(t), testenv.Redis(t)
	c.Database.Keyspace, c.Database.Log = "test_"+strings.ToLower(rand.Text()[:12]), slog.New(slog.DiscardHandler)
	t.Cleanup(func() {
		if err := server.Drop(context.Background(), *c); err != nil {
			t.Errorf("drop the test's keyspace: %v", err)
		}
	})
	if err := server.Migrate(t.Context(), *c, min(len(c.Database.Hosts), 3)); err != nil {
		t.Fatal(err)
	}
	return c
}

// Each runs a test on both deployments.
func Each(t *testing.T, option Option, test func(t *testing.T, n *Node)) {
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t, option)) })
	t.Run("cluster", func(t *testing.T) { test(t, Cluster(t, option)) })
}

// Join starts one more process with this one's settings. An embedded server must have been stopped first.
func (n *Node) Join(t testing.TB, options ...Option) *Node {
	t.Helper()
	c := n.Config
	for _, option := range options {
		if option != nil {
			option(&c)
		}
	}
	s, err := server.Start(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	n.all.mu.Lock()
	n.all.servers = append(n.all.servers, s)
	n.all.mu.Unlock()
	t.Cleanup(func() { n.Stop(t) })
	joined := &Node{GRPCAddr: s.GRPCAddr, HTTPAddr: s.HTTPAddr, Config: c, all: n.all}
	if len(c.AdminKeys) > 0 {
		joined.Key = c.AdminKeys[0]
	}
	if joined.Client, err = client.New(s.GRPCAddr, client.Options{APIKey: joined.Key, MaxAttempts: 1, Timeout: 2 * time.Minute}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = joined.Client.Close() })
	return joined
}

// Stop stops every process of the deployment, and keeps its data.
func (n *Node) Stop(t testing.TB) {
	n.all.mu.Lock()
	defer n.all.mu.Unlock()
	var stopping sync.WaitGroup
	for _, s := range n.all.servers {
		stopping.Go(func() {
			if err := s.Close(); err != nil {
				t.Errorf("stop a server: %v", err)
			}
		})
	}
	stopping.Wait()
	n.all.servers = nil
}

// Restart stops the deployment and starts one process in its place, which both serves and works.
func (n *Node) Restart(t testing.TB, options ...Option) *Node {
	n.Stop(t)
	return n.Join(t, append([]Option{func(c *server.Config) { c.Role = server.RoleAll }}, options...)...)
}

// Drain waits until all acknowledged work is stored.
func (n *Node) Drain(t testing.TB) {
	t.Helper()
	for began, wait := time.Now(), time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		status, err := n.Client.GetStatus(t.Context(), &fanlinev1.GetStatusRequest{})
		if err == nil && status.GetPendingJobs() == 0 {
			return
		}
		if time.Since(began) > 5*time.Minute {
			t.Fatalf("the work did not drain: %v, %v", status, err)
		}
		time.Sleep(wait)
	}
}

// Refresh reloads the cached counts in every process.
func (n *Node) Refresh(t testing.TB) {
	t.Helper()
	n.all.mu.Lock()
	defer n.all.mu.Unlock()
	for _, s := range n.all.servers {
		if err := s.RefreshCounts(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

// Converge drains the work, and refreshes the counts until every older snapshot has aged out.
func (n *Node) Converge(t testing.TB) {
	t.Helper()
	n.Drain(t)
	for range 3 {
		n.Refresh(t)
	}
}
