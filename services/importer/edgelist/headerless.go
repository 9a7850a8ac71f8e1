package edgelist

import (
	"slices"
	"strconv"
	"strings"
)

// useNoKnownHeader settles a file in which no row has known names, and returns the rows that are edges.
// The danger is a title or an unknown header read as an edge, so the first row has to earn that reading.
func (l *layout) useNoKnownHeader(s sample, rows table, given columnsFlag) (table, error) {
	l.width = rows.width()
	above := s.before(rows[0].number)
	for l.titles < maxTitleRows && len(rows) > 1 && l.isTitle(rows[0], rows[1:]) {
		l.titles, l.preamble = l.titles+1, rows[0].number
		rows = rows[1:]
	}
	first, rest := rows[0], rows[1:]

	comment, commented := l.commentHeader(above, given)
	switch {
	case commented:
		if err := l.useNames(comment, given); err != nil {
			return nil, err
		}
		l.header, l.preamble = &comment, max(l.preamble, comment.number)
	case given.named():
		return nil, given.errNoHeader(first)
	case isUnnamedFrame(first):
		if !given.set && first.used() != 3 {
			return nil, first.errorf("the header %s only numbers the columns; %s", Show(first.text), l.columnsAdvice(nil, rest))
		}
		if !given.set {
			l.columns = columns{1, 2}
		}
		return rest, l.setHeader(first, rest, given)
	}

	switch verdict := l.weighFirstRow(first, rest); {
	case verdict == surelyHeader && given.numbered:
		return rest, l.setHeader(first, rest, given)
	case verdict >= maybeHeader && len(l.idColumns(&first, rest)) < 2 && (!given.set || rest.holdsStates(l.followee)):
		return nil, first.errorf("%s does not say who follows whom; %s", Show(first.text), l.columnsAdvice(&first, rest))
	case verdict >= likelyHeader:
		return nil, first.errorf("%s looks like a header or title, but does not say who follows whom; %s. "+
			"If it is an edge, add the header follower,followee above it", Show(first.text), l.headerAdvice(first, rest))
	case given.set || commented:
		return rows, nil
	case verdict == maybeHeader:
		return nil, first.errorf("%s could be an edge or a header. If it is an edge, %s; if not, %s",
			Show(first.text), l.columnsAdvice(nil, rest), l.headerAdvice(first, rest))
	}
	if err := checkNoHintOfReversal(above); err != nil {
		return nil, err
	}
	return rows, l.checkFirstColumnsAreIDs(rows)
}

// isTitle reports a row that cannot be an edge and does not look like the remains of one.
func (l *layout) isTitle(r row, below table) bool {
	if r.used() >= 2 && r.hasWidth(l.width) || len(readings(r.fields)) > 0 && l.sep != spaces {
		return false
	}
	text := r.cell(0)
	if strings.HasPrefix(text, `"`) {
		return false
	}
	if r.used() == 1 && shapeOf(text) == proseShape {
		return !startsWithDigit(text) && !below.resembles(0, text) && !below.hasID(strings.Fields(text))
	}
	// The next row may be more of the title, or a header.
	return below[min(1, len(below)-1):].standsOut(0, text) && (r.used() == 1 || r.used() > l.width || !below.resembles(1, r.cell(1)))
}

// hasID reports whether one of the words is in the first two columns.
func (t table) hasID(words []string) bool {
	return slices.ContainsFunc(t, func(r row) bool {
		return slices.Contains(words, r.cell(0)) || slices.Contains(words, r.cell(1))
	})
}

// isUnnamedFrame reports the header ",0,1" that pandas writes for columns without names.
func isUnnamedFrame(r row) bool {
	return r.used() >= 3 && r.cell(0) == "" && countsUp(r.fields[1:r.used()]) && r.cell(1) == "0"
}

