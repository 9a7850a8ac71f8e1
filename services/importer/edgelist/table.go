package edgelist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Table reads the rows below a header, in bounded memory. The caller gives the columns their meaning.
type Table struct {
	lines   *lineReader
	layout  layout
	dialect dialect
	filter  filter
	ignored []int
	// generated marks the columns of numbers or UUIDs, where a word is no id.
	generated []bool
	// padded says that the header has spaces around its separators, so those around a cell are not part of it.
	padded bool
	// mayEscape says that the file is like those which databases write with backslash escapes.
	mayEscape bool

	row  row
	kept bool
}

// NoHeaderError reports that no row near the top of a file has the names that were asked for.
type NoHeaderError struct {
	// Candidate is the row that is most like a header.
	Candidate []string
}

func (e *NoHeaderError) Error() string { return "the file has no header" }

// NewTable reads r, which is what Decompress returned, up to the first row whose names pass isHeader. With backslash
// set, a backslash in a cell starts an escape.
func NewTable(r io.Reader, backslash bool, isHeader func(names []string) bool) (*Table, error) {
	t := &Table{lines: newLineReader(r, maxRecordBytes)}
	start, err := takeSample(t.lines)
	if err != nil {
		return nil, err
	}
	l := &t.layout
	err = l.findNamedHeader(start, isHeader)
	if err := cmp.Or(start.checkFormat(l.header), err); err != nil {
		return nil, err
	}
	for _, title := range start.before(l.header.number).rows(l.sep) {
		if title.used() > 2 && title.hasWidth(l.width) && slices.ContainsFunc(title.fields, func(f field) bool { return isTime(f.text) }) {
			return nil, errDataAboveHeader(title, *l.header)
		}
	}
	t.lines.ahead = start.after(l.header.number)
	const enough = 200 // lines
	body := sample(t.lines.ahead[:min(len(t.lines.ahead), enough)]).rows(l.sep)
	t.mayEscape = l.sep == tab
	for column := range l.width {
		usual := body.usual(column)
		t.generated = append(t.generated, usual == integerShape || usual == uuidShape)
		t.mayEscape = t.mayEscape || body.has(column, func(v string) bool { return v == `\N` })
	}
	// In the tab-separated formats with escapes, a quote is an ordinary character.
	t.dialect = dialect{sep: byte(l.sep.char), backslash: backslash, quotes: !backslash || l.sep != tab || l.header.fields[0].quoted}
	t.padded = strings.Contains(l.header.text, string(l.sep.char)+" ") || strings.Contains(l.header.text, " "+string(l.sep.char))
	return t, nil
}

func (l *layout) findNamedHeader(s sample, isHeader func([]string) bool) error {
	candidates, missing := []*separator{tab, comma, semicolon, pipe}, new(NoHeaderError)
	for _, first := range s {
		if l.titles > maxTitleRows {
			break
		}
		if sep := declaredSeparator(first); sep != nil {
			candidates = []*separator{sep}
			continue
		}
		for _, sep := range candidates {
			fields, _ := split(first.text, sep) // faulty quotes leave no fields
			header := row{line: first, fields: fields}
			names := header.texts()
			if isHeader(names) {
				l.header, l.sep, l.width = &header, sep, header.used()
				return nil
			}
			if len(names) > len(missing.Candidate) {
				missing.Candidate = names
			}
		}
		if hasContent(first) {
			l.titles++
		}
	}
	return missing
}

func (r *row) texts() []string {
	texts := make([]string, r.used())
	for i := range texts {
		texts[i] = r.cell(i)
	}
	return texts
}

// Select applies Options.Where and Options.Ignore. In the two columns of ids, --where heeds letter case.
func (t *Table) Select(o Options, id, otherID int) (err error) {
	t.layout.columns = columns{id, otherID}
	t.filter, t.ignored, err = newSelection(&t.layout, o)
	return err
}

// Names returns the header.
func (t *Table) Names() []string { return t.layout.header.texts() }

// Width is the number of columns.
func (t *Table) Width() int { return t.layout.width }

// Ignored reports whether --ignore names a column.
func (t *Table) Ignored(column int) bool { return slices.Contains(t.ignored, column) }

// Chosen reports whether --where names the values that a column may have.
func (t *Table) Chosen(column int) bool { return t.filter.chooses(column) }

