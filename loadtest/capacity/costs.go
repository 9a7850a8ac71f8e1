// Package capacity plans the machines for a workload. It counts the work that the product does for each post, page and
// follow, prices that with measured or assumed costs, and compares follow limits and pull thresholds. docs/capacity.md
// is the manual.
package capacity

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/loadtest/bounds"
	"github.com/fanline/fanline/loadtest/cost"
)

// The stores, named as a server reports them.
const (
	ScyllaDB  = "scylladb"
	Cassandra = "cassandra"
	Pebble    = "pebble"
)

// Basis says how far a number can be trusted.
type Basis string

// A figure was counted in a graph or a load test, was computed mainly from such figures, or rests on an assumption.
const (
	Measured     Basis = "measured"
	Extrapolated Basis = "extrapolated"
	Assumed      Basis = "assumed"
)

// Figure is a number with its basis.
type Figure struct {
	Value float64 `json:"value"`
	Basis Basis   `json:"basis"`
}

// derive returns a figure that was computed from inputs with these bases.
func derive(value float64, inputs ...Basis) Figure {
	if slices.Contains(inputs, Assumed) {
		return Figure{value, Assumed}
	}
	return Figure{value, Extrapolated}
}

// Cost is a figure that prices work, and where it comes from.
type Cost struct {
	Figure
	Source string `json:"source"`
}

// Prices are the costs of some amounts: those of cpuAmounts in microseconds, or of Stored in bytes.
type Prices [len(amounts{})]Cost

type amounts [6]float64

// The places of the prices that are read alone. Those of a post and a row are the same for the processor and for the disk.
const perPost, perRow, perPage = 0, 1, 2

// Costs are all that a plan needs besides its workload. List describes each.
type Costs struct {
	Database string
	// P99 is the target for timeline reads, which the two HoldsTo are for.
	P99 time.Duration
	// Generator is the load generator's own CPU, which no plan includes.
	Embedded, API, Worker, Generator, Pebble, CQL                       Prices
	Operations, Statement, Read, ScannedRow, Conditional, Trim, HotRows Cost
	EmbeddedHoldsTo, ClusterHoldsTo, EmbeddedCores, Tenfold, Ceiling    Cost
	RepostShare, Reach, Polling, Memory, RedisMember, RedisJob          Cost
	DiskFill, EmbeddedFill, Streams                                     Cost
	// Notes say what was made of each load test.
	Notes []string
}

// NamedCost is a cost with the name by which it can be set.
type NamedCost struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	*Cost
	low, high, usual float64
	source           string
}

