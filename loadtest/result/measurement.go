package result

import (
	"time"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Measurement is one stretch of load that began with no backlog, and the drain after it.
type Measurement struct {
	// Seconds is the length of the schedule. DrainSeconds is how much longer its work took to finish.
	Seconds      float64 `json:"seconds"`
	DrainSeconds float64 `json:"drainSeconds"`
	Drained      bool    `json:"drained"`
	// Invalid says why the figures cannot be trusted, if so.
	Invalid []string `json:"invalid,omitempty"`
	// Offered are the rates asked for; Achieved count the requests that succeeded.
	Offered  Rates   `json:"offered"`
	Achieved Rates   `json:"achieved"`
	Timings  Timings `json:"timings"`
	// Served and Refused are the true times of the requests that succeeded and of those that got 429. They are given
	// for each metric that had a 429, which Timings counts as a failure at the time limit.
	Served  Timings `json:"served,omitempty"`
	Refused Timings `json:"refused,omitempty"`
	// Errors counts failures by metric and cause.
	Errors map[string]int64 `json:"errors,omitempty"`
	// ItemsPerPage is the mean size of the pages that scheduled reads of home timelines got.
	ItemsPerPage float64   `json:"itemsPerPage"`
	Probes       Probes    `json:"probes"`
	Server       Server    `json:"server"`
	Generator    Generator `json:"generator"`
	Derived      Derived   `json:"derived"`
	// ResidentBytes is the memory, at the end, of a throwaway server or of a throwaway cluster's API process.
	ResidentBytes int64 `json:"residentBytes,omitempty"`
	// Database is set for a throwaway cluster.
	Database *Database `json:"database,omitempty"`
	// HeavyReaders are the readers who follow the most, with what reading their timelines found.
	HeavyReaders []HeavyReader `json:"heavyReaders,omitempty"`
	// Latency is by the time at which requests were due.
	Latency map[scenario.Metric][]Point `json:"p99OverTime,omitempty"`
	Backlog []Backlog                   `json:"backlog,omitempty"`
}

// Rates are per second. Posts include reposts and replies, Reads those of every feed, and Follows unfollows when achieved.
type Rates struct {
	Posts   float64 `json:"posts"`
	Reads   float64 `json:"reads"`
	Follows float64 `json:"follows"`
}

// Timings has the metrics that got a sample.
type Timings map[scenario.Metric]Timing

// Timing accounts for every request of one kind. One that failed, timed out or was never sent is in the histogram
// at no less than its time limit, so an error cannot improve a percentile.
type Timing struct {
	Count    int64 `json:"count"`
	Failed   int64 `json:"failed"`
	TimedOut int64 `json:"timedOut"`
	Dropped  int64 `json:"dropped"`
	// The percentiles repeat the histogram, for scripts.
	P50       float64           `json:"p50Ms"`
	P90       float64           `json:"p90Ms"`
	P99       float64           `json:"p99Ms"`
	P999      float64           `json:"p999Ms"`
	Max       float64           `json:"maxMs"`
	Histogram latency.Histogram `json:"histogram"`
}

// NewTiming summarises a histogram.
func NewTiming(h latency.Histogram) Timing {
	ms := func(q float64) float64 { return latency.Millis(h.Quantile(q)) }
	return Timing{Count: h.Count(), P50: ms(0.5), P90: ms(0.9), P99: ms(0.99), P999: ms(0.999), Max: ms(1), Histogram: h}
}

// Plus merges two timings.
func (t Timing) Plus(other Timing) Timing {
	sum := NewTiming(t.Histogram.Plus(other.Histogram))
	sum.Failed, sum.TimedOut, sum.Dropped = t.Failed+other.Failed, t.TimedOut+other.TimedOut, t.Dropped+other.Dropped
	return sum
}

// Errors returns the requests that did not succeed.
func (t Timing) Errors() int64 { return t.Failed + t.TimedOut + t.Dropped }

// Quantile returns a percentile, and whether it falls among the errors and so is only a lower bound.
func (t Timing) Quantile(q float64) (d time.Duration, atLeast bool) {
	return t.Histogram.Quantile(q), t.Errors() > 0 && q*float64(t.Count)-1e-9 > float64(t.Count-t.Errors())
}

// Errors returns how many requests and probes did not succeed, and how many there were.
func (t Timings) Errors() (errors, total int64) {
	for _, m := range []scenario.Metric{
		scenario.PostAck, scenario.DeleteAck, scenario.FollowAck, scenario.TimelineRead,
		scenario.OrdinaryVisible, scenario.CelebrityVisible,
		scenario.ListRead, scenario.TopicRead, scenario.ThreadRead, scenario.PostStream,
	} {
		errors, total = errors+t[m].Errors(), total+t[m].Count
	}
	return errors, total
}

// Probes is the cost and the coverage of measuring post-to-visible time.
type Probes struct {
	// Reads are timeline reads on top of the scheduled ones.
	Reads int64 `json:"reads"`
	// NoReader counts sampled posts with no active follower who keeps them, which have no such time.
	NoReader int64 `json:"noReader"`
}

// Server is what all nodes did from the start of the load to the end of the drain, which took Seconds.
type Server struct {
	Seconds      float64 `json:"seconds"`
	RowsWritten  int64   `json:"rowsWritten"`
	RowsDropped  int64   `json:"rowsDropped"`
	RowsSkipped  int64   `json:"rowsSkipped"`
	PostsPushed  int64   `json:"postsPushed"`
	PostsPulled  int64   `json:"postsPulled"`
	Gathers      int64   `json:"gathers"`
	StoreQueries int64   `json:"storeQueries"`
	// CPUSeconds is Fanline's own, without a CQL server's or Redis's.
	CPUSeconds float64 `json:"cpuSeconds"`
	Nodes      []Node  `json:"nodes"`
}

// Database is the CQL servers' work over the same time as Server, by their own counters. Each replica counts.
type Database struct {
	// Unavailable says why there are no counts, if so.
	Unavailable string      `json:"unavailable,omitempty"`
	Reads       *Partitions `json:"partitionsRead,omitempty"`
	Writes      *Partitions `json:"partitionsWritten,omitempty"`
}

// Partitions counts partitions in all, and for each table that had any.
type Partitions struct {
	Total   int64            `json:"total"`
	ByTable map[string]int64 `json:"byTable"`
}

// Node is one process's part of Server.
type Node struct {
	Role         string  `json:"role"`
	CPUSeconds   float64 `json:"cpuSeconds"`
	RowsWritten  int64   `json:"rowsWritten"`
	StoreQueries int64   `json:"storeQueries"`
}

// Generator is how the generator and its machine fared while the schedule ran.
type Generator struct {
	CPUSeconds float64 `json:"cpuSeconds"`
	// MachineBusy is the share of all the machine's cores that was in use, by any process.
	MachineBusy float64 `json:"machineBusy"`
	// SendLag is how late requests left. Their latencies include it.
	SendLag Timing `json:"sendLag"`
}

// Derived is computed from the graph, the acknowledged writes and the production rules for sampling and strategy.
type Derived struct {
	Posts int64 `json:"posts"`
	// Deliveries is the followers of every post, summed: the rows that lossless pushing would write.
	Deliveries  int64 `json:"deliveries"`
	RowsWritten int64 `json:"rowsWritten"`
	RowsDropped int64 `json:"rowsDropped"`
	// RowsSkipped are those of idle readers, which are left out before sampling.
	RowsSkipped int64 `json:"rowsSkipped"`
	// Deviation is how far RowsWritten or RowsSkipped is from the servers' counters, as a share of the greater.
	Deviation float64 `json:"deviation"`
	// HeavyReaders is how many readers are heavy; of the HeavyOffered posts pushed their way, HeavyKept were kept.
	HeavyReaders int   `json:"heavyReaders"`
	HeavyOffered int64 `json:"heavyOffered"`
	HeavyKept    int64 `json:"heavyKept"`
	// Hottest are the partitions with the most writes.
	Hottest []Partition `json:"hottest,omitempty"`
	// Shards is rows a second for each shard, the busiest first, with readers spread by a hash of their ids.
	Shards []float64 `json:"shards,omitempty"`
}

// Partition is one reader's timeline.
type Partition struct {
	Reader        string  `json:"reader"`
	Follows       int     `json:"follows"`
	RowsPerSecond float64 `json:"rowsPerSecond"`
}

// HeavyReader says that of Offered sampled posts by followed accounts, within the stretch of the timeline that was
// read, Seen were there.
type HeavyReader struct {
	Reader          string  `json:"reader"`
	Follows         int     `json:"follows"`
	KeepProbability float64 `json:"keepProbability"`
	Offered         int     `json:"offered"`
	Seen            int     `json:"seen"`
}

// Point is the P99 of the requests due in one interval.
type Point struct {
	At    float64 `json:"at"`
	Count int64   `json:"count"`
	P99   float64 `json:"p99Ms"`
}

// Backlog is one reading of the server's status.
type Backlog struct {
	At            float64 `json:"at"`
	Jobs          int64   `json:"jobs"`
	OldestSeconds float64 `json:"oldestSeconds"`
}

// FellBehind reports whether the backlog grew by over 0.03 s for each second of load, and so was not flat.
func (m Measurement) FellBehind() bool { return m.BacklogGrowth() > 0.03 }

// BacklogGrowth returns how many seconds the oldest job fell behind for each second of load. It compares the least
// age in the first and last thirds of the schedule: a large post raises the age for a while, but only overload
// keeps it from coming back down.
func (m Measurement) BacklogGrowth() float64 {
	first, last := -1.0, -1.0
	lower := func(least *float64, age float64) {
		if *least < 0 || age < *least {
			*least = age
		}
	}
	for _, b := range m.Backlog {
		switch {
		case b.At <= m.Seconds/3:
			lower(&first, b.OldestSeconds)
		case b.At >= m.Seconds*2/3 && b.At <= m.Seconds:
			lower(&last, b.OldestSeconds)
		}
	}
	if first < 0 || last < 0 {
		return m.DrainSeconds / m.Seconds
	}
	return (last - first) / (m.Seconds * 2 / 3)
}
