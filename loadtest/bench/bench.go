package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/bench/redisfeed"
	"github.com/fanline/fanline/services/server"
)

// bench is one invocation, with the data that its rows share.
type bench struct {
	options
	dir      string // deleted at the end
	row      string
	profiles int
	// rowCleanup runs when a row ends, and finalCleanup when the last has.
	rowCleanup, finalCleanup cleanup

	followerSet *followerSet
	pageData    *pageData
	crowd       *crowd
	cqlHosts    []string
}

type cleanup []func() error

func (c *cleanup) add(step func() error) { *c = append(*c, step) }

func (c *cleanup) run() (err error) {
	for _, step := range slices.Backward(*c) {
		err = errors.Join(err, step())
	}
	*c = nil
	return err
}

func (b *bench) close() error { return errors.Join(b.finalCleanup.run(), os.RemoveAll(b.dir)) }

// size scales a count, but not below least.
func (b *bench) size(full, least int) int { return max(least, int(float64(full)*b.Scale)) }

// span scales the length of a timed phase.
func (b *bench) span(full time.Duration) time.Duration {
	return time.Duration(float64(full) * max(b.Scale, 0.02))
}

// redis starts a baseline server that lasts for the row.
func (b *bench) redis(ctx context.Context) (*redisfeed.Server, error) {
	r, err := redisfeed.Start(ctx, server.Defaults().TimelineLength)
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	b.rowCleanup.add(r.Close)
	return r, nil
}

// nextProfile names the row's next profile, or returns "" if none is wanted.
func (b *bench) nextProfile(phase string) string {
	if b.CPUProfile == "" {
		return ""
	}
	b.profiles++
	return filepath.Join(b.CPUProfile, fmt.Sprintf("%s-%s-%d.prof", b.row, phase, b.profiles))
}

// timeFanline is timed, with a profile if one is wanted.
func (b *bench) timeFanline(phase string, work func() error) (seconds float64, err error) {
	err = profiled(b.nextProfile(phase), func() (err error) {
		seconds, err = timed(work)
		return err
	})
	return seconds, err
}

func profiled(path string, work func() error) error {
	if path == "" {
		return work()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
