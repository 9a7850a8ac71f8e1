package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/workload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	listID        = "loadtest"
	eventsPerCall = 250
)

// topicID begins with an account's id, so that on a shared server it has the run's prefix and is no real topic.
func (r *Runner) topicID(topic int) string { return r.Graph.ID(0) + "-" + strconv.Itoa(topic) }

func (r *Runner) topicsOf(op workload.Op) []string {
	if op.Topic == 0 {
		return nil
	}
	return []string{r.topicID(op.Topic)}
}

// SeedFeeds stores the lists and the followed topics that the mix asks for.
func (r *Runner) SeedFeeds(ctx context.Context, feeds workload.Feeds) error {
	const stage = "seeding lists and topics"
	var events []*fanlinev1.Event
	add := func(kind string, data *fanlinev1.EventData) {
		events = append(events, &fanlinev1.Event{EventType: kind, Data: data})
	}
	for owner, members := range r.Population.Lists(feeds) {
		add(client.ListUpdated, &fanlinev1.EventData{User: r.Graph.ID(owner), List: listID})
		for _, member := range members {
			add(client.ListMemberAdded, &fanlinev1.EventData{User: r.Graph.ID(owner), List: listID, Target: r.Graph.ID(member)})
		}
	}
	for reader, topics := range r.Population.FollowedTopics(feeds) {
		for _, topic := range topics {
			add(client.TopicFollowed, &fanlinev1.EventData{User: r.Graph.ID(reader), Topic: r.topicID(topic)})
		}
	}
	if len(events) == 0 {
		return nil
	}
	r.Progress(stage, humanize.Comma(int64(len(events)))+" events")
	if err := Apply(ctx, r.Control, events); err != nil {
		return fmt.Errorf("%s: %w", stage, err)
	}
	return requireDrained(ctx, r.Control, r.Limits.Drain.Std(), stage, r.Progress)
}

// Apply sends events in order, and fails if one is invalid.
func Apply(ctx context.Context, c *client.Client, events []*fanlinev1.Event) error {
	for batch := range slices.Chunk(events, eventsPerCall) {
		reply, err := c.ApplyEvents(ctx, &fanlinev1.EventBatch{Events: batch})
		if err != nil {
			return err
		}
		for i, result := range reply.GetResults() {
			if result.GetOutcome() == fanlinev1.EventResult_INVALID {
				return fmt.Errorf("a %s event is invalid: %s", batch[i].GetEventType(), result.GetReason())
			}
		}
	}
	return nil
}
