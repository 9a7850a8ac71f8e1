// Package stats counts what a process does, for Prometheus and for the totals that the load generator and the console
// read through the API. No label holds a user's id.
package stats

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Stats is one process's measurements.
type Stats struct {
	Registry *prometheus.Registry

	RowsWritten, RowsDropped              atomic.Int64
	RowsSkipped, ReadersReturned          atomic.Int64
	PostsPushed, PostsPulled              atomic.Int64
	Gathers, GathersRefused, Rebuilds     atomic.Int64
	DegradedReads, WritesRefused          atomic.Int64
	JobFailures, JobsParked               atomic.Int64
	FanoutPage, FanoutWhole, TimelineRead *Timer
	DeliveryLag                           prometheus.Histogram
	Requests                              *prometheus.HistogramVec

	node, role string
}

// New returns zeroed measurements for a process of the given role.
func New(role string) *Stats {
	s := &Stats{Registry: prometheus.NewRegistry(), node: rand.Text()[:10], role: role}
	s.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(s.Registry)
	counter := func(name, help string, n *atomic.Int64) {
		s.Counter(name, help, n.Load)
	}
	counter("timeline_rows_written_total", "Timeline rows that fan-out wrote.", &s.RowsWritten)
	counter("timeline_rows_dropped_total", "Timeline rows that fan-out left out by sampling.", &s.RowsDropped)
	counter("timeline_rows_skipped_total", "Timeline rows that fan-out left out because their readers were idle.", &s.RowsSkipped)
	counter("readers_returned_total", "Idle readers who read again.", &s.ReadersReturned)
	counter("posts_pushed_total", "Posts written into their followers' timelines.", &s.PostsPushed)
	counter("posts_pulled_total", "Posts left to be merged in at read time.", &s.PostsPulled)
	counter("gathers_total", "Reads that went to the followed authors' own feeds.", &s.Gathers)
	counter("gathers_refused_total", "Reads refused with 429 because too many gathers were running.", &s.GathersRefused)
	counter("rebuilds_total", "Timelines rebuilt from the facts.", &s.Rebuilds)
	counter("degraded_reads_total", "Pages served while part of the database was out of reach.", &s.DegradedReads)
	counter("writes_refused_total", "Writes refused with 429 because of the backlog.", &s.WritesRefused)
	counter("job_failures_total", "Attempts at a job that failed.", &s.JobFailures)
	counter("jobs_parked_total", "Jobs parked after failing again and again.", &s.JobsParked)

	options := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Namespace: "fanline", Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.00025, 2, 22)}
	}
	timer := func(name, help string) *Timer {
		return &Timer{metric: auto.NewHistogram(options(name, help)), exact: hdrhistogram.New(1, longest.Microseconds(), 3)}
	}
	s.FanoutPage = timer("fanout_page_seconds", "From fetching a page of followers until its rows are stored.")
	s.FanoutWhole = timer("fanout_seconds", "From accepting a post until its last row is stored.")
	s.TimelineRead = timer("timeline_read_seconds", "Building a timeline page.")
	s.DeliveryLag = auto.NewHistogram(options("delivery_lag_seconds", "From accepting a post until a worker starts on it."))
	s.Requests = auto.NewHistogramVec(options("request_seconds", "API calls, by method and gRPC code."), []string{"method", "code"})
	return s
}

// Counter adds a counter whose value is read at each scrape.
func (s *Stats) Counter(name, help string, value func() int64) {
	promauto.With(s.Registry).NewCounterFunc(prometheus.CounterOpts{Namespace: "fanline", Name: name, Help: help},
		func() float64 { return float64(value()) })
}

// Gauge adds a gauge whose value is read at each scrape.
func (s *Stats) Gauge(name, help string, value func() float64) {
	promauto.With(s.Registry).NewGaugeFunc(prometheus.GaugeOpts{Namespace: "fanline", Name: name, Help: help}, value)
}

const longest = 24 * time.Hour

// Timer records durations coarsely for Prometheus, and to three digits for reports.
type Timer struct {
	metric prometheus.Histogram
	mu     sync.Mutex
	exact  *hdrhistogram.Histogram
}

// Observe records one duration.
func (t *Timer) Observe(d time.Duration) {
	d = min(max(d, time.Microsecond), longest)
	t.metric.Observe(d.Seconds())
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.exact.RecordValue(d.Microseconds()) // in range
}

func (t *Timer) histogram() (h Histogram) {
	t.mu.Lock()
	exported := t.exact.Export()
	t.mu.Unlock()
	for _, bar := range hdrhistogram.Import(exported).Distribution() {
		if bar.Count > 0 {
			h.Micros, h.Counts = append(h.Micros, bar.To), append(h.Counts, bar.Count)
		}
	}
	return h
}

// CountPage records a page of followers whose rows are stored.
func (s *Stats) CountPage(rows, dropped int, began time.Time) {
	if rows+dropped > 0 {
		s.RowsWritten.Add(int64(rows))
		s.RowsDropped.Add(int64(dropped))
		s.FanoutPage.Observe(time.Since(began))
	}
}
