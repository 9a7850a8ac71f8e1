package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"
	"go.opentelemetry.io/otel"

	"github.com/fanline/fanline/internal/telemetry/tracing"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/services/server"
)

type serveCmd struct {
	DataDir  string `default:"${dataDir}" help:"Where an embedded server keeps its store and its key."`
	HTTPAddr string `name:"http-addr" default:"${httpAddr}" help:"The address of REST, the console, health checks and metrics."`
	GRPCAddr string `name:"grpc-addr" default:"${grpcAddr}" help:"The address of gRPC."`
	Demo     bool   `help:"Serve a small live network from a throwaway store, in place of --data-dir."`

	FollowLimit    int64         `default:"${followLimit}" help:"A reader who follows more keeps each post with probability limit/follows. 0 is lossless."`
	PullThreshold  int64         `default:"${pullThreshold}" help:"From this many followers a post is merged in at read time. 0 always pushes."`
	TimelineLength int           `default:"${timelineLength}" help:"About how many entries a stored timeline holds. Older pages are gathered."`
	CacheRefresh   time.Duration `default:"${cacheRefresh}" help:"How often the cached counts are reloaded."`
	IdleAfter      time.Duration `default:"${idleAfter}" help:"A reader who has not read for this long gets no rows, and loses nothing. Give days in hours. 0 never skips."`

	APIKey    string   `name:"api-key" group:"Access" placeholder:"KEY" help:"A key that may do anything. Prefer the environment variables for keys: other users can see flags."`
	AdminKeys []string `group:"Access" placeholder:"KEY" help:"More such keys, for rotation."`
	WriteKeys []string `group:"Access" placeholder:"KEY" help:"Keys that may read and write, but not import, export or run jobs."`
	ReadKeys  []string `group:"Access" placeholder:"KEY" help:"Keys that may only read."`
	TLSCert   string   `name:"tls-cert" group:"Access" placeholder:"FILE" help:"Serve both addresses with TLS, with this PEM certificate chain."`
	TLSKey    string   `name:"tls-key" group:"Access" placeholder:"FILE" help:"That certificate's private key."`

	Cluster     clusterFlags  `embed:"" group:"Cluster"`
	Role        string        `group:"Cluster" default:"all" enum:"all,api,worker" help:"What this node does: ${enum}."`
	Lease       time.Duration `group:"Cluster" default:"${lease}" help:"How long a worker may be silent before another takes over its jobs."`
	CQLBatching string        `name:"cql-batching" group:"Cluster" default:"auto" enum:"auto,on,off" help:"Whether a batch may span partitions: auto is on for Cassandra and off for ScyllaDB."`

	MaxBacklog int        `group:"Operation" default:"${maxBacklog}" help:"Writes get 429 from this many unfinished changes."`
	MaxGathers int        `group:"Operation" default:"${maxGathers}" help:"How many reads may gather at once; more get 429."`
	MaxStreams int        `group:"Operation" default:"${maxStreams}" help:"How many live streams this process holds open; more get 429."`
	CacheMiB   int64      `name:"cache-mib" group:"Operation" default:"${cacheMiB}" help:"Memory for cached posts, accounts, feeds and blocks of the embedded store."`
	LogLevel   slog.Level `group:"Operation" default:"info" help:"debug, info, warn or error."`
	LogFormat  string     `group:"Operation" default:"text" enum:"text,json" help:"text or json."`
	ReadyFile  string     `group:"Operation" placeholder:"FILE" help:"Write the addresses here as JSON once serving, for scripts that ask for port 0."`
	PprofAddr  string     `group:"Operation" placeholder:"HOST:PORT" help:"Serve Go profiles at this loopback address."`
	Fanout     string     `group:"Operation" default:"pipeline" enum:"pipeline,classic" help:"classic is the slow page-by-page baseline of load tests."`
}

// serveDefaults gives the flags the server's own defaults.
func serveDefaults() kong.Vars {
	d := server.Defaults()
	return kong.Vars{
		"lease": server.DefaultLease.String(), "dataDir": d.DataDir, "httpAddr": d.HTTPAddr, "grpcAddr": d.GRPCAddr,
		"followLimit": fmt.Sprint(d.FollowLimit), "pullThreshold": fmt.Sprint(d.PullThreshold),
		"timelineLength": fmt.Sprint(d.TimelineLength), "cacheRefresh": d.CacheRefresh.String(), "idleAfter": fmt.Sprintf("%.0fh", d.IdleAfter.Hours()),
		"maxBacklog": fmt.Sprint(d.MaxBacklog), "maxGathers": fmt.Sprint(d.MaxGathers), "maxStreams": fmt.Sprint(d.MaxStreams),
		"cacheMiB": fmt.Sprint(d.CacheBytes >> 20),
	}
}

