package store

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Timelines holds each reader's window: the newest rows of their timeline, and a header that says how far to trust
// them. Writes here need only be durable once a later write of a fact, a checkpoint or a finished record is.
//
// A reader has a second window, of the late posts by arrival, whose header is only a horizon.
//
// A window that cannot be written fails nobody else's write. The store remembers it as damaged, and makes it outdated
// once it can be written again.
type Timelines interface {
	// Append adds rows. It trims windows to about the configured length as it goes, raising their horizons.
	// Each entry must already be in its author's feed.
	Append(ctx context.Context, batch Batch) error
	// Window returns the newest rows in span that are above the horizon, up to limit, with a header at least as new
	// as the rows. Fewer than limit rows end the span, or reach the horizon.
	Window(ctx context.Context, reader string, span domain.Span, limit int) (Window, error)
	// Header returns the header alone.
	Header(ctx context.Context, reader string) (domain.Header, error)
	// MergeHeader merges in all of h but Stale. With a horizon, h.Resets must be what the caller read.
	MergeHeader(ctx context.Context, reader string, h domain.Header) error
	// ExpireLate raises the horizon of the window by arrival to the present.
	ExpireLate(ctx context.Context, reader string) error
	// Reset empties a window, lowers its horizon to zero and makes it outdated, all at once.
	Reset(ctx context.Context, reader string) error
	// Fence returns a number that RaiseFence lifts above any value that was read before the call.
	Fence(ctx context.Context) (int64, error)
	RaiseFence(ctx context.Context) error
	// Outdate lifts each reader's Stale above any value that was read before the call.
	Outdate(ctx context.Context, readers []string) error
}

// Batch is rows for many readers, coalesced so that each reader appears once.
type Batch struct {
	Entries   []domain.Entry // distinct, newest first
	Rows      []Rows         // the store may reorder these
	ByArrival bool           // they are for the windows by arrival
}

// Rows is one reader's share of a batch.
type Rows struct {
	Reader  string
	Entries []int32 // rising indexes into Batch.Entries
}

// BatchFor returns the batch that gives one reader all of entries, which are newest first.
func BatchFor(reader string, entries ...domain.Entry) Batch {
	all := make([]int32, len(entries))
	for i := range all {
		all[i] = int32(i)
	}
	return Batch{Entries: entries, Rows: []Rows{{Reader: reader, Entries: all}}}
}

// Window is a stretch of a stored timeline.
type Window struct {
	domain.Header
	Entries []domain.Entry
	// Degraded says that no quorum was in reach and one replica answered.
	Degraded bool
	// Damaged says that writes to the window have failed. Nothing else is set.
	Damaged bool
}

// Appender is the part of Timelines that adds rows.
type Appender interface {
	Append(ctx context.Context, batch Batch) error
}

// AppendPost gives one reader a post's row, and if the post is late, its row by arrival.
func AppendPost(ctx context.Context, t Appender, reader string, post *domain.Post) error {
	if entry, late := post.Late(); late {
		batch := BatchFor(reader, entry.Entry)
		batch.ByArrival = true
		if err := t.Append(ctx, batch); err != nil {
			return err
		}
	}
	return t.Append(ctx, BatchFor(reader, post.Entry()))
}
