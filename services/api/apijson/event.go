package apijson

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// UnmarshalEvent reads an event. It ignores fields that it does not know, and the form of those that the event's type
// does not use: a date in a user's row must not void the flags beside it.
//
// An event has a Fault, and keeps all that could be read of it, if it needs a field that is unreadable, or if ignoring
// a field might show a post or account to more people than its sender meant.
func UnmarshalEvent(b []byte) *fanlinev1.Event {
	type skipped struct {
		path, name string
		value      []byte
		cause      error
	}
	var all []skipped
	event := new(fanlinev1.Event)
	err := decodeObject(b, event.ProtoReflect(), "", func(path, name string, value []byte, cause error) {
		all = append(all, skipped{path, name, value, cause})
	})
	if err != nil {
		return withFault(new(fanlinev1.Event), err)
	}
	shows := slices.Contains([]string{"PostCreated", "PostUpdated", "UserUpdated"}, event.GetEventType())
	for _, s := range all {
		if s.cause != nil && uses(event.GetEventType(), s.path, s.name) {
			return withFault(event, s.cause)
		}
		if name := audienceField(s.name, s.value); shows && name != "" {
			return withFault(event, IgnoredAudience(strings.TrimPrefix(s.path+"."+name, ".")))
		}
		if event.GetEventType() == "Followed" && notYetGranted.MatchString(s.name+":"+string(s.value)) {
			return withFault(event, fmt.Errorf("%.200s: seems to say that the follow is not granted, and Fanline would ignore it; "+
				"send Followed only once it is", strings.TrimPrefix(s.path+"."+s.name, ".")))
		}
	}
	return event
}

// faultTag starts an unknown field with the number that Event reserves. A fault kept there stays with its event in a
// batch, also when the importer sends that on by gRPC, and is no part of the public schema.
const faultTag = 7<<3 | byte(protowire.BytesType)

func withFault(event *fanlinev1.Event, cause error) *fanlinev1.Event {
	event.ProtoReflect().SetUnknown(protowire.AppendString([]byte{faultTag}, cause.Error()))
	return event
}

// Fault returns why UnmarshalEvent found an event malformed, or "" if it did not.
func Fault(event *fanlinev1.Event) (cause string) {
	if unknown := event.ProtoReflect().GetUnknown(); len(unknown) > 0 && unknown[0] == faultTag {
		cause, _ = protowire.ConsumeString(unknown[1:])
	}
	return cause
}

// IgnoredAudience is the fault of an event with a field that Fanline does not act on, and that seems to say who may see it.
func IgnoredAudience(field string) error {
	return fmt.Errorf("%.200s: seems to say who may see this, and Fanline would ignore it; "+
		"it knows only hidden, visibility and audience for a post, and private and hidden for an account", field)
}

// audienceWords match a name that has been reduced to lower-case letters.
var audienceWords = regexp.MustCompile(`privat|privac|hidd?en|^(is)?hide$|visib|audience|(^|[^b])locked|protected|unlisted|suspended|takendown|followersonly|^(is)?public$`)

// notYetGranted matches the name, a colon and the value of a field that marks a request to follow. Taken for a follow,
// that would open a private account.
var notYetGranted = regexp.MustCompile(`(?i)^(\w*(status|state):"(pending|requested|rejected|denied|declined)"|` +
	`(is_?)?(pending|requested):(true|1)|(is_?)?(accepted|approved):(false|0))$`)

// audienceField returns the name of a field, or the path of one within its value, that speaks of who may see.
func audienceField(name string, value []byte) string {
	var decoded any
	_ = json.Unmarshal(value, &decoded) // a value too deep to decode has only its name checked
	return audiencePath(name, decoded)
}

func audiencePath(name string, value any) string {
	letters := strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	if audienceWords.MatchString(letters) {
		return name
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if path := audiencePath(key, value[key]); path != "" {
				return fmt.Sprintf("%.200s", name+"."+path)
			}
		}
	case []any:
		for _, item := range value {
			if path := audiencePath("", item); path != "" {
				return fmt.Sprintf("%.200s", name+path)
			}
		}
	}
	return ""
}

// uses reports whether events of a type use a field of the object at path.
func uses(eventType, path, field string) bool {
	among := func(names ...string) bool { return slices.Contains(names, field) }
	if path == "" {
		return !among("entityId", "source")
	}
	if path != "data" {
		field, _, _ = strings.Cut(strings.TrimPrefix(path, "data."), ".")
	}
	switch eventType {
	case "PostCreated", "PostUpdated":
		return !among("user", "target", "favorite", "hideReposts", "private", "privateAsOf", "existed",
			"expiresAt", "list", "exclusive", "topic", "cursor", "rewind")
	case "PostDeleted":
		return among("author", "id")
	case "UserUpdated":
		return among("user", "private", "hidden", "privateAsOf", "hiddenAsOf")
	case "UserErased":
		return among("user")
	case "Followed":
		return among("user", "target", "favorite", "hideReposts")
	case "Muted":
		return among("user", "target", "expiresAt")
	case "ListCreated", "ListUpdated":
		return among("user", "list", "exclusive")
	case "ListDeleted":
		return among("user", "list")
	case "ListMemberAdded", "ListMemberRemoved":
		return among("user", "list", "target")
	case "TopicFollowed", "TopicUnfollowed":
		return among("user", "topic")
	case "MarkerMoved":
		return among("user", "cursor", "rewind")
	}
	return among("user", "target")
}