func countsUp(fields []field) bool {
	start, err := strconv.Atoi(fields[0].text)
	for i, f := range fields {
		if err != nil || f.text != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

type verdict int

const (
	surelyEdge   verdict = iota
	maybeHeader          // nothing speaks for either reading; column numbers make it an edge
	likelyHeader         // column numbers do not settle it
	surelyHeader         // column numbers make it a header
)

// weighFirstRow weighs whether the first row is a header with names that are not known.
func (l *layout) weighFirstRow(first row, rest table) verdict {
	a, b := first.cell(l.follower), first.cell(l.followee)
	if a == "0" && b == "1" && len(rest) > 0 && !rest.resembles(l.follower, a) && !rest.resembles(l.followee, b) {
		return likelyHeader // pandas, without the index
	}
	if rest.standsOut(l.follower, a) && rest.standsOut(l.followee, b) {
		return surelyHeader
	}
	if rest.mentions(first, l.columns) {
		return surelyEdge
	}
	if roleOf(a) != noRole && roleOf(b) != noRole {
		return surelyHeader
	}
	if !shapeOf(a).isText() || !shapeOf(b).isText() {
		// A label and its value: "Exported,2026-03-01", or "Rows,2" above numbers.
		if b != "" && (rest.standsOut(l.follower, a) || shapeOf(a).isText() && len(rest) > 0 && !rest.resembles(l.followee, b)) {
			return maybeHeader
		}
		return surelyEdge
	}
	for column, f := range first.fields {
		if roleOf(f.text) != noRole && (column == l.follower || column == l.followee) || rest.standsOut(column, f.text) {
			return likelyHeader
		}
	}
	if len(rest) > 0 && (wordsPattern.MatchString(a) && wordsPattern.MatchString(b) || areNumberedNames(a, b) ||
		shapeOf(a) == proseShape && !rest.resembles(l.follower, a)) {
		return maybeHeader
	}
	return surelyEdge
}

// areNumberedNames reports a pair such as V1,V2.
func areNumberedNames(a, b string) bool {
	x, y := numberedPattern.FindStringSubmatch(a), numberedPattern.FindStringSubmatch(b)
	return x != nil && y != nil && x[1] == y[1] && x[2] <= "1" && y[2][0] == x[2][0]+1
}

func (l *layout) headerAdvice(first row, rest table) string {
	const title = `start a title with "# "`
	if !shapeOf(first.cell(l.follower)).isText() || !shapeOf(first.cell(l.followee)).isText() {
		return "rename a header's columns to follower and followee, or " + title
	}
	return l.columnsAdvice(&first, rest) + ", or " + title
}

// checkFirstColumnsAreIDs guards the default that column 1 follows column 2.
func (l *layout) checkFirstColumnsAreIDs(rows table) error {
	first := rows[0]
	if text := first.cell(0); !first.fields[0].quoted && text != "" &&
		strings.ContainsAny(text[:1], "([{<") && !strings.ContainsAny(text[len(text)-1:], ")]}>") {
		return first.errorf("%s looks like JSON, XML or program output; write each follow as follower,followee, "+
			"or pass --columns 1,2 if the bracket is part of the id", Show(first.text))
	}
	doubt := l.doubtAboutColumns(rows)
	if doubt == "" {
		return nil
	}
	return first.errorf("%s has no header above it, and %s; %s", Show(first.text), doubt, l.columnsAdvice(nil, rows))
}

func (l *layout) doubtAboutColumns(rows table) string {
	shapes := [2]shape{rows.usual(0), rows.usual(1)}
	for i, s := range shapes {
		if s == dateShape || s == symbolShape || l.width > 2 && s == decimalShape || rows.holdsLabels(i) {
			return "column " + strconv.Itoa(i+1) + " does not look like ids"
		}
	}
	if l.width == 2 {
		return ""
	}
	switch third := rows.usual(2); {
	case rows.isNumbered() && third == shapes[1]:
		return "column 1 may only number the rows"
	case shapes[0] != shapes[1] && shapes[0] != emptyShape && shapes[1] != emptyShape && (third == shapes[0] || third == shapes[1]):
		return "columns 1 and 2 hold different kinds of value"
	case roleOf(rows[0].cell(1)) != noRole:
		return "column 2 does not look like ids"
	}
	return ""
}
