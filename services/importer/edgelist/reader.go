// Package edgelist streams follows, mutes or blocks from delimited text, as people and their tools save it.
//
// The layout (separator, header, direction) is worked out once, from the first rows, and every row is then held
// to it. A wrong guess would corrupt a graph without a trace, so where a file has two readings the package stops
// with the line, the value and the fix. Ids are passed on byte for byte. docs/import.md lists the rules.
//
// Table offers the same reading, --where and --ignore to files whose rows are not edges.
package edgelist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Edge says that Follower follows Followee or, in a file of another Kind, mutes or blocks it.
type Edge struct {
	Follower, Followee string
	HideReposts        bool
}

// Options settle what a file leaves open.
type Options struct {
	// Columns is the --columns flag: the follower's column and the followee's, with a comma between them,
	// as two numbers counted from 1 or as two header names. If it is empty they are detected.
	Columns string
	// As is what the rows are. If it is empty they are follows, and a file that says otherwise is refused.
	As Kind
	// Path is the file's path, if it has one. Its name may say what it holds.
	Path string
	// User makes the file a list of the accounts that this one follows, mutes or blocks.
	User string
	// Where holds conditions, COLUMN=VALUE or COLUMN!=VALUE. Rows that fail them are left out.
	Where []string
	// Ignore names columns that are not to be read, whatever they seem to say.
	Ignore []string
	// IgnoreAll reads no column but the ids, for a caller that wants only a graph's shape.
	IgnoreAll bool
}

// Kind is what the rows are read as.
func (o Options) Kind() Kind { return cmp.Or(o.As, Follows) }

// Reader reads the edges of one file in bounded memory. It is not safe for concurrent use.
type Reader struct {
	lines  *lineReader
	layout layout
	given  columnsFlag
	filter filter
	row    row
	err    error

	edges             int
	repeatedHeaders   int
	shortest, longest int  // of the ids so far, in bytes
	openEnded         bool // the last edge ended in an id with no line ending after it
}

// NewReader reads the start of r, which is what Decompress returned, and works out its layout.
func NewReader(r io.Reader, o Options) (*Reader, error) {
	if k := o.Kind(); k != Follows && k != Mutes && k != Blocks {
		return nil, fmt.Errorf("--as %s: give follows, mutes or blocks", Show(string(k)))
	}
	given, err := parseColumns(o.Columns, o.User != "")
	if err != nil {
		return nil, err
	}
	lines := newLineReader(r, MaxRowBytes)
	start, err := takeSample(lines)
	if err != nil {
		return nil, err
	}
	found, body, err := detect(start, given, o)
	// What the file is matters more than why its layout was not found.
	if err := start.checkFormat(found.header); err != nil {
		return nil, err
	}
	if o.As == "" {
		err = cmp.Or(checkName("the name", nameOf(o.Path)), err, found.checkHoldsFollows(start))
	}
	if err != nil {
		return nil, err
	}
	filter, err := newFilter(&found, body, o)
	if err != nil {
		return nil, err
	}
	lines.ahead = start.after(found.preamble)
	return &Reader{lines: lines, layout: found, given: given, filter: filter, shortest: MaxIDBytes}, nil
}

// Read returns the next edge, or io.EOF at a clean end. Self-loops and duplicates are returned like any other.
// After an error, every later call returns the same error.
func (r *Reader) Read() (Edge, error) {
	if r.err != nil {
		return Edge{}, r.err
	}
	edge, err := r.next()
	if errors.Is(err, io.EOF) && r.edges == 0 {
		err = ErrNoEdges
		if r.filter.leftOut > 0 {
			err = r.filter.errNoneLeft()
		}
	}
	r.err = err
	return edge, err
}

// LeftOut counts the rows so far that failed Options.Where.
func (r *Reader) LeftOut() int { return r.filter.leftOut }

// Layout describes in one line how the file is read. After the last Read it also tells of what turned up on the
// way: values that --where left out, repeated headers, and a last line that may have been cut short.
func (r *Reader) Layout() string {
	text := r.layout.String() + r.filter.description
	if r.filter.leftOut > 0 {
		text += ", rows with " + r.filter.valuesLeftOut() + " left out"
	}
	if r.repeatedHeaders > 0 {
		text += ", " + plural(r.repeatedHeaders, "repeated header") + " skipped"
	}
	if r.openEnded {
		text += fmt.Sprintf(", no newline after line %d (check that its last id is whole)", r.row.number)
	}
	return text
}

