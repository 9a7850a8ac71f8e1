package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/fanline/fanline/loadtest/latency"
)

// timed returns how many seconds work takes. It first collects the garbage of whatever ran before.
func timed(work func() error) (float64, error) {
	runtime.GC()
	began := time.Now()
	err := work()
	return time.Since(began).Seconds(), err
}

// each does work for 0 to n-1, about in order, on so many goroutines.
func each(ctx context.Context, callers, n int, work func(i int) error) error {
	return until(ctx, callers, func(i int) bool { return i >= n }, work)
}

func until(ctx context.Context, callers int, done func(i int) bool, work func(i int) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error {
			for ctx.Err() == nil {
				i := int(next.Add(1) - 1)
				if done(i) {
					return nil
				}
				if err := work(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// throughput returns the calls a second that callers make, each waiting for its last answer.
func throughput(ctx context.Context, callers int, span time.Duration, call func(i int) error) (float64, error) {
	var calls atomic.Int64
	seconds, err := timed(func() error {
		end := time.Now().Add(span)
		return until(ctx, callers, func(i int) bool { return i > 0 && time.Now().After(end) }, func(i int) error {
			calls.Add(1)
			return call(i)
		})
	})
	return float64(calls.Load()) / seconds, err
}

// peakDuring returns the greatest reading while work runs.
func peakDuring(every time.Duration, read func() uint64, work func() error) (uint64, error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for peak := read(); ; peak = max(peak, read()) {
		select {
		case err := <-done:
			return max(peak, read()), err
		case <-time.After(every):
		}
	}
}

// onSchedule starts a call at each interval until stop is closed, and returns the P99 in milliseconds. Each call is
// timed from when it was due.
func onSchedule(ctx context.Context, interval time.Duration, stop <-chan struct{}, call func(i int) error) (float64, error) {
	var mu sync.Mutex
	var times latency.Recorder
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(4096)
	for i, due, stopped := 0, time.Now(), false; !stopped && ctx.Err() == nil; i, due = i+1, due.Add(interval) {
		// Go's timers wake up to a millisecond late, which is more than a read takes.
		for left := time.Until(due); left > 0; left = time.Until(due) {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(left.Nanoseconds()))) // after a signal, the loop goes on
		}
		calls.Go(func() error {
			err := call(i)
			mu.Lock()
			defer mu.Unlock()
			times.Record(time.Since(due))
			return err
		})
		runtime.Gosched() // the call must not wait behind this goroutine's next sleep
		select {
		case <-stop:
			stopped = true
		default:
		}
	}
	err := calls.Wait()
	return latency.Millis(times.Histogram().Quantile(0.99)), err
}

// series collects each run's values by name.
type series map[string][]float64

func (s series) add(name string, value float64) { s[name] = append(s[name], value) }
