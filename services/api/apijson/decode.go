package apijson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Unmarshal reads a message. A failure is a *domain.Error that names the field. An unknown field is a failure, except
// inside an event.
func Unmarshal(b []byte, m proto.Message) error {
	return decodeObject(b, m.ProtoReflect(), "", nil)
}

// skip is called for each field that is unknown (cause is nil) or unreadable, and decoding goes on without that field.
// If skip is nil, such a field fails the decoding.
type skip func(path, name string, value []byte, cause error)

func decodeObject(b []byte, m protoreflect.Message, path string, skip skip) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(b, &object); err != nil {
		return notJSON(path, "an object", err)
	}
	fields := m.Descriptor().Fields()
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field, shown := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name)), name
		if field == nil {
			shown = fmt.Sprintf("%.64s", name)
		}
		at := strings.TrimPrefix(path+"."+shown, ".")
		if field != nil && field.IsList() && emptyList.Match(object[name]) {
			if clears := fields.ByName("clear_" + field.Name()); clears != nil { // a patch that removes them
				m.Set(clears, protoreflect.ValueOfBool(true))
			}
		}
		switch {
		case field == nil && skip == nil:
			return domain.InvalidField("UNKNOWN_FIELD", at, "is not a field of this call")
		case field == nil:
			skip(path, name, object[name], nil)
		case bytes.Equal(object[name], []byte("null")):
			if field.Name() == attributes && field.HasPresence() { // a patch that removes them
				m.Set(field, protoreflect.ValueOfString(""))
			}
		default:
			value, err := m.NewField(field), error(nil)
			if field.IsList() {
				err = decodeList(object[name], value.List(), field, at)
			} else {
				value, err = decodeValue(object[name], value, field, at, skip)
			}
			switch {
			case err == nil:
				m.Set(field, value)
			case skip == nil:
				return err
			default:
				skip(path, field.JSONName(), object[name], err)
			}
		}
	}
	return nil
}

func decodeList(b []byte, list protoreflect.List, field protoreflect.FieldDescriptor, path string) error {
	limit := listLimit(field)
	items := json.NewDecoder(bytes.NewReader(b))
	if open, err := items.Token(); open != json.Delim('[') {
		return notJSON(path, "an array", err)
	}
	for items.More() {
		if list.Len() == limit {
			return domain.InvalidField("TOO_MANY", path, fmt.Sprintf("has too many items; the limit is %d", limit))
		}
		var item json.RawMessage
		if err := items.Decode(&item); err != nil {
			return notJSON(path, "an array", err)
		}
		value, err := decodeValue(item, list.NewElement(), field, path+"["+strconv.Itoa(list.Len())+"]", nil)
		if err != nil {
			return err
		}
		list.Append(value)
	}
	return nil
}

// listLimit lets a list that is far too long be refused before it is all read.
func listLimit(field protoreflect.FieldDescriptor) int {
	switch field.Name() {
	case "events":
		return domain.MaxEvents
	case "audience":
		return domain.MaxAudience
	case "posts", "targets":
		return domain.MaxBatch
	}
	switch field.FullName() {
	case "fanline.v1.BatchGetUsersRequest.users":
		return domain.MaxBatch
	case "fanline.v1.CreatePostRequest.topics", "fanline.v1.UpdatePostRequest.topics", "fanline.v1.EventData.topics":
		return domain.MaxPostTopics
	}
	return domain.MaxEdges // the longest list that any call takes
}

// An id may be sent as a whole number, which is taken digit for digit, since no number type holds them all.
var (
	idFields = []protoreflect.Name{
		"id", "author", "user", "users", "target", "viewer", "follower", "followee", "request_id",
		"audience", "targets", "list", "topic", "topics",
	}
	emptyList   = regexp.MustCompile(`^(null|\[\s*\])$`)
	wholeNumber = regexp.MustCompile(`^-?[0-9]+$`)
)

