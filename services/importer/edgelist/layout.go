package edgelist

import (
	"cmp"
	"fmt"
	"slices"
)

// maxTitleRows is how many rows may stand above the header or the first edge.
const maxTitleRows = 30

// layout is how one file arranges its edges.
type layout struct {
	columns
	sep       *separator
	width     int     // fields in a row
	header    *row    // nil if there is none
	titles    int     // rows skipped above the header or the first edge
	preamble  int     // number of the last line that is skipped outright
	generated [2]bool // whether the follower and followee columns hold numbers or UUIDs, where a word is no id
	kind      Kind

	// In a list of one account's relations, user is at one end of every edge, and both columns are the other end's.
	user           string
	userIsFollowee bool
}

// detect works out the layout from the start of a file, or says what the user has to settle. It also returns the
// sampled rows that are edges.
func detect(s sample, given columnsFlag, o Options) (l layout, body table, err error) {
	l = layout{columns: columns{0, 1}, kind: o.Kind(), user: o.User, userIsFollowee: given.userIsFollowee}
	if given.numbered {
		l.columns = given.numbers
	}
	content := s.content()
	if len(content) > 0 {
		if l.sep = declaredSeparator(content[0]); l.sep != nil {
			l.preamble, content = content[0].number, content[1:]
		}
	}
	switch {
	case len(content) == 0:
		err = ErrNoEdges
	case l.sep != nil:
	case l.user != "":
		l.sep = listSeparator(content)
	default:
		l.sep, err = chooseSeparator(content, given)
	}
	if err != nil {
		return l, nil, err
	}
	if body = s.after(l.preamble).rows(l.sep); len(body) == 0 {
		return l, nil, ErrNoEdges
	}
	if l.user != "" {
		body, err = l.useList(body, given, nameOf(o.Path))
	} else if at := l.findHeader(body, given); at >= 0 {
		body, err = l.useHeaderRow(body, at, given)
	} else {
		body, err = l.useNoKnownHeader(s, body, given)
	}
	if err != nil {
		return l, nil, err
	}
	if l.columns.width() > l.width {
		return l, nil, body[0].errorf("%s has %s, but --columns names column %d",
			Show(body[0].text), plural(l.width, "field"), l.columns.width())
	}
	for i, column := range l.both() {
		if body.holdsStates(column) {
			return l, nil, body[0].errorf("column %d holds values such as %s, which are not ids; %s",
				column+1, Show(body[0].cell(column)), l.columnsAdvice(l.header, body))
		}
		usual := body.usual(column)
		l.generated[i] = usual == integerShape || usual == uuidShape
	}
	return l, body, nil
}

// findHeader is the index of the row whose names give the direction, or -1.
func (l *layout) findHeader(rows table, given columnsFlag) int {
	for i, r := range rows[:min(len(rows), maxTitleRows+1)] {
		// Cut at spaces, the title "Follows from May to June" would pass for a header.
		if isHeader(r.fields, given) && (l.sep != spaces || given.list || r.used() <= rows[i+1:].width()) {
			return i
		}
	}
	return -1
}

// useHeaderRow takes rows[at] as the header and returns the rows below it.
func (l *layout) useHeaderRow(rows table, at int, given columnsFlag) (table, error) {
	header, body := rows[at], rows[at+1:]
	if err := l.useNames(header, given); err != nil {
		return nil, err
	}
	l.titles = at
	return body, cmp.Or(l.checkTitles(rows[:at], header, body), l.setHeader(header, body, given))
}

// checkTitles refuses a row above the header that may be data, which would be skipped without a trace.
func (l *layout) checkTitles(titles table, header row, body table) error {
	for _, title := range titles {
		fits := func(column int) bool {
			id := title.cell(column)
			return id != "" && (len(body) == 0 || body.resembles(column, id)) && (l.user == "" || !namesAccounts(field{text: id}))
		}
		if title.hasWidth(header.used()) && fits(l.follower) && fits(l.followee) {
			return errDataAboveHeader(title, header)
		}
	}
	return nil
}

func errDataAboveHeader(title, header row) error {
	return title.errorf("%s looks like data, but line %d below it looks like a header; "+
		"put a header on the first line, or start this line with \"# \" if it is a title", Show(title.text), header.number)
}

// useNames takes the columns from the flag or, failing that, from the header.
func (l *layout) useNames(header row, given columnsFlag) error {
	found := true
	switch {
	case given.named():
		l.columns, found = given.find(header.fields)
	case !given.set:
		l.columns, found = directionOf(header.fields)
	}
	if !found {
		return header.errorf("the header %s does not settle who follows whom; "+
			"name the follower's column and then the followee's with --columns", Show(header.text))
	}
	return nil
}

func (l *layout) setHeader(header row, body table, given columnsFlag) error {
	if len(body) == 0 {
		return ErrNoEdges
	}
	l.header, l.preamble = &header, header.lastLine()
	l.width = max(header.used(), body.width())
	if l.width > len(header.fields) && !given.numbered {
		wide := body[slices.IndexFunc(body, func(r row) bool { return r.used() == l.width })]
		return wide.errorf("%s has %d fields, but the header on line %d names %d; quote a value that holds the separator, "+
			"or %s", Show(wide.text), l.width, header.number, len(header.fields), l.columnsAdvice(nil, body))
	}
	return nil
}

// name is a column's name in the header, or "".
func (l *layout) name(column int) string {
	if l.header == nil {
		return ""
	}
	return l.header.cell(column)
}

func (l *layout) describe(column int) string {
	if l.name(column) == "" {
		return fmt.Sprintf("column %d", column+1)
	}
	return fmt.Sprintf("column %d (%s)", column+1, Show(l.name(column)))
}

func (l *layout) String() string {
	follower, followee := l.describe(l.follower), l.describe(l.followee)
	switch {
	case l.userIsFollowee:
		followee = Show(l.user)
	case l.user != "":
		follower = Show(l.user)
	}
	return fmt.Sprintf("%v-separated, %s %s %s", l.sep, follower, l.kind, followee) + l.describeTop()
}

// describeTop tells of the header and the titles.
func (l *layout) describeTop() string {
	var text string
	if l.header == nil {
		text += ", no header"
	} else {
		text += fmt.Sprintf(", header on line %d", l.header.number)
	}
	if l.titles > 0 {
		text += ", " + plural(l.titles, "title row") + " skipped"
	}
	return text
}
