package simulation

// clock runs events in order of simulated time, in seconds. It has its own heap because container/heap would allocate
// for each of tens of millions of events.
type clock struct {
	now    float64
	events []event
}

type event struct {
	at float64
	do func()
}

func (c *clock) at(when float64, do func()) {
	i := len(c.events)
	c.events = append(c.events, event{})
	for ; i > 0 && c.events[(i-1)/2].at > when; i = (i - 1) / 2 {
		c.events[i] = c.events[(i-1)/2]
	}
	c.events[i] = event{when, do}
}

// step runs the earliest event, and reports whether there was one.
func (c *clock) step() bool {
	if len(c.events) == 0 {
		return false
	}
	all, n := c.events, len(c.events)-1
	first, last, i := all[0], all[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && all[child+1].at < all[child].at {
			child++
		}
		if all[child].at >= last.at {
			break
		}
		all[i], i = all[child], child
	}
	all[i] = last
	c.events, c.now = all[:n], first.at
	first.do()
	return true
}

// slots is a semaphore that serves in order.
type slots struct {
	free    int
	waiting []claim
}

type claim struct {
	n    int
	then func()
}

func (s *slots) acquire(n int, then func()) {
	s.waiting = append(s.waiting, claim{n, then})
	s.release(0)
}

func (s *slots) release(n int) {
	for s.free += n; len(s.waiting) > 0 && s.waiting[0].n <= s.free; {
		next := s.waiting[0]
		s.waiting, s.free = s.waiting[1:], s.free-next.n
		next.then()
	}
}
