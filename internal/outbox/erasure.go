package outbox

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Purge has the facts that changes name removed without trace, each by its handler.
func (o *Outbox) Purge(ctx context.Context, changes []domain.Change) error {
	return byKind(o, changes, func(h Handler, changes []domain.Change) error { return h.Purge(ctx, changes) })
}

// purgeErased removes the facts of erased owners among applied changes, and returns the other changes. They are stored
// by now, so either this read sees an erasure, or the erasure's scan sees them.
func (o *Outbox) purgeErased(ctx context.Context, changes []domain.Change) ([]domain.Change, error) {
	erased, err := store.ErasedAmong(ctx, o.store, changes)
	if err != nil || len(erased) == 0 {
		return changes, err
	}
	var kept, late []domain.Change
	for _, c := range changes {
		if _, gone := erased.Of(c); gone {
			late = append(late, c)
		} else {
			kept = append(kept, c)
		}
	}
	err = o.Purge(ctx, late)
	for id, account := range erased {
		if err == nil && account.State == domain.Erased {
			err = domain.Wrap("purge an account", o.store.PurgeAccount(ctx, id))
		}
	}
	return kept, err
}

// redact returns a record without the content of erased accounts, or record itself if it has none. It also purges that
// content, which a job that failed half-way may have stored where an erasure's scan does not look.
func (o *Outbox) redact(ctx context.Context, record *domain.Record) (*domain.Record, error) {
	erased, err := store.ErasedAmong(ctx, o.store, record.Changes)
	redacted, found := *record, false
	redacted.Changes = slices.Clone(record.Changes)
	for i, c := range record.Changes {
		if _, gone := erased.Of(c); gone {
			redacted.Changes[i] = c.Fact().Mention()
			found = found || redacted.Changes[i].Fact().Bytes() < c.Fact().Bytes()
		}
	}
	if !found {
		return record, err
	}
	_, err = o.purgeErased(ctx, record.Changes)
	return &redacted, err
}

// AwaitPrompt waits until every prompt change that was let through before an erasure was stored has been applied. An
// erasure begins with it, so that its scan finds them.
func (o *Outbox) AwaitPrompt(ctx context.Context) error {
	parallel.Sleep(ctx, o.Prompt)
	return ctx.Err()
}

// Outlast waits until every change begun so far is finished or parked, and then removes the content of erased accounts
// from the parked ones. An erasure ends with it, so that nothing of its account is left in the outbox.
func (o *Outbox) Outlast(ctx context.Context) error { return o.outlasts.Do(ctx, make([]struct{}, 1)) }

func (o *Outbox) outlast(ctx context.Context, _ []struct{}) error {
	if err := o.awaitChanges(ctx, o.Clock.Now()); err != nil {
		return fmt.Errorf("wait for unfinished changes: %w", err)
	}
	parked, err := o.store.Pending(ctx, store.Parked, math.MaxInt32)
	for i := 0; err == nil && i < len(parked); i++ {
		err = o.redactParked(ctx, parked[i].ID)
	}
	return domain.Wrap("remove erased text from parked jobs", err)
}

func (o *Outbox) awaitChanges(ctx context.Context, moment domain.Micros) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		watermark, err := o.store.Watermark(ctx)
		if err != nil || watermark >= moment {
			return err
		}
		if quiet, err := o.store.Quiet(ctx, watermark); quiet || err != nil {
			return err
		}
		if !parallel.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (o *Outbox) redactParked(ctx context.Context, id domain.RecordID) error {
	record, err := o.store.Record(ctx, store.Parked, id)
	if record == nil || err != nil {
		return err
	}
	redacted, err := o.redact(ctx, record)
	if redacted == record || err != nil {
		return err
	}
	redacted.Failures++ // which orders the writes of one record
	return o.store.Postpone(ctx, store.Parked, redacted)
}
