package edgelist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxRowBytes is the longest row that is read, without its line ending.
const MaxRowBytes = 64 << 10

type line struct {
	text   string
	raw    string // with its byte-order mark and line ending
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

// lineReader yields the lines that were read ahead, then those of the scanner, if it has one, and then io.EOF.
type lineReader struct {
	ahead   []line
	scanner *bufio.Scanner
	scanned int
	limit   int // of a line, in bytes
}

func newLineReader(r io.Reader, limit int) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, limit+len("\r\n")), 0)
	scanner.Split(scanLineWithEnding)
	return &lineReader{scanner: scanner, limit: limit}
}

func (r *lineReader) next() (line, error) {
	if len(r.ahead) > 0 {
		l := r.ahead[0]
		r.ahead = r.ahead[1:]
		return l, nil
	}
	if r.scanner == nil {
		return line{}, io.EOF
	}
	var raw string
	if r.scanner.Scan() {
		raw = r.scanner.Text()
	}
	r.scanned++
	text := strings.TrimRight(raw, "\r\n")
	// Files joined with cat keep their byte-order marks.
	l := line{text: strings.TrimPrefix(text, "\ufeff"), raw: raw, number: r.scanned, ended: text != raw}
	switch err := r.scanner.Err(); {
	case len(text) > r.limit || errors.Is(err, bufio.ErrTooLong):
		return l, l.errorf("the line is longer than the limit of %d bytes; a table has one row on each line", r.limit)
	case err != nil && !l.ended: // the part of a line that precedes a failed read is not a row
		return l, l.errorf("%w", err)
	case raw == "":
		return l, io.EOF
	}
	return l, nil
}

// scanLineWithEnding cuts at LF, CRLF or CR. It keeps the ending, since a line without one may have been cut off.
func scanLineWithEnding(data []byte, atEOF bool) (int, []byte, error) {
	end := slices.IndexFunc(data, func(c byte) bool { return c == '\r' || c == '\n' }) + 1
	switch {
	case end == 0 && atEOF && len(data) > 0:
		end = len(data)
	case end == 0 || !atEOF && string(data[end-1:]) == "\r": // more of the line, or an LF, may follow
		return 0, nil, nil
	case bytes.HasPrefix(data[end-1:], []byte("\r\n")):
		end++
	}
	return end, data[:end], nil
}

const (
	sampleRows  = 1000
	sampleLines = 100_000
	sampleBytes = 1 << 20
)

// sample is the start of a file, from which its layout is worked out.
type sample []line

func takeSample(lines *lineReader) (sample, error) {
	var s sample
	rows, size := 0, 0
	for rows < sampleRows && len(s) < sampleLines && size < sampleBytes {
		l, err := lines.next()
		if errors.Is(err, io.EOF) {
			return s, nil
		}
		if err != nil {
			return nil, err
		}
		if strings.ContainsRune(l.text, 0) {
			return nil, l.errorf("the line holds a NUL byte; if the file is a workbook or UTF-16 without a byte-order mark, " +
				"save it as CSV UTF-8, and if it is an archive other than gzip, unpack it")
		}
		s = append(s, l)
		size += len(l.text)
		if hasContent(l) {
			rows++
		}
	}
	if rows == 0 {
		return nil, s[len(s)-1].errorf("no row within the first %d lines or %d bytes; remove the comments and empty lines",
			sampleLines, sampleBytes)
	}
	return s, nil
}

func hasContent(l line) bool {
	_, comment := l.comment()
	return !comment && !l.isRule() && strings.Trim(l.text, separators+`"`) != ""
}

// content is the lines that are neither comments nor empty.
func (s sample) content() []line {
	return slices.DeleteFunc(slices.Clone(s), func(l line) bool { return !hasContent(l) })
}

// rows cuts the content into fields. A line with faulty quotes counts as one field: it may be a title, and
// if it is not, reading it reports the fault in its turn.
func (s sample) rows(sep *separator) table {
	var t table
	for rest := s; len(rest) > 0; {
		first, more := rest[0], lineReader{ahead: rest[1:]}
		rest = rest[1:]
		if !hasContent(first) {
			continue
		}
		var r row
		if err := r.read(first, &more, sep); err == nil {
			rest = more.ahead
		} else {
			r = row{line: first, fields: []field{{text: first.text}}}
		}
		if r.used() > 0 {
			t = append(t, r)
		}
	}
	return t
}

// after drops the lines up to and including that number. A sample starts at line 1.
func (s sample) after(number int) sample { return s[min(number, len(s)):] }

// before keeps the lines above that number.
func (s sample) before(number int) sample { return s[:min(number-1, len(s))] }
