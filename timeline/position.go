package timeline

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/feed"
)

// position is what a page token holds.
type position struct {
	// Rest is what is left to page through. It is nil on a first page.
	Rest *feed.Span `cbor:"1,keyasint,omitempty"`
	// Shown is the originals of the last items shown.
	Shown prints `cbor:"2,keyasint,omitempty"`
	// Since limits a refresh to what has arrived after an earlier page.
	Since *moment `cbor:"3,keyasint,omitempty"`
	// Newer is the first page's newerPageToken, which the later pages add to.
	Newer *moment `cbor:"4,keyasint,omitempty"`
	// Late is what is left of a refresh's late posts, once those are more than one batch.
	Late *feed.Span `cbor:"5,keyasint,omitempty"`
}

// moment is what a reader had been offered at some time.
//
// The newest item shown would not do, because an older post can be delivered after it. So a moment is the outbox's
// watermark, up to which every post had been delivered, and the few posts accepted after it that had arrived already.
// When those are too many to list, the rest repeat.
type moment struct {
	Watermark feed.Micros `cbor:"1,keyasint"`
	Arrived   prints      `cbor:"2,keyasint,omitempty"`
	// Floor is a time below which a post that arrives after the moment is late.
	Floor feed.Micros `cbor:"3,keyasint,omitempty"`
	// Seen is the originals of the newest items that the reader has been shown, newest first.
	Seen prints `cbor:"4,keyasint,omitempty"`
	// Waiting is the reposts that were passed over for want of their original. They arrive when that does.
	Waiting []feed.PostKey `cbor:"5,keyasint,omitempty"`
}

func momentAt(watermark feed.Micros) *moment {
	return &moment{Watermark: watermark, Floor: watermark.Add(-feed.LateAfter)}
}

// floor allows a token of format 1, which has none, the minute that it was issued with.
func (m *moment) floor() feed.Micros { return cmp.Or(m.Floor, m.Watermark.Add(-time.Minute)) }

// A repost waits for its original for waitFor, and a token holds about waitingBytes of their keys.
const (
	waitFor      = 24 * time.Hour
	waitingBytes = 2 << 10
)

func (m *moment) wait(repost feed.PostKey) {
	bytes := 0
	for _, key := range m.Waiting {
		bytes += len(key.Author) + len(key.ID)
	}
	if bytes < waitingBytes && !slices.Contains(m.Waiting, repost) {
		m.Waiting = append(m.Waiting, repost)
	}
}

// see adds to Seen, up to the number of items that a repost is checked against.
func (m *moment) see(more prints) {
	m.Seen = append(m.Seen, more[:min(len(more), repeatWindow*printBytes-len(m.Seen))]...)
}

const maxArrived = 256

// had reports whether a post was there at the moment.
func (m *moment) had(key feed.PostKey, arrival feed.Micros) bool {
	return arrival <= m.Watermark || m.Arrived.has(printOf(key))
}

func (m *moment) full() bool { return len(m.Arrived) >= maxArrived*printBytes }

func (m *moment) add(key feed.PostKey, arrival feed.Micros) {
	if !m.full() && !m.had(key, arrival) {
		p := printOf(key)
		m.Arrived = append(m.Arrived, p[:]...)
	}
}

const printBytes = 6

// fingerprint stands for a post in a token. At 48 bits, two of a token's posts collide once in 10^12 look-ups.
type fingerprint [printBytes]byte

func printOf(key feed.PostKey) fingerprint {
	var sum [8]byte
	binary.BigEndian.PutUint64(sum[:], xxhash.Sum64String(key.Author)*0x9e3779b97f4a7c15+xxhash.Sum64String(key.ID))
	return fingerprint(sum[:])
}

// prints is packed fingerprints.
type prints []byte

func (ps prints) has(p fingerprint) bool { return ps.index(p) >= 0 }

func (ps prints) index(p fingerprint) int {
	for at := 0; at < len(ps); at += printBytes {
		if fingerprint(ps[at:]) == p {
			return at / printBytes
		}
	}
	return -1
}

// push adds p and keeps the last n.
func (ps prints) push(p fingerprint, n int) prints {
	ps = append(ps, p[:]...)
	return ps[max(len(ps)-n*printBytes, 0):]
}
