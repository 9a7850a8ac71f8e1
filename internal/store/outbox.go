package store

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// Retention is how long a finished record stays in the change feed.
const Retention = 72 * time.Hour

// Section is a set of records. The values are stored.
type Section uint8

// The sections. Only Changes holds back the watermark and feeds the change feed.
const (
	Changes Section = iota
	Tasks
	Parked
	Sections
)

// SectionOf returns the section that holds a lane's unparked records.
func SectionOf(lane domain.Lane) Section {
	if lane >= domain.TaskLane {
		return Tasks
	}
	return Changes
}

// Outbox holds accepted work until it is finished.
type Outbox interface {
	// Begin gives each record an id later than the watermark and stores it. It is not safe to repeat. On Changes, a
	// record need only be durable once a later write of a fact is.
	Begin(ctx context.Context, section Section, records []*domain.Record) error
	// Record returns a record, or nil if there is none. Changes also has its finished records.
	Record(ctx context.Context, section Section, id domain.RecordID) (*domain.Record, error)
	// Postpone stores a record again after one more failure. It does not revive a finished one.
	Postpone(ctx context.Context, section Section, record *domain.Record) error
	// Finish ends a record. A crash may undo it, which only repeats the work.
	Finish(ctx context.Context, section Section, record *domain.Record) error
	// Pending returns the unfinished records, oldest first, up to limit. On Changes it moves the watermark.
	Pending(ctx context.Context, section Section, limit int) ([]Pending, error)
	// Watermark returns a time up to which every change is finished and none can be begun. It only rises.
	Watermark(ctx context.Context) (domain.Micros, error)
	// Quiet reports that no change, finished or not, has an id later than a watermark. When unsure it says no.
	Quiet(ctx context.Context, watermark domain.Micros) (bool, error)
	// Retained returns the time from which Finished still has every change.
	Retained() domain.Micros
	// Finished returns some of the finished changes with ids from from and times up to until, oldest first and about
	// limit changes in all, and the id to go on from. That id's time is later than until when none are left.
	Finished(ctx context.Context, from domain.RecordID, until domain.Micros, limit int) ([]*domain.Record, domain.RecordID, error)
	// SaveCheckpoint stores how far one part of a record's work has come. A crash may undo it.
	SaveCheckpoint(ctx context.Context, id domain.RecordID, part int, at domain.Checkpoint) error
	// Checkpoints returns an unfinished record's checkpoints by part.
	Checkpoints(ctx context.Context, id domain.RecordID) (map[int]domain.Checkpoint, error)
}

// Pending describes an unfinished record.
type Pending struct {
	ID        domain.RecordID
	Lane      domain.Lane
	Size      int
	NotBefore domain.Micros
}

// PendingOf describes a record.
func PendingOf(r *domain.Record) Pending {
	return Pending{ID: r.ID, Lane: r.Lane(), Size: r.Size(), NotBefore: r.NotBefore}
}