func (r *Reader) next() (Edge, error) {
	for {
		l, err := r.lines.next()
		if err != nil {
			return Edge{}, err
		}
		if text, marked := l.comment(); marked {
			if err := r.checkComment(l, text); err != nil {
				return Edge{}, err
			}
			continue
		}
		if l.isRule() {
			continue
		}
		if err := r.row.read(l, r.lines, r.layout.sep); err != nil {
			return Edge{}, err
		}
		if r.row.used() == 0 {
			continue
		}
		if r.layout.repeatsHeader(&r.row) {
			r.repeatedHeaders++
			continue
		}
		if !r.row.hasWidth(r.layout.width) {
			return Edge{}, r.errWidth()
		}
		if c := r.layout.columns; r.areNames(&r.row, c.follower, c.followee) || r.areNames(&r.row, c.followee, c.follower) {
			return Edge{}, errOtherHeader(r.row.line)
		}
		if r.filter.keeps(&r.row) {
			return r.edge()
		}
	}
}

func (r *Reader) checkComment(l line, text string) error {
	fields, err := split(strings.TrimSpace(text), r.layout.sep)
	if err == nil {
		names := &row{line: l, fields: fields}
		if r.layout.repeatsHeader(names) {
			return nil
		}
		if r.edges > 0 && names.hasWidth(r.layout.width) && r.areNames(names, r.layout.followee, r.layout.follower) {
			return errOtherHeader(l)
		}
	}
	return r.layout.checkIsComment(l, text)
}

func (l *layout) repeatsHeader(candidate *row) bool {
	header := l.header
	if header == nil {
		return false
	}
	for i, f := range header.fields {
		if !strings.EqualFold(candidate.cell(i), f.text) {
			return false
		}
	}
	return true
}

// areNames reports whether two columns of a row hold the known names of a follower's and a followee's column.
func (r *Reader) areNames(in *row, follower, followee int) bool {
	first := roleOf(in.cell(follower))
	return !r.given.set && first != noRole && first.follows(roleOf(in.cell(followee)))
}

func errOtherHeader(l line) error {
	return l.errorf("%s is a header among the edges; import the parts of a joined file one by one, or remove the line. "+
		"If it is an edge, say which columns to read with --columns", Show(l.text))
}

// edge checks the current row and returns its ids.
func (r *Reader) edge() (Edge, error) {
	row, layout := &r.row, &r.layout
	edge := Edge{Follower: row.cell(layout.follower), Followee: row.cell(layout.followee)}
	for i, column := range layout.both() {
		if err := checkID(row.fields[column], layout.generated[i]); err != nil {
			return Edge{}, row.errorf("the id %s in column %d %w", Show(row.cell(column)), column+1, err)
		}
	}
	var err error
	if edge.HideReposts, err = r.filter.check(row); err != nil {
		return Edge{}, err
	}
	if !row.ended {
		if err := r.checkLastID(); err != nil {
			return Edge{}, err
		}
	}
	r.edges++
	r.shortest = min(r.shortest, len(edge.Follower), len(edge.Followee))
	r.longest = max(r.longest, len(edge.Follower), len(edge.Followee))
	switch {
	case layout.userIsFollowee:
		edge.Followee = layout.user
	case layout.user != "":
		edge.Follower = layout.user
	}
	return edge, nil
}

func (r *Reader) errWidth() error {
	count, fix := len(r.row.fields), "repair or remove the row"
	switch {
	case count > r.layout.width:
		count, fix = r.row.used(), "put a value that holds the separator in double quotes"
	case !r.row.ended:
		fix = "the file seems to be cut off"
	case r.edges == 0:
		fix = `repair the row, or start it with "# " if it is a title`
	}
	return r.row.errorf("%s has %s where %d are expected (%v-separated); %s",
		Show(r.row.text), plural(count, "field"), r.layout.width, r.layout.sep, fix)
}

// checkLastID handles a last line without a line ending. Editors and spreadsheets write such files, so that
// alone is no fault. But a file cut in the middle of its last id looks the same, so an id that is shorter than
// all before it is refused once those are enough to show a pattern. Otherwise Layout mentions the doubt.
func (r *Reader) checkLastID() error {
	const manyEdges, fewIDs, longID = 100, 4, 8
	column := len(r.row.fields) - 1
	last := r.row.fields[column]
	if column != r.layout.columns.width()-1 || last.quoted || !strings.HasSuffix(r.row.text, last.text) {
		return nil
	}
	ids := 2 * r.edges
	if r.layout.user != "" {
		ids = r.edges
	}
	hasPattern := r.edges >= manyEdges || ids >= fewIDs && r.shortest == r.longest && r.shortest >= longID
	if hasPattern && len(last.text) < r.shortest {
		return r.row.errorf("the file seems to be cut off: it ends without a newline in %s, which is shorter than "+
			"every id before it; if the id is whole, add a newline", Show(last.text))
	}
	r.openEnded = true
	return nil
}
