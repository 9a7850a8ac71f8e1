package importer

import (
	"bufio"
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
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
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

// eventFile is a checked file of events.
type eventFile struct {
	// phases has a byte for each line that is not blank, so that a reading parses only the lines that it sends.
	phases      spool
	sizes       [phaseCount]int64
	hidesCached bool
	examples    []string
	// foreseen also counts the events that are sent although the server is sure to find them invalid.
	foreseen EventCounts
	tally
}

// tally sends batches of events, from several lanes at once, and counts their outcomes.
type tally struct {
	mu     sync.Mutex
	counts EventCounts
}

func checkEvents(text io.Reader) (checked, error) {
	f := new(eventFile)
	for l, err := range lines(text) {
		if err == nil {
			err = f.checkLine(l)
		}
		if err != nil {
			f.close()
			return nil, err
		}
	}
	f.foreseen.Read = f.counts.Read
	return f, nil
}

func (f *eventFile) checkLine(l line) error {
	if !l.ended && !l.tooLong && l.text[0] == '{' && !json.Valid(l.text) {
		return fmt.Errorf("line %d: the file seems to be cut off: it ends, without a newline, in an event that is not valid JSON", l.number)
	}
	f.counts.Read++
	turn := unsendable
	event, _, problem := parseEvent(l)
	if problem != "" {
		f.counts.reject(l.number, problem)
	} else {
		turn, problem = phaseOf(event), evidentFault(event)
		f.sizes[turn]++
		f.hidesCached = f.hidesCached || hidesCachedFact(event)
	}
	if problem != "" {
		f.foreseen.reject(l.number, problem)
	} else if len(f.examples) < maxExamples {
		f.examples = append(f.examples, sentence(event))
	}
	_, err := f.phases.Write([]byte{byte(turn)})
	return err
}

func (f *eventFile) preview() Preview { return Preview{Summary{Events: &f.foreseen}, f.examples} }

func (f *eventFile) close() { f.phases.close() }

func (f *eventFile) send(ctx context.Context, c *client.Client, in *source) (Summary, error) {
	summary := Summary{Events: &f.counts}
	mustWait := f.hidesCached
	for turn := range phaseCount {
		if f.sizes[turn] == 0 {
			continue
		}
		if mustWait && turn != hiding {
			if err := outwaitCaches(ctx, c); err != nil {
				return summary, err
			}
			mustWait = false
		}
		out := startLanes(ctx, maxBatchEvents, func(ctx context.Context, batch []numberedEvent) error { return f.store(ctx, c, batch) })
		if err := errors.Join(f.reread(ctx, in, turn, out), out.finish()); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// reread queues the events of one phase.
func (f *eventFile) reread(ctx context.Context, in *source, turn phase, out *lanes[numberedEvent]) error {
	text, err := in.open(ctx, turn.String())
	if err != nil {
		return err
	}
	kept, err := f.phases.reader()
	if err != nil {
		return err
	}
	phases, left := bufio.NewReader(kept), f.counts.Read
	for l, err := range lines(text) {
		if err != nil {
			return err
		}
		if left--; left < 0 {
			return errChanged
		}
		found, err := phases.ReadByte()
		if err != nil {
			return fmt.Errorf("read a temporary file: %w", err)
		}
		if phase(found) != turn {
			continue
		}
		event, size, problem := parseEvent(l)
		if problem != "" || phaseOf(event) != turn {
			return errChanged
		}
		if !out.add(cmp.Or(event.GetData().GetAuthor(), event.GetData().GetUser()), numberedEvent{l.number, event}, size) {
			return nil
		}
	}
	if left > 0 {
		return errChanged
	}
	return nil
}

// parseEvent returns an event and its encoded size, or why the line cannot be sent. A malformed event that has a
// type is sent: the server reports it invalid, but still applies what it hides.
func parseEvent(l line) (event *fanlinev1.Event, size int, problem string) {
	if !l.tooLong {
		event = apijson.UnmarshalEvent(l.text)
		size = proto.Size(event)
	}
	if l.tooLong || size > maxBatchBytes {
		return nil, 0, fmt.Sprintf("the line is longer than the limit of %d bytes", maxLineBytes)
	}
	if apijson.Fault(event) != "" && event.GetEventType() != "" {
		// What was read of it may not be UTF-8, which would fail its whole batch.
		if _, err := proto.Marshal(event); err == nil {
			return event, size, ""
		}
	}
	if rest, whole := strings.CutPrefix(apijson.Fault(event), "body: "); whole {
		return nil, 0, "the line " + rest
	}
	return event, size, apijson.Fault(event)
}

func (f *tally) store(ctx context.Context, c *client.Client, batch []numberedEvent) error {
	events := make([]*fanlinev1.Event, len(batch))
	for i, row := range batch {
		events[i] = row.event
	}
	results, err := importBatch(ctx, c, events)
	if err != nil {
		return fmt.Errorf("store events from line %d on: %w", batch[0].line, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, result := range results {
		switch result.GetOutcome() {
		case fanlinev1.EventResult_APPLIED:
			f.counts.Applied++
		case fanlinev1.EventResult_DUPLICATE:
			f.counts.Duplicate++
		case fanlinev1.EventResult_STALE:
			f.counts.Stale++
		default:
			f.counts.reject(batch[i].line, result.GetReason())
		}
	}
	return nil
}

// importBatch returns one result for each event.
func importBatch(ctx context.Context, c *client.Client, events []*fanlinev1.Event) ([]*fanlinev1.EventResult, error) {
	got, err := c.Admin.ImportEvents(ctx, &fanlinev1.EventBatch{Events: events})
	if err == nil && len(got.GetResults()) != len(events) {
		err = fmt.Errorf("the server answered %d events with %d results", len(events), len(got.GetResults()))
	}
	return got.GetResults(), err
}

// reject counts an invalid event. Lanes report out of order, so it keeps the lowest lines, not the first to arrive.
func (c *EventCounts) reject(line int, reason string) {
	c.Invalid++
	at, _ := slices.BinarySearchFunc(c.Problems, line, func(p Problem, line int) int { return cmp.Compare(p.Line, line) })
	c.Problems = slices.Insert(c.Problems, at, Problem{line, reason})
	c.Problems = c.Problems[:min(len(c.Problems), maxProblems)]
}
