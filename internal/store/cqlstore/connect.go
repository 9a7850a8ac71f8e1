package cqlstore

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

// Connection says how to reach a cluster.
type Connection struct {
	Hosts      []string
	Keyspace   string
	Datacenter string // may be empty when the cluster has only one
	Username   string
	Password   string
	TLS        *tls.Config
	Log        *slog.Logger
}

var keyspaceName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

// server is what a first connection finds out.
type server struct {
	scylla     bool
	datacenter string
	shards     int // of the largest node, if it tells
}

// bypassCache ends a SELECT whose rows no reader is about to want, so that ScyllaDB does not cache them.
func (s server) bypassCache() string {
	if s.scylla {
		return ` BYPASS CACHE`
	}
	return ""
}

// probe connects without a keyspace and looks at the cluster.
func (c Connection) probe(ctx context.Context) (*gocql.Session, server, error) {
	if !keyspaceName.MatchString(c.Keyspace) {
		return nil, server{}, fmt.Errorf("keyspace %q: use up to 48 lower-case letters, digits and underscores, starting with a letter", c.Keyspace)
	}
	session, err := c.connect("", nil, 0, time.Minute)
	if err != nil {
		return nil, server{}, err
	}
	found, err := c.look(ctx, session)
	if err != nil {
		session.Close()
		return nil, server{}, fmt.Errorf("look at the cluster: %w", err)
	}
	return session, found, nil
}

func (c Connection) look(ctx context.Context, session *gocql.Session) (server, error) {
	column := func(stmt string) ([]string, error) {
		var all []string
		var one string
		it := session.Query(stmt).Consistency(gocql.One).WithContext(ctx).Iter()
		for it.Scan(&one) {
			all = append(all, one)
		}
		return all, it.Close()
	}
	// ScyllaDB reports a Cassandra version, so it is known by a table that only it has.
	own, err := column(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'system' AND table_name = 'scylla_local'`)
	if err != nil {
		return server{}, err
	}
	// Each query may reach another node, so a few rounds make sure of seeing every data centre.
	centres := map[string]bool{}
	for range 2 {
		for _, table := range []string{"local", "peers"} {
			names, err := column(`SELECT data_center FROM system.` + table)
			if err != nil {
				return server{}, err
			}
			for _, name := range names {
				centres[name] = true
			}
		}
	}
	delete(centres, "")
	names := slices.Sorted(maps.Keys(centres))
	found := server{scylla: len(own) > 0, datacenter: c.Datacenter}
	if c.Datacenter == "" && len(names) == 1 {
		found.datacenter = names[0]
	}
	if !centres[found.datacenter] {
		return server{}, fmt.Errorf("set --datacenter to one of the cluster's: %s", strings.Join(names, ", "))
	}
	if found.scylla { // releases before 6.0 lack the table, and get the fewest connections
		found.shards, _ = count(ctx, session, `SELECT max(shard_count) FROM system.topology`)
	}
	return found, nil
}

// Session connects to the keyspace, for the load lab's baselines, which bring their own statements.
func (c Connection) Session() (*gocql.Session, error) {
	return c.connect(c.Keyspace, nil, 0, queryTimeout)
}

func (c Connection) connect(keyspace string, hosts gocql.HostSelectionPolicy, shards int, timeout time.Duration) (*gocql.Session, error) {
	cluster := gocql.NewCluster(c.Hosts...)
	cluster.Keyspace = keyspace
	cluster.ProtoVersion = 4
	cluster.Consistency = gocql.LocalQuorum
	cluster.SerialConsistency = gocql.LocalSerial
	cluster.Timeout = timeout
	cluster.ConnectTimeout = 5 * time.Second
	cluster.ReconnectInterval = time.Second
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	cluster.WriteCoalesceWaitTime = 0 // batches are made above the driver; the default 200 µs measured 0.99 times the pages
	// ScyllaDB gives each new connection to its least busy shard, so this many share the work of coordinating. Its own
	// fork of the driver ignores the number, and connects to every shard.
	cluster.NumConns = min(max(shards, 2), 128)
	cluster.RetryPolicy = &gocql.ExponentialBackoffRetryPolicy{NumRetries: 2, Min: 10 * time.Millisecond, Max: 100 * time.Millisecond} // with jitter
	cluster.Logger = slog.NewLogLogger(c.Log.With("from", "gocql").Handler(), slog.LevelDebug)
	cluster.PoolConfig.HostSelectionPolicy = hosts
	if c.Username != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: c.Username, Password: c.Password}
	}
	if c.TLS != nil {
		cluster.SslOpts = &gocql.SslOptions{Config: c.TLS, EnableHostVerification: true}
	}
	session, err := cluster.CreateSession()
	if err != nil {
		return nil, fmt.Errorf("connect to the database at %s: %w", strings.Join(c.Hosts, ","), err)
	}
	return session, nil
}
