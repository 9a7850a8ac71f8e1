package capacity

import (
	"fmt"
	"strings"
	"time"

	"github.com/fanline/fanline/loadtest/cost"
)

// The databases that a cluster can be planned for, named as a server reports them.
const (
	ScyllaDB  = "scylladb"
	Cassandra = "cassandra"
)

// Cost is a figure that prices work, and where it comes from.
type Cost struct {
	Figure
	Source string `json:"source"`
}

// Costs are all that a plan needs besides its workload. List describes each.
type Costs struct {
	Database string
	// P99 is the target for timeline reads, which the two HoldsTo are for.
	P99 time.Duration

	Embedded, API, Worker CPU
	// Generator is the load generator's own, which shares its machine with a throwaway server. No plan includes it.
	Generator                             CPU
	EmbeddedHoldsTo, ClusterHoldsTo       Cost
	EmbeddedCores, EmbeddedBytes, Ceiling Cost

	Operations, Read, ScannedRow, Conditional, Trim      Cost
	CacheHits, RepostShare, AuthorsPerPost, BackfillRows Cost
	Active                                               Cost

	Pebble, CQL                     Sizes
	DiskFill, RedisMember, RedisJob Cost

	// Notes say what was made of each load test.
	Notes []string
}

// Assume returns the costs that stand until something is measured.
func Assume(database string, p99 time.Duration) *Costs {
	assumed := func(value float64, source string) Cost { return Cost{Figure{value, Assumed}, source} }
	cpu := func(post, row, page, item, follow float64) CPU {
		const source = "a guess at a cloud vCPU"
		return CPU{assumed(post, source), assumed(row, source), assumed(page, source), assumed(item, source), assumed(follow, source)}
	}
	sizes := func(follow, post, row, change float64) Sizes {
		const source = "an estimate for 32-byte ids"
		return Sizes{assumed(follow, source), assumed(post, source), assumed(row, source), assumed(change, source)}
	}
	// A queue multiplies latency by 1/(1-load).
	holdsTo := func(idle time.Duration) Cost {
		return assumed(max(0, 1-idle.Seconds()/p99.Seconds()), fmt.Sprintf("1 - %v/target, for an idle P99 of %[1]v", idle))
	}
	c := &Costs{
		Database: database, P99: p99,
		Embedded: cpu(600, 2.5, 300, 20, 1000), API: cpu(1600, 0, 1000, 50, 4000), Worker: cpu(1200, 50, 0, 0, 2000),
		Generator:       cpu(100, 0, 100, 3, 100),
		EmbeddedHoldsTo: holdsTo(5 * time.Millisecond), ClusterHoldsTo: holdsTo(15 * time.Millisecond),
		EmbeddedCores: assumed(8, "one process has one write-ahead log"),
		EmbeddedBytes: assumed(250e9, "its costs are for data in memory, and it has no replica"), Ceiling: assumed(0.7, "room for compaction, repair and error"),

		Operations: assumed(1/cost.WriteSeconds/2, "ScyllaDB's guide: 12,500 a physical core; not measured here"),
		Read:       assumed(1, "the guide prices reads and writes alike"), ScannedRow: assumed(0.02, "a guess"),
		Conditional: assumed(4, "the rounds of Paxos"),
		Trim:        assumed(cost.RangeTrim, "as measured on Apache Cassandra; not on ScyllaDB"),
		CacheHits:   assumed(0.9, "a guess, if --cache-mib holds the posts being read"), RepostShare: assumed(0.33, "as on Bluesky"),
		Active:         assumed(1, "the worst case: nobody is idle"),
		AuthorsPerPost: assumed(0.5, "a guess"), BackfillRows: assumed(20, "a guess"),

		Pebble: sizes(80, 150, 16, 40), CQL: sizes(180, 250, 55, 130),
		DiskFill:    assumed(0.5, "compaction needs room, and trimmed rows wait for it"),
		RedisMember: assumed(140, "a sorted set's entry with a 32-byte id"), RedisJob: assumed(200, "a stream entry, pending"),
	}
	if database == Cassandra {
		c.Operations = assumed(2500, "a guess; measure it with `fanline loadtest saturate`")
		c.Trim = Cost{Figure{cost.RangeTrim, Measured}, "BenchmarkTrim on Apache Cassandra"}
	}
	return c
}

