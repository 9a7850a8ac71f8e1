package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// maxSpoolMemory lets a modest import run where nothing can be written, as in a read-only container.
const maxSpoolMemory = 16 << 20

// spool keeps bytes to be read again: in memory while they are few, and then in a temporary file that only its
// owner can read. The caller must call close.
type spool struct {
	memory  []byte
	file    *os.File
	pending *bufio.Writer
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil && len(s.memory)+len(p) <= maxSpoolMemory {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "fanline-import-*"); err != nil {
			return 0, explainSpool(err)
		}
		// Without a name, the file cannot outlive a killed process. Windows refuses this, and close removes it there.
		_ = os.Remove(s.file.Name())
		s.pending = bufio.NewWriterSize(s.file, 64<<10)
	}
	n, err = s.pending.Write(p)
	return n, explainSpool(err)
}

// reader reads all that was written.
func (s *spool) reader() (io.Reader, error) {
	if s.file == nil {
		return bytes.NewReader(s.memory), nil
	}
	return io.MultiReader(bytes.NewReader(s.memory), io.NewSectionReader(s.file, 0, math.MaxInt64)), explainSpool(s.pending.Flush())
}

func (s *spool) close() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name())) // nothing in it is needed any more
	}
}

func explainSpool(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write a temporary file: %w; set TMPDIR to a folder with room", err)
}
