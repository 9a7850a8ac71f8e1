package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"

	"github.com/fanline/fanline/internal/feed"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// relationEvents returns the event types that make and undo each kind of relation.
func relationEvents() map[feed.Kind][2]string {
	return map[feed.Kind][2]string{
		feed.Follows: {"Followed", "Unfollowed"}, feed.Mutes: {"Muted", "Unmuted"}, feed.Blocks: {"Blocked", "Unblocked"},
	}
}

// changeOf checks an event and returns the state that it carries. Only history may say where a post sorts, and
// which call created it.
func changeOf(e *fanlinev1.Event, history bool) (feed.Change, error) {
	if e.GetMalformed() != "" {
		return feed.Change{}, errors.New(e.GetMalformed())
	}
	updatedAt, err := microsOf("updatedAt", e.GetUpdatedAt())
	if err = cmp.Or(checkVersion(e.GetVersion()), err); err != nil {
		return feed.Change{}, err
	}
	stamp, data := feed.Stamp{Version: e.GetVersion(), UpdatedAt: updatedAt}, e.GetData()
	switch e.GetEventType() {
	case "PostCreated", "PostUpdated":
		post, err := postIn(data, stamp, history)
		return feed.Change{Post: post}, inData(err)
	case "PostDeleted":
		key, err := keyIn(data)
		return feed.Change{Post: &feed.Post{PostKey: key, Stamp: stamp, Deleted: true}}, inData(err)
	case "UserUpdated":
		account := &feed.Account{ID: data.GetUser(), Stamp: stamp, Private: data.GetPrivate(), Hidden: data.GetHidden()}
		return feed.Change{Account: account}, feed.CheckID("data.user", account.ID)
	case "UserErased":
		return feed.Change{Account: &feed.Account{ID: data.GetUser(), Stamp: stamp, State: feed.Erasing}}, feed.CheckID("data.user", data.GetUser())
	}
	for kind, types := range relationEvents() {
		if active := e.GetEventType() == types[0]; active || e.GetEventType() == types[1] {
			key := feed.RelationKey{Kind: kind, User: data.GetUser(), Target: data.GetTarget()}
			link := feed.NewLink(kind, stamp, active, data.GetFavorite(), data.GetHideReposts())
			return feed.Change{Relation: &feed.Relation{RelationKey: key, Link: link}}, key.Check("data.")
		}
	}
	return feed.Change{}, fmt.Errorf("eventType: %.64q is none of PostCreated, PostUpdated, PostDeleted, Followed, Unfollowed, "+
		"Muted, Unmuted, Blocked, Unblocked, UserUpdated and UserErased", e.GetEventType())
}

func inData(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data.%w", err)
}

func keyIn(data *fanlinev1.EventData) (feed.PostKey, error) {
	return feed.PostKey{Author: data.GetAuthor(), ID: data.GetId()}, cmp.Or(feed.CheckID("author", data.GetAuthor()), feed.CheckID("id", data.GetId()))
}

func postIn(data *fanlinev1.EventData, stamp feed.Stamp, history bool) (*feed.Post, error) {
	key, badKey := keyIn(data)
	createdAt, badCreatedAt := microsOf("createdAt", data.GetCreatedAt())
	sortTime, badSortTime := microsOf("sortTime", data.GetSortTime())
	request, badRequest := data.GetRequestHash(), checkOptionalID("requestHash", data.GetRequestHash())
	if !history {
		sortTime, badSortTime, request, badRequest = 0, nil, "", nil
	}
	post := &feed.Post{
		PostKey: key, Stamp: stamp, Text: data.GetText(), Attributes: data.GetAttributes(), Hidden: data.GetHidden(),
		CreatedAt: cmp.Or(createdAt, stamp.UpdatedAt), SortTime: sortTime, Request: request,
		ReplyTo: keyOf(data.GetReplyTo()), RepostOf: keyOf(data.GetRepostOf()), QuoteOf: keyOf(data.GetQuoteOf()),
	}
	return post, cmp.Or(badKey, badCreatedAt, badSortTime, badRequest, post.Check())
}

// eventOf wraps an entity's state in the envelope that changeOf reads.
func eventOf(c feed.Change) *fanlinev1.Event {
	event := func(kind string, stamp feed.Stamp, data *fanlinev1.EventData, entity string, ids ...string) *fanlinev1.Event {
		for _, id := range ids {
			entity += "/" + url.PathEscape(id)
		}
		return &fanlinev1.Event{EntityId: entity, Version: stamp.Version, UpdatedAt: timestamp(stamp.UpdatedAt), EventType: kind, Source: "fanline", Data: data}
	}
	switch p, r, a := c.Post, c.Relation, c.Account; {
	case p != nil && p.Deleted:
		return event("PostDeleted", p.Stamp, &fanlinev1.EventData{Author: p.Author, Id: p.ID}, "post", p.Author, p.ID)
	case p != nil:
		kind := "PostUpdated"
		if c.Create {
			kind = "PostCreated"
		}
		return event(kind, p.Stamp, &fanlinev1.EventData{
			Author: p.Author, Id: p.ID, Text: new(p.Text), Attributes: p.Attributes, Hidden: new(p.Hidden),
			CreatedAt: timestamp(p.CreatedAt), SortTime: timestamp(p.SortTime), RequestHash: p.Request,
			ReplyTo: refOf(p.ReplyTo), RepostOf: refOf(p.RepostOf), QuoteOf: refOf(p.QuoteOf),
		}, "post", p.Author, p.ID)
	case r != nil:
		kind := relationEvents()[r.Kind][1]
		if r.Active() {
			kind = relationEvents()[r.Kind][0]
		}
		data := &fanlinev1.EventData{User: r.User, Target: r.Target, Favorite: r.Favorite(), HideReposts: r.HideReposts()}
		return event(kind, r.Stamp, data, [...]string{feed.Follows: "follow", feed.Mutes: "mute", feed.Blocks: "block"}[r.Kind], r.User, r.Target)
	case a.Gone():
		return event("UserErased", a.Stamp, &fanlinev1.EventData{User: a.ID}, "user", a.ID)
	default:
		return event("UserUpdated", a.Stamp, &fanlinev1.EventData{User: a.ID, Private: new(a.Private), Hidden: new(a.Hidden)}, "user", a.ID)
	}
}
