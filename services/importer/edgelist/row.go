package edgelist

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
)

// maxRowLines bounds how far a quoted field may run, so that a stray quote cannot swallow the file.
const maxRowLines = 100

var (
	errOpenQuote  = errors.New("a quote is never closed")
	errAfterQuote = errors.New(`text follows a closing quote; write a quote inside a quoted field as ""`)
)

type field struct {
	text   string
	quoted bool
}

// row is a line, or several that a quoted field joins, cut into fields.
type row struct {
	line
	fields []field
}

// cell is the text in a column, or "" beyond the end of the row.
func (r *row) cell(column int) string {
	if column >= len(r.fields) {
		return ""
	}
	return r.fields[column].text
}

func (r *row) lastLine() int { return r.number + strings.Count(r.text, "\n") }

// used counts the fields up to the last that is not empty.
func (r *row) used() int {
	n := len(r.fields)
	for n > 0 && r.fields[n-1].text == "" {
		n--
	}
	return n
}

// hasWidth reports whether the row has that many fields, give or take trailing separators.
func (r *row) hasWidth(width int) bool { return r.used() <= width && width <= len(r.fields) }

// read fills the row from first, and from more while a quote is open.
func (r *row) read(first line, more *lineReader, sep *separator) error {
	r.line = first
	for lines := 1; ; lines++ {
		var err error
		if r.fields, err = split(r.text, sep); err == nil {
			return nil
		}
		if !errors.Is(err, errOpenQuote) {
			return first.errorf("%s: %w", Show(first.text), err)
		}
		next, err := more.next()
		if errors.Is(err, io.EOF) {
			return first.errorf("%s: %w; the file is cut off, or the quote is a stray one", Show(first.text), errOpenQuote)
		}
		if err != nil {
			return err
		}
		if lines == maxRowLines || len(r.text)+len(next.text) >= MaxRowBytes {
			return first.errorf("%s: %w within the limit of %d lines and %d bytes for a row; remove or close it",
				Show(first.text), errOpenQuote, maxRowLines, MaxRowBytes)
		}
		r.text += "\n" + next.text
		r.ended = next.ended
	}
}

// split cuts a row into fields, without the padding outside quotes.
func split(text string, sep *separator) ([]field, error) {
	var attributes []field
	if sep == spaces && strings.Contains(text, "{") {
		if m := networkXEdge.FindStringSubmatch(text); m != nil {
			text, attributes = m[1], []field{{text: m[2]}}
		}
	}
	if strings.Contains(text, `"`) {
		fields, err := splitQuoted(text, sep)
		return append(fields, attributes...), err
	}
	// Most rows have no quotes, and starting a csv.Reader would cost more than reading them.
	values := strings.Split(text, string(sep.char))
	if sep == spaces {
		values = strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || c == '\t' })
	}
	fields := make([]field, len(values))
	for i, value := range values {
		fields[i].text = strings.TrimSpace(value)
	}
	return append(fields, attributes...), nil
}

// networkXEdge matches two ids and the attributes that NetworkX writes after them, which are one field.
var networkXEdge = regexp.MustCompile(`^(\s*\S+\s+\S.*?)\s+(\{.*\})$`)

func splitQuoted(text string, sep *separator) ([]field, error) {
	if sep == spaces {
		text = strings.Trim(text, " \t")
	}
	// The added separator lets the first field match like the others, and puts an empty field before it.
	text = sep.quotedField.ReplaceAllString(string(sep.char)+text, string(sep.char)+"${1}${2}")
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.LazyQuotes = sep.char, true // a quote inside a field, as in 5'11", is part of it
	values, err := r.Read()
	if err != nil {
		return nil, err
	}
	fields := make([]field, len(values))
	for i, value := range values {
		// LazyQuotes also lets faulty quotes pass, so a quoted value is compared with what was written.
		line, column := r.FieldPos(i)
		written := strings.SplitN(text, "\n", line)[line-1][column-1:]
		switch opened := `"` + strings.ReplaceAll(value, `"`, `""`); {
		case !strings.HasPrefix(written, `"`):
			fields[i] = field{text: strings.TrimSpace(value)}
		case strings.HasPrefix(written, opened+`"`):
			fields[i] = field{text: value, quoted: true}
		case written == opened:
			return nil, errOpenQuote
		default:
			return nil, errAfterQuote
		}
	}
	return fields[1:], nil
}
