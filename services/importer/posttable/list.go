package posttable

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

var (
	errList = errors.New(`is not a list of names; write it as {a,b}, ["a","b"] or a,b`)

	// element matches the first element of a PostgreSQL array or a Python list, and the comma after it.
	element   = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"\\]|\\.)*)"|'([^'\\]*)'|([^",{}\[\]\\]+?))\s*(?:,|$)`)
	escaped   = regexp.MustCompile(`(?s)\\(.)`)
	hashtags  = regexp.MustCompile(`^[#@][^\s,;]+(\s+[#@][^\s,;]+)+$`)
	listMarks = regexp.MustCompile(`\s*[,;\r\n]\s*`)
)

// parseList reads an array of PostgreSQL, JSON or Python, or names with commas between them. Nulls are left out.
func parseList(value string) (names []string, err error) {
	switch {
	case isNull(value):
		return nil, nil
	case value[0] == '[' && json.Valid([]byte(value)):
		return parseJSONList(value)
	case value[0] == '{' && strings.HasSuffix(value, "}"), value[0] == '[' && strings.HasSuffix(value, "]"):
		return parseElements(strings.TrimSpace(value[1 : len(value)-1]))
	case value[0] == '{', value[0] == '[':
		return nil, errList
	case hashtags.MatchString(value):
		return strings.Fields(value), nil
	}
	for _, name := range listMarks.Split(value, -1) {
		if name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

// parseJSONList takes a number digit for digit.
func parseJSONList(value string) (names []string, err error) {
	var elements []json.RawMessage
	if json.Unmarshal([]byte(value), &elements) != nil {
		return nil, errList
	}
	for _, raw := range elements {
		name := string(raw)
		if name == "null" {
			continue
		}
		if strings.Trim(name, "0123456789") != "" && json.Unmarshal(raw, &name) != nil {
			return nil, errList
		}
		names = append(names, name)
	}
	return names, nil
}

func parseElements(rest string) (names []string, err error) {
	for rest != "" {
		m := element.FindStringSubmatch(rest)
		if m == nil {
			return nil, errList
		}
		if rest = rest[len(m[0]):]; m[3] != "NULL" {
			names = append(names, escaped.ReplaceAllString(m[1], "$1")+m[2]+m[3])
		}
	}
	return names, nil
}

// isNull is narrower than edgelist.IsNull, because "None" may be a topic and "nan" is a language.
func isNull(value string) bool {
	return value == "" || value == `\N` || value == "NULL" || value == "null"
}
