package baseline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store/cqlstore"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

const (
	// TrimEvery is how many writes to a timeline there are, on average, for each trim by rows.
	TrimEvery = 10
	// TrimsAtOnce bounds one process's trims by rows. A trim past it is left out, so no post ever waits for a trim's turn.
	TrimsAtOnce = 64

	insertRow = `INSERT INTO timelines (reader, sort_time, author, id) VALUES (?, ?, ?, ?)`
	deleteRow = `DELETE FROM timelines WHERE reader = ? AND sort_time = ? AND author = ? AND id = ?`
	batchRows = 128
)

// RowTrims writes timelines the obvious way: now and then it reads a whole partition, and deletes each row past its
// length. Every later trim has to scan the tombstones that this leaves, so the work grows with the square of the inflow.
//
// It raises no horizon, so a timeline that it has trimmed ends early. It is for throwaway keyspaces only.
type RowTrims struct {
	session *gocql.Session
	length  int
	slots   parallel.Slots
	running sync.WaitGroup
	ctx     context.Context
	stop    context.CancelFunc

	done, failed, leftOut atomic.Int64
}

// TrimCounts says what became of the trims that were due.
type TrimCounts struct {
	Done int64 `json:"done"`
	// Failed trims timed out, or met more tombstones than the database allows in one read.
	Failed  int64 `json:"failed"`
	LeftOut int64 `json:"leftOut"`
}

// OpenRowTrims connects to a keyspace whose timelines are to have length rows.
func OpenRowTrims(c cqlstore.Connection, length int) (*RowTrims, error) {
	session, err := c.Session()
	if err != nil {
		return nil, err
	}
	t := &RowTrims{session: session, length: length, slots: make(parallel.Slots, TrimsAtOnce)}
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t, nil
}

// Close abandons the trims that are running. Nothing may be writing.
func (t *RowTrims) Close() {
	t.stop()
	t.running.Wait()
	t.session.Close()
}

// Classic is package baseline's Classic with these trims in place of the store's.
func (t *RowTrims) Classic(s fanout.Store, policy *sampling.Policy, measured *stats.Stats) fanout.Pusher {
	return classic{s, t.write, policy, measured, make(parallel.Slots, fanout.FetchingAtOnce)}
}

// TakeCounts returns the counts since it was last called.
func (t *RowTrims) TakeCounts() TrimCounts {
	return TrimCounts{Done: t.done.Swap(0), Failed: t.failed.Swap(0), LeftOut: t.leftOut.Swap(0)}
}

func (t *RowTrims) write(ctx context.Context, reader string, post *domain.Post) error {
	e := post.Entry()
	err := t.session.Query(insertRow, reader, int64(e.Time), e.Author, e.ID).WithContext(ctx).Idempotent(true).Exec()
	if err != nil || rand.IntN(TrimEvery) > 0 {
		return err
	}
	select {
	case t.slots <- struct{}{}:
		t.running.Go(func() {
			defer func() { <-t.slots }()
			if t.Trim(t.ctx, reader) == nil {
				t.done.Add(1)
			} else {
				t.failed.Add(1)
			}
		})
	default:
		t.leftOut.Add(1)
	}
	return nil
}

// Trim cuts one timeline to its length.
func (t *RowTrims) Trim(ctx context.Context, reader string) error {
	var excess []domain.Entry
	var e domain.Entry
	rows := t.session.Query(`SELECT sort_time, author, id FROM timelines WHERE reader = ?`, reader).WithContext(ctx).Iter()
	for n := 0; rows.Scan((*int64)(&e.Time), &e.Author, &e.ID); n++ {
		if n >= t.length {
			excess = append(excess, e)
		}
	}
	return errors.Join(rows.Close(), t.each(ctx, deleteRow, reader, excess))
}

// Age leaves an empty partition as it would be after it had been given history, newest first, and been trimmed all along.
// A row and its later delete merge into one tombstone, so only that is written.
func (t *RowTrims) Age(ctx context.Context, reader string, history []domain.Entry) error {
	live := min(t.length, len(history))
	return errors.Join(t.each(ctx, deleteRow, reader, history[live:]), t.each(ctx, insertRow, reader, history[:live]))
}

func (t *RowTrims) each(ctx context.Context, statement, reader string, rows []domain.Entry) error {
	return parallel.Each(ctx, 4, slices.Collect(slices.Chunk(rows, batchRows)), func(ctx context.Context, _ int, rows []domain.Entry) error {
		batch := t.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx)
		for _, e := range rows {
			batch.Query(statement, reader, int64(e.Time), e.Author, e.ID)
		}
		return t.session.ExecuteBatch(batch)
	})
}

// CheckOneNode refuses a database of several nodes, over which the heavy followers' partitions would be spread.
func CheckOneNode(ctx context.Context, c cqlstore.Connection) error {
	session, err := c.Session()
	if err != nil {
		return err
	}
	defer session.Close()
	var peers int
	if err = session.Query(`SELECT count(*) FROM system.peers`).WithContext(ctx).Scan(&peers); err == nil && peers > 0 {
		err = fmt.Errorf("the database has %d nodes, and the experiment treats one node as one shard: run it on a database of one", peers+1)
	}
	return err
}
