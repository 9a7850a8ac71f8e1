package apijson

import (
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// UnmarshalEvent reads an event. It ignores fields that it does not know, and the form of those that the event's type
// does not use: a numeric id in a user's row must not void the flags beside it. It marks an event that it cannot read
// as Malformed, so that one bad event does not fail its neighbours.
func UnmarshalEvent(b []byte) *fanlinev1.Event {
	event := new(fanlinev1.Event)
	err := decodeObject(b, event.ProtoReflect(), "", func(path string, field protoreflect.FieldDescriptor) bool {
		switch path {
		case "":
			return !slices.Contains([]string{"entityId", "source", "malformed"}, field.JSONName())
		case "data":
			return uses(typeOf(b), field.JSONName())
		}
		return true
	})
	if err != nil {
		return &fanlinev1.Event{Malformed: err.Error()}
	}
	event.Malformed = ""
	return event
}

func typeOf(event []byte) string {
	var envelope struct {
		Camel string `json:"eventType"`
		Snake string `json:"event_type"`
	}
	_ = json.Unmarshal(event, &envelope) // a type that is no string is reported on its own
	return envelope.Camel + envelope.Snake
}

// uses reports whether events of a type use a field of data.
func uses(eventType, field string) bool {
	among := func(names ...string) bool { return slices.Contains(names, field) }
	switch eventType {
	case "PostCreated", "PostUpdated":
		return !among("user", "target", "favorite", "hideReposts", "private")
	case "PostDeleted":
		return among("author", "id")
	case "UserUpdated":
		return among("user", "private", "hidden")
	case "UserErased":
		return among("user")
	case "Followed":
		return among("user", "target", "favorite", "hideReposts")
	}
	return among("user", "target")
}