// List returns the costs that a plan uses.
func (c *Costs) List() []NamedCost {
	holdsTo := func(idle time.Duration) float64 { return max(0, 1-idle.Seconds()/c.P99.Seconds()) } // a queue multiplies latency by 1/(1-load)
	const guess, holds, cassandra = "a guess", "of full load, up to which the P99 target holds", "as measured on one Apache Cassandra node"
	all := []NamedCost{
		{"db.operations", "timeline rows/s that a database vCPU can write", &c.Operations, 1, 1e9, 1 / cost.WriteSeconds / 2, "ScyllaDB's guide: 12,500 a physical core"},
		{"db.write", "times a row's cost, for any other write", &c.Statement, 0, 1e3, 1, "the guide prices them alike"},
		{"db.read", "times a row's cost, to read a partition", &c.Read, 0, 1e3, 1, "the guide prices them alike"},
		{"db.scannedRow", "times a row's cost, for each row read", &c.ScannedRow, 0, 1e3, 0.02, guess},
		{"db.conditional", "times a row's cost, for a conditional write", &c.Conditional, 0, 1e3, 4, "the rounds of Paxos"},
		{"db.trim", "times a row's cost, to trim 800 rows", &c.Trim, 0, 1e6, cost.RangeTrim, cassandra},
		{"db.hotRows", "rows/s to one timeline that slow its shard", &c.HotRows, 1, 1e9, cost.HotRows, cassandra},
		{"db.polling", "partitions/s that a busy process reads on its own", &c.Polling, 0, 1e6, 40, cassandra},
		{"post.reach", "times the followers that the graph gives a post", &c.Reach, 0.001, 1e3, 1, "the graph and its authors are right"},
		{"page.repostShare", "share of items that are reposts", &c.RepostShare, 0, 1, 0.33, "as on Bluesky"},
		{"process.memory", "bytes besides caches and streams", &c.Memory, 0, 1e12, 80e6, "as in load tests"},
		{"process.streams", "streams that a process holds", &c.Streams, 1, 1e7, overload.DefaultMaxStreams, "the default of serve's --max-streams"},
		{"cluster.holdsTo", holds, &c.ClusterHoldsTo, 0.01, 1, holdsTo(15 * time.Millisecond), "from an idle P99 of 15 ms"},
		{"embedded.holdsTo", holds, &c.EmbeddedHoldsTo, 0.01, 1, holdsTo(5 * time.Millisecond), "from an idle P99 of 5 ms"},
		{"embedded.cores", "vCPUs at most that one process can use", &c.EmbeddedCores, 1, 1e4, 8, "it has one write-ahead log"},
		{"embedded.tenfold", "more CPU for each tenfold of data past 1 GB", &c.Tenfold, 0, 10, 1, "as in the tenfold benchmark, and taken to go on"},
		{"load.ceiling", "of full load at most, at peak", &c.Ceiling, 0.01, 0.99, 0.7, "room for compaction, repair and error"},
		{"disk.fill", "of a node's disk at most", &c.DiskFill, 0.01, 1, 0.7, "ScyllaDB's guide, for its default compaction"},
		{"embedded.fill", "of its disk at most", &c.EmbeddedFill, 0.01, 1, 0.5, "room for compaction and a backup"},
		{"redis.member", "bytes for a cached count", &c.RedisMember, 0, 1e6, 140, "a sorted set's entry"},
		{"redis.job", "bytes for a waiting job", &c.RedisJob, 0, 1e6, 200, "a stream's entry"},
	}
	add := func(name string, p *Prices, terms, unit, source string, usual ...float64) {
		for i, term := range strings.Fields(terms) {
			if usual[i] > 0 { // an API process writes no followers' rows, and a worker serves no pages
				all = append(all, NamedCost{name + "." + term, unit, &p[i], 0, 1e7, usual[i], source})
			}
		}
	}
	const work, cpu, things, ids = "post row page item follow miss", "µs of CPU", "post row follow change account text", "from load tests, for 32-byte ids"
	const doubled = "about twice what load tests found, for slower cores and a network"
	add("api", &c.API, work, cpu, doubled, 700, 0, 200, 14, 1200, 60)
	add("worker", &c.Worker, work, cpu, doubled, 400, 20, 0, 0, 1400, 0)
	add("embedded", &c.Embedded, work, cpu, doubled, 230, 1, 100, 7.5, 400, 40)
	add("cql", &c.CQL, things, "bytes", ids, 150, 50, 89, 70, 110, 0.62)
	add("pebble", &c.Pebble, things, "bytes", ids, 140, 16, 60, 40, 80, 0.9)
	return all
}

// Assume returns the costs that stand until something is measured.
func Assume(database string, p99 time.Duration) *Costs {
	c := &Costs{Database: database, P99: p99}
	for _, named := range c.List() {
		*named.Cost = Cost{Figure{named.usual, Assumed}, named.source}
	}
	for i, micros := range [...]float64{100, 0, 50, 3, 100} {
		c.Generator[i].Value = micros
	}
	if database == Cassandra {
		c.Operations.Value, c.Statement.Value, c.Read.Value, c.Conditional.Value = 8500, 1.6, 1.1, 6.4
		const source = "from one node of 2 cores, at half the speed found, since it had no replicas and no fsync"
		c.Operations.Source, c.Statement.Source, c.Read.Source = source, source, source
		c.DiskFill.Value, c.DiskFill.Source = 0.5, "its default compaction can double the data for a while"
	} else {
		c.CQL[perPost].Value, c.CQL[perPost].Source = c.CQL[perPost].Value+60, c.CQL[perPost].Source+", and 60 for an index of whole keys"
	}
	return c
}

