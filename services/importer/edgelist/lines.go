package edgelist

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRowBytes is the longest row that is read, without its line ending.
const MaxRowBytes = 64 << 10

var errLongLine = fmt.Errorf("the line is longer than the limit of %d bytes; an edge list has one follow on each line", MaxRowBytes)

type line struct {
	text   string
	number int
	ended  bool // false only for a last line without a line ending
}

func (l line) errorf(format string, args ...any) error {
	return &LineError{Line: l.number, Err: fmt.Errorf(format, args...)}
}

// comment returns what follows the marker, if the line starts with one.
func (l line) comment() (string, bool) {
	text := strings.TrimLeft(l.text, " ")
	if text == "" || text[0] != '#' && text[0] != '%' {
		return "", false
	}
	return strings.TrimLeft(text, "#%"), true
}

// isRule reports a line drawn across a table, as psql and Markdown put under the header, or a Markdown fence.
func (l line) isRule() bool {
	if strings.HasPrefix(l.text, "```") {
		return !strings.ContainsAny(strings.TrimRight(l.text, separators), separators)
	}
	return strings.Contains(l.text, "---") && strings.Trim(l.text, "-+|:,; \t") == ""
}

// lineSource yields lines and then io.EOF.
type lineSource interface {
	next() (line, error)
}

// lineScanner cuts a stream into lines at LF, CRLF or CR.
type lineScanner struct {
	scanner *bufio.Scanner
	number  int
}

func newLineScanner(r io.Reader) *lineScanner {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, MaxRowBytes+len("\r\n")), 0)
	scanner.Split(scanLineWithEnding)
	return &lineScanner{scanner: scanner}
}

func (s *lineScanner) next() (line, error) {
	more := s.scanner.Scan()
	var raw string
	if more {
		raw = s.scanner.Text()
	}
	text := strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")
	l := line{number: s.number + 1, ended: len(text) < len(raw)}
	// The scanner hands out the part of a line that precedes a failed read. That part is not a row.
	if err := s.scanner.Err(); !l.ended && err != nil {
		if errors.Is(err, bufio.ErrTooLong) {
			err = errLongLine
		}
		return line{}, &LineError{Line: l.number, Err: err}
	}
	if !more {
		return line{}, io.EOF
	}
	if len(text) > MaxRowBytes {
		return line{}, &LineError{Line: l.number, Err: errLongLine}
	}
	s.number++
	l.text = strings.TrimPrefix(text, "\ufeff") // files joined with cat keep their byte-order marks
	return l, nil
}

func scanLineWithEnding(data []byte, atEOF bool) (int, []byte, error) {
	for i, c := range data {
		if c != '\n' && c != '\r' {
			continue
		}
		end := i + 1
		if c == '\r' && end == len(data) && !atEOF {
			return 0, nil, nil // an LF may follow
		}
		if c == '\r' && end < len(data) && data[end] == '\n' {
			end++
		}
		return end, data[:end], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// replay yields lines that were read ahead, then those of rest, if there is one.
type replay struct {
	held []line
	rest lineSource
}

func (r *replay) next() (line, error) {
	if len(r.held) > 0 {
		l := r.held[0]
		r.held = r.held[1:]
		return l, nil
	}
	if r.rest == nil {
		return line{}, io.EOF
	}
	return r.rest.next()
}
