package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// maxLineBytes has room for a post of 64 KiB with every byte escaped.
const maxLineBytes = 1 << 20

// line is one line that is not blank. Its text is trimmed, and valid until the next line is read.
type line struct {
	number  int
	text    []byte
	tooLong bool // the text was dropped
	ended   bool // false only for a last line without a newline
}

// lines reads in bounded memory and, unlike bufio.Scanner, carries on after a line that is too long.
func lines(r io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		in := bufio.NewReaderSize(r, maxLineBytes+len("\r\n"))
		for number := 1; ; number++ {
			l := line{number: number}
			text, err := in.ReadSlice('\n')
			for errors.Is(err, bufio.ErrBufferFull) {
				l.tooLong, text = true, nil
				_, err = in.ReadSlice('\n')
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(line{}, fmt.Errorf("line %d: %w", number, err))
				return
			}
			// Files joined with cat keep their byte-order marks.
			l.text, l.ended = bytes.Trim(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r\n"), err == nil
			if (l.tooLong || len(l.text) > 0) && !yield(l, nil) || !l.ended {
				return
			}
		}
	}
}