// FlagName is what --where and --ignore call a column.
func (t *Table) FlagName(column int) string { return t.layout.flagName(column) }

// rowCount matches the line that psql prints under a result.
var rowCount = regexp.MustCompile(`^\(\d+ rows?\)[\t,;|]*$`)

// Next moves to the next row, whether or not it meets --where, and returns io.EOF after the last.
func (t *Table) Next() error {
	for {
		first, err := t.lines.next()
		if err != nil {
			return err
		}
		if first.isRule() || first.text == `\.` || rowCount.MatchString(first.text) {
			continue
		}
		r, err := t.dialect.read(first, t.lines)
		for len(r.fields) > t.layout.width && strings.TrimSpace(r.fields[len(r.fields)-1].text) == "" {
			r.fields = r.fields[:len(r.fields)-1]
		}
		switch {
		case errors.Is(err, errAfterQuote) && !t.dialect.backslash:
			return first.errorf(`%s: %w, or pass --escapes backslash if the file has \" or no quoting`, Show(first.text), err)
		case err != nil:
			return first.errorf("%s: %w", Show(first.text), err)
		case all(r.fields, func(f field) bool { return strings.TrimSpace(f.text) == "" }), t.layout.repeatsHeader(&r):
		case strings.HasPrefix(first.text, "# ") && r.used() == 1: // any other row may start with a hashtag
		case len(r.fields) != t.layout.width:
			return first.errorf("%s has %s where the header has %d (%v-separated); the file is cut off, "+
				"or a value that holds the separator or a line break needs double quotes", Show(first.text), plural(len(r.fields), "field"), t.layout.width, t.layout.sep)
		default:
			t.row = r
			t.kept = t.filter.keeps(&t.row)
			return nil
		}
	}
}

// Kept reports whether the row meets --where.
func (t *Table) Kept() bool { return t.kept }

// Line is where the row starts.
func (t *Table) Line() int { return t.row.number }

// Value returns a cell without the padding around it.
func (t *Table) Value(column int) string { return strings.TrimSpace(t.row.cell(column)) }

// Text returns a cell as it was written, and whether it was in quotes.
func (t *Table) Text(column int) (text string, quoted bool) {
	f := t.row.fields[column]
	if t.padded && !f.quoted {
		return t.Value(column), false
	}
	return f.text, f.quoted
}

var escape = regexp.MustCompile(`\\[\\nrt\r\n]`)

// MayBeEscaped reports a cell that would read otherwise with backslash escapes, in a file that may well have them.
func (t *Table) MayBeEscaped(column int) bool {
	return t.mayEscape && escape.MatchString(t.row.cell(column))
}

// ID returns a cell that holds an undamaged id.
func (t *Table) ID(column int) (string, error) {
	f := t.row.fields[column]
	if !f.quoted {
		f.text = t.Value(column)
	}
	if err := checkID(f, t.generated[column] || !f.quoted && f.text == "NULL"); err != nil {
		return "", t.Fault(column, err)
	}
	return f.text, nil
}

// Fault puts the line, the value and the column before err, which goes on from there: "is empty".
func (t *Table) Fault(column int, err error) error {
	return t.row.errorf("%s in %s %w", Show(t.Value(column)), t.layout.describe(column), err)
}

// LeftOut counts the rows so far that failed --where.
func (t *Table) LeftOut() int { return t.filter.leftOut }

// ErrNoRows says why a table that was read to its end gave no row.
func (t *Table) ErrNoRows() error {
	if t.filter.leftOut > 0 {
		return t.filter.errNoneLeft()
	}
	return errors.New("the file has no rows below its header")
}

// Layout describes how a table that was read to its end was cut into rows.
func (t *Table) Layout() string {
	text := t.layout.sep.String() + "-separated" + t.layout.describeTop()
	if t.filter.leftOut > 0 {
		text += ", rows with " + t.filter.valuesLeftOut() + " left out"
	}
	if !t.row.ended {
		text += fmt.Sprintf(", no newline after line %d (check that its last value is whole)", t.row.number)
	}
	return text
}

// HeaderIsData makes the row that passed for a header the first row, of a table whose columns have no names.
func (t *Table) HeaderIsData() {
	t.lines.ahead, t.layout.header = slices.Insert(t.lines.ahead, 0, t.layout.header.line), nil
}
