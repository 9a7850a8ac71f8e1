package client_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// contendingEvents draws from so few entities and stamps that ties are common.
func contendingEvents(random *rand.Rand, n int) []*fanlinev1.Event {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	flip := func() bool { return random.IntN(2) == 0 }
	day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	var events []*fanlinev1.Event
	for range n {
		e := &fanlinev1.Event{Version: random.Int64N(2), UpdatedAt: timestamppb.New(day.AddDate(0, 0, random.IntN(2)))}
		user := random.IntN(12)
		id, target := fmt.Sprint("u", user), fmt.Sprint("u", (user+1+random.IntN(2))%12)
		switch roll := random.IntN(100); {
		case roll < 3:
			e.EventType, e.Data = client.PostDeleted, &fanlinev1.EventData{Author: id, Id: "1"}
		case roll < 40:
			e.EventType = pick(client.PostCreated, client.PostUpdated)
			e.Data = &fanlinev1.EventData{
				Author: id, Id: pick("1", "2"), Text: new(pick("a", "b")), Attributes: pick("", `{"k":1}`),
				Hidden: new(flip()), CreatedAt: timestamppb.New(day),
			}
		case roll < 60:
			e.EventType, e.Data = client.Followed, &fanlinev1.EventData{User: id, Target: target, Favorite: flip(), HideReposts: flip()}
		case roll < 85:
			e.EventType = pick(client.Unfollowed, client.Muted, client.Unmuted, client.Blocked, client.Unblocked)
			e.Data = &fanlinev1.EventData{User: id, Target: target}
		default:
			e.EventType, e.Data = client.UserUpdated, &fanlinev1.EventData{User: id, Private: new(flip()), Hidden: new(flip())}
		}
		events = append(events, e)
	}
	events[n*3/4] = &fanlinev1.Event{EventType: client.UserErased, UpdatedAt: timestamppb.New(day), Data: &fanlinev1.EventData{User: "u3"}}
	return events
}

func replicaOf(events []*fanlinev1.Event) *client.Replica {
	var r client.Replica
	for _, e := range events {
		r.Apply(e)
	}
	return &r
}

// assertSameState ignores what the rule does: labels, and whether a post is called created or updated.
func assertSameState(t *testing.T, name string, got, want *client.Replica) {
	t.Helper()
	describe := func(e *fanlinev1.Event) string {
		d, eventType := e.GetData(), e.GetEventType()
		if eventType == client.PostCreated {
			eventType = client.PostUpdated
		}
		return fmt.Sprintln(eventType, e.GetVersion(), e.GetUpdatedAt().AsTime(), d.GetText(), d.GetAttributes(),
			d.GetHidden(), d.GetPrivate(), d.GetFavorite(), d.GetHideReposts())
	}
	keys := maps.Collect(got.All())
	maps.Insert(keys, want.All())
	for key := range keys {
		if a, b := describe(got.Get(key)), describe(want.Get(key)); a != b {
			t.Errorf("%s: %v is\n%swant\n%s", name, key, a, b)
		}
	}
}

func TestAReplicaEndsInOneStateWhateverTheOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	events := contendingEvents(random, 600)
	want := replicaOf(events)
	for range 20 {
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		assertSameState(t, "shuffled", replicaOf(events), want)
	}
	if slices.ContainsFunc(events, want.Apply) {
		t.Error("a repeated event changed the replica")
	}
	for key := range want.All() {
		if key.Kind != client.KindUser && (key.User == "u3" || key.ID == "u3") {
			t.Errorf("%v outlived its account", key)
		}
	}
}

func TestAReplicaAgreesWithTheServerAndResumesItsFeed(t *testing.T) {
	c, ctx := connect(t, servertest.Embedded(t), client.Options{Timeout: time.Minute}), t.Context()
	events := contendingEvents(rand.New(rand.NewPCG(2, 2)), 600)
	var (
		fed   client.Replica
		token string
	)
	for half := range slices.Chunk(events, 300) {
		for _, result := range must(c.ApplyEvents(ctx, &fanlinev1.EventBatch{Events: half}))(t).GetResults() {
			if result.GetOutcome() == fanlinev1.EventResult_INVALID {
				t.Fatal(result.GetReason())
			}
		}
		must(c.WaitDrained(ctx))(t)
		token = readFeedToThePresent(t, c, token, &fed)
	}
	// A replica takes whole states, as the server sends them. In those, a flag that is on has won any tie.
	for _, a := range events {
		for _, b := range events {
			keyA, _ := client.KeyOf(a)
			if keyB, _ := client.KeyOf(b); keyA == keyB && a.GetVersion() == b.GetVersion() && a.GetUpdatedAt().GetSeconds() == b.GetUpdatedAt().GetSeconds() {
				if a.Data.Hidden != nil && b.GetData().GetHidden() {
					a.Data.Hidden = new(true)
				}
				if a.Data.Private != nil && b.GetData().GetPrivate() {
					a.Data.Private = new(true)
				}
			}
		}
	}
	exported := slices.DeleteFunc(collect(t, c.Export(ctx, "")), func(e *fanlinev1.Event) bool { return e.GetData().GetAuthor() == "marker" })
	assertSameState(t, "export", replicaOf(exported), replicaOf(events))
	assertSameState(t, "feed", &fed, replicaOf(events))
}

// readFeedToThePresent reads up to a marker, because the feed runs a little behind the writes.
func readFeedToThePresent(t *testing.T, c *client.Client, token string, into *client.Replica) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	marker := must(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "marker", Text: "end"}))(t)
	var reached bool
	for page, err := range c.Changes(ctx, client.ChangesOptions{Token: token, PageSize: 40, Poll: 20 * time.Millisecond}) {
		for _, e := range must(page, err)(t).GetEvents() {
			if e.GetData().GetAuthor() != "marker" {
				into.Apply(e)
			}
			reached = reached || e.GetData().GetId() == marker.GetId()
		}
		if token = page.GetNextPageToken(); reached {
			break
		}
	}
	return token
}
