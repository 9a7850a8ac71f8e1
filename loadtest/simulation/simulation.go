// Package simulation is a discrete-event model of fan-out on a sharded, replicated database, for sizes that one machine
// cannot run. It follows every timeline write to its replicas. Who keeps a post and how it travels are decided by the
// production code; time is modelled, and nothing here is a measurement. docs/simulation.md is the manual.
package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/latency"
)

// Arm is one set of server settings.
type Arm struct {
	Name     string `json:"name"`
	Classic  bool   `json:"classic"`
	RowTrims bool   `json:"rowTrims"`
	cost.Settings
}

// Outcome is what one arm did. Times are in seconds.
type Outcome struct {
	Arm
	Posts int `json:"posts"`
	// The rows leave out the planted post's.
	RowsWritten int64 `json:"rowsWritten"`
	RowsDropped int64 `json:"rowsDropped"`

	WriteMean float64 `json:"writeMeanSeconds"`
	WriteP99  float64 `json:"writeP99Seconds"`
	PageP99   float64 `json:"pageP99Seconds"`
	WholeP50  float64 `json:"wholeP50Seconds"`
	WholeP99  float64 `json:"wholeP99Seconds"`
	// LargePost is the planted post's whole fan-out. If the load ended first, it is extrapolated from its rate until then.
	LargePost float64 `json:"largePostSeconds"`

	// HottestPartition is in rows a second. Shards is the work given to each shard over its capacity, the busiest first.
	HottestPartition float64   `json:"hottestPartitionRowsPerSecond"`
	Shards           []float64 `json:"shardLoad"`

	whole latency.Histogram
}

// Overloaded reports whether some shard was given all that it can do, so that times grow with the run's length.
func (o Outcome) Overloaded() bool { return o.Shards[0] >= 0.98 }

// run is one arm under way.
type run struct {
	clock
	arm      Arm
	load     load
	database *database
	workers  []*worker
	turn     int
	random   *rand.Rand

	outcome     Outcome
	page, whole latency.Recorder
	partitions  []int32 // rows for each named reader
}

// simulate plays a load through a cluster until all its work is done.
func simulate(ctx context.Context, l load, c Cluster, arm Arm, seed uint64) (Outcome, error) {
	trim := c.RangeTrim
	if arm.RowTrims {
		trim = c.RowTrim
	}
	r := &run{
		arm: arm, load: l, random: rand.New(rand.NewPCG(seed, 0x617564)), outcome: Outcome{Arm: arm, Posts: len(l.posts)},
		database: newDatabase(c, trim, seed), partitions: make([]int32, len(l.readers)),
	}
	for range c.Workers {
		r.workers = append(r.workers, newWorker(r))
	}
	// Each arrival schedules the next, which keeps the queue of events short.
	var arrive func(int)
	arrive = func(i int) {
		if i < len(l.posts) {
			r.at(l.posts[i].at, func() {
				r.ask(acceptQueries, func() { r.deliver(l.posts[i]) })
				arrive(i + 1)
			})
		}
	}
	arrive(0)
	r.at(l.seconds, func() {
		for _, s := range r.database.shards {
			r.outcome.Shards = append(r.outcome.Shards, s.work/l.seconds/c.Cores)
		}
	})
	for n := 0; r.step(); n++ {
		if n%(1<<16) == 0 && ctx.Err() != nil {
			return Outcome{}, fmt.Errorf("simulate %s: %w", arm.Name, ctx.Err())
		}
	}

	o, d := r.outcome, r.database
	o.whole = r.whole.Histogram()
	o.WholeP50, o.WholeP99 = o.whole.Quantile(0.5).Seconds(), o.whole.Quantile(0.99).Seconds()
	o.PageP99 = r.page.Histogram().Quantile(0.99).Seconds()
	o.WriteMean, o.WriteP99 = d.waited/float64(max(1, d.writes)), d.sample.Histogram().Quantile(0.99).Seconds()
	if len(r.partitions) > 0 {
		o.HottestPartition = float64(slices.Max(r.partitions)) / l.seconds
	}
	slices.Sort(o.Shards)
	slices.Reverse(o.Shards)
	return o, nil
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
