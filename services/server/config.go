package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/cqlstore"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/internal/telemetry/tracing"
	"github.com/fanline/fanline/services/console"
	"github.com/fanline/fanline/timeline"
)

// Role is the share of the work that a process does.
type Role string

// The roles.
const (
	RoleAll    Role = "all"
	RoleAPI    Role = "api"
	RoleWorker Role = "worker"
)

// Config configures a server. Start from Defaults.
type Config struct {
	Role               Role
	HTTPAddr, GRPCAddr string
	TLS                *tls.Config // for both listeners
	// An embedded server with no key at all makes one and keeps it in DataDir.
	AdminKeys, WriteKeys, ReadKeys []string

	FollowLimit, PullThreshold int64
	TimelineLength             int
	CacheRefresh               time.Duration
	// IdleAfter is how long after their last read a reader gets no rows; 0 is never.
	IdleAfter                          time.Duration
	MaxBacklog, MaxGathers, MaxStreams int
	// CacheBytes is shared between the cache of posts and the embedded store's block cache.
	CacheBytes int64
	// Baseline, if set, makes a fan-out that replaces the pipeline, for load tests to measure against.
	Baseline func(fanout.Store, *sampling.Policy, *stats.Stats) fanout.Pusher

	DataDir string
	// Cluster is nil for an embedded server.
	Cluster *Cluster

	// Suggestions are timelines that the console offers to anyone who opens it.
	Suggestions []console.Suggestion
	// Tracer is nil when nothing is traced. It stays the caller's to close.
	Tracer *tracing.Tracer

	Version string
	Log     *slog.Logger
	Tuning  Tuning
}

// Batching says whether one CQL batch may span partitions: auto, on or off.
type Batching = cqlstore.Batching

// DefaultLease is Cluster.Lease when no flag sets it.
const DefaultLease = 15 * time.Second

// Cluster says how a cluster node reaches its servers.
type Cluster struct {
	Database cqlstore.Connection
	Batching Batching
	// Redis is a redis:// or rediss:// URL, with +sentinel or +cluster after the scheme for those kinds.
	Redis    string
	RedisTLS *tls.Config // replaces a rediss:// URL's default
	// Lease is how long a worker may be silent before another takes over its jobs.
	Lease time.Duration
}

// Tuning is what only tests change.
type Tuning struct {
	GatherFollows      int
	MaxFailures        int
	FirstBackoff       time.Duration
	SplitAt, GroupRate int           // see cqlstore.Options
	Grace              time.Duration // see outbox.Config; by deployment when zero
	WallClock          func() time.Time
	// WrapStore and WrapQueue let a test watch or disturb the real adapters.
	WrapStore func(store.Store) store.Store
	WrapQueue func(queue.Queue) queue.Queue
}

// Defaults returns the settings of fanline serve with no flags.
func Defaults() Config {
	return Config{
		Role: RoleAll, HTTPAddr: "127.0.0.1:7070", GRPCAddr: "127.0.0.1:7071", DataDir: "fanline-data",
		FollowLimit: 2000, PullThreshold: 100_000, TimelineLength: 800, CacheRefresh: 30 * time.Second, IdleAfter: 30 * 24 * time.Hour,
		MaxBacklog: overload.DefaultMaxBacklog, MaxGathers: 16, MaxStreams: overload.DefaultMaxStreams,
		CacheBytes: 512 << 20, Log: slog.Default(),
		Tuning: Tuning{GatherFollows: timeline.GatherFollows, MaxFailures: 10, FirstBackoff: 500 * time.Millisecond, WallClock: failpoint.WallClock()},
	}
}

func (c Config) check() error {
	var errs []error
	need := func(ok bool, flag, rule string) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s must be %s", flag, rule))
		}
	}
	need(c.FollowLimit >= 0 && c.FollowLimit < 1<<40, "follow-limit", "0 (lossless) or a number of follows")
	need(c.PullThreshold >= 0, "pull-threshold", "0 (always push) or a number of followers")
	need(c.TimelineLength >= 1 && c.TimelineLength <= 100_000, "timeline-length", "from 1 to 100000")
	need(c.CacheRefresh >= 10*time.Millisecond, "cache-refresh", "at least 10ms")
	need(c.IdleAfter == 0 || c.IdleAfter >= time.Second, "idle-after", "0 (never skip a reader) or at least 1s")
	need(c.MaxBacklog >= 1, "max-backlog", "at least 1")
	need(c.MaxGathers >= 1 && c.MaxGathers <= 100_000, "max-gathers", "from 1 to 100000")
	need(c.MaxStreams >= 0, "max-streams", "0 (none) or a number of streams")
	need(c.CacheBytes >= 8<<20, "cache-mib", "at least 8")
	need(c.Cluster != nil || c.Role == RoleAll, "role", "all on an embedded server; give --scylla and --redis to run a cluster node")
	need(c.Cluster == nil || c.Cluster.Lease >= 100*time.Millisecond, "lease", "at least 100ms")
	return errors.Join(errs...)
}
