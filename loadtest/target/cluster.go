package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/fanline/fanline/internal/loopback"
	"github.com/fanline/fanline/loadtest/dbstats"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// ClusterOptions name the real servers under a throwaway cluster.
type ClusterOptions struct {
	Scylla, Redis              string
	Workers, ReplicationFactor int
	// MeasureDisk has each keyspace flushed and measured before it is dropped, which takes some seconds and a single Cassandra node.
	MeasureDisk bool
	// Env holds further FANLINE_ settings for reaching them, such as credentials.
	Env []string
}

// Cluster provides throwaway clusters of one API process and some workers. Each has a keyspace of its own, seeded
// anew: a shared one would hand a later arm the rows and tombstones of an earlier one.
type Cluster struct {
	launcher
	o ClusterOptions
}

// NewCluster runs servers from the fanline program at the given path.
func NewCluster(program string, o ClusterOptions) (*Cluster, error) {
	// The Redis URL may hold a password, which an argument would show to other users.
	l, err := newLauncher(program, slices.Concat(o.Env, []string{"FANLINE_SCYLLA=" + o.Scylla, "FANLINE_REDIS=" + o.Redis}))
	return &Cluster{launcher: l, o: o}, err
}

// Describe implements Target.
func (c *Cluster) Describe() result.Target {
	remote := slices.ContainsFunc(c.hosts(), func(host string) bool { return !loopback.Is(host) })
	return result.Target{Kind: "cluster", Workers: c.o.Workers, ReplicationFactor: c.o.ReplicationFactor, LocalDatabase: !remote}
}

func (c *Cluster) hosts() []string { return strings.Fields(strings.ReplaceAll(c.o.Scylla, ",", " ")) }

// disk returns the size of a keyspace, or nil if the database cannot tell.
func (c *Cluster) disk(ctx context.Context, keyspace string) *result.Disk {
	written, err := dbstats.PartitionWrites(ctx, c.hosts(), keyspace)
	maps.DeleteFunc(written, func(_ string, n int64) bool { return n < 500 })
	if err != nil || len(written) == 0 {
		return nil
	}
	bytes, err := dbstats.FlushedBytes(ctx, c.hosts()[0], keyspace, slices.Collect(maps.Keys(written)))
	if err != nil {
		return nil
	}
	return &result.Disk{Final: result.Usage{Bytes: bytes}, Flushed: true}
}

// Start implements Target.
func (c *Cluster) Start(ctx context.Context, settings scenario.Server, seed Seeder) (*Server, error) {
	keyspace := NewKeyspace()
	var processes []*process
	stop := func() (Remains, error) {
		var errs []error
		for _, p := range processes {
			errs = append(errs, p.stop())
		}
		var remains Remains
		if c.o.MeasureDisk && len(processes) > 0 {
			remains.Disk = c.disk(ctx, keyspace)
		}
		remains.Left = c.drop(ctx, keyspace)
		return remains, errors.Join(errs...)
	}
	abandon := func(cause error) error {
		remains, err := stop()
		return errors.Join(cause, err, remains.Left)
	}

	err := c.run(ctx, "migrate", "--keyspace="+keyspace, "--replication-factor="+strconv.Itoa(c.o.ReplicationFactor))
	if err != nil {
		// Part of the schema may exist. More often the servers are out of reach, and the drop fails in the same way.
		_, _ = stop()
		return nil, err
	}
	if settings.IdleReaders {
		if err := c.idleEveryone(ctx, settings, "--keyspace="+keyspace, "--role=all"); err != nil {
			return nil, abandon(err)
		}
	}
	for _, role := range append([]string{"api"}, slices.Repeat([]string{"worker"}, c.o.Workers)...) {
		p, err := c.serve(ctx, append(serveFlags(settings), "--keyspace="+keyspace, "--role="+role)...)
		if err != nil {
			return nil, abandon(err)
		}
		processes = append(processes, p)
	}
	if err := seed(ctx, processes[0].Endpoint); err != nil {
		return nil, abandon(err)
	}
	return &Server{Endpoint: processes[0].Endpoint, Partitions: c.partitions(keyspace), Stop: stop}, nil
}

func (c *Cluster) partitions(keyspace string) func(context.Context) (reads, writes map[string]int64, err error) {
	hosts := c.hosts()
	return func(ctx context.Context) (reads, writes map[string]int64, err error) {
		if reads, err = dbstats.PartitionReads(ctx, hosts, keyspace); err == nil {
			writes, err = dbstats.PartitionWrites(ctx, hosts, keyspace)
		}
		return reads, writes, err
	}
}

func (c *Cluster) drop(ctx context.Context, keyspace string) error {
	return DropKeyspace(ctx, c.o.Scylla, keyspace, func(ctx context.Context) error {
		return c.run(ctx, "migrate", "--keyspace="+keyspace, "--drop="+keyspace)
	})
}

// NewKeyspace names a throwaway keyspace.
func NewKeyspace() string { return "fanline_loadtest_" + strings.ToLower(rand.Text()[:10]) }

// DropKeyspace calls drop, even after an interrupt. It tries again, since a database that has just been under load may
// time out. Its error says how to finish by hand.
func DropKeyspace(ctx context.Context, hosts, keyspace string, drop func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	if _, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, drop(ctx) }, backoff.WithMaxTries(3)); err != nil {
		return fmt.Errorf("a keyspace is left; remove it with `fanline migrate --scylla %s --redis URL --keyspace %s --drop %[2]s`: %w", hosts, keyspace, err)
	}
	return nil
}
