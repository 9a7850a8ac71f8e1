package cqlstore

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

// Many authors write to a topic or to a post's replies, so one partition will not do. But most such feeds have a handful of
// entries, and must cost one read. So a feed has a base partition, for its quiet hours, and a busy hour has parts of its own,
// more of them the busier it is. The table feed_parts lists them.
//
// Each process decides from what it has written itself, so nothing is coordinated. A reader merges the base with every part
// that could hold an entry, so it does not matter where one was put, or that a repeat puts it somewhere else as well.
const (
	hourMicros = domain.Micros(time.Hour / time.Microsecond)
	baseHour   = -1
	// quietHour is how many of an hour's entries a process puts in the base.
	quietHour = 16
	// An hour gets a part for each 1,024 entries up to 8 parts, which keeps them cool, and one for each 32,768 up to 64,
	// which keeps them small.
	maxParts = 64
)

func partsFor(entries int64) int64 { return max(min(1+entries/1024, 8), min(entries/32768, maxParts)) }

// part is a partition of a shared feed.
type part struct {
	hour  int64
	shard int8
}

func feedID(f domain.Feed, byArrival bool) []byte {
	id := append([]byte{byte(f.Kind), 0}, f.Name...)
	if byArrival {
		id[1] = 1
	}
	return id
}

type feedHour struct {
	feed string
	hour int64
}

// hourLoad is what this process has written for one hour of a feed: how many entries, and a bit for each listed part.
type hourLoad struct {
	entries atomic.Int64
	listed  atomic.Uint64
}

type placements struct {
	*otter.Cache[feedHour, *hourLoad]
}

func newPlacements() placements {
	return placements{otter.Must(&otter.Options[feedHour, *hourLoad]{MaximumSize: 50_000})}
}

// choose counts an entry, and returns its part. An hour is taken to be as busy as the one before.
func (p placements) choose(at feedHour) (part, *hourLoad) {
	load, _ := p.SetIfAbsent(at, new(hourLoad))
	entries := load.entries.Add(1)
	if before, found := p.GetIfPresent(feedHour{at.feed, at.hour - 1}); found {
		entries = max(entries, before.entries.Load())
	}
	if entries <= quietHour {
		return part{hour: baseHour}, load
	}
	return part{at.hour, int8(rand.Int64N(partsFor(entries)))}, load
}

// place returns the writes that put an entry in shared feeds: first the pointers to its partitions, and then its rows.
// placed must be called once the pointers are stored.
func (s *Store) place(feeds []domain.Feed, byArrival bool, e domain.Entry) (pointers, entries []partition, placed func()) {
	var entered partition
	listed := map[*hourLoad]uint64{}
	entries = make([]partition, len(feeds))
	for i, feed := range feeds {
		id := feedID(feed, byArrival)
		at, load := s.placements.choose(feedHour{string(id), int64(e.Time / hourMicros)})
		size := len(id) + len(e.Author) + len(e.ID)
		entered.add(size, `INSERT INTO entered (author, id, feed, sort_time, hour, shard) VALUES (?, ?, ?, ?, ?, ?) USING TIMESTAMP 1`,
			e.Author, e.ID, id, int64(e.Time), at.hour, at.shard)
		entries[i].add(size, `INSERT INTO shared_feeds (feed, hour, shard, sort_time, author, id) VALUES (?, ?, ?, ?, ?, ?) USING TIMESTAMP 1`,
			id, at.hour, at.shard, int64(e.Time), e.Author, e.ID)
		if bit := uint64(1) << at.shard; at.hour != baseHour && load.listed.Load()&bit == 0 {
			var directory, base partition
			directory.add(len(id), `INSERT INTO feed_parts (feed, hour, shard) VALUES (?, ?, ?) USING TIMESTAMP 1`, id, at.hour, at.shard)
			base.add(len(id), `UPDATE shared_feeds USING TIMESTAMP 1 SET split = true WHERE feed = ? AND hour = ? AND shard = 0`, id, int64(baseHour))
			pointers, listed[load] = append(pointers, directory, base), bit
		}
	}
	return append(pointers, entered), entries, func() {
		for load, bit := range listed {
			load.listed.Or(bit)
		}
	}
}
