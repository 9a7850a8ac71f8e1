package store

import (
	"cmp"
	"context"
	"fmt"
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
	// Sweep passes offer the unfinished changes and tasks, up to limit of each, of the part of the outbox that this process
	// holds the lease of, and moves the watermark. It returns what the last sweeps of all parts found. Call it about once a
	// second: a process that stops calling, or whose offer fails, loses its lease to another.
	Sweep(ctx context.Context, limit int, offer func([]Pending) error) (Backlog, error)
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

// Backlog sums up unfinished records.
type Backlog struct {
	AsOf    domain.Micros `cbor:"1,keyasint,omitempty"` // it counts every record that was begun by then
	Pending int           `cbor:"2,keyasint,omitempty"`
	Size    int           `cbor:"3,keyasint,omitempty"` // of the pending records
	Parked  int           `cbor:"4,keyasint,omitempty"`
	// Oldest is the time of the oldest pending record, and OldestChange that of the oldest which is not a task.
	Oldest       domain.Micros `cbor:"5,keyasint,omitempty"`
	OldestChange domain.Micros `cbor:"6,keyasint,omitempty"`
}

// Count adds a section's unfinished records, which are oldest first.
func (b Backlog) Count(section Section, records []Pending) Backlog {
	if section == Parked || len(records) == 0 {
		return b.Plus(Backlog{Parked: len(records)})
	}
	more := Backlog{Pending: len(records), Oldest: records[0].ID.Time}
	if section == Changes {
		more.OldestChange = more.Oldest
	}
	for _, r := range records {
		more.Size += r.Size
	}
	return b.Plus(more)
}

// Plus returns the sum of two backlogs.
func (b Backlog) Plus(o Backlog) Backlog {
	earlier := func(x, y domain.Micros) domain.Micros { return min(cmp.Or(x, y), cmp.Or(y, x)) }
	return Backlog{
		AsOf: earlier(b.AsOf, o.AsOf), Pending: b.Pending + o.Pending, Size: b.Size + o.Size, Parked: b.Parked + o.Parked,
		Oldest: earlier(b.Oldest, o.Oldest), OldestChange: earlier(b.OldestChange, o.OldestChange),
	}
}

// Unfinished lists the pending records of the whole outbox, up to limit of each section, and sums them up.
//
// It reads the sections in the order in which work moves between them. A record is put in its next section before it
// leaves the last, so none is missed on the way.
func Unfinished(ctx context.Context, read func(context.Context, Section, int) ([]Pending, error), limit int) (pending []Pending, backlog Backlog, err error) {
	for section := range Sections {
		found, err := read(ctx, section, limit)
		if err != nil {
			return nil, Backlog{}, fmt.Errorf("list unfinished records: %w", err)
		}
		if backlog = backlog.Count(section, found); section != Parked {
			pending = append(pending, found...)
		}
	}
	return pending, backlog, nil
}
