package runner

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/loadtest/graph"
	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// tally collects the outcomes of one phase. It is safe for concurrent use.
type tally struct {
	items, probeReads, noReader atomic.Int64
	// interval is the step of the series over time.
	interval time.Duration

	mu      sync.Mutex
	metrics map[scenario.Metric]*outcomes
	causes  map[string]int64
	sendLag latency.Recorder
	posts   []ackedPost
}

type outcomes struct {
	all, served, refused      latency.Recorder
	byInterval                []latency.Recorder
	failed, timedOut, dropped int64
}

type ackedPost struct {
	author       graph.Account
	id           string
	at, sortTime time.Time
	sampled      bool
}

func newTally(length time.Duration) *tally {
	return &tally{
		interval: max(500*time.Millisecond, length/120),
		metrics:  map[scenario.Metric]*outcomes{}, causes: map[string]int64{},
	}
}

func (t *tally) sent(lag time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sendLag.Record(lag)
}

func (t *tally) posted(post ackedPost) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.posts = append(t.posts, post)
}

// record counts, under each metric, a request that was due at the given time. An error takes at least the limit.
func (t *tally) record(due, took, limit time.Duration, err error, metrics ...scenario.Metric) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var failed, timedOut, dropped int64
	counted := took
	if err != nil {
		counted = max(took, limit)
		cause := status.Code(err).String()
		switch {
		case errors.Is(err, errDropped):
			dropped, cause = 1, "not sent"
		case errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded:
			timedOut, cause = 1, "timed out"
		default:
			failed = 1
		}
		t.causes[metrics[0].Label()+": "+cause]++
	}
	for _, metric := range metrics {
		o := t.metrics[metric]
		if o == nil {
			o = &outcomes{}
			t.metrics[metric] = o
		}
		o.failed, o.timedOut, o.dropped = o.failed+failed, o.timedOut+timedOut, o.dropped+dropped
		o.all.Record(counted)
		if err == nil {
			o.served.Record(took)
		} else if status.Code(err) == codes.ResourceExhausted {
			o.refused.Record(took)
		}
		i := int(due / t.interval)
		for len(o.byInterval) <= i {
			o.byInterval = append(o.byInterval, latency.Recorder{})
		}
		o.byInterval[i].Record(counted)
	}
}

func (t *tally) timings() result.Timings {
	t.mu.Lock()
	defer t.mu.Unlock()
	timings := result.Timings{}
	for metric, o := range t.metrics {
		timing := result.NewTiming(o.all.Histogram())
		timing.Failed, timing.TimedOut, timing.Dropped = o.failed, o.timedOut, o.dropped
		timings[metric] = timing
	}
	return timings
}

// underOverload splits the metrics that had a 429. It is for when the phase has ended.
func (t *tally) underOverload() (served, refused result.Timings) {
	served, refused = result.Timings{}, result.Timings{}
	for metric, o := range t.metrics {
		if h := o.refused.Histogram(); h.Count() > 0 {
			served[metric], refused[metric] = result.NewTiming(o.served.Histogram()), result.NewTiming(h)
		}
	}
	return served, refused
}

// overTime is for when the phase has ended.
func (t *tally) overTime() map[scenario.Metric][]result.Point {
	series := map[scenario.Metric][]result.Point{}
	for metric, o := range t.metrics {
		for i := range o.byInterval {
			if h := o.byInterval[i].Histogram(); h.Count() > 0 {
				series[metric] = append(series[metric], result.Point{
					At: (float64(i) + 0.5) * t.interval.Seconds(), Count: h.Count(), P99: latency.Millis(h.Quantile(0.99)),
				})
			}
		}
	}
	return series
}
