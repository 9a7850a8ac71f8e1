package domain

import (
	"sync"
	"time"
)

// Clock tells strictly rising times, so that one process's writes sort in the order in which they were made.
//
// It follows the wall clock until it is Set, and from then on counts the time that passes, whatever the wall clock does.
// When it finds itself ahead it runs at half speed until it is right again. Standing still would stop every retry.
type Clock struct {
	wall func() time.Time

	mu     sync.Mutex
	last   Micros
	lastAt time.Time
	set    Micros // zero until Set
	setAt  time.Time
}

// NewClock returns a clock that follows wall, which outside tests is time.Now.
func NewClock(wall func() time.Time) *Clock { return &Clock{wall: wall, lastAt: time.Now()} }

// Wall returns what this machine says the time is.
func (c *Clock) Wall() Micros { return MicrosOf(c.wall()) }

// Now returns a moment later than any that it returned before.
func (c *Clock) Now() Micros { return c.After(0) }

// After is Now, but also later than m.
func (c *Clock) After(m Micros) Micros {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := time.Now()
	next := c.set.Add(at.Sub(c.setAt))
	if c.set == 0 {
		next = c.Wall()
	}
	if next <= c.last {
		next = c.last.Add(at.Sub(c.lastAt)/2) + 1
	}
	c.last, c.lastAt = max(next, m+1), at
	return c.last
}

// Set tells the clock the right time.
func (c *Clock) Set(now Micros) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set, c.setAt = now, time.Now()
}
