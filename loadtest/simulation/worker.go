package simulation

import (
	"slices"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/sampling"
)

// These mirror package fanout.
const (
	pageSize            = fanout.SharedFrom
	classicWritesAtOnce = 1000
	fetchingAtOnce      = 64
	rangesAtOnce        = 4
)

// worker is one process, with unlimited CPU.
type worker struct {
	fetching, ranges slots
	small, large     *lane
}

func newWorker(r *run) *worker {
	s := r.database.Store
	return &worker{
		fetching: slots{free: fetchingAtOnce}, ranges: slots{free: rangesAtOnce},
		small: newLane(r, s.Writers, s.BatchRows), large: newLane(r, (s.Writers+1)/2, min(s.BatchRows/4, 4*pageSize)),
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

func (r *run) deliver(p post) {
	strategy := fanout.Choose(int64(p.followers), r.arm.PullThreshold)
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
			r.fetch(d, audience, func(rows []uint32, stored func()) {
				w.small.submit(rows, func() { w.fetching.release(1) }, stored)
			})
		})
	default:
		ranges := r.database.Store.Ranges
		for part := range slices.Chunk(audience, (len(audience)+ranges-1)/ranges) {
			w := r.nextWorker()
			r.at(r.now+r.database.Accept, func() {
				w.ranges.acquire(1, func() { r.pushRange(w, d, part) })
			})
		}
	}
}

// pushClassic finishes each page before it fetches the next.
func (r *run) pushClassic(w *worker, d *delivery, audience []int32) {
	n := min(len(audience), pageSize)
	r.fetch(d, audience[:n], func(rows []uint32, stored func()) {
		r.writeAll(rows, classicWritesAtOnce, func() {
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
		r.fetch(d, audience[at:min(len(audience), at+pageSize)], func(rows []uint32, stored func()) {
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
func (r *run) fetch(d *delivery, page []int32, write func(rows []uint32, stored func())) {
	began := r.now
	r.at(began+r.database.WriteMean+float64(len(page))*r.database.FetchRow, func() {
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
	})
}

func (r *run) sample(p post, page []int32) []uint32 {
	rows := make([]uint32, 0, len(page))
	for _, i := range page {
		if i == anonymous {
			rows = append(rows, r.random.Uint32())
			continue
		}
		if reader := &r.load.readers[i]; sampling.Keeps(reader.id, p.key, sampling.KeepProbability(r.arm.FollowLimit, reader.follows)) {
			rows = append(rows, reader.token)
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
