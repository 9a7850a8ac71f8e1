package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/services/server"
)

func (b *bench) keep(ctx context.Context) (string, []table.Figure, error) {
	// Every other reader is a heavy follower, with a count on the board.
	readers, limit := ids("reader", b.size(200_000, 1000)), server.Defaults().FollowLimit
	var heavy []domain.Count
	for i := 0; i < len(readers); i += 2 {
		heavy = append(heavy, domain.Count{User: readers[i], Follows: 4 * limit})
	}
	board := followcache.NewLocalBoard()
	if err := board.Fill(ctx, followcache.Floors{Follows: 1, Followers: 1}, func() error { return board.Put(ctx, heavy) }); err != nil {
		return "", nil, err
	}
	cache, err := followcache.New(ctx, followcache.Config{FollowLimit: limit, LargeFrom: 1, Log: slog.Default()}, nil, board)
	policy := sampling.New(limit, cache, nil)
	if err != nil {
		return "", nil, err
	}
	post := domain.PostKey{Author: id("star", 0), ID: id("post", 0)}
	decideAll := func(int) error {
		kept := 0
		for _, reader := range readers {
			if sampling.Keeps(reader, post, policy.Target(reader)) {
				kept++
			}
		}
		if share := float64(kept) / float64(len(readers)); math.Abs(share-0.625) > 0.05 {
			return fmt.Errorf("%.3f of the readers kept a post, and 0.625 should", share)
		}
		return nil
	}
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	s, span := series{}, b.span(500*time.Millisecond)
	for range b.Runs {
		rate, err := throughput(ctx, 1, span, decideAll)
		if err != nil {
			return "", nil, err
		}
		s.add("time", 1e9/rate/float64(len(readers)))
		s.add("allocations", testing.AllocsPerRun(10, func() { _ = decideAll(0) })/float64(len(readers)))
		before := lockWaits()
		var refreshing sync.Mutex // a refresh has a lock of its own, which is not the subject
		_, err = throughput(ctx, 4*runtime.GOMAXPROCS(0), span, func(i int) error {
			if refreshing.TryLock() {
				defer refreshing.Unlock()
				return cache.Refresh(ctx)
			}
			return decideAll(i)
		})
		if err != nil {
			return "", nil, err
		}
		s.add("waits", float64(lockWaits()-before))
	}
	return fmt.Sprintf("%s readers, half of them over the follow limit; sampling is on", page.Count(len(readers))), []table.Figure{
		{Label: "Time for a decision", Unit: "ns", Fanline: s["time"]},
		{Label: "Allocations for a decision", Fanline: s["allocations"], AtMost: new(0.0)},
		{Label: "Waits for a lock, amid refreshes", Fanline: s["waits"], AtMost: new(0.0)},
	}, nil
}

// lockWaits counts the contentions so far on locks that followcache or the sampling rule released.
func lockWaits() (waits int64) {
	records := make([]runtime.BlockProfileRecord, 1<<14)
	n, _ := runtime.MutexProfile(records)
	for _, record := range records[:min(n, len(records))] {
		frames, locked := runtime.CallersFrames(record.Stack()), false
		for more := true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			locked = locked || strings.HasPrefix(frame.Function, "sync.")
			if locked && (strings.Contains(frame.Function, "/followcache.") || strings.Contains(frame.Function, "/internal/sampling.")) {
				waits += record.Count
				break
			}
		}
	}
	return waits
}
