//go:build linux

package faults

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store/cqlstore"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// neighbours is how many accounts each account deals with, beside the large ones.
const neighbours = 8

func topics() []string { return []string{"t1", "t2", "t3"} }

// writer is one client, and the only one that writes for its accounts.
type writer struct {
	*run
	api      *client.Client
	random   *rand.Rand
	accounts []int // indexes into run.readers
	// versioned writers number their writes and also send events. The others leave the order to the server's clocks.
	versioned bool
	version   int64
	retried   bool
	repeat    *fanlinev1.Event // an earlier event, to send again
}

func (r *run) newWriter(n int, versioned bool) *writer {
	w := &writer{run: r, random: rand.New(rand.NewPCG(r.seed, uint64(n))), versioned: versioned}
	w.api = client.Wrap(r.balancer, client.Options{APIKey: apiKey, OnRetry: func(string, error, time.Duration) { w.retried = true }})
	return w
}

// step makes one call's worth of changes, and often reads what one of their accounts then sees.
func (w *writer) step(ctx context.Context) error {
	events := []*fanlinev1.Event{w.invent()}
	var err error
	if w.versioned && w.random.IntN(3) == 0 {
		for range w.plan.batch - 1 {
			if e := w.invent(); !slices.ContainsFunc(events, func(o *fanlinev1.Event) bool { return keyOf(o) == keyOf(e) }) {
				events = append(events, e)
			}
		}
		err = w.sendEvents(ctx, events)
	} else {
		err = w.sendDirect(ctx, events[0])
	}
	key := keyOf(events[0])
	switch {
	case err != nil || key.Kind == client.KindPost && w.random.IntN(3) > 0:
		return err
	case key.Kind == client.KindBlock && w.random.IntN(2) == 0:
		return w.read(ctx, key.ID)
	}
	return w.read(ctx, key.User)
}

func (w *writer) event(kind string, data *fanlinev1.EventData) *fanlinev1.Event {
	w.version++
	return &fanlinev1.Event{EventType: kind, Version: w.version, UpdatedAt: timestamppb.Now(), Data: data}
}

func (w *writer) newPost(author string) *fanlinev1.Event {
	id := fmt.Sprint("p", w.version)
	return w.event(client.PostCreated, &fanlinev1.EventData{Author: author, Id: id, Text: new("text of " + id)})
}

func (w *writer) invent() *fanlinev1.Event {
	at := w.accounts[w.random.IntN(len(w.accounts))]
	user, other := w.readers[at], w.readers[(at+1+w.random.IntN(neighbours))%len(w.readers)]
	oneIn := func(n int) bool { return w.random.IntN(n) == 0 }
	relate := func(on bool, made, undone string) *fanlinev1.Event {
		if !on {
			return w.event(undone, &fanlinev1.EventData{User: user, Target: other})
		}
		follow := made == client.Followed
		return w.event(made, &fanlinev1.EventData{User: user, Target: other, Favorite: follow && oneIn(5), HideReposts: follow && oneIn(5)})
	}
	switch dice := w.random.IntN(100); {
	case dice < 15:
		if oneIn(8) {
			other = w.large[w.random.IntN(len(w.large))]
		}
		return relate(!oneIn(3), client.Followed, client.Unfollowed)
	case dice < 19:
		return relate(oneIn(4), client.Muted, client.Unmuted)
	case dice < 23:
		return relate(oneIn(4), client.Blocked, client.Unblocked)
	case dice < 27:
		return w.event(client.UserUpdated, &fanlinev1.EventData{User: user, Private: new(oneIn(4)), Hidden: new(oneIn(6))})
	case dice < 45:
		old := w.ledger.recentPost(user, w.random.IntN(5))
		if old == nil || old.GetEventType() == client.PostDeleted {
			break
		}
		if old.GetData().GetRepostOf() != nil || oneIn(3) {
			return w.event(client.PostDeleted, &fanlinev1.EventData{Author: user, Id: old.GetData().GetId()})
		}
		data := proto.CloneOf(old.GetData())
		data.Text, data.Hidden = new(fmt.Sprint("edit ", w.version)), new(oneIn(3))
		if oneIn(4) {
			data.Visibility = max(data.GetVisibility(), w.narrow())
		}
		return w.event(client.PostUpdated, data)
	case dice < 57:
		old := w.ledger.recentPost(other, w.random.IntN(5))
		if old.GetData().GetText() == "" { // none, deleted or a repost
			break
		}
		e, ref := w.labelled(w.newPost(user), other), &fanlinev1.PostRef{Author: other, Id: old.GetData().GetId()}
		switch dice % 3 {
		case 0:
			e.Data.ReplyTo = ref
		case 1:
			e.Data.QuoteOf = ref
		default:
			e.Data.RepostOf, e.Data.Text = ref, nil
		}
		return e
	case dice < 67:
		return w.preference(user, other)
	}
	return w.labelled(w.newPost(user), w.readers[(at+len(w.readers)-1-w.random.IntN(neighbours))%len(w.readers)])
}

