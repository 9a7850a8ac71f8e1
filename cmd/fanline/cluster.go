package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/fanline/fanline/services/server"
)

// clusterFlags name a cluster.
type clusterFlags struct {
	serverFlags
	Keyspace string `default:"fanline" help:"The keyspace. Keys in Redis carry its name too."`
}

func (f clusterFlags) cluster(log *slog.Logger) (server.Cluster, error) {
	c, err := f.servers(log)
	c.Database.Keyspace = f.Keyspace
	return c, err
}

// serverFlags say how to reach a cluster's servers.
type serverFlags struct {
	Scylla         []string `placeholder:"HOST[:PORT]" help:"Some of the ScyllaDB or Cassandra nodes."`
	Datacenter     string   `placeholder:"NAME" help:"The data centre to use, if the database has several."`
	ScyllaUser     string   `placeholder:"NAME" help:"The database user."`
	ScyllaPassword string   `placeholder:"SECRET" help:"That user's password. Prefer the environment variable."`
	ScyllaTLS      bool     `name:"scylla-tls" help:"Reach the database with TLS."`
	ScyllaCA       string   `name:"scylla-ca" placeholder:"FILE" help:"Reach the database with TLS, and trust these PEM certificates."`
	ScyllaTLSName  string   `name:"scylla-tls-name" placeholder:"NAME" help:"Reach the database with TLS, and expect this name in every node's certificate instead of its IP address."`
	Redis          string   `placeholder:"URL" help:"redis://[:PASSWORD@]HOST:PORT, rediss:// for TLS, redis+sentinel://HOST:PORT?master_name=NAME or redis+cluster://HOST:PORT."`
	RedisCA        string   `name:"redis-ca" placeholder:"FILE" help:"Reach Redis with TLS, and trust these PEM certificates."`
}

func (f serverFlags) servers(log *slog.Logger) (c server.Cluster, err error) {
	if strings.ContainsAny(strings.Join(f.Scylla, ""), "@/") { // not quoted, since it may hold a password
		return c, errors.New("--scylla takes HOST or HOST:PORT, not a URL; credentials go in FANLINE_SCYLLA_USER and FANLINE_SCYLLA_PASSWORD")
	}
	if (f.ScyllaUser == "") != (f.ScyllaPassword == "") {
		return c, errors.New("--scylla-user and --scylla-password go together")
	}
	c.Redis, c.Database.Log = strings.TrimSpace(f.Redis), log
	c.Database.Hosts, c.Database.Datacenter = f.Scylla, f.Datacenter
	c.Database.Username, c.Database.Password = f.ScyllaUser, f.ScyllaPassword
	if c.Database.TLS, err = clientTLS(f.ScyllaTLS || f.ScyllaTLSName != "", "--scylla-ca", f.ScyllaCA); err != nil {
		return c, err
	}
	if c.Database.TLS != nil {
		c.Database.TLS.ServerName = f.ScyllaTLSName
	}
	c.RedisTLS, err = clientTLS(false, "--redis-ca", f.RedisCA)
	return c, err
}

type migrateCmd struct {
	clusterFlags
	ReplicationFactor int    `default:"3" help:"The number of replicas in a new keyspace."`
	Drop              string `placeholder:"KEYSPACE" env:"-" help:"Delete the keyspace with all its data instead, and its keys in --redis. Repeat its name to confirm."`
}

func (m *migrateCmd) Run(ctx context.Context) error {
	if len(m.Scylla) == 0 {
		return errors.New("--scylla is required; an embedded server needs no migration")
	}
	cluster, err := m.cluster(slog.Default())
	if err != nil {
		return err
	}
	done := "is ready"
	switch m.Drop {
	case "":
		err = server.Migrate(ctx, cluster, m.ReplicationFactor)
	case m.Keyspace:
		done, err = "is dropped", server.Drop(ctx, cluster)
	default:
		err = fmt.Errorf("--drop %s differs from --keyspace %s: nothing was dropped", m.Drop, m.Keyspace)
	}
	if err == nil {
		fmt.Println("Keyspace", m.Keyspace, done+".")
	}
	return err
}
