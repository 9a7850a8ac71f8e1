//go:build unix

package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
)

const redisPassword = "p@ss/#" + secretMark

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		testenv.Skip(t, "needs "+name+" on PATH")
	}
}

func unusedPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// tlsRedis is a real Redis that takes only TLS, and only with redisPassword.
type tlsRedis struct {
	*redis.Client
	port string
	kill func()
}

func (r tlsRedis) url(scheme string) string {
	return (&url.URL{Scheme: scheme, User: url.UserPassword("", redisPassword), Host: "127.0.0.1:" + r.port}).String()
}

func (r tlsRedis) awaitReply(t *testing.T, want string, command ...any) {
	t.Helper()
	await(t, fmt.Sprint(want, " from ", command), func() error {
		if reply, err := r.Do(t.Context(), command...).Result(); !strings.Contains(fmt.Sprint(reply), want) {
			return fmt.Errorf("%v, %w", reply, err)
		}
		return nil
	})
}

func startRedis(t *testing.T, id identity, port, config string, args ...string) tlsRedis {
	t.Helper()
	config = fmt.Sprintf("bind 127.0.0.1\nport 0\ntls-port %s\ntls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %[2]q\n"+
		"tls-auth-clients no\ntls-replication yes\nrequirepass %[4]q\n%s\n", port, id.cert, id.key, redisPassword, config)
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "redis-server", append([]string{writeTestFile(t, "redis.conf", config)}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), t.Output(), t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r := tlsRedis{redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port, Password: redisPassword, TLSConfig: id.trust}), port, kill}
	t.Cleanup(func() {
		kill()
		_, _ = r.Close(), cmd.Wait() // killed
	})
	r.awaitReply(t, "PONG", "PING")
	return r
}

// awaitCounts waits until one of the servers holds the cached counts, whole.
func awaitCounts(t *testing.T, servers ...tlsRedis) {
	t.Helper()
	await(t, "the counts to be cached", func() error {
		for _, r := range servers {
			if keys := r.Keys(t.Context(), "*:state").Val(); len(keys) > 0 && r.HGet(t.Context(), keys[0], "whole").Val() == "yes" {
				return nil
			}
		}
		return redis.Nil
	})
}

// The subtests take turns on one keyspace, since a node would finish another's jobs through its own Redis.
func TestANodeWorksWithEachKindOfRedis(t *testing.T) {
	t.Parallel()
	needProgram(t, "redis-server")
	database, id := servertest.Keyspace(t).Database, newIdentity(t)
	node := invoke("serve").with("FANLINE_API_KEY="+adminKey, "FANLINE_LOG_LEVEL=debug", "FANLINE_REDIS_CA="+id.cert,
		"FANLINE_SCYLLA="+strings.Join(database.Hosts, ","), "FANLINE_KEYSPACE="+database.Keyspace, "FANLINE_LEASE=2s", "FANLINE_CACHE_REFRESH=200ms")
	on := func(url string) invocation { return node.with("FANLINE_REDIS=" + url) }

	t.Run("one server", func(t *testing.T) {
		port := unusedPort(t)
		r := startRedis(t, id, port, "")
		on("rediss://:wrong-s3cr3t@127.0.0.1:"+port).run(t).fails(t, "--redis", "WRONGPASS")
		on("rediss://127.0.0.1:"+port).run(t).fails(t, "--redis", "NOAUTH")
		on(r.url("rediss")).with("FANLINE_REDIS_CA=").run(t).fails(t, "certificate", "--redis-ca")
		on(r.url("rediss+cluster")).run(t).fails(t, "leave out +cluster")

		// A node starts and is ready without Redis, and uses it once it is there.
		r.kill()
		at := on(r.url("rediss")).serve(t)
		if got := httpStatus(t, nil, "GET", "http://"+at.HTTP+"/readyz", ""); got != http.StatusOK {
			t.Errorf("/readyz gave %d without Redis", got)
		}
		r = startRedis(t, id, port, "")
		assertDelivers(t, at.dial(t, adminKey, nil))
		awaitCounts(t, r)
	})

	t.Run("sentinel", func(t *testing.T) {
		replicated := fmt.Sprintf("masterauth %q\nrepl-diskless-sync-delay 0\n", redisPassword)
		master := startRedis(t, id, unusedPort(t), replicated)
		replica := startRedis(t, id, unusedPort(t), replicated+"replicaof 127.0.0.1 "+master.port)
		replica.awaitReply(t, "master_link_status:up", "INFO", "replication")
		sentinel := startRedis(t, id, unusedPort(t), fmt.Sprintf("sentinel monitor main 127.0.0.1 %s 1\nsentinel auth-pass main %q\n"+
			"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000", master.port, redisPassword), "--sentinel")
		sentinel.awaitReply(t, "master-link-status:ok", "SENTINEL", "REPLICAS", "main")
		base := sentinel.url("rediss+sentinel")
		on(sentinel.url("rediss")).run(t).fails(t, "is a sentinel")
		on(base+"?master_name=other").run(t).fails(t, "no master with this master_name")
		on(base+"?master_name=main").run(t).fails(t, "?password= is the master's")

		c := on(base+"?master_name=main&password="+url.QueryEscape(redisPassword)).serve(t).dial(t, adminKey, nil)
		assertDelivers(t, c)
		master.kill()
		assertDelivers(t, c)
		replica.awaitReply(t, "role:master", "INFO", "replication")
		awaitCounts(t, replica)
	})

	t.Run("cluster", func(t *testing.T) {
		const clustered = "cluster-enabled yes\ntls-cluster yes\ncluster-port "
		bus := unusedPort(t)
		a, b := startRedis(t, id, unusedPort(t), clustered+bus), startRedis(t, id, unusedPort(t), clustered+unusedPort(t))
		a.awaitReply(t, "OK", "CLUSTER", "ADDSLOTSRANGE", 0, 8191)
		b.awaitReply(t, "OK", "CLUSTER", "ADDSLOTSRANGE", 8192, 16383)
		b.awaitReply(t, "OK", "CLUSTER", "MEET", "127.0.0.1", a.port, bus)
		a.awaitReply(t, "cluster_state:ok", "CLUSTER", "INFO")
		b.awaitReply(t, "cluster_state:ok", "CLUSTER", "INFO")
		on(a.url("rediss")).run(t).fails(t, "use redis+cluster://")

		assertDelivers(t, on(a.url("rediss+cluster")).serve(t).dial(t, adminKey, nil))
		a.awaitReply(t, database.Keyspace, "KEYS", "*")
		b.awaitReply(t, database.Keyspace, "KEYS", "*")
		awaitCounts(t, a, b)
	})
}
