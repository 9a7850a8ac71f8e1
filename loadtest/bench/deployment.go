package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/internal/loopback"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/daemon"
	"github.com/fanline/fanline/loadtest/dbstats"
	"github.com/fanline/fanline/services/server"
)

func (b *bench) progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s: %s\n", time.Now().Format(time.TimeOnly), b.row, fmt.Sprintf(format, args...))
}

// deployment is a keyspace and a Redis, or else a data directory, and the fanline program whose processes serve them.
type deployment struct {
	server.Config
	name, program string
	// apiFlags go only to the process that serves the API.
	apiFlags []string
}

// deploy makes a deployment that lasts for the row.
func (b *bench) deploy(ctx context.Context, name, program string) (deployment, error) {
	config, err := b.emptyCluster(ctx)
	if err != nil {
		return deployment{}, err
	}
	return b.migrate(ctx, config, name, program)
}

// storage is where a row's servers keep their data.
type storage int

const (
	embedded storage = iota
	clustered
)

// pick returns the size that suits the storage.
func (s storage) pick(onEmbedded, onCluster int) int {
	if s == clustered {
		return onCluster
	}
	return onEmbedded
}

// row binds a row that runs on either storage to this one.
func (s storage) row(run func(*bench, context.Context, storage) (string, []table.Figure, error)) func(*bench, context.Context) (string, []table.Figure, error) {
	return func(b *bench, ctx context.Context) (string, []table.Figure, error) { return run(b, ctx, s) }
}

// deployOn is deploy for either storage.
func (b *bench) deployOn(ctx context.Context, s storage, name, program string) (deployment, error) {
	if s == clustered {
		return b.deploy(ctx, name, program)
	}
	dir := filepath.Join(b.dir, rand.Text())
	b.rowCleanup.add(func() error { return os.RemoveAll(dir) })
	program, err := b.orBuilt(ctx, program)
	return deployment{Config: pushOnly(dir), name: name, program: program}, err
}

// orBuilt returns program, or with none the working tree's, which it builds once.
func (b *bench) orBuilt(ctx context.Context, program string) (string, error) {
	if program != "" {
		return program, nil
	}
	program = filepath.Join(b.dir, "fanline")
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/fanline/fanline/cmd/fanline").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build fanline: %w\n%s", err, out)
	}
	return program, nil
}

// migrate hands a keyspace to a program, or with none to the working tree's.
func (b *bench) migrate(ctx context.Context, config server.Config, name, program string) (deployment, error) {
	program, err := b.orBuilt(ctx, program)
	if err != nil {
		return deployment{}, err
	}
	d := deployment{Config: config, name: name, program: program}
	if out, err := d.command(ctx, "migrate", "--replication-factor="+strconv.Itoa(min(len(b.cqlHosts), 3))).CombinedOutput(); err != nil {
		return d, fmt.Errorf("%s migrate: %w\n%s", program, err, daemon.LastLines(out))
	}
	return d, nil
}

// command withholds the caller's FANLINE_ settings, which could change what is measured.
func (d deployment) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FANLINE_") }), "FANLINE_API_KEY="+d.AdminKeys[0])
	if d.Cluster == nil {
		cmd.Env = append(cmd.Env, "FANLINE_DATA_DIR="+d.DataDir)
		return cmd
	}
	cmd.Env = append(cmd.Env, "FANLINE_SCYLLA="+strings.Join(d.Cluster.Database.Hosts, ","), "FANLINE_KEYSPACE="+d.Cluster.Database.Keyspace,
		"FANLINE_REDIS="+d.Cluster.Redis)
	return cmd
}

// pair is an API process and a worker, or one embedded server. The addresses and the pid are the API process's.
type pair struct {
	remote
	addr, httpAddr, key string
	pid                 int32
	close               func() error
}

// serve starts a pair with default settings, which lasts until it is closed or the row ends.
func (b *bench) serve(ctx context.Context, d deployment, flags ...string) (*pair, error) {
	var stops cleanup
	p := &pair{key: d.AdminKeys[0], close: sync.OnceValue(stops.run)}
	b.rowCleanup.add(p.close)
	roles := [][]string{d.apiFlags}
	if d.Cluster != nil {
		roles = [][]string{{"--role=worker"}, append([]string{"--role=api"}, d.apiFlags...)}
	}
	for _, role := range roles {
		file := filepath.Join(b.dir, rand.Text())
		cmd := d.command(context.WithoutCancel(ctx), slices.Concat([]string{
			"serve", "--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0", "--ready-file=" + file,
		}, role, flags)...)
		var ready struct{ GRPC, HTTP string }
		stop, err := daemon.Start(ctx, strings.Join(append([]string{d.name}, role...), " "), b.dir, cmd, func() error {
			text, err := os.ReadFile(file)
			return errors.Join(err, json.Unmarshal(text, &ready))
		})
		if err != nil {
			return nil, err
		}
		stops.add(stop)
		p.addr, p.httpAddr, p.pid = ready.GRPC, ready.HTTP, int32(cmd.Process.Pid)
	}
	var err error
	if p.remote, err = dial(p.addr, d.AdminKeys[0]); err == nil {
		stops.add(p.Close)
	}
	return p, err
}

// partitions returns how many partitions of a cluster's keyspace the database reads during work, beyond idle a second.
func partitions(ctx context.Context, c server.Config, idle float64, work func() error) (float64, error) {
	db := c.Cluster.Database
	before, err := dbstats.PartitionReads(ctx, db.Hosts, db.Keyspace)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return 0, err
	}
	after, err := dbstats.PartitionReads(ctx, db.Hosts, db.Keyspace)
	total := -idle * time.Since(began).Seconds()
	for name, n := range after {
		total += float64(n - before[name])
	}
	return total, err
}

func pause(ctx context.Context, d time.Duration) error {
	parallel.Sleep(ctx, d)
	return ctx.Err()
}

// idleReads returns the partitions read each second while no request is made, once earlier work has had time to end.
func (b *bench) idleReads(ctx context.Context, c server.Config) (float64, error) {
	if err := pause(ctx, b.span(3*time.Second)); err != nil {
		return 0, err
	}
	span := b.span(10 * time.Second)
	n, err := partitions(ctx, c, 0, func() error { return pause(ctx, span) })
	return n / span.Seconds(), err
}

// databaseCPU returns a clock of the CPU seconds used by the process that listens on the CQL port.
func (b *bench) databaseCPU(ctx context.Context) (func() (float64, error), error) {
	hosts, err := b.cassandra(ctx)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(hosts[0])
	if err != nil {
		host, port = hosts[0], "9042"
	}
	if len(hosts) > 1 || !loopback.Is(host) {
		return nil, errors.New("measuring the database's CPU needs a single node on loopback")
	}
	sockets, err := psnet.ConnectionsWithContext(ctx, "tcp")
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(sockets, func(s psnet.ConnectionStat) bool {
		return s.Status == "LISTEN" && s.Pid != 0 && strconv.Itoa(int(s.Laddr.Port)) == port
	})
	if at < 0 {
		return nil, fmt.Errorf("no process of this user listens on port %s", port)
	}
	database, err := process.NewProcessWithContext(ctx, sockets[at].Pid)
	return func() (float64, error) {
		t, err := database.TimesWithContext(ctx)
		if err != nil {
			return 0, err
		}
		return t.User + t.System, nil
	}, err
}
