package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

// position is what a page token holds.
type position struct {
	// Rest is what is left to page through. It is nil on a first page.
	Rest *domain.Span `cbor:"1,keyasint,omitempty"`
	// Shown is the originals of the last items shown.
	Shown fingerprints `cbor:"2,keyasint,omitempty"`
	// Since limits a refresh to what has arrived after an earlier page.
	Since *refreshPoint `cbor:"3,keyasint,omitempty"`
	// Newer is the first page's newerPageToken, which the later pages add to.
	Newer *refreshPoint `cbor:"4,keyasint,omitempty"`
	// Late is what is left of a refresh's late posts, once those are more than one batch.
	Late *domain.Span `cbor:"5,keyasint,omitempty"`
	// Above is the place that the next page lies above, when the pages go towards the newer end.
	Above *domain.Entry `cbor:"6,keyasint,omitempty"`
}

func (p position) first() bool { return p.Rest == nil && p.Above == nil }

// isRefreshPoint reports whether the token is a newerPageToken.
func (p position) isRefreshPoint() bool { return p.Since != nil && p.first() }

// refreshPoint is what a reader had been offered at some time.
//
// The newest item shown would not do, because an older post can be delivered after it. So a refresh point is the outbox's
// watermark, up to which every post had been delivered, and the few posts accepted after it that had arrived already.
// When those are too many to list, the rest repeat.
type refreshPoint struct {
	Watermark domain.Micros `cbor:"1,keyasint"`
	Arrived   fingerprints  `cbor:"2,keyasint,omitempty"`
	// Floor is a time below which a post that arrives after the refresh point is late.
	Floor domain.Micros `cbor:"3,keyasint,omitempty"`
	// Seen is the originals of the newest items that the reader has been shown, newest first.
	Seen fingerprints `cbor:"4,keyasint,omitempty"`
	// Waiting is the reposts that were passed over for want of their original. They arrive when that does.
	Waiting []domain.PostKey `cbor:"5,keyasint,omitempty"`
}

func refreshPointAt(watermark domain.Micros) *refreshPoint {
	return &refreshPoint{Watermark: watermark, Floor: watermark.Add(-domain.LateAfter)}
}

// floor allows a token of format 1, which has none, the minute that it was issued with.
func (m *refreshPoint) floor() domain.Micros { return cmp.Or(m.Floor, m.Watermark.Add(-time.Minute)) }

// A repost waits for its original for waitFor, and a token holds about waitingBytes of their keys.
const (
	waitFor      = 24 * time.Hour
	waitingBytes = 2 << 10
)

func (m *refreshPoint) wait(repost domain.PostKey) {
	bytes := 0
	for _, key := range m.Waiting {
		bytes += len(key.Author) + len(key.ID)
	}
	if bytes < waitingBytes && !slices.Contains(m.Waiting, repost) {
		m.Waiting = append(m.Waiting, repost)
	}
}

// see adds to Seen, up to the number of items that a repost is checked against.
func (m *refreshPoint) see(more fingerprints) {
	m.Seen = append(m.Seen, more[:min(len(more), repeatWindow*domain.FingerprintBytes-len(m.Seen))]...)
}

const maxArrived = 256

// had reports whether a post was there at the refresh point.
func (m *refreshPoint) had(key domain.PostKey, arrival domain.Micros) bool {
	return arrival <= m.Watermark || m.Arrived.has(key.Fingerprint())
}

func (m *refreshPoint) full() bool { return len(m.Arrived) >= maxArrived*domain.FingerprintBytes }

func (m *refreshPoint) add(key domain.PostKey, arrival domain.Micros) {
	if !m.full() && !m.had(key, arrival) {
		p := key.Fingerprint()
		m.Arrived = append(m.Arrived, p[:]...)
	}
}

// fingerprints is packed fingerprints.
type fingerprints []byte

func (ps fingerprints) has(p domain.Fingerprint) bool { return ps.index(p) >= 0 }

func (ps fingerprints) index(p domain.Fingerprint) int {
	for at := 0; at < len(ps); at += domain.FingerprintBytes {
		if domain.Fingerprint(ps[at:]) == p {
			return at / domain.FingerprintBytes
		}
	}
	return -1
}

// push adds p and keeps the last n.
func (ps fingerprints) push(p domain.Fingerprint, n int) fingerprints {
	ps = append(ps, p[:]...)
	return ps[max(len(ps)-n*domain.FingerprintBytes, 0):]
}
