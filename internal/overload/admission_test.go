package overload

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// capacity is the calls a second of a busyServer.
const capacity = 8000

// busyServer has a run queue that is always long, and records how long its calls waited.
type busyServer struct {
	*Admission
	calls sync.WaitGroup

	mu              sync.Mutex
	served, refused []time.Duration
}

func newBusyServer() *busyServer {
	a := NewAdmission()
	a.backlogged = func() bool { return true }
	a.yield = func() { time.Sleep(time.Duration(runQueueLimit()) * time.Second / capacity) }
	return &busyServer{Admission: a}
}

func isOverloaded(err error) bool {
	refusal, ok := errors.AsType[*domain.Error](err)
	return ok && refusal.Kind == domain.Overloaded && refusal.Reason == "OVERLOADED" && refusal.RetryAfter > 0
}

func (s *busyServer) call() (refused bool) {
	began := time.Now()
	refused = isOverloaded(s.Admit(context.Background(), "read", func() error { return nil }))
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused {
		s.refused = append(s.refused, time.Since(began))
	} else {
		s.served = append(s.served, time.Since(began))
	}
	return refused
}

// offer sends calls at a rate, whether or not the earlier ones have ended.
func (s *busyServer) offer(rate int, length time.Duration) {
	for range length / (10 * time.Millisecond) {
		for range rate / 100 {
			s.calls.Go(func() { s.call() })
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// loop has each caller wait for its answer, and obey a refusal.
func (s *busyServer) loop(callers int, length time.Duration) {
	end := time.Now().Add(length)
	for range callers {
		s.calls.Go(func() {
			for time.Now().Before(end) {
				if s.call() {
					time.Sleep(time.Second)
				}
			}
		})
	}
}

// take returns the waits since it was last called, in order.
func (s *busyServer) take() (served, refused []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	served, refused, s.served, s.refused = s.served, s.refused, nil, nil
	slices.Sort(served)
	slices.Sort(refused)
	return served, refused
}

// simulate runs a test in simulated time, on two processors so that its figures are the same on any machine.
func simulate(t *testing.T, test func(t *testing.T, s *busyServer)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		s := newBusyServer()
		defer s.calls.Wait()
		test(t, s)
	})
}

func TestTheExcessIsRefusedQuicklyAndTheRestWaitBriefly(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.offer(capacity*13/10, time.Second)
		s.take()
		s.offer(capacity*13/10, 3*time.Second)
		served, refused := s.take()
		if len(served) < 3*capacity*95/100 || len(refused) == 0 {
			t.Fatalf("served %d and refused %d in 3 s, with room for %d", len(served), len(refused), 3*capacity)
		}
		if longest := max(slices.Max(served), slices.Max(refused)); longest > 2*maxWait {
			t.Errorf("a call waited for %v", longest)
		}
	})
}

func TestCallersThatWaitForTheirAnswersAreNeverRefused(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.loop(maxCallers, 2*time.Second)
		s.calls.Wait()
		if served, refused := s.take(); len(refused) > 0 || slices.Max(served) <= maxWait {
			t.Errorf("%d were refused, and the longest wait was %v", len(refused), slices.Max(served))
		}
	})
}

func TestABurstWaitsItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.yield = func() { time.Sleep(100 * time.Millisecond) }
		s.offer(2000, 500*time.Millisecond)
		s.calls.Wait()
		if served, _ := s.take(); len(served) != 1000 {
			t.Errorf("%d of 1000 were served", len(served))
		}
	})
}

func TestSheddingEndsWithTheOverload(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.offer(2*capacity, time.Second)
		s.loop(300, 4*time.Second)
		time.Sleep(3 * time.Second)
		if _, refused := s.take(); len(refused) == 0 {
			t.Fatal("nothing was shed")
		}
		s.calls.Wait()
		if _, refused := s.take(); len(refused) > 0 {
			t.Errorf("%d were still refused", len(refused))
		}
	})
}

func TestABurstAfterAnOverloadWaitsItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.offer(2*capacity, time.Second)
		s.calls.Wait()
		time.Sleep(2 * standingTime)
		_, before := s.take()
		s.offer(100_000, 10*time.Millisecond)
		s.calls.Wait()
		if served, _ := s.take(); len(before) == 0 || len(served) != 1000 {
			t.Errorf("%d were refused before, and then %d of 1000 were served", len(before), len(served))
		}
	})
}

func TestSlowCallsAreBoundedAndDelayNoOthers(t *testing.T) {
	simulate(t, func(t *testing.T, s *busyServer) {
		s.backlogged = func() bool { return false }
		database := make(chan struct{})
		slow := func() error { return s.Admit(t.Context(), "slow", func() error { <-database; return nil }) }
		for range maxRunning {
			s.calls.Go(func() { _ = slow() })
		}
		synctest.Wait()
		if err := slow(); !isOverloaded(err) || s.Refused.Load() != 1 {
			t.Errorf("past the bound: %v, with %d refused", err, s.Refused.Load())
		}
		if s.call() {
			t.Error("another method was refused")
		}
		close(database)
		s.calls.Wait()
		if err := slow(); err != nil {
			t.Errorf("once the database answers: %v", err)
		}
	})
}

func TestALongRunQueueIsSeen(t *testing.T) {
	var stop atomic.Bool
	var spinning sync.WaitGroup
	backlogged := watchRunQueue()
	seen := func() (long bool) {
		for range sampleEvery {
			long = backlogged() || long
		}
		return long
	}
	for range 4 * runQueueLimit() {
		spinning.Go(func() {
			for !stop.Load() {
				runtime.Gosched()
			}
		})
	}
	busy := seen()
	stop.Store(true)
	spinning.Wait()
	if idle := seen(); !busy || idle {
		t.Errorf("seen as long: %v when busy, %v when idle", busy, idle)
	}
}
