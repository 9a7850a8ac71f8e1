package cqlstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

type table struct {
	name, columns, order string
	grace                time.Duration // how long tombstones are kept
}

const (
	// factGrace is the servers' default: repair within it, or an erased fact can come back.
	factGrace = 10 * 24 * time.Hour
	// workGrace is for tables where a row that comes back only repeats work, or lies below a horizon.
	workGrace = 3 * time.Hour

	recordColumns = `slice bigint, shard tinyint, id blob, lane tinyint, weight int, not_before bigint, done boolean, body blob,
		PRIMARY KEY ((slice, shard), id)`
	feedColumns   = `author text, sort_time bigint, id text, answers text, direct boolean, PRIMARY KEY (author, sort_time, id)`
	feedOrder     = `sort_time DESC, id DESC`
	windowColumns = `reader text, sort_time bigint, author text, id text,
		horizon bigint static, resets bigint static, stale bigint static, built bigint static, follows bigint static,
		sampling blob static, odd_sampling blob static, whole bigint static,
		last_read bigint static, fed_from bigint static, rebuilt bigint static, edited bigint static, preferences bigint static,
		PRIMARY KEY (reader, sort_time, author, id)`
	windowOrder = `sort_time DESC, author DESC, id DESC`
)

func tables() []table {
	return []table{
		{"meta", `name text PRIMARY KEY, format int, upgrading boolean, secret blob, created bigint, upgraded bigint,
			watermark bigint, fence bigint, damage bigint, idle_before bigint, shard_groups bigint`, "", factGrace},
		{"posts", `id text PRIMARY KEY, revision bigint, body blob`, "", factGrace},
		{"accounts", `id text PRIMARY KEY, revision bigint, body blob`, "", factGrace},
		{"account_ids", `shard tinyint, id text, PRIMARY KEY (shard, id)`, "", factGrace},
		{"feeds", feedColumns, feedOrder, factGrace},
		{"late_feeds", feedColumns, feedOrder, factGrace},
		{"shared_feeds", `feed blob, hour bigint, shard tinyint, sort_time bigint, author text, id text, split boolean static,
			PRIMARY KEY ((feed, hour, shard), sort_time, author, id)`, windowOrder, factGrace},
		{"feed_parts", `feed blob, hour bigint, shard tinyint, PRIMARY KEY (feed, hour, shard)`, "", factGrace},
		{"entered", `author text, id text, feed blob, sort_time bigint, hour bigint, shard tinyint,
			PRIMARY KEY (author, id, feed, sort_time, hour, shard)`, "", factGrace},
		{"preferences", `owner text, kind tinyint, list_id text, name text, state blob, PRIMARY KEY (owner, kind, list_id, name)`, "", factGrace},
		{"listed", `member text, bucket tinyint, owner text, list_id text, PRIMARY KEY ((member, bucket), owner, list_id)`, "", factGrace},
		{"pulled", `shard tinyint, author text, PRIMARY KEY (shard, author)`, "", factGrace},
		{"ties", `owner text, other text, follows blob, mutes blob, blocks blob, blocked_by blob, PRIMARY KEY (owner, other)`, "", factGrace},
		{"lists", `owner text, kind tinyint, bucket smallint, slot blob, link blob, layout tinyint static, tracked boolean static,
			PRIMARY KEY ((owner, kind, bucket), slot)`, "", factGrace},
		{"splits", `kind tinyint, owner text, layout tinyint, followers_layout tinyint, PRIMARY KEY (kind, owner)`, "", factGrace},
		{"counts", `owner text, kind tinyint, bucket smallint, n bigint, claim bigint static, PRIMARY KEY (owner, kind, bucket)`, "", factGrace},
		{"timelines", windowColumns, windowOrder, workGrace},
		{"late_timelines", windowColumns, windowOrder, workGrace},
		{"damaged", `shard tinyint, reader text, marked boolean, PRIMARY KEY (shard, reader)`, "", workGrace},
		{"last_reads", `shard smallint, reader text, read_at bigint, PRIMARY KEY (shard, reader)`, "", factGrace},
		{"notices", `topic tinyint, slice bigint, id blob, body blob, PRIMARY KEY ((topic, slice), id)`, "", workGrace},
		{"sweeps", `shard tinyint, number int, holder text, renewed bigint, mark bigint, backlog blob, PRIMARY KEY (shard, number)`, "", workGrace},
		{"outbox", recordColumns, "", unfinishedKept},
		{"jobs", recordColumns, "", workGrace},
		{"checkpoints", `id blob, part int, position blob, done boolean, PRIMARY KEY (id, part)`, "", workGrace},
	}
}

