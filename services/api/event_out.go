package api

import (
	"net/url"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/events"
)

// The sources of the events that Fanline sends.
const (
	ownSource    = "fanline"
	importSource = "import"
)

// eventNames is a kind of entity's name in an entity id, and the event types that make and undo it.
type eventNames struct{ entity, made, undone string }

func (n eventNames) of(active bool) string {
	if active {
		return n.made
	}
	return n.undone
}

func relationEvents() map[domain.Kind]eventNames {
	return map[domain.Kind]eventNames{
		domain.Follows: {"follow", "Followed", "Unfollowed"}, domain.Mutes: {"mute", "Muted", "Unmuted"}, domain.Blocks: {"block", "Blocked", "Unblocked"},
	}
}

// preferenceEvents leaves out the marker, which is never undone.
func preferenceEvents() map[domain.PreferenceKind]eventNames {
	return map[domain.PreferenceKind]eventNames{
		domain.Lists: {"list", "ListUpdated", "ListDeleted"}, domain.ListMembers: {"member", "ListMemberAdded", "ListMemberRemoved"},
		domain.FollowedTopics: {"topic", "TopicFollowed", "TopicUnfollowed"},
	}
}

func eventsOf(all []events.Event) []*fanlinev1.Event {
	out := make([]*fanlinev1.Event, len(all))
	for i, e := range all {
		if out[i] = eventOf(e.Change); e.Imported {
			out[i].Source = importSource
		}
	}
	return out
}

// eventOf wraps an entity's state in the envelope that changeOf reads.
func eventOf(c domain.Change) *fanlinev1.Event {
	event := func(kind string, stamp domain.Stamp, data *fanlinev1.EventData, entity string, ids ...string) *fanlinev1.Event {
		for _, id := range ids {
			entity += "/" + url.PathEscape(id)
		}
		return &fanlinev1.Event{EntityId: entity, Version: stamp.Version, UpdatedAt: timestamp(stamp.UpdatedAt), EventType: kind, Source: ownSource, Data: data}
	}
	switch p, r, a := c.Post, c.Relation, c.Account; {
	case p != nil && p.Deleted:
		return event("PostDeleted", p.Stamp, &fanlinev1.EventData{Author: p.Author, Id: p.ID, ReplyTo: refOf(p.ReplyTo)}, "post", p.Author, p.ID)
	case p != nil:
		kind := "PostUpdated"
		if c.Create {
			kind = "PostCreated"
		}
		hidden, hiddenAsOf := flagOut(p.Takedown(), p.Stamp)
		return event(kind, p.Stamp, &fanlinev1.EventData{
			Author: p.Author, Id: p.ID, Text: new(p.Text), Attributes: p.Attributes, Hidden: hidden, HiddenAsOf: hiddenAsOf,
			CreatedAt: timestamp(p.CreatedAt), SortTime: timestamp(p.SortTime), RequestHash: p.Request,
			Visibility: visibilityOf(p.Visibility), Audience: p.Audience, Topics: p.Topics, Language: p.Language,
			ReplyTo: refOf(p.ReplyTo), RepostOf: refOf(p.RepostOf), QuoteOf: refOf(p.QuoteOf),
		}, "post", p.Author, p.ID)
	case r != nil:
		names := relationEvents()[r.Kind]
		data := &fanlinev1.EventData{User: r.User, Target: r.Target, Favorite: r.Favorite(), HideReposts: r.HideReposts(), Existed: c.Existed}
		data.ExpiresAt = timestamp(r.Expires)
		return event(names.of(r.Active()), r.Stamp, data, names.entity, r.User, r.Target)
	case c.Preference != nil:
		p := c.Preference
		names, ids, data := preferenceEvents()[p.Kind], []string{p.User, p.Name}, &fanlinev1.EventData{User: p.User}
		switch p.Kind {
		case domain.Lists:
			data.List, data.Exclusive = p.Name, p.Exclusive
		case domain.ListMembers:
			data.List, data.Target, ids = p.List, p.Name, []string{p.User, p.List, p.Name}
		case domain.FollowedTopics:
			data.Topic = p.Name
		case domain.Marker:
			data.Cursor, names, ids = p.Place.String(), eventNames{entity: "marker", made: "MarkerMoved"}, ids[:1]
		}
		return event(names.of(p.Active()), p.Stamp, data, names.entity, ids...)
	case a.Gone():
		return event("UserErased", a.Stamp, &fanlinev1.EventData{User: a.ID}, "user", a.ID)
	default:
		data := &fanlinev1.EventData{User: a.ID}
		private, hidden := a.Flags()
		data.Private, data.PrivateAsOf = flagOut(private, a.Stamp)
		data.Hidden, data.HiddenAsOf = flagOut(hidden, a.Stamp)
		return event("UserUpdated", a.Stamp, data, "user", a.ID)
	}
}

// flagOut returns a flag's value and stamp. It omits a flag that was never set, and a stamp equal to the event's.
func flagOut(f domain.Flag, event domain.Stamp) (*bool, *fanlinev1.Stamp) {
	switch {
	case !f.Named:
		return nil, nil
	case f.Stamp == event:
		return &f.On, nil
	}
	return &f.On, &fanlinev1.Stamp{Version: f.Version, UpdatedAt: timestamp(f.UpdatedAt)}
}
