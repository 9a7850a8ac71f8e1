// Package overload keeps a process useful when its clients ask for too much. Admission refuses the calls that the
// processors have no time for, and Budget bounds the memory that slow clients can tie up.
package overload

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// runnablePerProcessor is the length of the scheduler's run queue past which new calls wait.
	runnablePerProcessor = 16
	// sampleEvery is how many calls share one look at the run queue, which takes the scheduler's lock.
	sampleEvery = 8
	// A queue is standing once more than maxCallers have waited in it for standingTime and for maxBurst arrivals.
	maxCallers   = 400
	maxBurst     = 1024
	standingTime = 100 * time.Millisecond
	// maxWait is the longest that a call waits while load is shed.
	maxWait = 10 * time.Millisecond
	// shedTime is how long shedding lasts unless it is renewed. It equals the Retry-After of a refusal.
	shedTime = time.Second
	// maxRunning bounds the unfinished calls of one method, which pile up when the database is slow.
	maxRunning = 4096
)

// Admission decides which calls run when the processors cannot serve them all.
//
// A limit on running calls cannot tell that: a call that computes runs to its end while thousands wait unseen in the
// scheduler's run queue, and a call that waits for the database counts although it costs nothing. So the signal is the
// run queue itself. While it is long, new calls wait in a queue of ours, where they can be counted and timed, and work
// already under way goes first. A running call holds no place in that queue, so a slow one delays no other.
//
// Waiting is enough for a burst, and for callers that each wait for their answer, who can never fill more places than
// their number. Only a standing queue starts the shedding of load, during which a call that has waited for maxWait is
// refused. Every maxCallers refusals renew it, which fewer callers cannot do if they obey Retry-After.
type Admission struct {
	// Refused counts the calls that were not admitted, and Waiting those in the queue.
	Refused, Waiting atomic.Int64

	backlogged func() bool // whether the run queue is long
	yield      func()      // waits behind the run queue
	running    sync.Map    // of *atomic.Int64, by method

	// head is held by the first call in the queue. Unlike a mutex, a channel serves its waiters in order.
	head chan struct{}
	// credit is how many more calls may pass before the head yields again. It belongs to the head.
	credit int

	mu                                sync.Mutex
	lastArrival, longSince, shedUntil time.Time
	longArrivals, shedCalls           int
}

// NewAdmission returns an admission control that watches this process's scheduler.
func NewAdmission() *Admission {
	return &Admission{backlogged: watchRunQueue(), yield: runtime.Gosched, head: make(chan struct{}, 1)}
}

func runQueueLimit() int { return runnablePerProcessor * runtime.GOMAXPROCS(0) }

func watchRunQueue() (backlogged func() bool) {
	var calls atomic.Uint64
	return func() bool {
		if calls.Add(1)%sampleEvery != 0 {
			return false
		}
		sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64() > uint64(runQueueLimit())
	}
}

// Admit runs call when its turn has come, or returns a *domain.Error without running it.
func (a *Admission) Admit(ctx context.Context, method string, call func() error) error {
	counter, known := a.running.Load(method)
	if !known {
		counter, _ = a.running.LoadOrStore(method, new(atomic.Int64))
	}
	running := counter.(*atomic.Int64)
	defer running.Add(-1)
	if running.Add(1) > maxRunning || (a.Waiting.Load() > 0 || a.backlogged()) && !a.wait() {
		a.Refused.Add(1)
		return domain.Overload("OVERLOADED", "the server has more calls than it can serve; this one was not run")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return call()
}

// wait takes a call through the queue, and reports whether it may run. The queue always moves, whatever the calls that
// have left it do, so there is nothing to cancel.
func (a *Admission) wait() bool {
	arrived := time.Now()
	a.noteArrival(arrived, a.Waiting.Add(1))
	a.head <- struct{}{}
	defer func() {
		if a.Waiting.Add(-1) == 0 {
			a.credit = 0
		}
		<-a.head
	}()
	if a.shed(arrived) {
		return false
	}
	// Waiting until the run queue is short would let background work starve the calls.
	if a.credit == 0 {
		a.yield()
		a.credit = runQueueLimit()
	}
	a.credit--
	return true
}

// noteArrival starts shedding if the queue is standing. It ends it if the queue has been idle, or else refused callers
// that all come back at the same moment would be refused for ever by a server that has nothing else to do.
func (a *Admission) noteArrival(now time.Time, waiting int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if waiting == 1 && now.Sub(a.lastArrival) > standingTime {
		a.shedUntil = time.Time{}
	}
	a.lastArrival = now
	if waiting <= maxCallers {
		a.longArrivals = 0
	} else if a.longArrivals++; a.longArrivals == 1 {
		a.longSince = now
	} else if a.longArrivals > maxBurst && now.Sub(a.longSince) >= standingTime {
		a.shedUntil = now.Add(shedTime)
	}
}

// shed reports whether to refuse the call at the head of the queue.
func (a *Admission) shed(arrived time.Time) bool {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(arrived) <= maxWait || now.After(a.shedUntil) {
		return false
	}
	if a.shedCalls++; a.shedCalls%maxCallers == 0 {
		a.shedUntil = now.Add(shedTime)
	}
	return true
}
