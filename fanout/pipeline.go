package fanout

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

// pipeline writes the rows of many posts at once, coalesced by reader.
//
// A free writer takes whatever is waiting, so on an idle server a post is written at once and alone, and under load
// batches grow by themselves while the writers are busy. That is when they pay: a reader of many active accounts gets
// one write in place of many.
type pipeline struct {
	timelines store.Appender
	stats     *stats.Stats
	writers   int
	batchRows int
	room      *semaphore.Weighted // rows that may wait for a writer
	wake      chan struct{}
	// The large lane gives way to small, in steps of step readers if it takes steps.
	giveWay GiveWay
	small   *pipeline
	step    atomic.Int64
	written atomic.Pointer[lastWrite]

	mu      sync.Mutex
	waiting []share
}

// share is a part of a page that fits a batch.
type share struct {
	page    *page
	entry   domain.Entry
	readers []string
	arrival domain.Micros // of a late post, which gets a second row; otherwise zero
}

// page is a page of followers on its way to the store.
type page struct {
	began         time.Time
	rows, dropped int
	huge          bool // it lies past the first hugeFrom pages of its range

	mu     sync.Mutex
	shares int // not yet written
	err    error
	done   chan struct{}
}

func (p *page) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.done:
		return p.err
	}
}

func newPipeline(timelines store.Appender, writers, batchRows int, s *stats.Stats) *pipeline {
	return &pipeline{
		timelines: timelines, stats: s, writers: writers, batchRows: batchRows,
		room: semaphore.NewWeighted(int64(batchRows)), wake: make(chan struct{}, 1),
	}
}

// submit queues a page's rows. It waits only while a whole batch is already waiting.
func (p *pipeline) submit(ctx context.Context, pg *page, post *domain.Post, readers []string) error {
	var arrival domain.Micros
	if entry, late := post.Late(); late {
		arrival = entry.Time
	}
	pg.rows, pg.done = len(readers), make(chan struct{})
	pg.shares = 1 + (len(readers)+p.batchRows-1)/p.batchRows
	for part := range slices.Chunk(readers, p.batchRows) {
		if err := p.room.Acquire(ctx, int64(len(part))); err != nil {
			return err
		}
		p.mu.Lock()
		p.waiting = append(p.waiting, share{pg, post.Entry(), part, arrival})
		p.mu.Unlock()
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
	p.complete(pg, nil) // the extra share, which also ends a page with no rows
	return nil
}

func (p *pipeline) complete(pg *page, err error) {
	pg.mu.Lock()
	defer pg.mu.Unlock()
	if err != nil {
		pg.err = fmt.Errorf("write timeline rows: %w", err)
	}
	if pg.shares--; pg.shares > 0 {
		return
	}
	if pg.err == nil {
		p.stats.CountPage(pg.rows, pg.dropped, pg.began)
	}
	close(pg.done)
}

func (p *pipeline) run(ctx context.Context) {
	var writers sync.WaitGroup
	for range p.writers {
		writers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-p.wake:
					began := time.Now()
					if shares := p.flush(ctx); p.shouldRest(shares) {
						parallel.Sleep(ctx, min(restFactor*time.Since(began), recently))
					}
				}
			}
		})
	}
	writers.Wait()
}

// flush writes all that is waiting, and returns that.
func (p *pipeline) flush(ctx context.Context) []share {
	p.mu.Lock()
	shares := p.waiting
	p.waiting = nil
	p.mu.Unlock()
	rows, lateRows := 0, 0
	var late []share
	for _, s := range shares {
		if rows += len(s.readers); s.arrival != 0 {
			s.entry.Time = s.arrival
			late, lateRows = append(late, s), lateRows+len(s.readers)
		}
	}
	if rows == 0 {
		return nil
	}
	p.room.Release(int64(rows))
	err := p.write(ctx, coalesce(shares, rows))
	if err == nil && len(late) > 0 {
		batch := coalesce(late, lateRows)
		batch.ByArrival = true
		err = p.write(ctx, batch)
	}
	for _, s := range shares {
		p.complete(s.page, err)
	}
	return shares
}
