package cqlstore

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/parallel"
)

const (
	// maxIn is ScyllaDB's cap on the keys of one IN, which is used only within a partition.
	maxIn = 100
	// readers is how many queries one call has in flight.
	readers = 16
	// pointReaders is that for queries of a few rows each.
	pointReaders = 64
	// Batches stay under Cassandra's warning threshold of 5 KiB, unless they are for one partition.
	mixedBatchBytes = 4 << 10
	batchStatements = 128
	rowOverhead     = 32
)

// query returns a statement that the driver may retry on another node, so it must be safe to repeat.
func (s *Store) query(ctx context.Context, stmt string, args ...any) *gocql.Query {
	s.queries.Add(1)
	return s.session.Load().Query(stmt, args...).WithContext(ctx).WithTimestamp(int64(s.options.Clock.Now())).Idempotent(true)
}

// rows scans each row of a query into dest and calls row. It steps over the empty pages that ScyllaDB may send.
func rows(q *gocql.Query, row func() error, dest ...any) error {
	_, err := pagedRows(q, row, dest...)
	return err
}

// pagedRows is rows, and reports whether they came in several pages. Only one page is one moment's state.
func pagedRows(q *gocql.Query, row func() error, dest ...any) (paged bool, err error) {
	it := q.Iter()
	paged = len(it.PageState()) > 0
	for it.Scan(dest...) {
		if err := row(); err != nil {
			_ = it.Close() // the row's error is the one to report
			return paged, err
		}
	}
	return paged, it.Close()
}

// one scans a query's only row into dest, and leaves dest alone if there is none.
func one(q *gocql.Query, dest ...any) error {
	return rows(q, func() error { return nil }, dest...)
}

// page is rows for the one page at cursor, and returns the cursor of the next.
func page(q *gocql.Query, cursor []byte, size int, row func() error, dest ...any) ([]byte, error) {
	it := q.PageSize(size).PageState(cursor).Iter()
	next := slices.Clone(it.PageState())
	for it.Scan(dest...) {
		if err := row(); err != nil {
			_ = it.Close() // the row's error is the one to report
			return nil, err
		}
	}
	return next, it.Close()
}

