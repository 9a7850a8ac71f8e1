package cqlstore

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/storetest"
	"github.com/fanline/fanline/internal/testing/testenv"
)

func unmigrated(t *testing.T) Options {
	c := Connection{Hosts: testenv.Scylla(t), Keyspace: "test_" + strings.ToLower(rand.Text()[:12]), Log: slog.Default()}
	t.Cleanup(func() {
		if err := Drop(context.Background(), c); err != nil {
			t.Error(err)
		}
	})
	return Options{Connection: c, TimelineLength: storetest.Length, SplitAt: 120, Clock: domain.NewClock(time.Now)}
}

func migrateAndOpen(t *testing.T, o Options) *Store {
	if err := Migrate(t.Context(), o.Connection, min(len(o.Hosts), 3)); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Batching off is what ScyllaDB gets.
func TestConformance(t *testing.T) {
	for _, batching := range []Batching{BatchOn, BatchOff} {
		t.Run("batching "+string(batching), func(t *testing.T) {
			t.Parallel()
			o := unmigrated(t)
			o.Batching = batching
			s := migrateAndOpen(t, o)
			storetest.Run(t, s)
			split := 0
			for range s.split.Range {
				split++
			}
			if split == 0 {
				t.Error("the suite split no list")
			}
		})
	}
}

func TestTheSchemaIsCheckedBeforeUse(t *testing.T) {
	t.Parallel()
	refused := func(err error, hint string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), hint) {
			t.Fatalf("got %v, want an error that says %q", err, hint)
		}
	}
	o := unmigrated(t)
	_, err := Open(t.Context(), o)
	refused(err, "run fanline migrate")
	refused(Migrate(t.Context(), o.Connection, 99), "--replication-factor")

	first := migrateAndOpen(t, o)
	if again := migrateAndOpen(t, o); string(again.Info().Secret) != string(first.Info().Secret) {
		t.Error("migrating again changed the secret")
	}
	if _, err := first.posts().conditional(t.Context(), `UPDATE meta SET format = ? WHERE name = 'store' IF EXISTS`, store.Format+1); err != nil {
		t.Fatal(err)
	}
	_, err = Open(t.Context(), o)
	refused(err, "upgrade fanline")
	refused(Migrate(t.Context(), o.Connection, 1), "upgrade fanline")

	// The tests only catch a breach of ScyllaDB's cap if the server has it too.
	ids := make([]string, maxIn+1)
	for i := range ids {
		ids[i] = rand.Text()
	}
	if first.query(t.Context(), `SELECT id FROM posts WHERE id IN ?`, ids).Exec() == nil {
		t.Errorf("the server accepts an IN of %d keys; start it with deploy/local, or set its guardrails", len(ids))
	}
}

func TestABusyTopicIsSpreadOverPartitions(t *testing.T) {
	const posts = 1_000_000
	p, held := newPlacements(), map[part]int{}
	for i := range posts {
		at, _ := p.choose(feedHour{"topic", int64(2 * i / posts)})
		held[at]++
	}
	for at, n := range held {
		if n > posts/10 || at.hour == baseHour && n > quietHour {
			t.Errorf("%+v holds %d of %d posts", at, n, posts)
		}
	}
}

func TestLookingUpManyAccountsScansNoTable(t *testing.T) {
	t.Parallel()
	s := migrateAndOpen(t, unmigrated(t))
	if s.server.scylla {
		testenv.Skip(t, "reads a counter that only Cassandra has")
	}
	ids := make([]string, 2000)
	for i := range ids {
		ids[i] = rand.Text()
	}
	scans := int64(-1)
	_, err := s.Accounts(t.Context(), ids)
	q := s.query(t.Context(), `SELECT count FROM system_views.local_scan_latency WHERE keyspace_name = ? AND table_name = 'accounts'`, s.options.Keyspace)
	if err = errors.Join(err, one(q.Consistency(gocql.One), &scans)); err != nil || scans != 0 {
		t.Errorf("%d scans: %v", scans, err)
	}
}

func TestPostsAreCompressedAlikeInANewKeyspaceAndAnUpgradedOne(t *testing.T) {
	t.Parallel()
	o := unmigrated(t)
	s := migrateAndOpen(t, o)
	check := func(when string) {
		var options map[string]string
		err := one(s.query(t.Context(), `SELECT compression FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'posts'`, o.Keyspace), &options)
		if err != nil || !strings.HasSuffix(options["class"]+options["sstable_compression"], "ZstdCompressor") {
			t.Fatalf("%s: %v, error %v", when, options, err)
		}
	}
	check("new")
	_, err := s.posts().conditional(t.Context(), `UPDATE meta SET format = 1 WHERE name = 'store' IF EXISTS`)
	if err := errors.Join(err, s.query(t.Context(), `ALTER TABLE posts WITH compression = {}`).Exec(), Migrate(t.Context(), o.Connection, 1)); err != nil {
		t.Fatal(err)
	}
	check("upgraded")
}