func (w *writer) narrow() fanlinev1.Visibility {
	return []fanlinev1.Visibility{fanlinev1.Visibility_FOLLOWERS, fanlinev1.Visibility_DIRECT}[w.random.IntN(2)]
}

// labelled gives some new posts a topic, and narrows some to their followers or to one addressee.
func (w *writer) labelled(e *fanlinev1.Event, addressee string) *fanlinev1.Event {
	if w.random.IntN(5) == 0 {
		e.Data.Topics = []string{topics()[w.random.IntN(len(topics()))]}
	}
	if w.random.IntN(5) == 0 {
		e.Data.Visibility, e.Data.Audience = w.narrow(), []string{addressee}
	}
	return e
}

// preference changes a user's list, its members, their followed topics or their marker.
func (w *writer) preference(user, other string) *fanlinev1.Event {
	either := func(made, undone string) string { return []string{made, made, undone}[w.random.IntN(3)] }
	switch dice := w.random.IntN(8); {
	case dice < 1: // places only rise, so a direct call and an event have the same effect
		place := domain.Cursor{Time: domain.MicrosOf(time.Now())}
		return w.event(client.MarkerMoved, &fanlinev1.EventData{User: user, Cursor: place.String()})
	case dice < 3:
		return w.event(either(client.TopicFollowed, client.TopicUnfollowed), &fanlinev1.EventData{User: user, Topic: topics()[w.random.IntN(len(topics()))]})
	case dice < 4, !w.ledger.written(listKey(user)):
		return w.event(client.ListUpdated, &fanlinev1.EventData{User: user, List: ownList, Exclusive: w.random.IntN(2) == 0})
	}
	return w.event(either(client.ListMemberAdded, client.ListMemberRemoved), &fanlinev1.EventData{User: user, List: ownList, Target: other})
}

func (w *writer) sendEvents(ctx context.Context, events []*fanlinev1.Event) error {
	writes := make([]*write, len(events))
	// A post from before the slowest clock sorts at its createdAt.
	created := time.Now().Add(-cqlstore.MaxSkew).Truncate(time.Microsecond)
	// An embedded server whose clock stepped back falls behind by any amount, but never behind a time that it has given.
	if latest := time.UnixMicro(w.serverTime.Load()); w.cluster == nil && latest.Before(created) {
		created = latest
	}
	for i, e := range events {
		if e.GetEventType() == client.PostCreated {
			e.Data.CreatedAt = timestamppb.New(created)
		}
		writes[i] = w.ledger.send(e, time.Now())
	}
	if w.repeat != nil {
		events = append(events, w.repeat)
	}
	w.repeat = events[0]
	var results *fanlinev1.EventResults
	if err := w.insist(ctx, func() (err error) {
		results, err = w.api.ApplyEvents(ctx, &fanlinev1.EventBatch{Events: events})
		return err
	}); err != nil {
		return fmt.Errorf("apply events: %w", err)
	}
	for i, written := range writes {
		if result := results.GetResults()[i]; result.GetOutcome() != fanlinev1.EventResult_APPLIED && result.GetOutcome() != fanlinev1.EventResult_DUPLICATE {
			return fmt.Errorf("the newest event of %v got %v", keyOf(written.event), result)
		}
		w.ledger.ack(written, time.Now(), domain.MicrosOf(created))
	}
	w.byEvent.Add(int64(len(writes)))
	return nil
}

