//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/testing/testenv"
)

// TLS is optional here only because deploy/local checks readiness without it.
const securedCassandra = `
authenticator: PasswordAuthenticator
authorizer: CassandraAuthorizer
client_encryption_options:
  enabled: true
  optional: true
  keystore: %q
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
`

// startSecuredCassandra returns the addresses of a Cassandra that wants a password, and of a Redis.
func startSecuredCassandra(t *testing.T, id identity) (cql, redisURL string) {
	t.Helper()
	testenv.Scylla(t) // a run without servers should not start one
	needProgram(t, "mvn")
	needProgram(t, "redis-server")
	env := append(os.Environ(), "FANLINE_LOCAL_DIR="+t.TempDir(), "FANLINE_LOCAL_HEAP=768M",
		"FANLINE_LOCAL_CQL_PORT=auto", "FANLINE_LOCAL_STORAGE_PORT=auto", "FANLINE_LOCAL_REDIS_PORT=auto",
		"FANLINE_LOCAL_CASSANDRA_YAML="+fmt.Sprintf(securedCassandra, id.both),
		"JAVA_TOOL_OPTIONS=-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4")
	local := func(command string) string {
		cmd := exec.Command("../../deploy/local", command)
		cmd.Env, cmd.Stderr = env, t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("deploy/local %s: %v", command, err)
		}
		return string(out)
	}
	t.Cleanup(func() { local("clean") })
	local("start")
	if _, err := fmt.Sscanf(local("env"), "export FANLINE_TEST_SCYLLA=%s\nexport FANLINE_TEST_REDIS=%s", &cql, &redisURL); err != nil {
		t.Fatal(err)
	}
	return cql, redisURL
}

func TestANodeWorksWithADatabaseThatWantsTLSAndAPassword(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	cql, redisURL := startSecuredCassandra(t, id)
	superuser := gocql.NewCluster(cql)
	superuser.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
	superuser.ProtoVersion, superuser.Timeout = 4, time.Minute
	var session *gocql.Session
	await(t, "Cassandra to make its first user", func() (err error) {
		session, err = superuser.CreateSession()
		return err
	})
	defer session.Close()
	execute := func(statements string) {
		for statement := range strings.SplitSeq(statements, ";") {
			if err := session.Query(statement).Exec(); err != nil {
				t.Fatalf("%s: %v", statement, err)
			}
		}
	}

	settings := []string{"FANLINE_SCYLLA=" + cql, "FANLINE_SCYLLA_CA=" + id.cert, "FANLINE_SCYLLA_USER=cassandra", "FANLINE_SCYLLA_PASSWORD=cassandra"}
	migrate := invoke("migrate", "--replication-factor=1").with(settings...)
	migrate.with("FANLINE_SCYLLA_PASSWORD=wrong-s3cr3t").run(t).fails(t, "password are incorrect")
	migrate.with("FANLINE_SCYLLA_USER=", "FANLINE_SCYLLA_PASSWORD=").run(t).fails(t, "authentication required")
	migrate.with("FANLINE_SCYLLA_CA=", "--scylla-tls").run(t).fails(t, "certificate")
	migrate.with("--scylla-tls-name=other.test").run(t).fails(t, "certificate", "other.test")
	migrate.with("--datacenter=elsewhere").run(t).fails(t, "--datacenter", "datacenter1")
	migrate.with("--scylla-tls-name=db.test").run(t).prints(t, "is ready")

	// A node needs no more rights than docs/operations.md gives it.
	execute(`CREATE ROLE fanline WITH LOGIN = true AND PASSWORD = 'db-s3cr3t';
		GRANT SELECT ON KEYSPACE fanline TO fanline; GRANT MODIFY ON KEYSPACE fanline TO fanline`)
	at := invoke("serve").with(settings...).with("FANLINE_SCYLLA_USER=fanline", "FANLINE_SCYLLA_PASSWORD=db-s3cr3t", "FANLINE_DATACENTER=datacenter1",
		"FANLINE_REDIS="+redisURL, "FANLINE_API_KEY="+adminKey, "FANLINE_LOG_LEVEL=debug").serve(t)
	assertDelivers(t, at.dial(t, adminKey, nil))

	var user string
	var encrypted bool
	connections, rows := 0, session.Query(`SELECT username, ssl_enabled FROM system_views.clients`).Iter()
	for rows.Scan(&user, &encrypted) {
		if user == "fanline" {
			if connections++; !encrypted {
				t.Error("the node has a connection without TLS")
			}
		}
	}
	if err := rows.Close(); err != nil || connections == 0 {
		t.Errorf("Cassandra lists %d connections of the node: %v", connections, err)
	}
}