// decodeValue reads one value of valid JSON. blank is an empty value of the field's type.
func decodeValue(b []byte, blank protoreflect.Value, field protoreflect.FieldDescriptor, path string, skip skip) (protoreflect.Value, error) {
	var scalar proto.Message
	var want string
	switch field.Kind() {
	case protoreflect.MessageKind:
		return decodeMessage(b, blank, path, skip)
	case protoreflect.EnumKind:
		name, _ := strconv.Unquote(string(b))
		return decodeEnum(name, field.Enum(), path)
	case protoreflect.StringKind:
		if field.Name() == attributes {
			if b[0] != '{' || !utf8.Valid(b) {
				return blank, domain.InvalidField("INVALID_ATTRIBUTES", path, "must be a JSON object")
			}
			return protoreflect.ValueOfString(string(b)), nil
		}
		if text, quoted := bytes.CutPrefix(b, []byte(`"`)); quoted && bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text) {
			return protoreflect.ValueOfString(string(text[:len(text)-1])), nil // with no escape, there is nothing to decode
		}
		scalar, want = new(wrapperspb.StringValue), "a string of valid Unicode"
		if slices.Contains(idFields, field.Name()) {
			if want += ", or a whole number"; wholeNumber.Match(b) {
				return protoreflect.ValueOfString(string(b)), nil
			}
		}
	case protoreflect.BoolKind:
		scalar, want = new(wrapperspb.BoolValue), "true or false"
	case protoreflect.DoubleKind:
		scalar, want = new(wrapperspb.DoubleValue), "a number"
	case protoreflect.Int32Kind:
		scalar, want = new(wrapperspb.Int32Value), "a 32-bit whole number"
	default:
		scalar, want = new(wrapperspb.Int64Value), "a 64-bit whole number"
	}
	if protojson.Unmarshal(b, scalar) != nil {
		return blank, notJSON(path, want, nil)
	}
	wrapper := scalar.ProtoReflect()
	return wrapper.Get(wrapper.Descriptor().Fields().Get(0)), nil
}

// decodeEnum takes a name in any letter case.
func decodeEnum(name string, enum protoreflect.EnumDescriptor, path string) (protoreflect.Value, error) {
	var names []string
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		if strings.EqualFold(name, string(value.Name())) {
			return protoreflect.ValueOfEnum(value.Number()), nil
		}
		names = append(names, string(value.Name()))
	}
	return protoreflect.Value{}, domain.InvalidField("INVALID_"+strings.ToUpper(string(enum.Name())), path, "must be one of "+strings.Join(names[1:], ", "))
}

func decodeMessage(b []byte, blank protoreflect.Value, path string, skip skip) (protoreflect.Value, error) {
	switch m := blank.Message().Interface().(type) {
	case *fanlinev1.Event:
		return protoreflect.ValueOfMessage(UnmarshalEvent(b).ProtoReflect()), nil
	case *timestamppb.Timestamp:
		// SQL databases and exporters also print a space for the T, and a zone as +0000 or +00.
		text, _ := strconv.Unquote(string(b))
		for _, zone := range [...]string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err == nil {
				return protoreflect.ValueOfMessage(timestamppb.New(t).ProtoReflect()), nil
			}
		}
		return blank, notJSON(path, "an RFC 3339 time with a zone, such as \"2026-03-01T10:15:00Z\"", nil)
	case *durationpb.Duration:
		if protojson.Unmarshal(b, m) != nil {
			return blank, notJSON(path, "a duration such as \"1.5s\"", nil)
		}
		return blank, nil
	}
	return blank, decodeObject(b, blank.Message(), path, skip)
}

func notJSON(path, want string, cause error) error {
	message := "must be " + want
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return domain.InvalidField("JSON_TOO_DEEP", cmp.Or(path, "body"), fmt.Sprintf("nests deeper than the JSON depth limit of %d", domain.MaxJSONDepth))
		}
		message = fmt.Sprintf("is not JSON: %v at byte %d", syntax, syntax.Offset)
	}
	return domain.InvalidField("INVALID_JSON", cmp.Or(path, "body"), message)
}
