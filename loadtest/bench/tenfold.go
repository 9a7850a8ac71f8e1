package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/services/server"
)

// tenfold runs once, whatever --runs says: its larger size takes minutes.
func (b *bench) tenfold(ctx context.Context) (string, []table.Figure, error) {
	followers := b.size(hugeFollowers, 200)
	small, err := b.importAndPush(ctx, "1x", followers)
	if err != nil {
		return "", nil, err
	}
	large, err := b.importAndPush(ctx, "10x", 10*followers)
	if err != nil {
		return "", nil, err
	}
	figure := func(label, name string) table.Figure {
		return table.Figure{Label: label, Unit: "s", Fanline: large[name], Against: "a tenth", Baseline: small[name], Relation: table.Ratio, AtMost: new(12.0)}
	}
	caches := server.Defaults().CacheBytes >> 20
	return fmt.Sprintf("%s followers of one account against %s, imported in no order; %d MiB of caches", page.Count(10*followers), page.Count(followers), caches),
		[]table.Figure{
			figure("Import, until compaction is idle", "import"), figure("Push, until all can read it", "push"),
			{Label: "Peak resident memory", Unit: "MiB", Fanline: large["memory"], AtMost: new(float64(caches + 512))},
		}, nil
}

func (b *bench) importAndPush(ctx context.Context, phase string, followers int) (series, error) {
	celebrity, dir := id("star", 0), filepath.Join(b.dir, phase)
	loadWith, err := b.edgeFile(followersOf(celebrity, "fan", followers))
	if err != nil {
		return nil, err
	}
	n, err := b.startChild(dir, phase)
	if err != nil {
		return nil, err
	}
	running, err := process.NewProcessWithContext(ctx, int32(n.pid))
	if err != nil {
		return nil, err
	}
	s := series{}
	peak, err := peakResident(ctx, running, func() error {
		seconds, err := timed(func() error { return errors.Join(loadWith(ctx, n.importList), n.quiesce()) })
		if s.add("import", seconds); err != nil {
			return err
		}
		var postID string
		seconds, err = timed(func() (err error) {
			postID, err = n.pushToAll(ctx, celebrity, followers)
			return err
		})
		s.add("push", seconds)
		return errors.Join(err, checkFans(ctx, n.newest, followers, postID))
	})
	s.add("memory", peak)
	return s, errors.Join(err, n.close(), os.RemoveAll(dir))
}

// peakResident returns the most MiB that a process has resident during work.
func peakResident(ctx context.Context, running *process.Process, work func() error) (float64, error) {
	var unread error
	resident := func() uint64 {
		memory, err := running.MemoryInfoWithContext(ctx)
		if err != nil {
			unread = err
			return 0
		}
		return memory.RSS
	}
	peak, err := peakDuring(20*time.Millisecond, resident, work)
	return float64(peak) / (1 << 20), errors.Join(err, unread)
}
