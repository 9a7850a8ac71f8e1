package domain

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// RecordID names an outbox record and orders records by the time at which they were accepted.
type RecordID struct {
	Time  Micros `cbor:"1,keyasint,omitempty"`
	Nonce uint64 `cbor:"2,keyasint,omitempty"`
}

// RecordIDBytes is the length of an encoded RecordID.
const RecordIDBytes = 16

// Append encodes the id so that bytes sort as ids do.
func (id RecordID) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(id.Time)), id.Nonce)
}

// Compare orders two ids.
func (id RecordID) Compare(o RecordID) int {
	return cmp.Or(cmp.Compare(id.Time, o.Time), cmp.Compare(id.Nonce, o.Nonce))
}

// Next returns the id that follows this one.
func (id RecordID) Next() RecordID {
	if id.Nonce++; id.Nonce == 0 {
		id.Time++
	}
	return id
}

func (id RecordID) String() string { return hex.EncodeToString(id.Append(nil)) }

// DecodeRecordID reads what Append wrote.
func DecodeRecordID(b []byte) (RecordID, error) {
	if len(b) != RecordIDBytes {
		return RecordID{}, fmt.Errorf("a record id has %d bytes, not %d", len(b), RecordIDBytes)
	}
	return RecordID{Time: Micros(binary.BigEndian.Uint64(b)), Nonce: binary.BigEndian.Uint64(b[8:])}, nil
}

// ParseRecordID reads what String wrote.
func ParseRecordID(s string) (RecordID, error) {
	b, err := hex.DecodeString(s)
	if err != nil {
		return RecordID{}, err
	}
	return DecodeRecordID(b)
}

// Lane is a class of work with workers of its own, so that no class can hold up another. The values are stored.
type Lane uint8

// The lanes.
const (
	SmallLane   Lane = iota // posts
	LargeLane               // ranges of a large account's followers
	UpkeepLane              // relations, accounts and imported history
	TaskLane                // rebuilds that an operator asked for
	RebuildLane             // rebuilds that a reader is waiting for
	ErasureLane
	Lanes
)

func (l Lane) String() string {
	return [...]string{"small", "large", "upkeep", "task", "rebuild", "erasure"}[l]
}

// Task is long work that follows from no single change.
type Task struct {
	Erase      string   `cbor:"1,keyasint,omitempty"`
	Rebuild    []string `cbor:"2,keyasint,omitempty"`
	RebuildAll bool     `cbor:"3,keyasint,omitempty"`
	Awaited    bool     `cbor:"4,keyasint,omitempty"` // a reader is waiting for it
}

// TaskKind names a kind of task.
type TaskKind string

// The kinds of task.
const (
	RebuildTasks TaskKind = "rebuild"
	ErasureTasks TaskKind = "erasure"
)

// Kind returns the name under which the task's handler is registered.
func (t *Task) Kind() TaskKind {
	if t.Erase != "" {
		return ErasureTasks
	}
	return RebuildTasks
}

// Checkpoint says that all of one part of a record's work up to Cursor is stored.
type Checkpoint struct {
	Cursor []byte `cbor:"1,keyasint,omitempty"`
	Done   bool   `cbor:"2,keyasint,omitempty"`
}

// Record is a unit of accepted work: changes, or a task. A live record has one change; history has many.
type Record struct {
	ID      RecordID `cbor:"1,keyasint"`
	Changes []Change `cbor:"2,keyasint,omitempty"`
	History bool     `cbor:"3,keyasint,omitempty"`
	Task    *Task    `cbor:"4,keyasint,omitempty"`
	// First is the id under which the work was first accepted, when it has been parked since.
	First RecordID `cbor:"5,keyasint,omitzero"`
	// Failures counts failed attempts, Reason describes the last, and NotBefore delays the next.
	Failures  int    `cbor:"6,keyasint,omitempty"`
	Reason    string `cbor:"7,keyasint,omitempty"`
	NotBefore Micros `cbor:"8,keyasint,omitempty"`
	Done      bool   `cbor:"9,keyasint,omitempty"`
	// Trace is the W3C trace parent of the call that made the record.
	Trace string `cbor:"10,keyasint,omitempty"`
	// Progress is the checkpoints that the work had reached when it was parked.
	Progress map[int]Checkpoint `cbor:"11,keyasint,omitempty"`
}

// Origin returns the id under which the work was first accepted.
func (r *Record) Origin() RecordID { return cmp.Or(r.First, r.ID) }

// Lane returns the lane that starts the record's work.
func (r *Record) Lane() Lane {
	switch {
	case r.Task != nil && r.Task.Kind() == ErasureTasks:
		return ErasureLane
	case r.Task != nil && r.Task.Awaited:
		return RebuildLane
	case r.Task != nil:
		return TaskLane
	case !r.History && r.Changes[0].Post != nil:
		return SmallLane
	}
	return UpkeepLane
}

// Size is the record's weight in the backlog.
func (r *Record) Size() int { return max(len(r.Changes), 1) }

// Finished returns what the change feed keeps of a record: the names of what changed, and no content.
func (r *Record) Finished() *Record {
	done := &Record{ID: r.ID, First: r.First, History: r.History, Done: true, Changes: make([]Change, len(r.Changes))}
	for i, c := range r.Changes {
		done.Changes[i] = c.Fact().Mention()
		done.Changes[i].Existed = c.Existed
	}
	return done
}
