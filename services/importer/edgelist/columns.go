package edgelist

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// columns are the positions of the two ids in a row, counted from 0.
type columns struct{ follower, followee int }

func (c columns) both() [2]int { return [2]int{c.follower, c.followee} }

func (c columns) width() int { return max(c.follower, c.followee) + 1 }

// columnsFlag is Options.Columns, parsed. The zero value stands for a flag that was not given.
type columnsFlag struct {
	set      bool
	numbered bool
	numbers  columns
	names    [2]string

	// With --user the flag names one column, and may say on which side the user is.
	list, hasSide, userIsFollowee bool
}

// userMark stands for the --user account in --columns.
const userMark = "@"

// parseColumns reads FOLLOWER,FOLLOWEE or, for one account's list, COLUMN, @,COLUMN or COLUMN,@.
func parseColumns(value string, list bool) (columnsFlag, error) {
	f := columnsFlag{set: value != "", list: list}
	if !f.set {
		return f, nil
	}
	parts, _ := split(value, comma) // faulty quotes leave no parts
	want, usage := 2, "give the follower's column and then the followee's, as two different numbers counted from 1 (2,1) or two header names (fan,idol)"
	if list {
		want, usage = 1, "with --user, give the one column of accounts, by name or by number from 1; write COLUMN,@ if those accounts follow the user"
		f.hasSide, f.userIsFollowee = len(parts) == 2, len(parts) == 2 && parts[1].text == userMark
		parts = slices.DeleteFunc(parts, func(p field) bool { return p.text == userMark })
	}
	if len(parts) == want {
		f.names = [2]string{parts[0].text, parts[want-1].text}
		a, errA := strconv.Atoi(f.names[0])
		b, errB := strconv.Atoi(f.names[1])
		f.numbered, f.numbers = errA == nil || errB == nil, columns{a - 1, b - 1}
		if f.numbered && min(a, b) >= 1 && (list || a != b) ||
			!f.numbered && !slices.Contains(f.names[:], "") && (list || f.names[0] != f.names[1]) {
			return f, nil
		}
	}
	return f, fmt.Errorf("--columns %s: %s", Show(value), usage)
}

func (f columnsFlag) named() bool { return f.set && !f.numbered }

// find locates the flag's names in a header. Letter case and punctuation count only where they tell two columns apart.
func (f columnsFlag) find(header []field) (columns, bool) {
	c := columns{indexOfName(header, f.names[0]), indexOfName(header, f.names[1])}
	return c, c.follower >= 0 && c.followee >= 0 && (f.list || c.follower != c.followee)
}

func (f columnsFlag) errNoHeader(first row) error {
	return first.errorf("found no header with exactly one column for each of %q, which --columns names; the first row is %s",
		slices.Compact(f.names[:]), Show(first.text))
}

// indexOfName is the only column of that name, or -1.
func indexOfName(header []field, name string) int {
	for _, match := range []func(field) bool{
		func(f field) bool { return f.text == name },
		func(f field) bool { return strings.EqualFold(f.text, name) },
		func(f field) bool { return Squash(name) != "" && Squash(f.text) == Squash(name) },
	} {
		if i := slices.IndexFunc(header, match); i >= 0 && !slices.ContainsFunc(header[i+1:], match) {
			return i
		}
	}
	return -1
}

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
		return "name the follower's column and then the followee's, as in --columns " + Show(header.cell(ids[0])+","+header.cell(ids[1]))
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
		case body.holdsStates(column) || len(values) > 1 && all(values, isBooleanWord):
		case m > freeText && roleOf(name) == noRole && !strings.HasSuffix(Squash(name), "id"), m == state, notAccountName.MatchString(WordsOf(name)):
		default:
			ids = append(ids, column)
		}
	}
	if len(ids) > 2 && ids[0] == 0 && header != nil && (header.cell(0) == "" || Squash(header.cell(0)) == "id" || body.isNumbered()) {
		return ids[1:] // the row's own id
	}
	return ids
}
