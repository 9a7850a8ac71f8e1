package domain

// Header describes a stored timeline. Every field merges in any order, so no writer needs a lock.
type Header struct {
	// Horizon is the time above which the rows are complete. It only rises until the window is reset.
	Horizon Micros
	// Resets counts those resets. A writer passes on the count that it read, so its horizon cannot outlive the next.
	Resets int64
	// Stale rises when the rows may lack something, such as imported history; Built is the value that the last
	// rebuild saw.
	Stale, Built int64
	// Follows rises with each new follow, which tells caches of the reader's follows to reload.
	Follows int64
	// Preferences does the same for their lists and followed topics. It is 0 if they have never had any.
	Preferences int64
	// Sampling is the probability at which posts were dropped since the rows were last made whole.
	Sampling Sampling
	// LastRead is about when the reader last read. FedFrom is when every worker must have known that they were back from
	// being idle, and Rebuilt is the last FedFrom that a rebuild has filled in below. See package activity.
	LastRead, FedFrom, Rebuilt Micros
	// Edited is when the reader last changed a post of their own, which other processes' caches may not know yet.
	Edited Micros
}

// Outdated reports whether the rows must be rebuilt before they can be trusted.
func (h Header) Outdated() bool { return h.Built < h.Stale }

// Sampling records the probabilities at which posts were dropped from a window. The zero value means that none was.
// Package sampling reads and writes it.
type Sampling struct {
	Epochs [2]Epoch // the even one and the odd one
	Whole  int64
}

// Epoch is the lowest probability noted in one epoch, or 0 for none.
type Epoch struct {
	Number int64
	Keep   float64
}

// Probability returns 1 if nothing was dropped.
func (e Epoch) Probability() float64 {
	if e.Keep == 0 {
		return 1
	}
	return e.Keep
}

// Merge keeps in each slot the later epoch, or the lower probability of one epoch.
func (s Sampling) Merge(o Sampling) Sampling {
	for i, e := range o.Epochs {
		if have := s.Epochs[i]; e.Number > have.Number || e.Number == have.Number && e.Probability() < have.Probability() {
			s.Epochs[i] = e
		}
	}
	s.Whole = max(s.Whole, o.Whole)
	return s
}