// lookUp answers keys, which may repeat, with one query for each partition. The driver sends that to a replica, and
// its LIMIT bounds the read. An IN over partitions would go to any node, and ScyllaDB would apply a PER PARTITION LIMIT
// only after reading every row.
func lookUp[K comparable, V any](ctx context.Context, keys []K, fetch func(ctx context.Context, key K) (V, error)) ([]V, error) {
	first, values := make(map[K]int, len(keys)), make([]V, len(keys))
	var distinct []int
	for i, key := range keys {
		if _, seen := first[key]; !seen {
			first[key], distinct = i, append(distinct, i)
		}
	}
	err := parallel.Each(ctx, pointReaders, distinct, func(ctx context.Context, _, i int) (err error) {
		values[i], err = fetch(ctx, keys[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		values[i] = values[first[key]]
	}
	return values, nil
}

// lookUpRows answers keys of rows in one partition, which may repeat, by calling fetch with groups that fit an IN. A key
// that fetch does not put in found is answered with the zero V.
func lookUpRows[V any](ctx context.Context, keys []string, fetch func(ctx context.Context, group []string, found map[string]V) error) ([]V, error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	groups := slices.Collect(slices.Chunk(distinct, maxIn))
	found := make([]map[string]V, len(groups))
	err := parallel.Each(ctx, 4, groups, func(ctx context.Context, i int, group []string) error {
		found[i] = make(map[string]V, len(group))
		return fetch(ctx, group, found[i])
	})
	if err != nil {
		return nil, err
	}
	values := make([]V, len(keys))
	for i, key := range keys {
		at, _ := slices.BinarySearch(distinct, key)
		values[i] = found[at/maxIn][key]
	}
	return values, nil
}

// partition is the statements for one partition, which are sent together and applied as one.
type partition struct {
	statements []gocql.BatchEntry
	bytes      int
}

// add appends a statement that writes about size bytes.
func (p *partition) add(size int, stmt string, args ...any) {
	p.statements = append(p.statements, gocql.BatchEntry{Stmt: stmt, Args: args, Idempotent: true})
	p.bytes += size + rowOverhead
}

// partitions groups statements by partition.
type partitions[K comparable] map[K]*partition

func (ps partitions[K]) at(key K) *partition {
	if ps[key] == nil {
		ps[key] = new(partition)
	}
	return ps[key]
}

func (ps partitions[K]) list() []partition {
	list := make([]partition, 0, len(ps))
	for _, p := range ps {
		list = append(list, *p)
	}
	return list
}

// batch is statements that are sent together, and the indexes of the partitions that they are for.
type batch struct {
	statements []gocql.BatchEntry
	partitions []int
}

// batches packs partitions, several to a batch if mixed, and says how many batches to have in flight.
func batches(all []partition, mixed bool) (packed []batch, inFlight int) {
	room := 0
	for i, p := range all {
		switch {
		case len(p.statements) == 0:
		case p.bytes <= room:
			last := &packed[len(packed)-1]
			last.statements, last.partitions, room = append(last.statements, p.statements...), append(last.partitions, i), room-p.bytes
		case mixed && p.bytes < mixedBatchBytes:
			packed, room = append(packed, batch{slices.Clip(p.statements), []int{i}}), mixedBatchBytes-p.bytes
		default:
			for statements := range slices.Chunk(p.statements, batchStatements) {
				packed = append(packed, batch{statements, []int{i}})
			}
			room = 0
		}
	}
	if mixed {
		return packed, 16
	}
	return packed, 256
}

func (s *Store) send(ctx context.Context, statements []gocql.BatchEntry) error {
	if len(statements) == 1 {
		return s.query(ctx, statements[0].Stmt, statements[0].Args...).Exec()
	}
	s.queries.Add(1)
	session := s.session.Load()
	batch := session.NewBatch(gocql.UnloggedBatch).WithContext(ctx).WithTimestamp(int64(s.options.Clock.Now()))
	batch.Entries = statements
	return session.ExecuteBatch(batch)
}

// write sends partitions concurrently, and stops at the first failure.
func (s *Store) write(ctx context.Context, all ...partition) error {
	packed, inFlight := batches(all, s.mixed)
	return parallel.Each(ctx, inFlight, packed, func(ctx context.Context, _ int, b batch) error { return s.send(ctx, b.statements) })
}

// writeEach is write, but goes on past a failure. It returns the indexes of the partitions that failed, with one cause.
// Past limit of them it gives up, and the rest are neither written nor listed.
func (s *Store) writeEach(ctx context.Context, all []partition, mixed bool, limit int) (failed []int, cause error) {
	var mu sync.Mutex
	packed, inFlight := batches(all, mixed)
	err := parallel.Each(ctx, inFlight, packed, func(ctx context.Context, _ int, b batch) error {
		err := s.send(ctx, b.statements)
		if err == nil {
			return nil
		}
		bad := b.partitions
		if len(bad) > 1 { // one partition fails the whole batch, so each is tried alone
			alone := make([]partition, len(bad))
			for i, at := range bad {
				alone[i] = all[at]
			}
			bad, _ = s.writeEach(ctx, alone, false, math.MaxInt)
			for i := range bad {
				bad[i] = b.partitions[bad[i]]
			}
		}
		mu.Lock()
		defer mu.Unlock()
		if len(bad) > 0 {
			failed, cause = append(failed, bad...), err
		}
		if len(failed) > limit {
			return err
		}
		return nil
	})
	return failed, cmp.Or(ctx.Err(), err, cause)
}

// refused reports whether the database turned a statement down, as opposed to being out of reach.
func refused(err error) bool {
	request, answered := errors.AsType[gocql.RequestError](err)
	return answered && slices.Contains([]int{gocql.ErrCodeSyntax, gocql.ErrCodeUnauthorized, gocql.ErrCodeInvalid, gocql.ErrCodeConfig}, request.Code())
}

// purgeRows makes the delete that each row of a query calls for, and if there were any, last. So a purge that is cut
// short finds the same rows again.
func (s *Store) purgeRows(ctx context.Context, q *gocql.Query, each, last func(*partition), dest ...any) error {
	var waiting []partition
	var final partition
	err := rows(q, func() (err error) {
		if len(final.statements) == 0 {
			last(&final)
		}
		waiting = append(waiting, partition{})
		if each(&waiting[len(waiting)-1]); len(waiting) == listPage {
			err, waiting = s.write(ctx, waiting...), nil
		}
		return err
	}, dest...)
	if err == nil {
		err = s.write(ctx, waiting...)
	}
	if err != nil {
		return err
	}
	return s.write(ctx, final)
}
