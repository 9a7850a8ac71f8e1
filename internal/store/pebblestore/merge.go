package pebblestore

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"sort"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
)

// merger returns the merge operator for counts and timelines.
//
// A timeline is one key, and a delivery is a blind merge of a few handles into it. The operator takes the union, keeps
// the newest length and raises the horizon past the rest. That is a function of the set of operands, so it is
// associative, and it trims during compaction at no cost and with no tombstone, for readers who never read too.
func merger(length int) *pebble.Merger {
	// A full window is some kilobytes, and is merged at every read.
	spare := new(sync.Pool)
	spare.New = func() any {
		return &windowMerger{length: length, spare: spare, rows: make([]byte, windowRoom, windowRoom+12*handleBytes)}
	}
	return &pebble.Merger{Name: "fanline", Merge: func(key, value []byte) (pebble.ValueMerger, error) {
		if key[0] == countSpace {
			return &countMerger{decodeCounts(value)}, nil
		}
		m := spare.Get().(*windowMerger)
		m.header, m.rows = domain.Header{}, m.rows[:windowRoom]
		return m, m.MergeOlder(value)
	}}
}

type countMerger struct{ sum counts }

func (m *countMerger) MergeNewer(value []byte) error { return m.MergeOlder(value) }

func (m *countMerger) MergeOlder(value []byte) error {
	m.sum = m.sum.plus(decodeCounts(value))
	return nil
}

func (m *countMerger) Finish(bool) ([]byte, io.Closer, error) { return m.sum.append(nil), nil, nil }

// A stored window is a byte that says how many of the header's words follow, those words, and handles newest first.
const (
	headerWords = 14
	windowRoom  = 1 + 8*headerWords
)

func appendHeader(dst []byte, h domain.Header) []byte {
	even, odd := h.Sampling.Epochs[0], h.Sampling.Epochs[1]
	all := [headerWords]uint64{
		uint64(h.Horizon), uint64(h.Follows), uint64(h.Stale), uint64(h.Built),
		uint64(even.Number), math.Float64bits(even.Keep), uint64(odd.Number), math.Float64bits(odd.Keep), uint64(h.Sampling.Whole),
		uint64(h.LastRead), uint64(h.Rebuilt), uint64(h.FedFrom), uint64(h.Edited), uint64(h.Preferences),
	}
	words := all[:]
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	dst = append(dst, byte(len(words)))
	for _, word := range words {
		dst = binary.BigEndian.AppendUint64(dst, word)
	}
	return dst
}

func splitWindow(value []byte) (domain.Header, handles) {
	var w [headerWords]uint64
	for i := range int(value[0]) {
		w[i] = binary.BigEndian.Uint64(value[1+8*i:])
	}
	return domain.Header{
		Horizon: domain.Micros(w[0]), Follows: int64(w[1]), Stale: int64(w[2]), Built: int64(w[3]),
		LastRead: domain.Micros(w[9]), Rebuilt: domain.Micros(w[10]), FedFrom: domain.Micros(w[11]), Edited: domain.Micros(w[12]), Preferences: int64(w[13]),
		Sampling: domain.Sampling{Whole: int64(w[8]), Epochs: [2]domain.Epoch{
			{Number: int64(w[4]), Keep: math.Float64frombits(w[5])}, {Number: int64(w[6]), Keep: math.Float64frombits(w[7])},
		}},
	}, value[1+8*int(value[0]):]
}

// handles is packed handles, newest first.
type handles []byte

func (h handles) len() int           { return len(h) / handleBytes }
func (h handles) at(i int) handle    { return handle(h[i*handleBytes:]) }
func (h handles) from(i int) handles { return h[i*handleBytes:] }

// above returns those with a time later than m.
func (h handles) above(m domain.Micros) handles {
	return h[:handleBytes*sort.Search(h.len(), func(i int) bool { return h.at(i).time() <= m })]
}

type windowMerger struct {
	length int
	header domain.Header
	rows   []byte // windowRoom spare bytes for the header, then handles
	spare  *sync.Pool
}

func (m *windowMerger) MergeNewer(value []byte) error { return m.MergeOlder(value) }

// MergeOlder is quickest when value's handles are all older than those merged so far, as they nearly always are.
func (m *windowMerger) MergeOlder(value []byte) error {
	more := handles(value[1:])
	if value[0] != 0 { // not a delivery
		var h domain.Header
		h, more = splitWindow(value)
		m.mergeHeader(h)
	}
	if more = more.above(m.header.Horizon); len(more) > 0 {
		m.unite(more)
	}
	if have := handles(m.rows[windowRoom:]); have.len() > m.length {
		m.header.Horizon = max(m.header.Horizon, have.at(m.length).time())
		m.rows = m.rows[:windowRoom+len(have.above(m.header.Horizon))]
	}
	return nil
}

func (m *windowMerger) mergeHeader(h domain.Header) {
	have := m.header
	m.header = domain.Header{
		Stale:   have.Stale + h.Stale, // an operand holds an increment
		Horizon: max(have.Horizon, h.Horizon), Built: max(have.Built, h.Built), Follows: max(have.Follows, h.Follows),
		LastRead: max(have.LastRead, h.LastRead), FedFrom: max(have.FedFrom, h.FedFrom), Rebuilt: max(have.Rebuilt, h.Rebuilt),
		Edited: max(have.Edited, h.Edited), Preferences: max(have.Preferences, h.Preferences), Sampling: have.Sampling.Merge(h.Sampling),
	}
}

func (m *windowMerger) unite(more handles) {
	end := len(m.rows)
	for end > windowRoom && bytes.Compare(m.rows[end-handleBytes:end], more[:handleBytes]) <= 0 {
		end -= handleBytes
	}
	overlap := handles(bytes.Clone(m.rows[end:]))
	m.rows = m.rows[:end]
	for len(overlap) > 0 && len(more) > 0 {
		switch order := bytes.Compare(overlap[:handleBytes], more[:handleBytes]); {
		case order > 0:
			m.rows, overlap = append(m.rows, overlap[:handleBytes]...), overlap.from(1)
		case order < 0:
			m.rows, more = append(m.rows, more[:handleBytes]...), more.from(1)
		default:
			more = more.from(1)
		}
	}
	m.rows = append(append(m.rows, overlap...), more...)
}

func (m *windowMerger) Finish(bool) ([]byte, io.Closer, error) {
	var spare [windowRoom]byte
	header := appendHeader(spare[:0], m.header)
	value := m.rows[windowRoom-len(header) : windowRoom+len(handles(m.rows[windowRoom:]).above(m.header.Horizon))]
	copy(value, header)
	return value, m, nil
}

// Close is called by Pebble once it has done with the value.
func (m *windowMerger) Close() error {
	m.spare.Put(m)
	return nil
}
