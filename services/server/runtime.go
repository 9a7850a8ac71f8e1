package server

import (
	"os"
	"runtime"
	"runtime/debug"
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

// LimitMemory keeps a process that runs only this server near the size of its caches, unless GOMEMLIMIT is set. In a
// build without cgo Pebble's cache is on the Go heap, which the collector would otherwise let grow to twice its size.
func LimitMemory(c Config) {
	if os.Getenv("GOMEMLIMIT") == "" && c.Cluster == nil {
		debug.SetMemoryLimit(c.CacheBytes + max(448<<20, c.CacheBytes/2))
	}
}
