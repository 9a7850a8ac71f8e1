package importer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/fanline/fanline/services/importer/edgelist"
)

var errChanged = errors.New("the file changed while it was being imported; import it again once it is complete")

// source is the input, which is read once to check it and again to send it.
type source struct {
	first    io.Reader
	again    func() (io.Reader, error)
	copy     spool
	progress func(stage string) io.Writer
}

// newSource copies r as it is first read, unless r can go back. The caller must close the copy.
func newSource(r io.Reader, progress func(stage string) io.Writer) *source {
	s := &source{first: r, progress: progress}
	if seeker, ok := r.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			s.again = func() (io.Reader, error) {
				_, err := seeker.Seek(start, io.SeekStart)
				return r, err
			}
			return s
		}
	}
	s.first, s.again = io.TeeReader(r, &s.copy), s.copy.reader
	return s
}

// open returns the text from its start. The first reading has to reach the end before there is another.
func (s *source) open(ctx context.Context, stage string) (io.Reader, error) {
	r := s.first
	if s.first = nil; r == nil {
		var err error
		if r, err = s.again(); err != nil {
			return nil, fmt.Errorf("read the file again: %w", err)
		}
	}
	if s.progress != nil {
		r = io.TeeReader(r, s.progress(stage))
	}
	return edgelist.Decompress(cancellable{ctx, r})
}

// cancellable ends a long reading, during which no call to the server would notice an interrupt.
type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
