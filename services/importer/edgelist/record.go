package edgelist

import (
	"errors"
	"io"
	"strings"
)

// maxRecordBytes has room for a post of 64 KiB with every byte escaped, and for many other columns.
const maxRecordBytes = 1 << 20

// dialect cuts rows whose cells hold people's text. Unlike split and encoding/csv it keeps every byte of a cell, its
// padding and line endings included, and reads a row of many lines in one go.
type dialect struct {
	sep       byte
	quotes    bool // a field may be in double quotes
	backslash bool // a backslash starts an escape, as in MySQL's OUTFILE and PostgreSQL's COPY
}

// read cuts the row that starts at first, and takes further lines from more while a field goes on.
func (d dialect) read(first line, more *lineReader) (row, error) {
	in := recordScanner{dialect: d, more: more, rest: strings.TrimPrefix(first.raw, "\ufeff"), size: len(first.raw)}
	r := row{line: first}
	for {
		f, err := in.field()
		if err != nil {
			return r, err
		}
		r.fields = append(r.fields, f)
		if in.rest == "" || in.rest[0] != d.sep {
			r.ended = in.rest != ""
			return r, nil
		}
		in.rest = in.rest[1:]
	}
}

type recordScanner struct {
	dialect
	more *lineReader
	rest string // of the current line, with its ending
	size int
}

func (s *recordScanner) endsField(c byte) bool { return c == s.sep || c == '\r' || c == '\n' }

// field reads up to the next separator or the end of the row.
func (s *recordScanner) field() (field, error) {
	padding := " \t"
	if s.sep == '\t' {
		padding = " "
	}
	inside, quoted := strings.CutPrefix(strings.TrimLeft(s.rest, padding), `"`)
	if quoted = quoted && s.quotes; quoted {
		s.rest = inside
	}
	var text []byte
	for open := quoted; open || s.rest != "" && !s.endsField(s.rest[0]); {
		if s.rest == "" {
			if err := s.nextLine(); err != nil {
				return field{}, err
			}
		}
		c := s.rest[0]
		switch s.rest = s.rest[1:]; {
		case c == '\\' && s.backslash && s.rest != "":
			text = appendEscape(text, s.rest[0])
			brokeLine := s.rest == "\n" || s.rest == "\r"
			if s.rest = s.rest[1:]; brokeLine {
				if err := s.nextLine(); err != nil {
					return field{}, err
				}
			}
		case c != '"' || !open:
			text = append(text, c)
		case strings.HasPrefix(s.rest, `"`):
			text, s.rest = append(text, c), s.rest[1:]
		default:
			if open, s.rest = false, strings.TrimLeft(s.rest, padding); s.rest != "" && !s.endsField(s.rest[0]) {
				return field{}, errAfterQuote
			}
		}
	}
	return field{text: string(text), quoted: quoted}, nil
}

func (s *recordScanner) nextLine() error {
	next, err := s.more.next()
	s.rest, s.size = next.raw, s.size+len(next.raw)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("a quote is never closed; the file is cut off, or the quote is a stray one")
	case s.size > maxRecordBytes:
		return errors.New("a quote is not closed within the limit of 1 MiB for a row")
	}
	return err
}

// appendEscape keeps \N, which marks a missing value.
func appendEscape(text []byte, c byte) []byte {
	if i := strings.IndexByte("0bfnrtvZ", c); i >= 0 {
		return append(text, "\x00\b\f\n\r\t\v\x1a"[i])
	}
	if c == 'N' {
		text = append(text, '\\')
	}
	return append(text, c)
}