func (s *serveCmd) config() (c server.Config, err error) {
	if s.Demo && (len(s.Cluster.Scylla) > 0 || s.Cluster.Redis != "" || s.TLSCert != "") {
		return c, errors.New("--demo runs on a throwaway embedded store in plain text: leave out --scylla, --redis and --tls-cert, and their variables")
	}
	c = server.Defaults()
	c.Role, c.DataDir, c.HTTPAddr, c.GRPCAddr = server.Role(s.Role), s.DataDir, s.HTTPAddr, s.GRPCAddr
	c.FollowLimit, c.PullThreshold, c.TimelineLength, c.CacheRefresh = s.FollowLimit, s.PullThreshold, s.TimelineLength, s.CacheRefresh
	c.MaxBacklog, c.MaxGathers, c.CacheBytes, c.IdleAfter = s.MaxBacklog, s.MaxGathers, s.CacheMiB<<20, s.IdleAfter
	if c.MaxStreams = s.MaxStreams; s.Fanout == "classic" {
		c.Baseline = baseline.Classic
	}
	c.AdminKeys, c.WriteKeys, c.ReadKeys, c.Version = s.AdminKeys, s.WriteKeys, s.ReadKeys, version()
	if key := strings.TrimSpace(s.APIKey); key != "" {
		c.AdminKeys = append(c.AdminKeys, key)
	}
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if c.Log = slog.New(slog.NewTextHandler(os.Stderr, options)); s.LogFormat == "json" {
		c.Log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	if c.TLS, err = serverTLS(s.TLSCert, s.TLSKey); err != nil {
		return c, err
	}
	if (len(s.Cluster.Scylla) > 0) != (s.Cluster.Redis != "") {
		return c, errors.New("a cluster node needs both --scylla and --redis, and an embedded server neither")
	}
	if s.Cluster.Redis != "" {
		cluster, err := s.Cluster.cluster(c.Log)
		cluster.Lease, cluster.Batching, c.Cluster = s.Lease, server.Batching(s.CQLBatching), &cluster
		return c, err
	}
	return c, nil
}

func (s *serveCmd) Run(ctx context.Context) error {
	config, err := s.config()
	if err != nil {
		return err
	}
	logging.Disable() // go-redis would print each failed dial; the server logs an outage once
	lostSpans := func(err error) {
		if err != nil {
			config.Log.Warn("spans were not exported", "error", err)
		}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(lostSpans))
	if config.Tracer, err = tracing.FromEnvironment(ctx, s.Role, config.Version); err != nil {
		return err
	}
	defer func() { lostSpans(config.Tracer.Close()) }()
	if s.PprofAddr != "" {
		profiles, err := startProfiler(s.PprofAddr)
		if err != nil {
			return err
		}
		defer profiles.close()
		config.Log.Info("serving profiles", "pprof", profiles.addr)
	}
	return s.serve(ctx, config)
}

func (s *serveCmd) serve(ctx context.Context, config server.Config) (err error) {
	var demo *demoStore
	if s.Demo {
		if demo, err = newDemoStore(&config); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(demo.dir)) }()
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP) // a closed terminal must not leave the store behind
		defer stop()
	}
	go server.LimitMemory(ctx, config)
	running, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	if demo == nil {
		err = s.announce(running, config, nil)
	} else {
		config.Log.Info("filling the demo's store", "dir", demo.dir)
		err = demo.play(ctx, running, func() error { return s.announce(running, config, demo) })
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case <-ctx.Done():
		config.Log.Info("stopping")
		return nil
	case err := <-running.Failed():
		return err
	}
}

// announce says where the server is, and shows a first call without showing the key.
func (s *serveCmd) announce(running *server.Server, config server.Config, demo *demoStore) error {
	config.Log.Info("serving", "role", config.Role, "http", running.HTTPAddr, "grpc", running.GRPCAddr, "version", config.Version)
	url, key := "http://"+running.HTTPAddr, "$FANLINE_API_KEY"
	if config.TLS != nil {
		url = "https://" + running.HTTPAddr
	}
	switch {
	case config.Role == server.RoleWorker || s.LogFormat != "text":
	case demo != nil:
		demo.invite(url)
	default:
		if running.KeyFile != "" {
			path, err := filepath.Abs(running.KeyFile)
			if err != nil {
				return err
			}
			key = "$(cat '" + strings.ReplaceAll(path, "'", `'\''`) + "')"
		}
		fmt.Printf("Fanline serves REST and its console at %s and gRPC at %s. Try:\n\n  curl -H \"Authorization: Bearer %s\" %[1]s/v1/users/u1/timeline\n\n",
			url, running.GRPCAddr, key)
	}
	if s.ReadyFile == "" {
		return nil
	}
	addresses, err := json.Marshal(map[string]string{"http": running.HTTPAddr, "grpc": running.GRPCAddr})
	if err == nil {
		err = os.WriteFile(s.ReadyFile+".new", addresses, 0o600)
	}
	if err != nil {
		return fmt.Errorf("--ready-file: %w", err)
	}
	return os.Rename(s.ReadyFile+".new", s.ReadyFile)
}
