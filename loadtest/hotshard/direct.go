package hotshard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
)

// These write to partitions directly, because posting through the API would take as long as the history that they stand
// for, or more posts a second than one machine can accept.

// history returns rows at the heavy followers' rate, newest first, up to now.
func (t *trial) history(rows int) []domain.Entry {
	entries, now := make([]domain.Entry, rows), time.Now().UnixMicro()
	for i := range entries {
		entries[i] = t.entry(i, domain.Micros(now-int64(float64(i)/t.Posts*1e6)))
	}
	return entries
}

func (t *trial) entry(n int, at domain.Micros) domain.Entry {
	return domain.Entry{Time: at, PostKey: domain.PostKey{Author: t.graph.ID(graph.Account(n % t.Accounts)), ID: "history-" + strconv.Itoa(n)}}
}

// age gives each heavy follower their history, sampled and trimmed by the arm's own rules.
func (t *trial) age(ctx context.Context) error {
	offered, keep := t.history(t.HistoryRows()), sampling.KeepProbability(t.LimitOf(t.arm), int64(t.Accounts))
	for i := range t.heavy {
		t.progress("ageing partitions", fmt.Sprintf("%d of %d", i+1, t.heavy))
		reader := t.heavyFollower(i)
		kept := slices.DeleteFunc(slices.Clone(offered), func(e domain.Entry) bool { return !sampling.Keeps(reader, e.PostKey, keep) })
		if err := t.give(ctx, reader, kept); err != nil {
			return fmt.Errorf("age a partition: %w", err)
		}
	}
	return nil
}

func (t *trial) give(ctx context.Context, reader string, history []domain.Entry) error {
	if t.rowTrims != nil {
		return t.rowTrims.Age(ctx, reader, history)
	}
	// The store trims once for each half of a timeline's length, however the rows arrive.
	for _, rows := range slices.Backward(slices.Collect(slices.Chunk(history, max(1, t.TimelineLength/2)))) {
		if err := t.store.Append(ctx, store.BatchFor(reader, rows...)); err != nil {
			return err
		}
	}
	return nil
}

// timeTrims times a trim by rows on an idle database, at several ages. The last is past what Cassandra will read.
func (t *trial) timeTrims(ctx context.Context) (times []TrimTime, err error) {
	t.progress("timing trims", "")
	for i, share := range []float64{0, 0.25, 0.5, 1, 1.3} {
		reader, timed := "trimmed-"+strconv.Itoa(i), TrimTime{DeadRows: int(share * float64(t.HistoryRows()))}
		if err := t.rowTrims.Age(ctx, reader, t.history(timed.DeadRows+t.TimelineLength)); err != nil {
			return nil, err
		}
		var took latency.Recorder
		for range 15 {
			began := time.Now()
			if err := t.rowTrims.Trim(ctx, reader); err != nil {
				timed.Failure = err.Error()
			}
			took.Record(time.Since(began))
		}
		timed.Millis = latency.Millis(took.Histogram().Quantile(0.5))
		times = append(times, timed)
	}
	return times, ctx.Err()
}

// measureBeside measures while one more reader is given rate rows a second. Each row is a write of its own, as when a
// large cluster's workers each have one, which is the dearest way that they can arrive.
func (t *trial) measureBeside(ctx context.Context, rate float64) (Point, error) {
	var written atomic.Int64
	var pacer sync.WaitGroup
	var writes errgroup.Group
	writes.SetLimit(1000)
	pacing, stop := context.WithCancel(ctx)
	began := time.Now()
	pacer.Go(func() {
		for sent := 0; parallel.Sleep(pacing, time.Millisecond); {
			for ; float64(sent) < rate*time.Since(began).Seconds(); sent++ {
				batch := store.BatchFor("lossless-reader", t.entry(sent, domain.Micros(time.Now().UnixMicro())))
				writes.TryGo(func() error { defer written.Add(1); return t.store.Append(ctx, batch) })
			}
		}
	})
	t.progress("at "+page.Count(rate)+" rows a second", "")
	p, err := t.measure(ctx, "inflow"+strconv.Itoa(int(rate)))
	stop()
	pacer.Wait()
	p.Inflow, p.InflowWritten = rate, float64(written.Load())/time.Since(began).Seconds()
	return p, errors.Join(err, writes.Wait())
}
