package cqlstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/testenv"
)

// BenchmarkTrim times a trim against a plain write of one row to the same window. The two alternate, and their 5th
// percentiles are compared, which leaves out most waiting for a busy machine. The ratio is an input of
// `fanline simulate` and `fanline capacity`.
func BenchmarkTrim(b *testing.B) {
	const length, windows, plainWrites = 800, 8, 20
	ctx := b.Context()
	c := Connection{
		Hosts: testenv.Scylla(b), Keyspace: "fanline_trim_" + strings.ToLower(rand.Text()[:8]), Log: slog.New(slog.DiscardHandler),
	}
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	must(Migrate(ctx, c, 1))
	b.Cleanup(func() { must(Drop(context.WithoutCancel(ctx), c)) })
	s, err := Open(ctx, Options{Connection: c, TimelineLength: length, Clock: domain.NewClock(time.Now)})
	must(err)
	b.Cleanup(func() { must(s.Close()) })

	// Files that hold the header's cells, whose timestamp is 1, keep every tombstone that they overlap. Make many.
	must(s.query(ctx, `ALTER TABLE timelines WITH memtable_flush_period_in_ms = 500 AND gc_grace_seconds = 0`).Exec())

	// Append would start trims of its own.
	var newest int64
	insert := func(reader string, rows int) error {
		var p partition
		for range rows {
			newest++
			p.add(45, `INSERT INTO timelines (reader, sort_time, author, id) VALUES (?, ?, ?, ?) USING TIMESTAMP ?`,
				reader, newest, fmt.Sprintf("did:plc:%024d", newest%1000), fmt.Sprintf("%013d", newest),
				int64(s.options.Clock.Now().Add(-2*MaxSkew))) // a trim spares rows that have just been written
		}
		return s.write(ctx, p)
	}
	timed := func(into *[]time.Duration, do func() error) {
		began := time.Now()
		must(do())
		*into = append(*into, time.Since(began))
	}
	var writes, trims []time.Duration
	for b.Loop() {
		reader := fmt.Sprintf("did:plc:%024d", len(trims)%windows)
		if len(trims) < windows {
			must(insert(reader, length))
		}
		// On average a window has grown by half its length when it is trimmed.
		must(insert(reader, length/2-plainWrites))
		for range plainWrites {
			timed(&writes, func() error { return insert(reader, 1) })
		}
		timed(&trims, func() error { return s.trim(ctx, windowKey{"timelines", reader}) })

		var left int
		must(one(s.query(ctx, `SELECT count(*) FROM timelines WHERE reader = ?`, reader), &left))
		if left != length {
			b.Fatalf("a trim left %d rows, not %d", left, length)
		}
	}
	quick := func(all []time.Duration) float64 {
		slices.Sort(all)
		return float64(all[len(all)/20].Microseconds())
	}
	if !s.server.scylla {
		var most float64
		q := s.query(ctx, `SELECT max FROM system_views.tombstones_per_read WHERE keyspace_name = ? AND table_name = 'timelines'`, c.Keyspace)
		must(one(q.Consistency(gocql.One), &most))
		b.ReportMetric(most, "tombstones/read")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quick(writes), "µs/write")
	b.ReportMetric(quick(trims), "µs/trim")
	b.ReportMetric(quick(trims)/quick(writes), "writes/trim")
}
