package edgelist

import (
	"fmt"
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
	hasSide, userIsFollowee bool
}

func parseColumns(value string, hasUser bool) (columnsFlag, error) {
	if value == "" {
		return columnsFlag{}, nil
	}
	if hasUser {
		return parseListColumn(value)
	}
	bad := fmt.Errorf("--columns %s: give the follower's column and then the followee's, "+
		"as two different numbers counted from 1 (2,1) or two header names (fan,idol)", show(value))
	parts, err := split(nil, value, comma)
	if err != nil || len(parts) != 2 || parts[0].text == "" || parts[1].text == "" || parts[0].text == parts[1].text {
		return columnsFlag{}, bad
	}
	if shapeOf(parts[0].text) != integerShape && shapeOf(parts[1].text) != integerShape {
		return columnsFlag{set: true, names: [2]string{parts[0].text, parts[1].text}}, nil
	}
	follower, err1 := strconv.Atoi(parts[0].text)
	followee, err2 := strconv.Atoi(parts[1].text)
	if err1 != nil || err2 != nil || min(follower, followee) < 1 || follower == followee {
		return columnsFlag{}, bad
	}
	return columnsFlag{set: true, numbered: true, numbers: columns{follower - 1, followee - 1}}, nil
}

func (f columnsFlag) named() bool { return f.set && !f.numbered }

// find locates the flag's names in a header. Letter case and punctuation count only where they tell two columns apart.
func (f columnsFlag) find(header []field) (columns, bool) {
	c := columns{indexOfName(header, f.names[0]), indexOfName(header, f.names[1])}
	return c, c.follower >= 0 && c.followee >= 0 && c.follower != c.followee
}

// indexOfName is the only column of that name, or -1.
func indexOfName(header []field, name string) int {
	for _, match := range []func(field) bool{
		func(f field) bool { return f.text == name },
		func(f field) bool { return strings.EqualFold(f.text, name) },
		func(f field) bool { return squash(name) != "" && squash(f.text) == squash(name) },
	} {
		if i := slices.IndexFunc(header, match); i >= 0 && !slices.ContainsFunc(header[i+1:], match) {
			return i
		}
	}
	return -1
}
