package fanout

import (
	"context"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/store"
)

// GiveWay is how large posts make room while small ones are arriving. On an idle server they run at full speed.
type GiveWay int

// The ways.
const (
	// ByResting is for a store on this process's cores. There a post of over hugeFrom pages fills the memtables and stalls
	// everyone's writes, so its writer rests after each batch, for restFactor times as long as the batch took. That keeps
	// small posts' P99 about ten times lower in the isolation benchmark.
	ByResting GiveWay = iota + 1
	// ByShortSteps is for a database server. There every query waits behind the rows that large posts have in flight, and
	// a small post makes about nine in a row. So a batch is written in steps, each only as large as the database takes
	// quickly. A large cluster takes large steps quickly, and is not held back.
	ByShortSteps
)

const (
	hugeFrom   = 10
	restFactor = 5
	// Small posts count as arriving for recently after one was written. It is also the longest rest.
	recently = 250 * time.Millisecond

	// FirstStep is also the smallest, in readers. A step may take queueBudget more than two round trips.
	FirstStep   = 32
	queueBudget = 8 * time.Millisecond
)

// NextStep returns the size of the step after one that took some time, where the quickest write has taken roundTrip.
func NextStep(step int, took, roundTrip time.Duration) int {
	factor := float64(queueBudget+2*roundTrip) / float64(max(took, 1))
	return max(FirstStep, int(float64(step)*min(max(factor, 0.5), 1.25)))
}

// lastWrite is what the large lane knows of the small one.
type lastWrite struct {
	at       time.Time
	readers  int
	quickest time.Duration // of all its writes
}

// smallPosts returns the small lane's last write if that is recent, and this lane gives way to it like this.
func (p *pipeline) smallPosts(way GiveWay) *lastWrite {
	if p.giveWay != way {
		return nil
	}
	if last := p.small.written.Load(); last != nil && time.Since(last.at) < recently {
		return last
	}
	return nil
}

func (p *pipeline) shouldRest(written []share) bool {
	return p.smallPosts(ByResting) != nil && slices.ContainsFunc(written, func(s share) bool { return s.page.huge })
}

// write stores a batch. A step is never smaller than the small lane's last batch, so that a database which small posts
// keep busy by themselves still serves both lanes.
func (p *pipeline) write(ctx context.Context, batch store.Batch) error {
	for left := batch.Rows; len(left) > 0; left = left[len(batch.Rows):] {
		small, step, began := p.smallPosts(ByShortSteps), max(FirstStep, int(p.step.Load())), time.Now()
		if batch.Rows = left; small != nil {
			batch.Rows = left[:min(len(left), max(step, small.readers))]
		}
		if err := p.timelines.Append(ctx, batch); err != nil {
			return err
		}
		took := time.Since(began)
		if small != nil && len(batch.Rows) >= step {
			p.step.Store(int64(NextStep(step, took, small.quickest)))
		}
		if last := p.written.Load(); last != nil {
			took = min(took, last.quickest)
		}
		p.written.Store(&lastWrite{time.Now(), len(batch.Rows), took})
	}
	return nil
}
