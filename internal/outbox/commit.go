package outbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/tracing"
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
)

// Commit durably applies live changes. After an error they may still take effect.
func (o *Outbox) Commit(ctx context.Context, changes ...domain.Change) ([]Result, error) {
	records := make([]*domain.Record, len(changes))
	for i := range changes {
		records[i] = &domain.Record{Changes: changes[i : i+1]}
	}
	return o.commit(ctx, records)
}

// CommitOne is Commit for a direct call, which fails if the fact's owner is erased.
func (o *Outbox) CommitOne(ctx context.Context, change domain.Change) (Result, error) {
	results, err := o.Commit(ctx, change)
	if err != nil {
		return Result{}, err
	}
	if results[0].Outcome == domain.OfErased {
		return Result{}, domain.AccountErased(results[0].Account.ID)
	}
	return results[0], nil
}

// Import is Commit for history, whose changes share records.
func (o *Outbox) Import(ctx context.Context, changes []domain.Change) (results []Result, err error) {
	waiting, cancel := context.WithTimeout(ctx, importWait)
	defer cancel()
	busy := o.imports.Do(waiting, func() error {
		var records []*domain.Record
		for start, size, i := 0, 0, 0; i < len(changes); i++ {
			if size += changes[i].Fact().Bytes(); size >= historyRecordBytes || i == len(changes)-1 {
				records = append(records, &domain.Record{Changes: changes[start : i+1], History: true, NotBefore: o.Clock.Now().Add(applyTimeout)})
				start, size = i+1, 0
			}
		}
		results, err = o.commit(ctx, records)
		return nil
	})
	if busy != nil {
		return nil, domain.Overload("IMPORT_BUSY", "earlier batches of history are still being stored; retry later")
	}
	return results, err
}

// commit records, applies and dispatches. If it stops after the first step, a worker does the rest.
func (o *Outbox) commit(ctx context.Context, records []*domain.Record) ([]Result, error) {
	if len(records) == 0 {
		return nil, nil
	}
	if err := o.Admit(records[0].History); err != nil {
		return nil, err
	}
	tracing.Mark(ctx, records)
	for _, r := range records {
		o.begun.Add(int64(r.Size()))
	}
	began := time.Now()
	if err := o.store.Begin(ctx, store.Changes, records); err != nil {
		return nil, fmt.Errorf("record a change: %w", err)
	}
	failpoint.Pass(failpoint.Recorded)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), applyTimeout)
	defer cancel()
	results, err := o.apply(ctx, records...)
	if err != nil {
		return nil, err
	}
	failpoint.Pass(failpoint.Applied)
	prompt := !records[0].History && time.Since(began) < o.Prompt
	for i, r := range records {
		var brief *domain.Change
		if prompt {
			brief = results[i].Brief
		}
		o.dispatch(r, true, brief)
	}
	return results, nil
}

// apply takes records that are all live or all history.
func (o *Outbox) apply(ctx context.Context, records ...*domain.Record) ([]Result, error) {
	var all []domain.Change
	for _, r := range records {
		all = append(all, r.Changes...)
	}
	erased, err := store.ErasedAmong(ctx, o.store, all)
	if err != nil {
		return nil, err
	}
	results, steps := make([]Result, 0, len(all)), make([]Step, 0, len(all))
	for _, r := range records {
		for _, change := range r.Changes {
			if account, gone := erased.Of(change); gone {
				results = append(results, Result{Outcome: domain.OfErased, Account: account})
			} else {
				results = append(results, Result{})
				steps = append(steps, Step{change, r.Origin(), &results[len(results)-1]})
			}
		}
	}
	return results, byKind(o, steps, func(h Handler, steps []Step) error { return h.Apply(ctx, steps, records[0].History) })
}

// ApplyEach is for a handler whose facts are written one at a time. It applies the steps of one fact in their order,
// and those of different facts side by side.
func ApplyEach[K comparable](ctx context.Context, steps []Step, key func(Step) K, apply func(context.Context, Step) error) error {
	if len(steps) == 1 {
		return apply(ctx, steps[0])
	}
	byFact := map[K][]Step{}
	for _, s := range steps {
		byFact[key(s)] = append(byFact[key(s)], s)
	}
	return parallel.Each(ctx, 32, slices.Collect(maps.Values(byFact)), func(ctx context.Context, _ int, steps []Step) (err error) {
		for i := 0; err == nil && i < len(steps); i++ {
			err = apply(ctx, steps[i])
		}
		return err
	})
}

// Admit refuses new work while the backlog is too long. Bulk work is refused sooner, to leave room for live writes.
func (o *Outbox) Admit(bulk bool) error {
	limit := int64(o.MaxBacklog)
	if bulk {
		limit = (limit + 1) / 2
	}
	if o.begun.Load()+o.adjustment.Load() >= limit {
		o.Stats.WritesRefused.Add(1)
		return domain.Overload("BACKLOG", "too much accepted work is unfinished; retry later")
	}
	return nil
}

// Submit durably records a task and offers it to the workers.
func (o *Outbox) Submit(ctx context.Context, task domain.Task) error {
	record := &domain.Record{Task: &task}
	if err := o.store.Begin(ctx, store.Tasks, []*domain.Record{record}); err != nil {
		return fmt.Errorf("record a task: %w", err)
	}
	o.begun.Add(1)
	o.dispatch(record, true, nil)
	return nil
}
