// Package cost is what Fanline's work costs, for the generator's derived load, the simulation and the planner alike.
// A price is in plain writes of one row, so that what was measured on one database can be assumed of another.
package cost

// WriteSeconds is how long a plain write occupies one physical core, by ScyllaDB's guide of 12,500 operations a second.
const WriteSeconds = 1.0 / 12_500

// These were measured on Apache Cassandra, for a timeline of measuredRows.
const (
	measuredRows = 800
	// RangeTrim is Fanline's trim, by cqlstore's BenchmarkTrim.
	RangeTrim = 4
	// RowTrim is a trim by rows with no dead row to scan, and DeadRow is what each adds. fanline simulate --check fits
	// both from a run of fanline loadtest hot-shard.
	RowTrim = 8.9
	DeadRow = 0.0049
	// SliceSeconds is how long a long trim holds a core before other work has its turn, by the same fit.
	SliceSeconds = 8.9e-3
	// Overtaken is how many such trims on each core a query goes ahead of.
	Overtaken = 1.7
	// HotRows is the rows a second past which one timeline, with Fanline's trim, was seen to double its neighbours' P99.
	HotRows = 2000
)

// Trim is one way of keeping a timeline to its length.
type Trim struct {
	// Every is the writes to a timeline for each trim.
	Every float64 `json:"every"`
	// Cost is that of a trim with no dead rows to scan, and DeadRow what each adds.
	Cost    float64 `json:"cost"`
	DeadRow float64 `json:"deadRow"`
}

// ByRange returns Fanline's trim, for timelines of a length. It deletes once in half that length, and reads no dead row.
func ByRange(length int) Trim {
	return Trim{Every: max(1, float64(length)/2), Cost: RangeTrim * max(1, float64(length)/measuredRows)}
}

// With returns the cost of one trim of a partition that holds dead rows.
func (t Trim) With(dead float64) float64 { return t.Cost + t.DeadRow*dead }
