package simulation

import (
	"math"
	"math/rand/v2"

	"github.com/fanline/fanline/loadtest/latency"
)

const (
	maxReplicas = 7
	// slowShare of writes are slow, with P99 as their median. That is the 99th percentile of all.
	slowShare = 0.02
)

// Cluster is the machines. Times are in seconds.
type Cluster struct {
	Shards   int `json:"shards"`
	Replicas int `json:"replicas"`
	// Service is how long one write occupies one shard.
	Service float64 `json:"serviceSeconds"`
	// WriteMean and WriteP99 are a write's latency when no shard has a queue. With a WriteP99 of 0 no write is slow.
	WriteMean float64 `json:"writeMeanSeconds"`
	WriteP99  float64 `json:"writeP99Seconds"`
	// LongTail makes slow writes exponential. Otherwise they are within a third of WriteP99.
	LongTail bool `json:"longTail"`
	// A write starts a trim once in TrimEvery, which occupies one replica for TrimCost writes and the others for one.
	TrimEvery float64 `json:"trimEvery"`
	TrimCost  float64 `json:"trimCost"`
	// Accept is from a post's arrival until a worker has it. FetchRow is the time to read one follower.
	Accept   float64 `json:"acceptSeconds"`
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
}

func cqlStore() Store    { return Store{Ranges: 16, Writers: 4, BatchRows: 16384, InFlight: 256} }
func pebbleStore() Store { return Store{Ranges: 1, Writers: 1, BatchRows: 1 << 20, InFlight: 256} }

// shard serves its queue in order, so the time at which it will next be free is all of its state.
type shard struct{ freeAt, work float64 }

type database struct {
	Cluster
	shards []shard
	random *rand.PCG
	// fast is an ordinary write's time outside its shard, which makes up the mean.
	fast float64

	writes int64
	waited float64
	sample latency.Recorder
}

func newDatabase(c Cluster, seed uint64) *database {
	slow := c.WriteP99
	if c.LongTail {
		slow /= math.Ln2
	}
	fast := c.WriteMean - c.Service
	if slow > 0 {
		fast = (fast - slowShare*slow) / (1 - slowShare)
	}
	return &database{Cluster: c, shards: make([]shard, c.Shards), random: rand.NewPCG(seed, 0x6462), fast: max(0, fast)}
}

// write sends a row to the replicas of a partition's token, and returns when a quorum will have acknowledged it.
func (d *database) write(now float64, token uint32) float64 {
	dice := d.random.Uint64()
	unit := func(bits uint64) float64 { return (float64(bits&(1<<24-1)) + 0.5) / (1 << 24) }
	trimmed := -1
	if unit(dice)*d.TrimEvery < 1 {
		trimmed = int(dice>>48) % d.Replicas
	}

	// The stride varies with the token, so that a hot shard shares its partitions with many others, as with vnodes.
	at := int(uint64(token) * uint64(d.Shards) >> 32)
	stride := 1 + int(token&0xffff)*(d.Shards/d.Replicas)>>16
	var acks [maxReplicas]float64
	for i := range d.Replicas {
		s, work := &d.shards[at], d.Service
		start := s.freeAt
		if start < now {
			start = now
		}
		if i == trimmed {
			work += d.TrimCost * d.Service
		} else if trimmed >= 0 {
			work += d.Service
		}
		s.freeAt, s.work = start+work, s.work+work
		j := i
		for ; j > 0 && acks[j-1] > start; j-- {
			acks[j] = acks[j-1]
		}
		acks[j] = start
		if at += stride; at >= d.Shards {
			at -= d.Shards
		}
	}

	delay := d.fast
	if u := unit(dice>>24) / slowShare; u < 1 && d.WriteP99 > 0 {
		if delay = d.WriteP99 * (2 + 2*u) / 3; d.LongTail {
			delay = -d.WriteP99 * math.Log2(u)
		}
	}
	done := acks[d.Replicas/2] + d.Service + delay
	d.waited += done - now
	if d.writes++; d.writes%16 == 0 {
		d.sample.Record(duration(done - now))
	}
	return done
}

// writeAll writes rows with at most inFlight at once, and calls then when the last is acknowledged.
func (r *run) writeAll(tokens []uint32, inFlight int, then func()) {
	if len(tokens) == 0 {
		then()
		return
	}
	// Only the acknowledgements that free a place for another write need an event, and the last.
	last := r.now
	var next func()
	next = func() {
		if len(tokens) == 0 {
			return
		}
		done := r.database.write(r.now, tokens[0])
		if done > last {
			last = done
		}
		switch tokens = tokens[1:]; {
		case len(tokens) == 0:
			r.at(last, then)
		case inFlight > 0:
			r.at(done, next)
		}
	}
	first := min(inFlight, len(tokens))
	if first == len(tokens) {
		inFlight = 0
	}
	for range first {
		next()
	}
}
