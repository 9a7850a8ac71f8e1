package feed

// Header describes a stored timeline. Every field merges in any order, so no writer needs a lock.
type Header struct {
	// Horizon only rises. The rows are complete for times later than it.
	Horizon Micros
	// Stale rises when history that the rows may lack is imported; Built is the value that the last rebuild saw.
	Stale, Built int64
	// Follows rises with each new follow, which tells caches of the reader's follows to reload.
	Follows int64
	// Sampling is the lowest probability at which posts were dropped since the rows were last made whole.
	Sampling Sampling
}

// Outdated reports whether the rows must be rebuilt before they can be trusted.
func (h Header) Outdated() bool { return h.Built < h.Stale }

// Sampling is a keep probability that only falls within an epoch. A rebuild starts a new epoch.
// The zero value means that nothing was dropped.
type Sampling struct {
	Epoch int64
	Keep  float64
}

// Probability returns the probability that the rows really have.
func (s Sampling) Probability() float64 {
	if s.Keep == 0 {
		return 1
	}
	return s.Keep
}

// Merge returns the later epoch's value, or the lower of one epoch.
func (s Sampling) Merge(o Sampling) Sampling {
	if o.Epoch > s.Epoch || o.Epoch == s.Epoch && o.Probability() < s.Probability() {
		return o
	}
	return s
}
