package importer

import (
	"fmt"
	"strings"
	"time"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
	"github.com/fanline/fanline/services/importer/edgelist"
)

var relationVerbs = map[string]string{
	"Followed": "follows", "Unfollowed": "no longer follows",
	"Muted": "mutes", "Unmuted": "no longer mutes",
	"Blocked": "blocks", "Unblocked": "no longer blocks",
}

// sentence says what an event states, or is empty if its type is unknown.
func sentence(e *fanlinev1.Event) string {
	d := e.GetData()
	if d == nil {
		d = new(fanlinev1.EventData)
	}
	var text string
	switch kind := e.GetEventType(); kind {
	case "PostCreated":
		text = fmt.Sprintf("%q posts %q", d.Author, d.Id) + postWords(d)
	case "PostUpdated":
		text = fmt.Sprintf("%q has the post %q", d.Author, d.Id) + postWords(d)
	case "PostDeleted":
		text = fmt.Sprintf("%q deletes the post %q", d.Author, d.Id)
	case "UserUpdated":
		text = fmt.Sprintf("%q is updated", d.User) + flagWords(d.Private, "private", "public") + flagWords(d.Hidden, "suspended", "not suspended")
	case "UserErased":
		text = fmt.Sprintf("%q is erased", d.User)
	case "ListCreated", "ListUpdated":
		text = fmt.Sprintf("%q has the list %q", d.User, d.List) + flagWords(&d.Exclusive, "exclusive", "")
	case "ListDeleted":
		text = fmt.Sprintf("%q deletes the list %q", d.User, d.List)
	case "ListMemberAdded":
		text = fmt.Sprintf("%q adds %q to the list %q", d.User, d.Target, d.List)
	case "ListMemberRemoved":
		text = fmt.Sprintf("%q removes %q from the list %q", d.User, d.Target, d.List)
	case "TopicFollowed":
		text = fmt.Sprintf("%q follows the topic %q", d.User, d.Topic)
	case "TopicUnfollowed":
		text = fmt.Sprintf("%q no longer follows the topic %q", d.User, d.Topic)
	case "MarkerMoved":
		text = fmt.Sprintf("%q moves their marker to %q", d.User, d.Cursor)
	default:
		if verb, known := relationVerbs[kind]; known {
			text = fmt.Sprintf("%q %s %q", d.User, verb, d.Target) + flagWords(&d.HideReposts, "without reposts", "")
		}
		if kind == "Muted" && d.ExpiresAt != nil {
			text += " until " + d.ExpiresAt.AsTime().Format(time.RFC3339)
		}
	}
	return text
}

func postWords(d *fanlinev1.EventData) string {
	var text string
	if d.CreatedAt != nil {
		text = " at " + d.CreatedAt.AsTime().Format(time.RFC3339Nano)
	}
	if d.Visibility != fanlinev1.Visibility_VISIBILITY_UNSPECIFIED {
		text += ", " + strings.ToLower(d.Visibility.String())
	}
	if len(d.Audience) > 0 {
		text += fmt.Sprintf(", for %q", d.Audience)
	}
	for i, ref := range []*fanlinev1.PostRef{d.ReplyTo, d.RepostOf, d.QuoteOf} {
		if ref != nil {
			text += fmt.Sprintf(", %s %q by %q", [...]string{"answering", "reposting", "quoting"}[i], ref.Id, ref.Author)
		}
	}
	if len(d.Topics) > 0 {
		text += fmt.Sprintf(", under %q", d.Topics)
	}
	if d.Language != "" {
		text += fmt.Sprintf(", in %q", d.Language)
	}
	text += flagWords(d.Hidden, "taken down", "")
	if d.GetText() != "" {
		text += ": " + edgelist.Show(d.GetText())
	}
	return text
}

func flagWords(flag *bool, set, unset string) string {
	switch {
	case flag != nil && *flag:
		return ", " + set
	case flag != nil && unset != "":
		return ", " + unset
	}
	return ""
}

// evidentFault is why the server will find an event invalid, if that is plain without the server's own checks.
func evidentFault(e *fanlinev1.Event) string {
	d := e.GetData()
	missing := func(field string) string { return "data." + field + ": is missing" }
	_, isRelation := relationVerbs[e.GetEventType()]
	switch kind := e.GetEventType(); {
	case apijson.Fault(e) != "":
		return apijson.Fault(e)
	case kind == "PostCreated" || kind == "PostUpdated" || kind == "PostDeleted":
		if d.GetAuthor() == "" {
			return missing("author")
		}
		if d.GetId() == "" {
			return missing("id")
		}
	case sentence(&fanlinev1.Event{EventType: kind}) == "":
		return fmt.Sprintf("eventType: %.64q is not a type of event", kind)
	case d.GetUser() == "":
		return missing("user")
	case strings.HasPrefix(kind, "List") && d.GetList() == "":
		return missing("list")
	case strings.HasPrefix(kind, "Topic") && d.GetTopic() == "":
		return missing("topic")
	case kind == "MarkerMoved" && d.GetCursor() == "":
		return missing("cursor")
	case (isRelation || strings.HasPrefix(kind, "ListMember")) && d.GetTarget() == "":
		return missing("target")
	case isRelation && d.GetTarget() == d.GetUser():
		return "data.target: an account cannot follow, mute or block itself"
	case kind == "UserUpdated" && d.Private == nil && d.Hidden == nil:
		return "data: names neither private nor hidden"
	}
	return ""
}
