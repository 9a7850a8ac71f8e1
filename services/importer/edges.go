package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer/edgelist"
)

const maxBatchEdges = 5000

// FollowCounts sum up an edge list of any kind. Unless a call failed, Read is the sum of the other counts.
type FollowCounts struct {
	// Layout says in one line how the file was read.
	Layout                             string
	Read, Added, Duplicates, SelfLoops int64
	// Overridden counts rows that lose to a live change or an erasure, which an import does not undo.
	Overridden int64
	// LeftOut counts rows that fail --where.
	LeftOut int64
}

// edgeFile is a checked edge list.
type edgeFile struct {
	options  edgelist.Options
	examples []string
	// asEvents and plain count the rows that each of the two calls takes.
	asEvents, plain int64

	mu     sync.Mutex
	counts FollowCounts
}

func checkEdges(text io.Reader, o edgelist.Options) (checked, error) {
	rows, err := edgelist.NewReader(text, o)
	if err != nil {
		return nil, err
	}
	f := &edgeFile{options: o}
	for {
		edge, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			f.counts.Layout, f.counts.LeftOut = rows.Layout(), int64(rows.LeftOut())
			f.counts.Read = f.asEvents + f.plain + f.counts.SelfLoops + f.counts.LeftOut
			return f, nil
		case err != nil:
			return nil, err
		case edge.Follower == edge.Followee:
			f.counts.SelfLoops++
			continue
		case f.needsEvent(edge):
			f.asEvents++
		default:
			f.plain++
		}
		if len(f.examples) < maxExamples {
			f.examples = append(f.examples, sentence(f.event(edge)))
		}
	}
}

// needsEvent reports a row that ImportFollows has no way to state.
func (f *edgeFile) needsEvent(e edgelist.Edge) bool {
	return f.options.Kind() != edgelist.Follows || e.HideReposts
}

// event has no version and no time, so that it loses to every live change.
func (f *edgeFile) event(e edgelist.Edge) *fanlinev1.Event {
	event := &fanlinev1.Event{EventType: "Followed", Data: &fanlinev1.EventData{User: e.Follower, Target: e.Followee, HideReposts: e.HideReposts}}
	switch f.options.Kind() {
	case edgelist.Mutes:
		event.EventType = "Muted"
	case edgelist.Blocks:
		event.EventType = "Blocked"
	}
	return event
}

func (f *edgeFile) preview() Preview { return Preview{Summary{Follows: &f.counts}, f.examples} }

func (f *edgeFile) close() {}

// send stores follows without reposts first, so that a plain repeat of one cannot show the reposts meanwhile.
func (f *edgeFile) send(ctx context.Context, c *client.Client, in *source) (Summary, error) {
	var err error
	if f.asEvents > 0 {
		out := startLanes(ctx, maxBatchEvents, func(ctx context.Context, batch []*fanlinev1.Event) error { return f.storeEvents(ctx, c, batch) })
		err = f.reread(ctx, in, f.asEvents, f.needsEvent, func(e edgelist.Edge) bool {
			return out.add(e.Follower, f.event(e), len(e.Follower)+len(e.Followee))
		})
		err = errors.Join(err, out.finish())
	}
	if f.plain > 0 && err == nil {
		out := startLanes(ctx, maxBatchEdges, func(ctx context.Context, batch []*fanlinev1.Edge) error { return f.storeFollows(ctx, c, batch) })
		err = f.reread(ctx, in, f.plain, func(e edgelist.Edge) bool { return !f.needsEvent(e) }, func(e edgelist.Edge) bool {
			return out.add(e.Follower, &fanlinev1.Edge{Follower: e.Follower, Followee: e.Followee}, len(e.Follower)+len(e.Followee))
		})
		err = errors.Join(err, out.finish())
	}
	return Summary{Follows: &f.counts}, err
}

// reread passes the wanted edges, of which the check found count, to add until that returns false.
func (f *edgeFile) reread(ctx context.Context, in *source, count int64, wanted, add func(edgelist.Edge) bool) error {
	text, err := in.open(ctx, "importing")
	if err != nil {
		return err
	}
	rows, err := edgelist.NewReader(text, f.options)
	if err != nil {
		return err
	}
	for {
		edge, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && count == 0:
			return nil
		case errors.Is(err, io.EOF):
			return errChanged
		case err != nil:
			return err
		case edge.Follower != edge.Followee && wanted(edge):
			if count--; !add(edge) {
				return nil
			}
		}
	}
}

func (f *edgeFile) storeFollows(ctx context.Context, c *client.Client, batch []*fanlinev1.Edge) error {
	got, err := c.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: batch})
	if err != nil {
		return fmt.Errorf("store follows: %w", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts.Added += got.GetAdded()
	f.counts.Duplicates += got.GetDuplicates()
	f.counts.Overridden += got.GetOverridden()
	return nil
}

func (f *edgeFile) storeEvents(ctx context.Context, c *client.Client, batch []*fanlinev1.Event) error {
	results, err := importBatch(ctx, c, batch)
	if err != nil {
		return fmt.Errorf("store %s: %w", f.options.Kind(), err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, result := range results {
		switch result.GetOutcome() {
		case fanlinev1.EventResult_APPLIED:
			f.counts.Added++
		case fanlinev1.EventResult_DUPLICATE:
			f.counts.Duplicates++
		case fanlinev1.EventResult_STALE:
			f.counts.Overridden++
		default:
			return fmt.Errorf("the server refused the row in which %s: %s", sentence(batch[i]), result.GetReason())
		}
	}
	return nil
}