// NamedCost is a cost with the name by which it can be set.
type NamedCost struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	*Cost
	low, high float64
}

// List returns the costs that a plan uses.
func (c *Costs) List() []NamedCost {
	all := []NamedCost{
		{"db.operations", "plain writes/s that a database vCPU can do", &c.Operations, 1, 1e9},
		{"db.read", "writes that a partition's read costs", &c.Read, 0, 1e3},
		{"db.scannedRow", "writes that each row read adds", &c.ScannedRow, 0, 1e3},
		{"db.conditional", "writes that a conditional write costs", &c.Conditional, 0, 1e3},
		{"db.trim", "writes that a trim of 800 rows costs", &c.Trim, 0, 1e6},
		{"page.cacheHits", "share of a page's facts that are cached", &c.CacheHits, 0, 1},
		{"page.repostShare", "share of items that are reposts", &c.RepostShare, 0, 1},
		{"page.authorsPerPost", "distinct authors for each post of a page", &c.AuthorsPerPost, 0, 1},
		{"readers.active", "share of followers who are not idle", &c.Active, 0.001, 1},
		{"follow.backfillRows", "rows that a new follow copies", &c.BackfillRows, 0, 1e5},
		{"cluster.holdsTo", "load up to which the P99 target holds", &c.ClusterHoldsTo, 0.01, 1},
		{"embedded.holdsTo", "load up to which the P99 target holds", &c.EmbeddedHoldsTo, 0.01, 1},
		{"embedded.cores", "most vCPUs that one process can use", &c.EmbeddedCores, 1, 1e4},
		{"embedded.bytes", "most bytes for one process to store", &c.EmbeddedBytes, 1, 1e16},
		{"load.ceiling", "most load to plan for at peak", &c.Ceiling, 0.01, 0.99},
		{"disk.fill", "most of a disk to fill", &c.DiskFill, 0.01, 1},
		{"redis.member", "bytes for a cached count", &c.RedisMember, 0, 1e6},
		{"redis.job", "bytes for a waiting job", &c.RedisJob, 0, 1e6},
	}
	for _, process := range []struct {
		name string
		cpu  *CPU
	}{{"api", &c.API}, {"worker", &c.Worker}, {"embedded", &c.Embedded}} {
		for i, cost := range process.cpu.terms() {
			// An API process writes no followers' rows, and a worker serves no pages.
			if name := [...]string{"post", "row", "page", "item", "follow"}[i]; cost.Value > 0 {
				all = append(all, NamedCost{process.name + "." + name, "µs of CPU", cost, 0.001, 1e7})
			}
		}
	}
	for _, store := range []struct {
		name  string
		sizes *Sizes
	}{{"cql", &c.CQL}, {"pebble", &c.Pebble}} {
		for i, cost := range []*Cost{&store.sizes.Follow, &store.sizes.Post, &store.sizes.Row, &store.sizes.Change} {
			all = append(all, NamedCost{store.name + "." + [...]string{"follow", "post", "row", "change"}[i], "bytes", cost, 0, 1e7})
		}
	}
	return all
}

// Set replaces a cost with the caller's own assumption.
func (c *Costs) Set(name string, value float64) error {
	var names []string
	for _, cost := range c.List() {
		if names = append(names, cost.Name); cost.Name != name {
			continue
		}
		if !(value >= cost.low && value <= cost.high) {
			return fmt.Errorf("%s must be from %g to %g, not %g", name, cost.low, cost.high, value)
		}
		*cost.Cost = Cost{Figure{value, Assumed}, "given"}
		return nil
	}
	return fmt.Errorf("no cost is called %q; they are %s", name, strings.Join(names, ", "))
}
