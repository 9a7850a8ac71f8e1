//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/testing/testenv"
)

// cluster is one or three Cassandra nodes and a Redis that no other test uses.
type cluster struct {
	dir                       string
	hosts, redisURL, keyspace string
	session                   *gocql.Session // the suite's own
}

func startCluster(t *testing.T, nodes int, required bool) *cluster {
	c := &cluster{dir: os.Getenv("FANLINE_TEST_FAULTS_CLUSTER")}
	if c.dir == "" {
		c.dir = filepath.Join(t.TempDir(), "cluster")
		t.Cleanup(func() {
			if err := c.local("clean"); err != nil {
				t.Error(err)
			}
		})
	}
	if err := c.local("start", "--nodes", strconv.Itoa(nodes)); err != nil && required {
		t.Fatal(err)
	} else if err != nil {
		t.Log(err)
		testenv.Skip(t, "needs Cassandra and Redis, which deploy/local could not start")
	}
	exports, err := c.output("env")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Sscanf(exports, "export FANLINE_TEST_SCYLLA=%s\nexport FANLINE_TEST_REDIS=%s", &c.hosts, &c.redisURL); err != nil {
		t.Fatalf("read %q: %v", exports, err)
	}
	database := gocql.NewCluster(strings.Split(c.hosts, ",")...)
	database.Timeout, database.ConnectTimeout, database.ReconnectInterval, database.ProtoVersion = patience, time.Minute, time.Second, 4
	if c.session, err = database.CreateSession(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.session.Close)
	return c
}

// scan reads one value. The statement has a verb for the keyspace.
func (c *cluster) scan(ctx context.Context, stmt string, into any) error {
	return c.session.Query(fmt.Sprintf(stmt, c.keyspace)).WithContext(ctx).Scan(into)
}

// connect gives a process links of its own to the database and to Redis.
func (c *cluster) connect(t *testing.T, p *process) {
	database, err := newLink(t.Context(), true, strings.Split(c.hosts, ",")...)
	if err != nil {
		t.Fatal(err)
	}
	queue, err := newLink(t.Context(), false, strings.TrimPrefix(c.redisURL, "redis://"))
	if err != nil {
		t.Fatal(err)
	}
	p.links = map[service]*link{databaseService: database, redisService: queue}
	p.args = slices.Concat(p.args, []string{"--scylla=" + strings.Join(database.addrs, ","), "--redis=redis://" + queue.addrs[0]})
}

func (c *cluster) output(args ...string) (string, error) {
	env := environment("FANLINE_LOCAL_DIR="+c.dir, "FANLINE_LOCAL_CQL_PORT=auto", "FANLINE_LOCAL_REDIS_PORT=auto", "FANLINE_LOCAL_CASSANDRA_YAML="+denylistSettings)
	return execute(env, "../../../deploy/local", args...)
}

func (c *cluster) local(args ...string) error {
	_, err := c.output(args...)
	return err
}

func (c *cluster) tellRedis(ctx context.Context, command string) error {
	conn := redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(c.redisURL, "redis://"), ReadTimeout: patience})
	defer conn.Close()
	return conn.Do(ctx, command).Err()
}

// harmRedis takes steps that no client may notice, and that must never make the heavy follower look light.
func (r *run) harmRedis(ctx context.Context, steps ...func() error) error {
	return r.unnoticed(func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		for began := time.Now(); time.Since(began) < 2*cacheRefresh && sleep(ctx, cacheRefresh/5); {
			if err := r.checkHeavy(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) killRedis() error  { return r.cluster.local("kill-redis") }
func (r *run) startRedis() error { return r.cluster.local("start-redis") }

func (r *run) emptyRedis(ctx context.Context) error {
	return r.harmRedis(ctx, func() error { return r.cluster.tellRedis(ctx, "FLUSHALL") })
}

func (r *run) restartRedis(ctx context.Context) error {
	forget := func() error { return os.RemoveAll(filepath.Join(r.cluster.dir, "redis", "dump.rdb")) }
	return r.harmRedis(ctx, r.killRedis, forget, r.startRedis)
}

func (r *run) restoreRedis(ctx context.Context) error {
	return r.harmRedis(ctx,
		func() error { return r.cluster.tellRedis(ctx, "SAVE") },
		func() error { return r.progress(ctx, 2*r.plan.writesPerFault) },
		r.killRedis, r.startRedis)
}

func (r *run) stopRedis(ctx context.Context) error {
	return r.harmRedis(ctx, r.killRedis, func() error {
		sleep(ctx, r.plan.redisDown)
		return errors.Join(r.progress(ctx, r.plan.writesPerFault), r.checkHeavy(ctx))
	}, r.startRedis)
}

// cutOff freezes a server while during runs. As behind a network partition, its connections stay open and nothing
// answers; afterwards it acts on requests whose senders gave up long ago.
func (c *cluster) cutOff(name string, during func() error) error {
	text, err := os.ReadFile(filepath.Join(c.dir, name, "pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	return errors.Join(during(), syscall.Kill(pid, syscall.SIGCONT))
}

func (r *run) cutOffRedis(ctx context.Context) error {
	return r.harmRedis(ctx, func() error {
		return r.cluster.cutOff("redis", func() error {
			sleep(ctx, r.plan.redisDown/2)
			return errors.Join(r.progress(ctx, r.plan.writesPerFault), r.checkHeavy(ctx))
		})
	})
}

func (r *run) cutOffNode(ctx context.Context) error {
	return r.unnoticed(func() error {
		return r.cluster.cutOff(fmt.Sprint("node", 1+r.own.random.IntN(3)), func() error {
			return errors.Join(r.progress(ctx, 2*r.plan.writesPerFault), r.catchUp(ctx))
		})
	})
}

// stopNodes kills one node, which no client may notice, and then another. Fanline's processes are left running.
func (r *run) stopNodes(ctx context.Context) error {
	n := r.own.random.IntN(3)
	first, second := fmt.Sprint(n+1), fmt.Sprint((n+1)%3+1)
	if err := r.unnoticed(func() error {
		if err := r.cluster.local("kill-node", first); err != nil {
			return err
		}
		return errors.Join(r.progress(ctx, 2*r.plan.writesPerFault), r.catchUp(ctx))
	}); err != nil {
		return fmt.Errorf("with one node down: %w", err)
	}
	r.injected["one database node down"]++

	if err := r.cluster.local("kill-node", second); err != nil {
		return err
	}
	refused := r.balancer.refused.Load() + 20
	if err := await(ctx, "calls to get 503", func() bool { return r.balancer.refused.Load() >= refused }); err != nil {
		return err
	}
	if err := r.cluster.local("start"); err != nil {
		return err
	}
	return r.catchUp(ctx)
}
