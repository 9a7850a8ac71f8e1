package outbox

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// fail postpones a record, or parks it. While the store is out of reach neither can be written, so an outage uses up
// no attempts. A statement that the database refuses is tried only a few times, as waiting is unlikely to mend it.
func (o *Outbox) fail(ctx context.Context, section store.Section, record *domain.Record, cause error) error {
	o.Stats.JobFailures.Add(1)
	next, refused := *record, o.store.Info().Refused
	next.Failures++
	next.Reason = fmt.Sprintf("%.500s", cause)
	log := o.Log.With("job", record.ID.String(), "failures", next.Failures, "error", cause)
	if next.Failures < o.MaxFailures && (next.Failures < maxRefusals || !refused(cause)) {
		log.Warn("a job failed and will be retried")
		next.NotBefore = o.Clock.Now().Add(o.FirstBackoff << min(record.Failures, 6))
		if err := o.store.Postpone(ctx, section, &next); !refused(err) {
			return err
		}
	}
	if err := o.park(ctx, section, record, &next); err != nil {
		return err
	}
	o.Stats.JobsParked.Add(1)
	log.Error("a job was parked; see fanline jobs")
	return nil
}

const maxRefusals = 3

// park goes ahead if the record's checkpoints or accounts cannot be read, since that may be what the job failed on.
func (o *Outbox) park(ctx context.Context, section store.Section, record, next *domain.Record) error {
	if redacted, err := o.redact(ctx, next); err == nil {
		next = redacted
	}
	next.Progress, _ = o.store.Checkpoints(ctx, record.ID)
	return o.move(ctx, record, section, next, store.Parked)
}

// Parked returns the oldest jobs that kept failing.
func (o *Outbox) Parked(ctx context.Context, limit int) ([]*domain.Record, error) {
	pending, err := o.store.Pending(ctx, store.Parked, limit)
	if err != nil {
		return nil, fmt.Errorf("list parked jobs: %w", err)
	}
	var records []*domain.Record
	for _, p := range pending {
		record, err := o.store.Record(ctx, store.Parked, p.ID)
		if err != nil {
			return nil, fmt.Errorf("read a parked job: %w", err)
		}
		if record != nil {
			records = append(records, record)
		}
	}
	return records, nil
}

// Retry puts a parked job back to work from where it stopped, with its failures forgotten.
func (o *Outbox) Retry(ctx context.Context, id domain.RecordID) error {
	parked, err := o.store.Record(ctx, store.Parked, id)
	if err != nil {
		return fmt.Errorf("read a parked job: %w", err)
	}
	if parked == nil {
		return &domain.Error{Kind: domain.NotFound, Reason: "JOB_NOT_FOUND", Field: "id", Message: "names no failed job"}
	}
	again := *parked
	again.Failures, again.Reason, again.NotBefore, again.Progress = 0, "", 0, nil
	if err := o.move(ctx, parked, store.Parked, &again, store.SectionOf(again.Lane())); err != nil {
		return err
	}
	o.dispatch(&again, false, nil)
	return nil
}

// move replaces a record with next, on another section. A crash in between leaves both, which only repeats the work.
func (o *Outbox) move(ctx context.Context, record *domain.Record, from store.Section, next *domain.Record, to store.Section) error {
	next.First = record.Origin()
	if err := o.store.Begin(ctx, to, []*domain.Record{next}); err != nil {
		return fmt.Errorf("move a job: %w", err)
	}
	for part, at := range record.Progress {
		if err := o.store.SaveCheckpoint(ctx, next.ID, part, at); err != nil {
			return fmt.Errorf("move a job: %w", err)
		}
	}
	if err := o.store.Finish(ctx, from, record); err != nil {
		return fmt.Errorf("move a job: %w", err)
	}
	return nil
}
