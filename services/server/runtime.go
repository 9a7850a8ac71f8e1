package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/fanline/fanline/internal/parallel"
)

// backgroundThreads is how many goroutines of an embedded server compute for long: a flush and a compaction.
const backgroundThreads = 2

// addProcessors lets the kernel, which prefers a thread that has just woken, share the cores between requests and
// background work. Go's scheduler would queue each step of a request behind slices of 10 ms, which makes P99 five
// times as long beside a large push in the isolation benchmark. A GOMAXPROCS that is set by the operator
// or a container's limit is left alone.
func addProcessors() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == runtime.NumCPU() {
		runtime.GOMAXPROCS(runtime.NumCPU() + backgroundThreads)
	}
}

// LimitMemory keeps a process that runs only this server near the size of its caches until ctx ends, unless GOMEMLIMIT
// is set. The collector would otherwise let a heap that is mostly cache grow to twice its size. The limit gives way to
// what is really in use, such as the counts of a large deployment, so that the collector never runs without a pause.
func LimitMemory(ctx context.Context, c Config) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := c.CacheBytes + 200<<20
	if c.Cluster == nil { // Pebble's memtables, and in a build without cgo its cache, are on the Go heap
		limit = c.CacheBytes + max(448<<20, c.CacheBytes/2)
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for more := true; more; more = parallel.Sleep(ctx, 250*time.Millisecond) {
		metrics.Read(live)
		used := int64(live[0].Value.Uint64() + live[1].Value.Uint64())
		debug.SetMemoryLimit(max(limit, used+max(128<<20, used/4)))
	}
}
