package edgelist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const userAdvice = "if the file lists the accounts that one account follows, mutes or blocks, name that account with --user ID"

var notAccountName = regexp.MustCompile(
	`\b(at|on|date|time|timestamp|since|count|followers|weight|score|rating|languages?|notes?|bio|comment|notify|notifications)\b`)

// columnsAdvice says how to name the id columns: by name if there is a header, else by number. Advice gets pasted,
// so its example has only columns that may hold ids.
func (l *layout) columnsAdvice(header *row, body table) string {
	ids := l.idColumns(header, body)
	switch {
	case len(ids) == 0:
		return "no column seems to hold account ids, so check the export"
	case l.user != "":
		return fmt.Sprintf("name the column of accounts, as in --columns %d", ids[0]+1)
	case len(ids) == 1:
		return fmt.Sprintf("only column %d seems to hold ids: %s", ids[0]+1, userAdvice)
	case header != nil && header.cell(ids[0]) != "" && header.cell(ids[1]) != "":
		return "name the follower's column and then the followee's, as in --columns " + show(header.cell(ids[0])+","+header.cell(ids[1]))
	}
	text := fmt.Sprintf("give the follower's and the followee's column numbers, as in --columns %d,%d", ids[0]+1, ids[1]+1)
	if len(ids) > 2 {
		text += fmt.Sprintf(" or --columns %d,%d", ids[1]+1, ids[2]+1)
	}
	return text
}

// idColumns lists the columns whose names and values could be those of accounts.
func (l *layout) idColumns(header *row, body table) []int {
	var ids []int
	for column := range l.width {
		var name string
		if header != nil {
			name = header.cell(column)
		}
		values, usual := body.values(column), body.usual(column)
		switch m := meaningOfName(name); {
		case len(body) == 0:
			ids = append(ids, column)
		case slices.ContainsFunc(body, func(r row) bool { return r.cell(column) == "" }) && usual == emptyShape:
		case usual == dateShape || usual == decimalShape || usual == symbolShape || body.holdsLabels(column):
		case body.holdsStates(column) || len(values) > 1 && !slices.ContainsFunc(values, func(v string) bool { return !isBooleanWord(v) }):
		case m > freeText && roleOf(name) == noRole && !strings.HasSuffix(squash(name), "id"), m == state, notAccountName.MatchString(wordsOf(name)):
		default:
			ids = append(ids, column)
		}
	}
	if len(ids) > 2 && ids[0] == 0 && header != nil && (header.cell(0) == "" || squash(header.cell(0)) == "id" || body.isNumbered()) {
		return ids[1:] // the row's own id
	}
	return ids
}

// values lists a column's distinct values, without the empty one.
func (t table) values(column int) []string {
	var values []string
	for _, r := range t {
		if r.cell(column) != "" {
			values = append(values, r.cell(column))
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// holdsStates reports a column in which most values are words such as true or pending. A lone letter may be an id.
func (t table) holdsStates(column int) bool {
	count := 0
	for _, r := range t {
		value := r.cell(column)
		if _, isState := stateWords[strings.ToLower(value)]; isState || len(value) > 1 && isBooleanWord(value) {
			count++
		}
	}
	return count > len(t)/2
}

// holdsLabels reports a column in which every value ends in a colon, as the keys of YAML do.
func (t table) holdsLabels(column int) bool {
	return !slices.ContainsFunc(t, func(r row) bool { return !strings.HasSuffix(r.cell(column), ":") })
}

// isNumbered reports whether the first column counts the rows.
func (t table) isNumbered() bool {
	firsts := make([]field, len(t))
	for i, r := range t {
		firsts[i] = r.fields[0]
	}
	return len(t) >= 3 && (firsts[0].text == "0" || firsts[0].text == "1") && countsUp(firsts)
}
