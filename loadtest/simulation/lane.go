package simulation

import "slices"

// lane models fanout's pipeline: a free writer takes every row that is waiting, of whatever post, and they are all
// stored when the slowest is.
type lane struct {
	run       *run
	batchRows int
	idle      int // writers
	room      slots
	rows      []uint32
	stored    []func()
}

func newLane(r *run, writers, batchRows int) *lane {
	return &lane{run: r, batchRows: batchRows, idle: writers, room: slots{free: batchRows}}
}

// submit calls taken once all of a page's rows are queued, and stored once they are written.
func (l *lane) submit(rows []uint32, taken, stored func()) {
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
	l.run.writeAll(rows, l.run.database.Store.InFlight, func() {
		for _, partStored := range stored {
			partStored()
		}
		l.idle++
		l.flush()
	})
	l.room.release(len(rows))
}
