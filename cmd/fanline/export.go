package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/services/api/apijson"
)

// unfinishedLine ends a failed export. It is not JSON and has no newline, so every reader sees a cut-off file.
const unfinishedLine = `{"error":"the export failed here, and this file is incomplete`

type exportCmd struct {
	remote
	User *string `placeholder:"ID" help:"Export only this account's flags, posts, follows, mutes and blocks."`
	Out  string  `placeholder:"FILE" help:"Write to this file, as gzip if its name ends in .gz. Standard output if not given."`
}

func (cmd *exportCmd) Run(ctx context.Context, std streams) error {
	var user string
	if cmd.User != nil {
		// An unset shell variable must not turn one account's export into everybody's.
		if user = *cmd.User; user == "" {
			return errors.New("--user is empty: give an id, or leave the flag out to export every account")
		}
	}
	c, err := cmd.dial(std.bulkOptions())
	if err != nil {
		return err
	}
	defer c.Close()

	var count int
	if cmd.Out == "" || cmd.Out == "-" {
		count, err = writeEvents(ctx, c, user, std.out, func() {})
	} else {
		bar := std.progress("exporting", -1, false)
		err = replaceFile(cmd.Out, func(w io.Writer) (err error) {
			if !strings.HasSuffix(cmd.Out, ".gz") {
				count, err = writeEvents(ctx, c, user, w, bar.step)
				return err
			}
			packed := gzip.NewWriter(w)
			count, err = writeEvents(ctx, c, user, packed, bar.step)
			return errors.Join(err, packed.Close())
		})
		bar.clear()
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	fmt.Fprintf(std.err, "Events exported: %d\n", count)
	return nil
}

func writeEvents(ctx context.Context, c *client.Client, user string, w io.Writer, written func()) (count int, err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	for event, err := range c.Export(ctx, user) {
		if err != nil {
			_, _ = out.WriteString(unfinishedLine) // Flush reports a failure
			return count, errors.Join(err, out.Flush())
		}
		if _, err := out.Write(append(apijson.Append(out.AvailableBuffer(), event), '\n')); err != nil {
			return count, err
		}
		count++
		written()
	}
	return count, out.Flush()
}

// replaceFile gives path its new content only once all of it is on disk. Only the owner may read the new file.
// A pipe or a device is written directly.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