// Set replaces a cost with the caller's own assumption.
func (c *Costs) Set(name string, value float64) error {
	var names []string
	for _, named := range c.List() {
		if names = append(names, named.Name); named.Name == name {
			*named.Cost = Cost{Figure{value, Assumed}, given}
			return bounds.Check(name, value, named.low, named.high, "("+named.Unit+")")
		}
	}
	return fmt.Errorf("no cost is called %q; they are %s", name, strings.Join(names, ", "))
}

const given = "given"

// of returns the price of some amounts. It is Assumed if over a quarter of it comes from assumed costs.
func (p Prices) of(all amounts) Figure {
	var total, assumed float64
	for i, c := range p {
		if total += c.Value * all[i]; c.Basis == Assumed {
			assumed += c.Value * all[i]
		}
	}
	if assumed >= total/4 {
		return Figure{total, Assumed}
	}
	return Figure{total, Extrapolated}
}

func (p *Prices) scale(factor float64) {
	for i := range p {
		p[i].Value *= factor
	}
}

// cpuAmounts are in millions, so that their price is in seconds. A dropped row is listed and hashed, but not stored.
// An empty page makes one query less, as a miss makes one more.
func cpuAmounts(w cost.Work) amounts {
	return amounts{w.Posts / 1e6, (w.Rows + w.Dropped/4) / 1e6, w.Pages / 1e6, w.Items / 1e6, w.Follows / 1e6, (w.Misses - w.Empty) / 1e6}
}

// Seconds returns the processor time of some work.
func (p Prices) Seconds(w cost.Work) Figure { return p.of(cpuAmounts(w)) }

// Stored counts what is on disk. Changes are those that the change feed retains.
type Stored struct{ Follows, Posts, Rows, Changes, Accounts, TextBytes, IDBytes float64 }

// sizes returns a store's costs on disk, and the share of each that is accounts' ids and so grows with their length.
func (c *Costs) sizes(store string) (*Prices, amounts) {
	if store == Pebble {
		return &c.Pebble, amounts{0.1, 0, 0.6, 0.1, 0.5, 0}
	}
	return &c.CQL, amounts{0.15, 0.35, 0.8, 0.2, 0.5, 0}
}

// Bytes returns the size of one copy in a store.
func (c *Costs) Bytes(store string, s Stored) Figure {
	prices, ids := c.sizes(store)
	all := amounts{s.Posts, s.Rows, s.Follows, s.Changes, s.Accounts, s.Posts * s.TextBytes}
	for i := range all {
		all[i] *= 1 - ids[i] + ids[i]*s.IDBytes/32
	}
	return prices.of(all)
}

// databaseAmounts returns the rows, the other writes and the reads of all replicas, each as the rows that cost as much. A write
// goes to every replica, a read to a quorum, and a trim reads from one.
func (c *Costs) databaseAmounts(q cost.Queries, replicas, length int) amounts {
	all, quorum := float64(replicas), float64(replicas/2+1)
	return amounts{
		all*q.Rows + q.Trims*(all+c.Trim.Value/cost.RangeTrim*cost.ByRange(length).Cost),
		all * (q.Writes*c.Statement.Value + q.Conditional*c.Conditional.Value),
		quorum * (q.Reads*c.Read.Value + q.Scanned*c.ScannedRow.Value),
	}
}

// DatabaseSeconds returns the processor time of queries on all replicas.
func (c *Costs) DatabaseSeconds(q cost.Queries, replicas, length int) float64 {
	all := c.databaseAmounts(q, replicas, length)
	return floats.Sum(all[:]) / c.Operations.Value
}
