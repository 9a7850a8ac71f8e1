package simulation

import (
	"slices"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/loadtest/baseline"
)

const (
	pageSize = fanout.SharedFrom
	// rangesAtOnce mirrors the outbox's large lane.
	rangesAtOnce = 4
	// acceptQueries follow one another before a post is acknowledged: its record, its author's flags, three rounds of
	// Paxos, its feed's entry and its author's own row. One more lists its followers.
	acceptQueries = 7
)

// worker is one process, with unlimited CPU.
type worker struct {
	fetching, ranges slots
	small, large     *lane
}

func newWorker(r *run) *worker {
	s := r.database.Store
	return &worker{
		fetching: slots{free: fanout.FetchingAtOnce}, ranges: slots{free: rangesAtOnce},
		small: newLane(r, s.Writers, s.BatchRows, 0), large: newLane(r, (s.Writers+1)/2, min(s.BatchRows/4, 4*pageSize), s.FirstStep),
	}
}

func (r *run) nextWorker() *worker {
	r.turn++
	return r.workers[r.turn%len(r.workers)]
}

// delivery is a post on its way.
type delivery struct {
	post
	left int // followers
	// paced is how many followers had it by pacedAt, the end of the last page to finish under load.
	paced   int
	pacedAt float64
}

// ask makes n of a post's own queries, one after another, each to any partition.
func (r *run) ask(n int, then func()) {
	if n == 0 {
		then()
		return
	}
	d := r.database
	r.at(d.query(r.now, r.random.Uint32(), d.Service*d.Post/(acceptQueries+1)), func() { r.ask(n-1, then) })
}

func (r *run) deliver(p post) {
	strategy := r.arm.Strategy(float64(p.followers))
	d := &delivery{post: p}
	if strategy == fanout.Pull {
		r.finish(d)
		return
	}
	audience := r.load.audience(p, r.random)
	d.left = len(audience)
	switch w := r.nextWorker(); {
	case r.arm.Classic:
		w.fetching.acquire(1, func() { r.pushClassic(w, d, audience) })
	case strategy == fanout.Push:
		w.fetching.acquire(1, func() {
			r.fetch(d, audience, func(rows []partition, stored func()) {
				w.small.submit(rows, func() { w.fetching.release(1) }, stored)
			})
		})
	default:
		ranges := r.database.Store.Ranges
		for part := range slices.Chunk(audience, (len(audience)+ranges-1)/ranges) {
			w := r.nextWorker()
			r.ask(2, func() { // its record and its checkpoint
				w.ranges.acquire(1, func() { r.pushRange(w, d, part) })
			})
		}
	}
}

// pushClassic finishes each page before it fetches the next.
func (r *run) pushClassic(w *worker, d *delivery, audience []int32) {
	n := min(len(audience), pageSize)
	r.fetch(d, audience[:n], func(rows []partition, stored func()) {
		r.writeAll(rows, baseline.WritesAtOnce, func() {
			switch stored(); {
			case n == len(audience):
				w.fetching.release(1)
			case d.planted && d.paced > 0 && r.now > r.load.seconds:
				r.finish(d) // at its pace so far
				w.fetching.release(1)
			default:
				r.pushClassic(w, d, audience[n:])
			}
		})
	})
}

// pushRange fetches the next page as soon as the lane has taken the last.
func (r *run) pushRange(w *worker, d *delivery, audience []int32) {
	pages := (len(audience) + pageSize - 1) / pageSize
	var from func(int)
	from = func(at int) {
		if at >= len(audience) {
			return
		}
		r.fetch(d, audience[at:min(len(audience), at+pageSize)], func(rows []partition, stored func()) {
			w.large.submit(rows, func() { from(at + pageSize) }, func() {
				stored()
				if pages--; pages == 0 {
					w.ranges.release(1)
				}
			})
		})
	}
	from(0)
}

// fetch reads and samples a page of followers. write gets the tokens of the rows to store, and calls stored after.
func (r *run) fetch(d *delivery, page []int32, write func(rows []partition, stored func())) {
	began := r.now
	fetched := func() {
		write(r.sample(d.post, page), func() {
			if len(page) > 0 {
				r.page.Record(duration(r.now - began))
			}
			if r.now <= r.load.seconds {
				d.paced, d.pacedAt = d.paced+len(page), r.now
			}
			if d.left -= len(page); d.left == 0 {
				r.finish(d)
			}
		})
	}
	r.ask(1, func() { r.at(r.now+float64(len(page))*r.database.FetchRow, fetched) })
}

func (r *run) sample(p post, page []int32) []partition {
	rows := make([]partition, 0, len(page))
	for _, i := range page {
		if i == anonymous {
			rows = append(rows, partition{token: r.random.Uint32()})
			continue
		}
		reader := &r.load.readers[i]
		if keep := r.arm.Keep(float64(reader.follows)); sampling.Keeps(reader.id, p.key, keep) {
			rows = append(rows, partition{reader.token, float32(r.database.deadRows(reader.inflow * keep))})
			r.partitions[i]++
		}
	}
	if !p.planted {
		r.outcome.RowsWritten += int64(len(rows))
		r.outcome.RowsDropped += int64(len(page) - len(rows))
	}
	return rows
}

func (r *run) finish(d *delivery) {
	took := r.now - d.at
	// What is written after the load has ended meets an idle cluster, which would flatter it.
	if d.planted && r.now > r.load.seconds && d.paced > 0 {
		took = max(took, (d.pacedAt-d.at)*float64(d.followers)/float64(d.paced))
	}
	if r.whole.Record(duration(took)); d.planted {
		r.outcome.LargePost = took
	}
}
