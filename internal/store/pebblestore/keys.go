package pebblestore

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// The key spaces. Ids hold no NUL, so a NUL ends one and keeps their order. Numbers are big-endian.
const (
	accountSpace      = 'a' // id → account
	preferenceSpace   = 'b' // user 0 kind list 0 name → state
	countSpace        = 'c' // user → follows, followers; merged by adding
	doneSpace         = 'd' // record id → finished record
	listedSpace       = 'e' // member 0 the preference's key
	feedSpace         = 'f' // author 0 time id → 0 if it is direct, then the account that it answers
	lateFeedSpace     = 'g' // the same for late posts, by arrival
	checkpointSpace   = 'k' // record id, part → checkpoint
	listSpace         = 'l' // kind user 0 member → state; every kind but Follows
	metaSpace         = 'm' // → format, secret, and how far the outbox's times have come
	nameSpace         = 'n' // handle → author 0 id
	outboxSpace       = 'o' // section, record id → record
	postSpace         = 'p' // author 0 id → post
	relationSpace     = 'r' // user 0 other 0 kind → state; also the Follows list
	timelineSpace     = 't' // reader → window; merged by union
	pulledSpace       = 'u' // author
	lateTimelineSpace = 'v' // reader → window of late posts, by arrival
	readSpace         = 'w' // reader → when they last read
	sharedFeedSpace   = 'x' // kind, 1 if by arrival, name 0 time author 0 id
	enteredSpace      = 'y' // author 0 the key of an entry of theirs in a shared feed
)

// idKey returns a key of ids joined by NUL. An empty last id makes it the prefix of all keys under the others.
func idKey(dst []byte, space byte, ids ...string) []byte {
	dst = append(dst, space)
	for i, id := range ids {
		if i > 0 {
			dst = append(dst, 0)
		}
		dst = append(dst, id...)
	}
	return dst
}

// cutID splits off the id that starts b.
func cutID(b []byte) (string, []byte) {
	id, rest, _ := bytes.Cut(b, []byte{0})
	return string(id), rest
}

// endOf returns the first key past those that start with prefix, which ends in NUL.
func endOf(prefix []byte) []byte {
	end := slices.Clone(prefix)
	end[len(end)-1] = 1
	return end
}

func postKey(k domain.PostKey) []byte { return idKey(nil, postSpace, k.Author, k.ID) }

func feedKey(space byte, author string, at domain.Micros, id string) []byte {
	return append(binary.BigEndian.AppendUint64(idKey(nil, space, author, ""), uint64(at)), id...)
}

// spacesOf returns the key spaces of the feeds and windows in one order.
func spacesOf(byArrival bool) (feeds, windows byte) {
	if byArrival {
		return lateFeedSpace, lateTimelineSpace
	}
	return feedSpace, timelineSpace
}

func relationKey(dst []byte, user, other string, kind domain.Kind) []byte {
	return append(idKey(dst, relationSpace, user, other, ""), byte(kind))
}

func listKey(dst []byte, list store.List, member string) []byte {
	return idKey(append(dst, listSpace), byte(list.Kind), list.User, member)
}

func outboxKey(section store.Section, id domain.RecordID) []byte {
	return id.Append([]byte{outboxSpace, byte(section)})
}

// stripes are locks on facts, shared out by the hash of their ids.
type stripes [4096]sync.Mutex

func (s *stripes) index(a, b string) int {
	return int((xxhash.Sum64String(a)*31 + xxhash.Sum64String(b)) % uint64(len(s)))
}

// lock takes stripes in rising order, so that two callers cannot deadlock, and returns their release.
func (s *stripes) lock(indexes ...int) func() {
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	for _, i := range indexes {
		s[i].Lock()
	}
	return func() {
		for _, i := range indexes {
			s[i].Unlock()
		}
	}
}
