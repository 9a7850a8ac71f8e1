package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/fanline/fanline/services/importer"
)

// streams are a remote command's standard files. Results go to out; progress and notes go to err.
type streams struct {
	in       io.Reader
	out, err io.Writer
	// terminal says that a person is watching err.
	terminal bool
}

// inputFile is a file named on the command line.
type inputFile struct {
	io.ReadCloser
	name string
	size int64 // -1 if unknown
}

// open opens a file, or standard input for "-". A read that is waiting for a pipe ends with ctx.
func (s streams) open(ctx context.Context, path string) (inputFile, error) {
	if path == "-" {
		return inputFile{interruptible(ctx, io.NopCloser(s.in)), "standard input", -1}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return inputFile{}, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return inputFile{}, errors.Join(err, file.Close())
	case info.IsDir():
		return inputFile{}, errors.Join(fmt.Errorf("%s is a directory: name one file", path), file.Close())
	case info.Mode().IsRegular():
		return inputFile{file, path, info.Size()}, nil
	}
	return inputFile{interruptible(ctx, file), path, -1}, nil
}

// interruptible reads through a goroutine, because nothing can wake a read of standard input. The goroutine ends
// with the input, or at its first write after the result is closed.
func interruptible(ctx context.Context, in io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer in.Close()
		defer stop()
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}

// readUsers reads the file of a --users flag.
func (s streams) readUsers(ctx context.Context, path string) ([]string, error) {
	in, err := s.open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("--users: %w", err)
	}
	defer in.Close()
	users, err := importer.ReadUsers(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return users, nil
}

// progress returns a bar that is drawn only on a terminal. The total is -1 if unknown.
func (s streams) progress(label string, total int64, inBytes bool) progressBar {
	if total == 0 {
		total = -1
	}
	return progressBar{progressbar.NewOptions64(total,
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWriter(s.err),
		progressbar.OptionSetVisibility(s.terminal),
		progressbar.OptionShowBytes(inBytes),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

// progressBar drops the bar's errors: a file that grows past the total must not fail the work.
type progressBar struct{ bar *progressbar.ProgressBar }

func (p progressBar) step() { _ = p.bar.Add(1) }

func (p progressBar) clear() { _ = p.bar.Finish() }

func (p progressBar) Write(b []byte) (int, error) {
	_ = p.bar.Add(len(b))
	return len(b), nil
}
