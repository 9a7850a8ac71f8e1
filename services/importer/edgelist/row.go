package edgelist

import (
	"errors"
	"io"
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

// read fills the row from first, and from more while a quote is open. It reuses the row's fields.
func (r *row) read(first line, more lineSource, sep separator) error {
	r.line = first
	for lines := 1; ; lines++ {
		var err error
		if r.fields, err = split(r.fields[:0], r.text, sep); err == nil {
			return nil
		}
		if !errors.Is(err, errOpenQuote) {
			return first.errorf("%s: %w", show(first.text), err)
		}
		next, err := more.next()
		if errors.Is(err, io.EOF) {
			return first.errorf("%s: %w; the file is cut off, or the quote is a stray one", show(first.text), errOpenQuote)
		}
		if err != nil {
			return err
		}
		if lines == maxRowLines || len(r.text)+len(next.text) >= MaxRowBytes {
			return first.errorf("%s: %w within the limit of %d lines and %d bytes for a row; remove or close it",
				show(first.text), errOpenQuote, maxRowLines, MaxRowBytes)
		}
		r.text += "\n" + next.text
		r.ended = next.ended
	}
}

// split appends the fields of text, quoted as RFC 4180 has it and stripped of padding outside the quotes.
//
// encoding/csv cannot do this job. It refuses padding after a closing quote, drops empty tab-separated fields
// when it trims, and hides whether a field was quoted, which decides whether a space belongs to the id.
func split(fields []field, text string, sep separator) ([]field, error) {
	for {
		text = sep.skipPadding(text)
		var f field
		switch {
		case sep == spaces && text == "":
			return fields, nil
		case sep == spaces && len(fields) >= 2 && text[0] == '{' && strings.HasSuffix(text, "}"):
			return append(fields, field{text: text}), nil // the attributes that NetworkX writes after an edge
		case text != "" && text[0] == '"':
			var closed bool
			if f.text, text, closed = unquote(text); !closed {
				return fields, errOpenQuote
			}
			f.quoted = true
			end := sep.index(text)
			if strings.TrimSpace(text[:end]) != "" {
				return fields, errAfterQuote
			}
			text = text[end:]
		default:
			end := sep.index(text)
			f.text, text = strings.TrimSpace(text[:end]), text[end:]
		}
		fields = append(fields, f)
		if text == "" {
			return fields, nil
		}
		text = text[1:]
	}
}

// unquote reads the quoted field at the start of text.
func unquote(text string) (value, rest string, closed bool) {
	for end := 1; ; end += len(`""`) {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return "", "", false
		}
		end += i
		if !strings.HasPrefix(text[end:], `""`) {
			return strings.ReplaceAll(text[1:end], `""`, `"`), text[end+1:], true
		}
	}
}
