package simulation

import (
	"cmp"
	"slices"

	"github.com/fanline/fanline/fanout"
)

// lane models fanout's pipeline: a free writer takes every row that is waiting, of whatever post, and they are all
// stored when the slowest is.
type lane struct {
	run       *run
	batchRows int
	idle      int // writers
	room      slots
	rows      []partition
	stored    []func()
	step      int // of a lane that gives way by short steps, which here it always does; otherwise 0
}

func newLane(r *run, writers, batchRows, step int) *lane {
	return &lane{run: r, batchRows: batchRows, idle: writers, step: step, room: slots{free: batchRows}}
}

// submit calls taken once all of a page's rows are queued, and stored once they are written.
func (l *lane) submit(rows []partition, taken, stored func()) {
	parts := slices.Collect(slices.Chunk(rows, l.batchRows))
	left := len(parts) + 1
	partStored := func() {
		if left--; left == 0 {
			stored()
		}
	}
	var offer func(int)
	offer = func(i int) {
		if i == len(parts) {
			taken()
			partStored()
			return
		}
		l.room.acquire(len(parts[i]), func() {
			l.rows, l.stored = append(l.rows, parts[i]...), append(l.stored, partStored)
			l.flush()
			offer(i + 1)
		})
	}
	offer(0)
}

func (l *lane) flush() {
	if l.idle == 0 || len(l.rows) == 0 {
		return
	}
	rows, stored := l.rows, l.stored
	l.idle, l.rows, l.stored = l.idle-1, nil, nil
	l.write(rows, func() {
		for _, partStored := range stored {
			partStored()
		}
		l.idle++
		l.flush()
	})
	l.room.release(len(rows))
}

func (l *lane) write(rows []partition, then func()) {
	r, n := l.run, min(len(rows), cmp.Or(l.step, len(rows)))
	began, step := r.now, l.step
	r.writeAll(rows[:n], r.database.Store.InFlight, func() {
		if n == step {
			l.step = fanout.NextStep(step, duration(r.now-began), duration(r.database.WriteMean))
		}
		if n == len(rows) {
			then()
		} else {
			l.write(rows[n:], then)
		}
	})
}
