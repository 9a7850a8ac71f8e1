// Package changes is the one way in which facts change. A change is recorded in the outbox, applied, and then settled
// by a worker. Direct calls, events, imports and replays after a crash all run the same steps, each safe to repeat.
package changes

import (
	"context"
	"sync"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/tracing"
	"github.com/fanline/fanline/timeline"
)

const (
	// historyRecordBytes keeps a record of imported history under the size at which ScyllaDB warns of a cell.
	historyRecordBytes = 512 << 10
	// importsAtOnce is how many batches of history a process applies at the same time. Each is thousands of writes, so
	// more would only time each other out. A batch waits importWait for its turn, and is then refused.
	importsAtOnce = 2
	importWait    = 5 * time.Second
	// applyTimeout bounds applying a recorded change, which goes on when its caller gives up. The sweeper leaves history
	// alone for that long.
	applyTimeout = time.Minute
	// atOnce is how many of a call's changes are written at the same time.
	atOnce = 32
)

// Log commits changes, and implements fanout.Handler.
type Log struct {
	store         store.Store
	outbox        *fanout.Outbox
	timelines     *timeline.Service
	counts        *followcache.Cache
	pullThreshold int64

	imports   chan struct{}
	recounts  *batcher[feed.RelationKey]
	histories *batcher[string]
	erasing   chan struct{}
	erasures  *batcher[string]
}

// New returns a log. Settle needs Run.
func New(s store.Store, outbox *fanout.Outbox, timelines *timeline.Service, counts *followcache.Cache, pullThreshold int64) *Log {
	l := &Log{store: s, outbox: outbox, timelines: timelines, counts: counts, pullThreshold: pullThreshold, imports: make(chan struct{}, importsAtOnce)}
	l.recounts = newBatcher(counts.Recount, 0)
	// Waiting for a pause in an import lets one pass over an author's followers cover many batches of their history.
	l.histories = newBatcher(l.outdateFollowers, 300*time.Millisecond)
	l.erasing, l.erasures = make(chan struct{}, erasuresAtOnce), newBatcher(l.outlastWrites, 0)
	return l
}

// Run does the work that jobs share, until ctx ends.
func (l *Log) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { l.recounts.run(ctx) })
	group.Go(func() { l.histories.run(ctx) })
	group.Go(func() { l.erasures.run(ctx) })
	group.Wait()
}

// Result is what one change did, and the state that was stored afterwards.
type Result struct {
	Outcome feed.Outcome
	Post    *feed.Post
	Link    feed.Link
	Account feed.Account // for the outcome OfErased, the erased account
}

// Commit durably applies live changes, which fan out. After an error they may still take effect.
func (l *Log) Commit(ctx context.Context, changes ...feed.Change) ([]Result, error) {
	records := make([]*feed.Record, len(changes))
	for i := range changes {
		records[i] = &feed.Record{Changes: changes[i : i+1]}
	}
	return l.commit(ctx, records)
}

// CommitOne is Commit for a direct call, which fails if the change concerns an erased account.
func (l *Log) CommitOne(ctx context.Context, change feed.Change) (Result, error) {
	results, err := l.Commit(ctx, change)
	if err != nil {
		return Result{}, err
	}
	if results[0].Outcome == feed.OfErased {
		return Result{}, feed.AccountErased(results[0].Account.ID)
	}
	return results[0], nil
}

// Import is Commit for history: nothing fans out, and the windows that may lack it are marked to be rebuilt.
func (l *Log) Import(ctx context.Context, changes []feed.Change) ([]Result, error) {
	select {
	case l.imports <- struct{}{}:
		defer func() { <-l.imports }()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(importWait):
		return nil, feed.Overload("IMPORT_BUSY", "earlier batches of history are still being stored; retry later")
	}
	var records []*feed.Record
	for start, size, i := 0, 0, 0; i < len(changes); i++ {
		if size += sizeOf(changes[i]); size >= historyRecordBytes || i == len(changes)-1 {
			records = append(records, &feed.Record{Changes: changes[start : i+1], History: true, NotBefore: l.Now().Add(applyTimeout)})
			start, size = i+1, 0
		}
	}
	return l.commit(ctx, records)
}

func sizeOf(c feed.Change) int {
	switch {
	case c.Post != nil:
		return 128 + 4*(len(c.Post.Author)+len(c.Post.ID)) + len(c.Post.Text) + len(c.Post.Attributes)
	case c.Relation != nil:
		return 32 + len(c.Relation.User) + len(c.Relation.Target)
	}
	return 32 + len(c.Account.ID)
}

func (l *Log) commit(ctx context.Context, records []*feed.Record) ([]Result, error) {
	if len(records) == 0 {
		return nil, nil
	}
	tracing.Mark(ctx, records)
	if err := l.outbox.Begin(ctx, records); err != nil {
		return nil, err
	}
	failpoint.Pass(failpoint.Recorded)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTimeout)
	defer cancel()
	results, err := l.apply(ctx, records)
	if err != nil {
		return nil, err
	}
	failpoint.Pass(failpoint.Applied)
	l.outbox.Dispatch(records...)
	return results, nil
}

// Now returns this process's time, for stamping a change.
func (l *Log) Now() feed.Micros { return l.outbox.Clock.Now() }

// Revise commits the change that revise makes from the stored state, and starts again when another write gets in
// between. The change's Base must be the stamp that it was made from.
func (l *Log) Revise(ctx context.Context, revise func() (feed.Change, error)) (Result, error) {
	for range 8 {
		change, err := revise()
		if err != nil {
			return Result{}, err
		}
		result, err := l.CommitOne(ctx, change)
		if err != nil || result.Outcome != feed.Contested {
			return result, err
		}
	}
	return Result{}, &feed.Error{Kind: feed.Unavailable, Reason: "CONTENDED", Message: "too many writers are changing it at once; retry"}
}
