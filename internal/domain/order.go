// Package domain holds what Fanline is about: posts, relations and accounts, the order of a timeline,
// and the merge rules that make every change safe to repeat and reorder. It does no I/O.
//
// The cbor tags in this package are part of the stored format: never renumber one.
package domain

import (
	"cmp"
	"math"
	"strings"
	"time"
)

// Micros is a moment in microseconds since 1970. Zero means none.
type Micros int64

// MicrosOf converts a time.
func MicrosOf(t time.Time) Micros { return Micros(t.UnixMicro()) }

// Time converts back, in UTC.
func (m Micros) Time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// Add returns the moment d later.
func (m Micros) Add(d time.Duration) Micros { return m + Micros(d.Microseconds()) }

// Sub returns the time from earlier to m.
func (m Micros) Sub(earlier Micros) time.Duration { return time.Duration(m-earlier) * time.Microsecond }

// PostKey names a post.
type PostKey struct {
	Author string `cbor:"1,keyasint,omitempty"`
	ID     string `cbor:"2,keyasint,omitempty"`
}

// Entry is a post's place in timeline order.
type Entry struct {
	PostKey
	Time Micros `cbor:"3,keyasint,omitempty"`
}

// FeedEntry is an entry of an author's own feed, with what sampling needs to know of its post.
type FeedEntry struct {
	Entry
	Answers string // the account that it replies to, if any
	Direct  bool   // it is for its audience alone
}

// EntriesOf returns the places of a feed's entries.
func EntriesOf(feed []FeedEntry) []Entry {
	entries := make([]Entry, len(feed))
	for i := range feed {
		entries[i] = feed[i].Entry
	}
	return entries
}

// NewestFirst is the order of every timeline: descending by (time, author, id).
func NewestFirst(a, b Entry) int {
	if a.Time != b.Time {
		return cmp.Compare(b.Time, a.Time)
	}
	return cmp.Or(strings.Compare(b.Author, a.Author), strings.Compare(b.ID, a.ID))
}

// OldestFirst is the reverse.
func OldestFirst(a, b Entry) int { return NewestFirst(b, a) }

// Span is the stretch of a timeline that is older than Before and has a time later than After.
type Span struct {
	Before Entry  `cbor:"1,keyasint"`
	After  Micros `cbor:"2,keyasint,omitempty"`
	// ByArrival makes it a stretch of the late posts alone, each entered at the time of its arrival. See Post.Late.
	ByArrival bool `cbor:"3,keyasint,omitempty"`
}

// Since returns the span of everything later than m. Since(0) is a whole timeline.
func Since(m Micros) Span { return Span{Before: Entry{Time: math.MaxInt64 - 1}, After: m} }

// ArrivedSince returns the span of the late posts that arrived after m.
func ArrivedSince(m Micros) Span {
	span := Since(m)
	span.ByArrival = true
	return span
}

// Holds reports whether e lies in the span.
func (s Span) Holds(e Entry) bool { return e.Time > s.After && NewestFirst(s.Before, e) < 0 }

// Below returns the part of the span that is older than e.
func (s Span) Below(e Entry) Span {
	if NewestFirst(s.Before, e) < 0 {
		s.Before = e
	}
	return s
}

// Through returns the part of the span whose time is m or earlier.
func (s Span) Through(m Micros) Span { return s.Below(Entry{Time: m + 1}) }

// Above returns the part of the span whose time is later than m.
func (s Span) Above(m Micros) Span {
	s.After = max(s.After, m)
	return s
}

// Empty reports whether no entry can lie in the span.
func (s Span) Empty() bool { return NewestFirst(s.Before, Entry{Time: s.After + 1}) >= 0 }

// BoundFor returns the (time, id) below which one author's entries are older than Before, and above which they are newer.
func (s Span) BoundFor(author string) (Micros, string) {
	switch {
	case author < s.Before.Author:
		return s.Before.Time + 1, ""
	case author > s.Before.Author:
		return s.Before.Time, ""
	}
	return s.Before.Time, s.Before.ID
}
