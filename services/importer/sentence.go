package importer

import (
	"fmt"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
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
		text = fmt.Sprintf("%q posts %q", d.Author, d.Id) + flagWords(d.Hidden, "taken down", "")
	case "PostUpdated":
		text = fmt.Sprintf("%q has the post %q", d.Author, d.Id) + flagWords(d.Hidden, "taken down", "")
	case "PostDeleted":
		text = fmt.Sprintf("%q deletes the post %q", d.Author, d.Id)
	case "UserUpdated":
		text = fmt.Sprintf("%q is updated", d.User) + flagWords(d.Private, "private", "public") + flagWords(d.Hidden, "suspended", "not suspended")
	case "UserErased":
		text = fmt.Sprintf("%q is erased", d.User)
	default:
		if verb, known := relationVerbs[kind]; known {
			text = fmt.Sprintf("%q %s %q", d.User, verb, d.Target) + flagWords(&d.HideReposts, "without reposts", "")
		}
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
	case !isRelation && kind != "UserUpdated" && kind != "UserErased":
		return fmt.Sprintf("eventType: %.64q is not a type of event", kind)
	case d.GetUser() == "":
		return missing("user")
	case isRelation && d.GetTarget() == "":
		return missing("target")
	case isRelation && d.GetTarget() == d.GetUser():
		return "data.target: an account cannot follow, mute or block itself"
	case kind == "UserUpdated" && d.Private == nil && d.Hidden == nil:
		return "data: names neither private nor hidden"
	}
	return ""
}
