package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/internal/queue/memqueue"
	"github.com/fanline/fanline/internal/queue/redisqueue"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/cqlstore"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/store/redisstate"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/services/live"
)

// adapters is all that differs between the two deployments.
type adapters struct {
	store  store.Store
	queue  queue.Queue
	counts followcache.Board
	nodes  stats.Board
	bus    live.Bus
	// The settings of the outbox and of fan-out that suit the store.
	outbox         outbox.Config
	fanout         fanout.Config
	factCacheBytes int64
	skew           time.Duration // between the clocks of two processes
	close          func() error
}

func openAdapters(ctx context.Context, c Config, clock *domain.Clock) (a adapters, err error) {
	if c.Cluster == nil {
		a, err = openEmbedded(c, clock)
	} else {
		a, err = openCluster(ctx, c, clock)
	}
	if err != nil {
		return a, err
	}
	if c.Tuning.WrapStore != nil {
		a.store = c.Tuning.WrapStore(a.store)
	}
	if c.Tuning.WrapQueue != nil {
		a.queue = c.Tuning.WrapQueue(a.queue)
	}
	a.outbox.Grace = cmp.Or(c.Tuning.Grace, a.outbox.Grace)
	a.outbox.Prompt = min(a.outbox.Prompt, a.outbox.Grace/5)
	return a, nil
}

func openEmbedded(c Config, clock *domain.Clock) (adapters, error) {
	addProcessors()
	dir := filepath.Join(c.DataDir, "store")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return adapters{}, fmt.Errorf("--data-dir: %w", err)
	}
	s, err := pebblestore.Open(dir, pebblestore.Options{TimelineLength: c.TimelineLength, CacheBytes: c.CacheBytes * 3 / 4, Clock: clock, Log: c.Log})
	if err != nil {
		return adapters{}, err
	}
	return adapters{
		store: s, queue: memqueue.New(), counts: followcache.NewLocalBoard(),
		outbox:         outbox.Config{SweepEvery: 50 * time.Millisecond, Grace: 2 * time.Second, PostJobs: 8192},
		fanout:         fanout.Config{Writers: 1, BatchRows: 1 << 20, GiveWay: fanout.ByResting},
		factCacheBytes: c.CacheBytes / 4, close: s.Close,
	}, nil
}

func openCluster(ctx context.Context, c Config, clock *domain.Clock) (adapters, error) {
	client, err := c.Cluster.dialRedis(ctx, c.Log)
	if err != nil {
		return adapters{}, err
	}
	database := c.Cluster.Database
	database.Log = c.Log
	s, err := cqlstore.Open(ctx, cqlstore.Options{
		Connection: database, TimelineLength: c.TimelineLength, Batching: c.Cluster.Batching, Clock: clock,
		SplitAt: c.Tuning.SplitAt, GroupRate: c.Tuning.GroupRate,
	})
	if err != nil {
		return adapters{}, errors.Join(err, client.Close())
	}
	// The store's birth is in the prefix, so that what Redis holds for a dropped keyspace cannot pass for a new one's.
	prefix := fmt.Sprintf("%s%x:", redisPrefix(database.Keyspace), s.Info().Created)
	q := redisqueue.New(client, prefix, c.Cluster.Lease)
	return adapters{
		store: s, queue: q, counts: redisstate.NewCounts(client, prefix), nodes: redisstate.NewNodes(client, prefix),
		bus:    redisstate.NewSignals(client, prefix),
		outbox: outbox.Config{SweepEvery: time.Second, Grace: 5 * time.Second, Prompt: time.Second, PostJobs: 512},
		fanout: fanout.Config{Writers: 4, BatchRows: 16384, GiveWay: fanout.ByShortSteps}, factCacheBytes: c.CacheBytes, skew: cqlstore.MaxSkew,
		close: func() error { return errors.Join(q.Close(), client.Close(), s.Close()) },
	}, nil
}

// Migrate creates or upgrades a cluster's schema.
func Migrate(ctx context.Context, c Cluster, replicationFactor int) error {
	return cqlstore.Migrate(ctx, c.Database, replicationFactor)
}

// Drop removes a cluster's keyspace and, if Redis is named, its keys there.
func Drop(ctx context.Context, c Cluster) error {
	if err := cqlstore.Drop(ctx, c.Database); err != nil || c.Redis == "" {
		return err
	}
	client, err := c.dialRedis(ctx, c.Database.Log)
	if err != nil {
		return err
	}
	return errors.Join(redisstate.Drop(ctx, client, redisPrefix(c.Database.Keyspace)), client.Close())
}