func (w *writer) sendDirect(ctx context.Context, e *fanlinev1.Event) error {
	var written *write
	var post *fanlinev1.Post
	sent := time.Now()
	if e.GetEventType() == client.PostCreated && e.GetData().GetRepostOf() == nil && w.random.IntN(3) == 0 {
		e.Data.Id, e.Data.Text = "", new(unnamed+e.GetData().GetText())
	} else {
		written = w.ledger.send(e, sent)
	}
	w.retried = false
	if err := w.insist(ctx, func() (err error) {
		post, err = w.call(ctx, e)
		return err
	}); err != nil {
		return fmt.Errorf("write %v as %s: %w", keyOf(e), describe(e), err)
	}
	if written == nil {
		e.Data.Id = post.GetId()
		written = w.ledger.send(e, sent)
	}
	w.ledger.ack(written, time.Now(), entryOf(post).Time)
	if w.direct.Add(1); post != nil {
		w.serverTime.Store(int64(entryOf(post).Time))
	}
	// An attempt that got no answer may be applied later, with a fast clock's stamp. Only a version, or waiting out the
	// skew, puts the next write after it.
	if w.retried && !w.versioned && w.cluster != nil {
		sleep(ctx, cqlstore.MaxSkew)
	}
	return nil
}

// call makes the direct call that has an event's effect, and returns the post if it creates one.
func (w *writer) call(ctx context.Context, e *fanlinev1.Event) (post *fanlinev1.Post, err error) {
	var version *int64
	if w.versioned {
		version = new(e.GetVersion())
	}
	d := e.GetData()
	user := cmp.Or(d.GetAuthor(), d.GetUser())
	relation := &fanlinev1.RelationRequest{User: user, Target: d.GetTarget(), Version: version}
	member := &fanlinev1.ListMemberRequest{User: user, List: d.GetList(), Target: d.GetTarget(), Version: version}
	topic := &fanlinev1.TopicRequest{User: user, Topic: d.GetTopic(), Version: version}
	switch e.GetEventType() {
	case client.PostCreated:
		post, err = w.api.CreatePost(ctx, &fanlinev1.CreatePostRequest{
			User: user, Id: d.GetId(), RequestId: fmt.Sprint("request-", e.GetVersion()), Text: d.GetText(), Version: version,
			ReplyTo: d.GetReplyTo(), RepostOf: d.GetRepostOf(), QuoteOf: d.GetQuoteOf(),
			Visibility: d.GetVisibility(), Audience: d.GetAudience(), Topics: d.GetTopics(),
		})
	case client.PostUpdated:
		_, err = w.api.UpdatePost(ctx, &fanlinev1.UpdatePostRequest{
			User: user, Id: d.GetId(), Text: d.Text, Hidden: new(d.GetHidden()), Visibility: d.GetVisibility(), Version: version,
		})
	case client.PostDeleted:
		_, err = w.api.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: user, Id: d.GetId(), Version: version})
	case client.Followed:
		_, err = w.api.Follow(ctx, &fanlinev1.FollowRequest{
			User: user, Target: d.GetTarget(), Favorite: d.GetFavorite(), HideReposts: d.GetHideReposts(), Version: version,
		})
	case client.Unfollowed:
		_, err = w.api.Unfollow(ctx, relation)
	case client.Muted:
		_, err = w.api.Mute(ctx, relation)
	case client.Unmuted:
		_, err = w.api.Unmute(ctx, relation)
	case client.Blocked:
		_, err = w.api.Block(ctx, relation)
	case client.Unblocked:
		_, err = w.api.Unblock(ctx, relation)
	case client.ListUpdated:
		_, err = w.api.PutList(ctx, &fanlinev1.PutListRequest{User: user, List: d.GetList(), Exclusive: d.GetExclusive(), Version: version})
	case client.ListMemberAdded:
		_, err = w.api.AddListMember(ctx, member)
	case client.ListMemberRemoved:
		_, err = w.api.RemoveListMember(ctx, member)
	case client.TopicFollowed:
		_, err = w.api.FollowTopic(ctx, topic)
	case client.TopicUnfollowed:
		_, err = w.api.UnfollowTopic(ctx, topic)
	case client.MarkerMoved:
		_, err = w.api.SetMarker(ctx, &fanlinev1.SetMarkerRequest{User: user, Cursor: d.GetCursor()})
	case client.UserUpdated:
		_, err = w.api.UpdateUser(ctx, &fanlinev1.UpdateUserRequest{User: user, Private: new(d.GetPrivate()), Hidden: new(d.GetHidden()), Version: version})
	case client.UserErased:
		_, err = w.api.EraseUser(ctx, &fanlinev1.EraseUserRequest{User: user, Version: version})
	}
	return post, err
}
