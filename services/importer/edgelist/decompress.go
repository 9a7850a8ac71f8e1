package edgelist

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decompress returns the text of r, which may be gzip, as UTF-8 without a byte-order mark.
// Reading a truncated or damaged gzip stream ends in an error that says so, never in io.EOF.
func Decompress(r io.Reader) (io.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read the start of the file: %w", err)
	}
	if r = buffered; string(magic) == gzipMagic {
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, explainGzip(err)
		}
		r = gzipReader{r}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

type gzipReader struct{ r io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, explainGzip(err)
}

func explainGzip(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the gzip file is cut off; copy or download it again: %w", err)
	}
	return fmt.Errorf("unpack the gzip file: %w", err)
}
