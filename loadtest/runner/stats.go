package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/result"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// freshStats returns totals that cover all work finished before the call. Other nodes report once a second, so it
// waits for each to report again. A node that has died never does, and its last report stands.
func (r *Runner) freshStats(ctx context.Context) (*fanlinev1.Stats, error) {
	var asked time.Time // by the answering node's clock
	for giveUp := time.Now().Add(5 * time.Second); ; {
		stats, err := r.Control.Admin.GetStats(ctx, &fanlinev1.GetStatsRequest{})
		if err != nil {
			return nil, fmt.Errorf("read the server's totals: %w", err)
		}
		var times []time.Time
		for _, node := range stats.GetNodes() {
			times = append(times, node.GetReportedAt().AsTime())
		}
		if len(times) < 2 || time.Now().After(giveUp) {
			return stats, nil
		}
		if asked.IsZero() {
			asked = slices.MaxFunc(times, time.Time.Compare)
		}
		if !slices.MinFunc(times, time.Time.Compare).Before(asked) {
			return stats, nil
		}
		if !parallel.Sleep(ctx, 100*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// interval is what the servers did between two reports.
type interval struct {
	result.Server
	page, whole latency.Histogram
	// lost counts nodes that stopped reporting, whose work is missing.
	lost int
}

func between(before, after *fanlinev1.Stats) interval {
	earlier := map[string]*fanlinev1.NodeStats{}
	for _, node := range before.GetNodes() {
		earlier[node.GetNode()] = node
	}
	histogram := func(h *fanlinev1.Histogram) latency.Histogram {
		n := min(len(h.GetMicros()), len(h.GetCounts()))
		return latency.Histogram{Micros: h.GetMicros()[:n], Counts: h.GetCounts()[:n]}
	}
	var sum interval
	for _, now := range after.GetNodes() {
		was := earlier[now.GetNode()] // nil, and so all zeros, for a node that has joined
		delete(earlier, now.GetNode())
		node := result.Node{
			Role: now.GetRole(), CPUSeconds: now.GetCpuSeconds() - was.GetCpuSeconds(),
			RowsWritten: now.GetRowsWritten() - was.GetRowsWritten(), StoreQueries: now.GetStoreQueries() - was.GetStoreQueries(),
		}
		sum.Nodes = append(sum.Nodes, node)
		sum.CPUSeconds += node.CPUSeconds
		sum.RowsWritten += node.RowsWritten
		sum.StoreQueries += node.StoreQueries
		sum.RowsDropped += now.GetRowsDropped() - was.GetRowsDropped()
		sum.RowsSkipped += now.GetRowsSkipped() - was.GetRowsSkipped()
		sum.PostsPushed += now.GetPostsPushed() - was.GetPostsPushed()
		sum.PostsPulled += now.GetPostsPulled() - was.GetPostsPulled()
		sum.Gathers += now.GetGathers() - was.GetGathers()
		sum.page = sum.page.Plus(histogram(now.GetFanoutPage()).Minus(histogram(was.GetFanoutPage())))
		sum.whole = sum.whole.Plus(histogram(now.GetFanoutWhole()).Minus(histogram(was.GetFanoutWhole())))
	}
	sum.lost = len(earlier)
	return sum
}

// countPartitions starts counting the database's work, and returns what ends that. A run stands without these counts.
func (r *Runner) countPartitions(ctx context.Context) func() *result.Database {
	if r.Partitions == nil {
		return func() *result.Database { return nil }
	}
	readsBefore, writesBefore, err := r.Partitions(ctx)
	return func() *result.Database {
		var reads, writes map[string]int64
		if err == nil {
			reads, writes, err = r.Partitions(ctx)
		}
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			return &result.Database{Unavailable: "the database lacks the counters in Apache Cassandra's system_views"}
		case err != nil:
			return &result.Database{Unavailable: err.Error()}
		}
		d := &result.Database{Reads: growth(readsBefore, reads), Writes: growth(writesBefore, writes)}
		if d.Reads == nil || d.Writes == nil {
			return &result.Database{Unavailable: "the database's counters went down, as when a node restarts"}
		}
		return d
	}
}

// growth returns nil if a count has fallen.
func growth(before, after map[string]int64) *result.Partitions {
	p := &result.Partitions{ByTable: map[string]int64{}}
	for table, n := range after {
		if n -= before[table]; n < 0 {
			return nil
		} else if n > 0 {
			p.ByTable[table], p.Total = n, p.Total+n
		}
	}
	return p
}

// cpuClock is processor time so far, in seconds. What the platform does not report stays 0.
type cpuClock struct{ own, machineBusy, machineAll float64 }

func readCPU(ctx context.Context) cpuClock {
	var clock cpuClock
	if times, err := (&process.Process{Pid: int32(os.Getpid())}).TimesWithContext(ctx); err == nil {
		clock.own = times.User + times.System
	}
	if times, err := cpu.TimesWithContext(ctx, false); err == nil && len(times) > 0 {
		t := times[0]
		clock.machineBusy = t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
		clock.machineAll = clock.machineBusy + t.Idle + t.Iowait
	}
	return clock
}

func (c cpuClock) since(earlier cpuClock) result.Generator {
	g := result.Generator{CPUSeconds: c.own - earlier.own}
	if all := c.machineAll - earlier.machineAll; all > 0 {
		g.MachineBusy = (c.machineBusy - earlier.machineBusy) / all
	}
	return g
}
