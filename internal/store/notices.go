package store

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Topic names a log of notices. The values are stored.
type Topic uint8

// The topics.
const (
	CacheTopic Topic = iota
	ReaderTopic
)

// Notices carries word between the processes that share a store. A store that is not shared carries none.
type Notices interface {
	// Announce adds a notice to a log.
	Announce(ctx context.Context, topic Topic, notice domain.Notice) error
	// Follow calls hear, in no order, with every notice that was announced before the call and that from has not heard,
	// and returns the place to go on from. A notice may be heard twice.
	Follow(ctx context.Context, topic Topic, from LogPlace, hear func(domain.Notice)) (LogPlace, error)
}

// LogPlace is how far a log has been followed. The zero value is its present end.
type LogPlace struct {
	At    domain.Micros
	Heard map[domain.RecordID]bool // the notices around At
	// Gap says that the call which returned this place began at the end of the log, because it had no place or one that
	// the log no longer reaches back to. Whatever the caller knew must be read again.
	Gap bool
}

// Activity holds when readers last read, so that idle ones can be left out of fan-out.
type Activity interface {
	// MarkRead raises a reader's time.
	MarkRead(ctx context.Context, read domain.LastRead) error
	// ScanReads pages through those times as Posts.ScanPosts does.
	ScanReads(ctx context.Context, cursor []byte) ([]domain.LastRead, []byte, error)
	// IdleBefore returns the cutoff: a reader who last read before it may have been left out. It only rises, and is at
	// least as new as when this process last called Watermark or RaiseIdleBefore.
	IdleBefore() domain.Micros
	RaiseIdleBefore(ctx context.Context, to domain.Micros) error
}
