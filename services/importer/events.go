package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/apijson"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	maxBatchEvents = 1000
	maxProblems    = 100
)

// EventCounts sum up a file of events. Unless a call failed, Read is the sum of the other counts.
type EventCounts struct {
	Read, Applied, Duplicate, Stale, Invalid int64
	// Problems are the first 100 invalid events, in file order.
	Problems []Problem
}

// Problem says why the event on a line is invalid.
type Problem struct {
	Line   int
	Reason string
}

type numberedEvent struct {
	line  int
	event *fanlinev1.Event
}

// eventImport is the state that the reader and the lanes share.
type eventImport struct {
	client *client.Client
	mu     sync.Mutex
	counts EventCounts
}

func importEvents(ctx context.Context, c *client.Client, text io.Reader) (*EventCounts, error) {
	job := &eventImport{client: c}
	out := startLanes(ctx, maxBatchEvents, job.send)
	fault := job.read(text, out)
	return &job.counts, errors.Join(fault, out.finish())
}

func (j *eventImport) read(text io.Reader, out *lanes[numberedEvent]) error {
	for l, err := range lines(text) {
		if err != nil {
			return err
		}
		// Invalid lines never reach a lane, so a long run of them must look for itself.
		if out.stopped() {
			break
		}
		if !l.ended && !l.tooLong && l.text[0] == '{' && !json.Valid(l.text) {
			return fmt.Errorf("line %d: the file seems to be cut off: it ends, without a newline, in an event that is not valid JSON", l.number)
		}
		j.counts.Read++
		event, size, problem := parseEvent(l)
		if problem != "" {
			j.mu.Lock()
			j.counts.reject(l.number, problem)
			j.mu.Unlock()
			continue
		}
		if !out.add(cmp.Or(event.GetData().GetAuthor(), event.GetData().GetUser()), numberedEvent{l.number, event}, size) {
			break
		}
	}
	return nil
}

// parseEvent returns an event and its encoded size, or why the line cannot be sent.
func parseEvent(l line) (event *fanlinev1.Event, size int, problem string) {
	if !l.tooLong {
		event = apijson.UnmarshalEvent(l.text)
		size = proto.Size(event)
	}
	if l.tooLong || size > maxBatchBytes {
		return nil, 0, fmt.Sprintf("the line is longer than the limit of %d bytes", maxLineBytes)
	}
	if rest, whole := strings.CutPrefix(event.GetMalformed(), "body: "); whole {
		return nil, 0, "the line " + rest
	}
	return event, size, event.GetMalformed()
}

func (j *eventImport) send(ctx context.Context, batch []numberedEvent) error {
	events := make([]*fanlinev1.Event, len(batch))
	for i, row := range batch {
		events[i] = row.event
	}
	got, err := j.client.Admin.ImportEvents(ctx, &fanlinev1.EventBatch{Events: events})
	if err != nil {
		return fmt.Errorf("store events from line %d on: %w", batch[0].line, err)
	}
	if len(got.GetResults()) != len(batch) {
		return fmt.Errorf("the server answered %d events with %d results", len(batch), len(got.GetResults()))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, result := range got.GetResults() {
		switch result.GetOutcome() {
		case fanlinev1.EventResult_APPLIED:
			j.counts.Applied++
		case fanlinev1.EventResult_DUPLICATE:
			j.counts.Duplicate++
		case fanlinev1.EventResult_STALE:
			j.counts.Stale++
		default:
			j.counts.reject(batch[i].line, result.GetReason())
		}
	}
	return nil
}

// reject counts an invalid event. Lanes report out of order, so it keeps the lowest lines, not the first to arrive.
func (c *EventCounts) reject(line int, reason string) {
	c.Invalid++
	at, _ := slices.BinarySearchFunc(c.Problems, line, func(p Problem, line int) int { return cmp.Compare(p.Line, line) })
	c.Problems = slices.Insert(c.Problems, at, Problem{line, reason})
	c.Problems = c.Problems[:min(len(c.Problems), maxProblems)]
}