// Migrate creates the keyspace and its tables, or upgrades them. It is safe to run again, but not twice at once.
func Migrate(ctx context.Context, c Connection, replicationFactor int) error {
	session, found, err := c.probe(ctx)
	if err != nil {
		return err
	}
	defer session.Close()

	if stored, err := readMeta(ctx, session, c.Keyspace); err == nil {
		if err := store.CheckFormat(stored.format); err != nil || stored.checkUpgraded() == nil {
			return err
		}
		return upgrade(ctx, c, session, found)
	} else if !errors.Is(err, errNoSchema) {
		return err
	}
	if err := checkNodes(ctx, session, found.datacenter, replicationFactor); err != nil {
		return err
	}
	keyspace := fmt.Sprintf(`CREATE KEYSPACE IF NOT EXISTS %q WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d}`,
		c.Keyspace, strings.ReplaceAll(found.datacenter, "'", "''"), replicationFactor)
	if found.scylla {
		// Conditional writes need ScyllaDB 2025.4 on tablets, and upstream gocql cannot route to them.
		keyspace += ` AND tablets = {'enabled': false}`
	}
	existing, err := count(ctx, session, `SELECT count(*) FROM system_schema.keyspaces WHERE keyspace_name = ?`, c.Keyspace)
	if err == nil && existing == 0 {
		err = session.Query(keyspace).WithContext(ctx).Exec()
	}
	if err != nil {
		return fmt.Errorf("create keyspace %s: %w", c.Keyspace, err)
	}
	if err := createTables(ctx, session, c.Keyspace, found); err != nil {
		return err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	stamp := fmt.Sprintf(`INSERT INTO %q.meta (name, format, secret, created) VALUES ('store', ?, ?, ?) IF NOT EXISTS`, c.Keyspace)
	now, err := databaseTime(ctx, session)
	if err != nil {
		return err
	}
	created := now.Add(-retireAfter)
	if _, err = session.Query(stamp, store.Format, secret, int64(created)).WithContext(ctx).MapScanCAS(map[string]any{}); err != nil {
		return fmt.Errorf("stamp the keyspace with its format: %w", err)
	}
	return nil
}

// createTables makes what is missing. Tables may be left from format 1, also by a first migration that was cut off.
func createTables(ctx context.Context, session *gocql.Session, keyspace string, found server) error {
	for _, t := range tables() {
		if err := session.Query(t.create(keyspace, found.scylla)).WithContext(ctx).Exec(); err != nil {
			return fmt.Errorf("create table %s: %w", t.name, err)
		}
	}
	return addColumns(ctx, session, keyspace)
}

func (t table) create(keyspace string, scylla bool) string {
	stmt := fmt.Sprintf(`CREATE TABLE IF NOT EXISTS %q.%s (%s) WITH gc_grace_seconds = %d`, keyspace, t.name, t.columns, int(t.grace.Seconds()))
	if t.order != "" {
		stmt += ` AND CLUSTERING ORDER BY (` + t.order + `)`
	}
	switch {
	case t.name == "posts":
		stmt += ` AND ` + postCompression(scylla)
	case !scylla:
		// Most reads want a few rows, so Cassandra gets the small chunks that ScyllaDB has by default.
		stmt += ` AND compression = {'class': 'LZ4Compressor', 'chunk_length_in_kb': 4}`
	}
	if scylla {
		// ScyllaDB's default keeps tombstones until a repair, or at replication factor 1 drops them at once.
		stmt += ` AND tombstone_gc = {'mode': 'timeout'}`
	}
	return stmt
}

// postCompression is slower than the other tables' LZ4, and smaller. Posts are kept for good, so in time they are most of the
// disk, and a process reads each one once into its cache.
func postCompression(scylla bool) string {
	key := "class"
	if scylla {
		key = "sstable_compression"
	}
	return `compression = {'` + key + `': 'ZstdCompressor', 'chunk_length_in_kb': 4}`
}

// checkNodes refuses a replication factor that could never reach a quorum.
func checkNodes(ctx context.Context, session *gocql.Session, datacenter string, replicationFactor int) error {
	peers, err := count(ctx, session, `SELECT count(*) FROM system.peers WHERE data_center = ? ALLOW FILTERING`, datacenter)
	if err != nil {
		return fmt.Errorf("count the cluster's nodes: %w", err)
	}
	if replicationFactor < 1 || replicationFactor > peers+1 {
		return fmt.Errorf("--replication-factor is %d, but must be from 1 to the number of nodes in %s, which is %d", replicationFactor, datacenter, peers+1)
	}
	return nil
}

func count(ctx context.Context, session *gocql.Session, stmt string, args ...any) (n int, err error) {
	err = session.Query(stmt, args...).Consistency(gocql.One).WithContext(ctx).Scan(&n)
	return n, err
}

// Drop removes a keyspace that Migrate made, with all its data.
func Drop(ctx context.Context, c Connection) error {
	session, _, err := c.probe(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	var name string
	it := session.Query(`SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?`, c.Keyspace).
		Consistency(gocql.One).WithContext(ctx).Iter()
	for it.Scan(&name) {
		// On tablets, ScyllaDB keeps the state of a table's conditional writes in a table beside it.
		if !slices.ContainsFunc(tables(), func(t table) bool { return t.name == strings.TrimSuffix(name, "$paxos") }) {
			return errors.Join(fmt.Errorf("keyspace %s holds table %s, which is not Fanline's: nothing was dropped", c.Keyspace, name), it.Close())
		}
	}
	if err := it.Close(); err != nil {
		return err
	}
	return session.Query(fmt.Sprintf(`DROP KEYSPACE IF EXISTS %q`, c.Keyspace)).WithContext(ctx).Exec()
}

type meta struct {
	format    int
	upgrading bool
	secret    []byte
	created   domain.Micros
	upgraded  domain.Micros
}

var errNoSchema = errors.New("has no schema: run fanline migrate")

func readMeta(ctx context.Context, session *gocql.Session, keyspace string) (m meta, err error) {
	made, err := count(ctx, session, `SELECT count(*) FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'meta'`, keyspace)
	if err == nil && made > 0 {
		stmt := fmt.Sprintf(`SELECT format, secret, created FROM %q.meta WHERE name = 'store'`, keyspace)
		err = session.Query(stmt).WithContext(ctx).Scan(&m.format, &m.secret, &m.created)
	}
	if err == nil && m.format == store.Format {
		err = session.Query(fmt.Sprintf(`SELECT upgrading, upgraded FROM %q.meta WHERE name = 'store'`, keyspace)).WithContext(ctx).Scan(&m.upgrading, &m.upgraded)
	}
	if err == nil && made == 0 || errors.Is(err, gocql.ErrNotFound) {
		err = errNoSchema
	}
	if err != nil {
		return m, fmt.Errorf("keyspace %s: %w", keyspace, err)
	}
	return m, nil
}
