package domain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits on input.
const (
	MaxIDBytes      = 256
	MaxContentBytes = 64 << 10 // a post's text and attributes together
	MaxJSONDepth    = 32
	MaxRequestBytes = 4 << 20
	MaxEvents       = 1000
	MaxEdges        = 5000
	MaxBatch        = 100 // of a batch read
)

// CheckID refuses anything but 1 to 256 bytes of UTF-8. NUL is refused too: it separates ids in keys and hashes.
func CheckID(field, id string) error {
	switch {
	case id == "":
		return InvalidField("INVALID_ID", field, "is required")
	case len(id) > MaxIDBytes:
		return InvalidField("INVALID_ID", field, fmt.Sprintf("is %d bytes; an id has at most %d", len(id), MaxIDBytes))
	case !utf8.ValidString(id) || strings.IndexByte(id, 0) >= 0:
		return InvalidField("INVALID_ID", field, "must be UTF-8 text without NUL")
	}
	return nil
}

// CheckLimit refuses a count above its limit.
func CheckLimit(field string, n, limit int) error {
	if n > limit {
		return InvalidField("TOO_MANY", field, fmt.Sprintf("has %d items; the limit is %d", n, limit))
	}
	return nil
}

// CheckIDs refuses more than limit ids, or a bad one.
func CheckIDs(field string, ids []string, limit int) error {
	err := CheckLimit(field, len(ids), limit)
	for i := 0; err == nil && i < len(ids); i++ {
		if CheckID("", ids[i]) != nil {
			err = CheckID(fmt.Sprintf("%s[%d]", field, i), ids[i])
		}
	}
	return err
}

// Check refuses a post that breaks a limit or contradicts itself, and strips the white space between the tokens
// of its attributes so that they fit on one line of an export.
func (p *Post) Check() error {
	err := cmp.Or(checkRef("replyTo", p.ReplyTo), checkRef("repostOf", p.RepostOf), checkRef("quoteOf", p.QuoteOf), p.checkLabels())
	if err != nil {
		return err
	}
	if p.Attributes, err = compactObject(p.Attributes); err != nil {
		return err
	}
	if size := len(p.Text) + len(p.Attributes); size > MaxContentBytes {
		return InvalidField("POST_TOO_LARGE", "text", fmt.Sprintf("text and attributes are %d bytes; the limit is 64 KiB", size))
	}
	switch {
	case !utf8.ValidString(p.Text):
		return InvalidField("INVALID_TEXT", "text", "must be UTF-8")
	case p.RepostOf == nil:
		return nil
	case p.Text != "":
		return InvalidField("INVALID_REPOST", "text", "a repost has no text; use quoteOf to comment on a post")
	case p.ReplyTo != nil || p.QuoteOf != nil:
		return InvalidField("INVALID_REPOST", "repostOf", "a repost cannot also reply or quote")
	case *p.RepostOf == p.PostKey:
		return InvalidField("INVALID_REPOST", "repostOf", "a post cannot repost itself")
	}
	return nil
}

func checkRef(field string, ref *PostKey) error {
	if ref == nil {
		return nil
	}
	return ref.Check(field + ".")
}

// Check refuses bad ids. prefix goes before the fields' names.
func (k PostKey) Check(prefix string) error {
	return cmp.Or(CheckID(prefix+"author", k.Author), CheckID(prefix+"id", k.ID))
}

func compactObject(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if jsonDepth(text) > MaxJSONDepth {
		return "", InvalidField("JSON_TOO_DEEP", "attributes", fmt.Sprintf("nests deeper than the JSON depth limit of %d", MaxJSONDepth))
	}
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) != nil || out.Bytes()[0] != '{' || !utf8.Valid(out.Bytes()) {
		return "", InvalidField("INVALID_ATTRIBUTES", "attributes", "must be a JSON object")
	}
	return out.String(), nil
}

// jsonDepth returns how deep the brackets outside strings nest.
func jsonDepth(text string) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}
