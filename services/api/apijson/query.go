package apijson

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/fanline/fanline/internal/domain"
)

// UnmarshalQuery sets a message's plain fields from a URL's query, as strictly as Unmarshal reads a body.
func UnmarshalQuery(query string, m proto.Message) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return domain.InvalidField("INVALID_QUERY", "query", "is not percent-encoded name=value pairs joined by &")
	}
	message := m.ProtoReflect()
	fields := message.Descriptor().Fields()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, text := cmp.Or(fields.ByJSONName(name), fields.ByTextName(name)), values[name][0]
		switch {
		case field == nil || field.Kind() == protoreflect.MessageKind:
			return domain.InvalidField("UNKNOWN_FIELD", fmt.Sprintf("%.64s", name), "is not a query parameter of this call")
		case field.IsList() && field.Kind() == protoreflect.StringKind && !message.Has(field):
			for _, value := range values[name] {
				message.Mutable(field).List().Append(protoreflect.ValueOfString(value))
			}
			continue
		case len(values[name]) > 1 || message.Has(field):
			return domain.InvalidField("CONFLICTING_FIELD", name, "is given more than once")
		case field.Kind() == protoreflect.StringKind:
			message.Set(field, protoreflect.ValueOfString(text))
			continue
		case field.Kind() == protoreflect.EnumKind:
			text = strconv.Quote(text)
		case field.Kind() == protoreflect.BoolKind: // clients write true, True or 1
			text = cmp.Or(map[string]string{"1": "true", "0": "false"}[text], strings.ToLower(text))
		}
		value, err := decodeValue([]byte(text), message.NewField(field), field, name, nil)
		if err != nil {
			return err
		}
		message.Set(field, value)
	}
	return nil
}
