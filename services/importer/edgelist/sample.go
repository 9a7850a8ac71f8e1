package edgelist

import (
	"errors"
	"io"
	"strings"
)

const (
	sampleRows  = 1000
	sampleLines = 100_000
	sampleBytes = 1 << 20
)

// sample is the start of a file, from which its layout is worked out.
type sample []line

func takeSample(lines lineSource) (sample, error) {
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
	var lines []line
	for _, l := range s {
		if hasContent(l) {
			lines = append(lines, l)
		}
	}
	return lines
}

// rows cuts the content into fields. A line with faulty quotes counts as one field: it may be a title, and
// if it is not, reading it reports the fault in its turn.
func (s sample) rows(sep separator) table {
	var t table
	for rest := s; len(rest) > 0; {
		first, more := rest[0], replay{held: rest[1:]}
		rest = rest[1:]
		if !hasContent(first) {
			continue
		}
		var r row
		if err := r.read(first, &more, sep); err == nil {
			rest = more.held
		} else {
			r = row{line: first, fields: []field{{text: first.text}}}
		}
		if r.used() > 0 {
			t = append(t, r)
		}
	}
	return t
}

// after drops the lines up to and including that number.
func (s sample) after(number int) sample {
	for len(s) > 0 && s[0].number <= number {
		s = s[1:]
	}
	return s
}

// before keeps the lines above that number.
func (s sample) before(number int) sample { return s[:len(s)-len(s.after(number-1))] }
