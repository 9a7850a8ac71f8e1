package store

import (
	"context"

	"github.com/fanline/fanline/internal/feed"
)

// Timelines holds each reader's window: the newest rows of their timeline, and a header that says how far to trust
// them. Writes here need only be durable once a later write of a fact, a checkpoint or a finished record is.
type Timelines interface {
	// Append adds rows. It trims windows to about the configured length as it goes, raising their horizons.
	// Each entry must already be in its author's feed.
	Append(ctx context.Context, batch Batch) error
	// Window returns the newest rows in span that are above the horizon, up to limit, with a header at least as new
	// as the rows. Fewer than limit rows end the span, or reach the horizon.
	Window(ctx context.Context, reader string, span feed.Span, limit int) (Window, error)
	// Header returns the header alone.
	Header(ctx context.Context, reader string) (feed.Header, error)
	// MergeHeader merges in the horizon, Built and Sampling of h.
	MergeHeader(ctx context.Context, reader string, h feed.Header) error
	// Raise lifts a counter of each reader's header above any value that was read before the call.
	Raise(ctx context.Context, readers []string, counter Counter) error
}

// Batch is rows for many readers, coalesced so that each reader appears once.
type Batch struct {
	Entries []feed.Entry // distinct, newest first
	Rows    []Rows       // the store may reorder these
}

// Rows is one reader's share of a batch.
type Rows struct {
	Reader  string
	Entries []int32 // rising indexes into Batch.Entries
}

// BatchFor returns the batch that gives one reader all of entries, which are newest first.
func BatchFor(reader string, entries ...feed.Entry) Batch {
	all := make([]int32, len(entries))
	for i := range all {
		all[i] = int32(i)
	}
	return Batch{Entries: entries, Rows: []Rows{{Reader: reader, Entries: all}}}
}

// Window is a stretch of a stored timeline.
type Window struct {
	feed.Header
	Entries []feed.Entry
	// Degraded says that no quorum was in reach and one replica answered.
	Degraded bool
}

// Counter names a counter of a header.
type Counter int

// The counters of a header.
const (
	StaleCounter Counter = iota
	FollowsCounter
)

// NoteSampling records that posts were dropped from a reader's rows at probability keep.
func NoteSampling(ctx context.Context, t Timelines, reader string, keep float64) error {
	h, err := t.Header(ctx, reader)
	if err != nil || h.Sampling.Probability() <= keep {
		return err
	}
	return t.MergeHeader(ctx, reader, feed.Header{Sampling: feed.Sampling{Epoch: h.Sampling.Epoch, Keep: keep}})
}
