package simulation

import (
	"math/rand/v2"
	"slices"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/loadtest/baseline"
	"github.com/fanline/fanline/loadtest/cost"
	"github.com/fanline/fanline/loadtest/latency"
)

const maxReplicas = 7

// Cluster is the machines. Times are in seconds, and costs in plain writes.
type Cluster struct {
	Shards   int `json:"shards"`
	Replicas int `json:"replicas"`
	// Cores is those of one shard: 1 in ScyllaDB, and all of a Cassandra node's.
	Cores float64 `json:"cores"`
	// Service is how long one write occupies one core. WriteMean is its latency when no shard has a queue.
	Service   float64 `json:"serviceSeconds"`
	WriteMean float64 `json:"writeMeanSeconds"`
	// Slice is how long a trim may hold a core before others have their turn.
	Slice float64 `json:"sliceSeconds"`
	// Overtaken is how many trims on each core a query goes ahead of, since a scheduler favours work that has been waiting.
	Overtaken float64 `json:"overtaken"`
	// RowTrim is the trim by rows, whose tombstones last for Tombstones.
	RowTrim    cost.Trim `json:"rowTrim"`
	Tombstones float64   `json:"tombstoneSeconds"`
	RangeTrim  cost.Trim `json:"rangeTrim"`
	// Post is the cost of a post's own queries together. FetchRow is the time to read one follower.
	Post     float64 `json:"postCost"`
	FetchRow float64 `json:"fetchRowSeconds"`

	Workers int   `json:"workers"`
	Store   Store `json:"store"`
}

// Store is how a store adapter shapes the pipeline: its store.Info, and the writes that one Append has in flight.
type Store struct {
	Ranges    int `json:"ranges"`
	Writers   int `json:"writers"`
	BatchRows int `json:"batchRows"`
	InFlight  int `json:"inFlight"`
	// FirstStep is 0 unless large posts give way by short steps.
	FirstStep int `json:"firstStep"`
}

func cqlStore() Store {
	return Store{Ranges: cost.Ranges, Writers: 4, BatchRows: 16384, InFlight: 256, FirstStep: fanout.FirstStep}
}
func pebbleStore() Store { return Store{Ranges: 1, Writers: 1, BatchRows: 1 << 20, InFlight: 256} }

// shard serves short work in order, so that queue's state is the time at which it will next be free. A trim that is
// longer than a slice shares what is left with the other long trims, and each of them delays short work by its turn.
type shard struct {
	freeAt, work float64
	trims        []float64 // the core-seconds that each has left, the least first
	// The trims have been run up to ranTo, but for owed core-seconds of short work.
	ranTo, owed float64
}

// run gives the long trims the cores that short work has left until now.
func (s *shard) run(now, cores float64) {
	elapsed := now - s.ranTo
	spare := elapsed*cores - s.owed
	s.ranTo, s.owed = now, max(0, -spare)
	each := 0.0
	for len(s.trims) > 0 && spare > 0 && each < elapsed {
		step := min(s.trims[0]-each, spare/float64(len(s.trims)), elapsed-each)
		if each, spare = each+step, spare-step*float64(len(s.trims)); each < s.trims[0]-1e-12 {
			break
		}
		s.trims = s.trims[1:]
	}
	for i := range s.trims {
		s.trims[i] -= each
	}
}

type database struct {
	Cluster
	trim   cost.Trim
	shards []shard
	random *rand.Rand

	writes int64
	waited float64
	sample latency.Recorder
}

func newDatabase(c Cluster, trim cost.Trim, seed uint64) *database {
	return &database{Cluster: c, trim: trim, shards: make([]shard, c.Shards), random: rand.New(rand.NewPCG(seed, 0x6462))}
}

// partition is where a query goes, and the dead rows that a trim would find there.
type partition struct {
	token uint32
	dead  float32
}

// deadRows returns the tombstones in the partition of a reader who is given rows at this rate.
func (d *database) deadRows(inflow float64) float64 { return inflow * d.Tombstones }

// write stores a row, perhaps starts a trim, and returns when a quorum will have acknowledged the row.
func (d *database) write(now float64, p partition) float64 {
	done := d.query(now, p.token, d.Service)
	if d.random.Float64()*d.trim.Every < 1 {
		d.startTrim(now, p)
	}
	d.waited += done - now
	if d.writes++; d.writes%16 == 1 {
		d.sample.Record(duration(done - now))
	}
	return done
}

// query gives work to each replica, and returns when a quorum will have answered.
func (d *database) query(now float64, token uint32, work float64) float64 {
	var acks [maxReplicas]float64
	for i := range d.Replicas {
		acks[i] = d.serve(now, d.replica(token, i), work)
	}
	slices.Sort(acks[:d.Replicas])
	return acks[d.Replicas/2] + max(0, d.WriteMean-d.Service)
}

// replica's stride varies with the token, so that a hot shard shares its partitions with many others, as with vnodes.
func (d *database) replica(token uint32, i int) *shard {
	first, stride := int(uint64(token)*uint64(d.Shards)>>32), 1+int(token&0xffff)*(d.Shards/d.Replicas)>>16
	return &d.shards[(first+i*stride)%d.Shards]
}

func (d *database) serve(now float64, s *shard, work float64) (done float64) {
	start := max(s.freeAt, now)
	if s.freeAt, s.work = start+work/d.Cores, s.work+work; len(s.trims) == 0 {
		return start + work
	}
	s.run(now, d.Cores)
	s.owed += work
	// The trims that it does not overtake each take a turn first. It may just have missed its own, or just caught it.
	turns := max(0, float64(len(s.trims))/d.Cores-d.Overtaken)
	return start + work + turns*d.Slice*2*d.random.Float64()
}

// startTrim reads from one replica, and writes to the others.
func (d *database) startTrim(now float64, p partition) {
	first := d.random.IntN(d.Replicas)
	for i := range d.Replicas {
		s, work := d.replica(p.token, i), d.Service
		if i == first {
			work *= d.trim.With(float64(p.dead))
		}
		if work <= max(d.Slice, d.Service*d.trim.With(0)) {
			d.serve(now, s, work)
			continue
		}
		if s.run(now, d.Cores); len(s.trims) == 0 {
			s.owed = 0
		}
		if s.work += work; len(s.trims) < baseline.TrimsAtOnce {
			at, _ := slices.BinarySearch(s.trims, work)
			s.trims = slices.Insert(s.trims, at, work)
		}
	}
}

// writeAll writes rows with at most inFlight at once, and calls then when the last is acknowledged.
func (r *run) writeAll(rows []partition, inFlight int, then func()) {
	if len(rows) == 0 {
		then()
		return
	}
	// Only the acknowledgements that free a place for another write need an event, and the last.
	last := r.now
	var next func()
	next = func() {
		if len(rows) == 0 {
			return
		}
		done := r.database.write(r.now, rows[0])
		if done > last {
			last = done
		}
		switch rows = rows[1:]; {
		case len(rows) == 0:
			r.at(last, then)
		case inFlight > 0:
			r.at(done, next)
		}
	}
	first := min(inFlight, len(rows))
	if first == len(rows) {
		inFlight = 0
	}
	for range first {
		next()
	}
}
