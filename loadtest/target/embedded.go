package target

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Embedded provides throwaway servers on Pebble. It seeds one data directory, and gives each server a copy.
type Embedded struct {
	launcher
	seeded bool
}

// NewEmbedded runs servers from the fanline program at the given path.
func NewEmbedded(program string) (*Embedded, error) {
	l, err := newLauncher(program, nil)
	return &Embedded{launcher: l}, err
}

// Describe implements Target.
func (*Embedded) Describe() result.Target { return result.Target{Kind: "embedded"} }

// Start implements Target.
func (e *Embedded) Start(ctx context.Context, settings scenario.Server, seed Seeder) (*Server, error) {
	original, data := filepath.Join(e.dir, "seeded"), filepath.Join(e.dir, "data")
	if !e.seeded {
		p, err := e.serve(ctx, append(serveFlags(settings), "--data-dir="+original)...)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(seed(ctx, p.Endpoint), p.stop()); err != nil {
			return nil, err
		}
		e.seeded = true
	}
	if err := os.CopyFS(data, os.DirFS(original)); err != nil {
		return nil, fmt.Errorf("copy the seeded data: %w", err)
	}
	if settings.IdleReaders {
		if err := e.idleEveryone(ctx, settings, "--data-dir="+data); err != nil {
			return nil, err
		}
	}
	p, err := e.serve(ctx, append(serveFlags(settings), "--data-dir="+data)...)
	if err != nil {
		return nil, err
	}
	return &Server{Endpoint: p.Endpoint, Stop: func() (Remains, error) {
		stopErr := p.stop()
		flushed := false
		if stopErr == nil && ctx.Err() == nil { // a start moves the write-ahead log into tables
			again, err := e.serve(ctx, append(serveFlags(settings), "--data-dir="+data)...)
			flushed = err == nil && again.stop() == nil
		}
		seeded, seededErr := usage(original)
		final, finalErr := usage(data)
		return Remains{Disk: &result.Disk{Seeded: seeded, Final: final, Flushed: flushed}}, errors.Join(stopErr, seededErr, finalErr, os.RemoveAll(data))
	}}, nil
}

func usage(dir string) (result.Usage, error) {
	var u result.Usage
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		u.Bytes += info.Size()
		if filepath.Ext(path) == ".log" {
			u.LogBytes += info.Size()
		}
		return nil
	})
	return u, err
}
