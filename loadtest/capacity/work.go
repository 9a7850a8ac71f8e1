package capacity

import "github.com/fanline/fanline/loadtest/cost"

// Work counts what Fanline does, in a second or in a run. Posts include reposts and deletes, and Follows unfollows.
type Work struct {
	// Dropped are the followers who are listed and get no row: by sampling, or because they are idle.
	Posts, Rows, Dropped, Pages, Items, Follows float64
	// Lookups are checks of whether a reader follows a pulled author.
	Lookups float64
}

// Work returns the work of posts, first pages and follows.
func (t Traffic) Work(posts, pages, follows float64) Work {
	return Work{
		Posts: posts, Rows: posts * t.Rows, Dropped: posts * t.Dropped,
		Pages: pages, Items: pages * t.PageItems, Follows: follows, Lookups: pages * t.PulledChecks,
	}
}

// CPU is a process's processor time for each kind of work, in microseconds.
type CPU struct{ Post, Row, Page, Item, Follow Cost }

const cpuTerms = 5

func (c *CPU) terms() [cpuTerms]*Cost {
	return [...]*Cost{&c.Post, &c.Row, &c.Page, &c.Item, &c.Follow}
}

// terms are in the order of CPU's. A dropped row is listed and hashed but not stored, and a lookup is one key of an item's many.
func (w Work) terms() [cpuTerms]float64 {
	return [...]float64{w.Posts, w.Rows + w.Dropped/4, w.Pages, w.Items + w.Lookups/20, w.Follows}
}

// Seconds returns the processor time of some work. It is Assumed if over a quarter of it comes from assumed costs.
func (c CPU) Seconds(w Work) Figure {
	var total, assumed float64
	for i, cost := range c.terms() {
		part := cost.Value * w.terms()[i] / 1e6
		if total += part; cost.Basis == Assumed {
			assumed += part
		}
	}
	if assumed > total/4 || total == 0 {
		return Figure{total, Assumed}
	}
	return Figure{total, Extrapolated}
}

// queries is what a cluster asks of its database, before replication.
type queries struct {
	// reads and writes are of one partition each: fetching 60 posts is 60 reads. Scanned is the rows that reads cross.
	reads, scanned, writes float64
	conditional, trims     float64
}

// queriesOf follows the calls of packages changes, fanout and timeline into cqlstore.
func queriesOf(w Work, t Traffic, h History, c *Costs) (q queries) {
	// The API records a post, checks its author, reads it, creates it, and adds it to its feed and its author's timeline.
	// The job carries what its worker needs, who lists the followers and finishes the record.
	q.reads = w.Posts * (2 + t.ListPages)
	q.writes, q.conditional = w.Posts*(3+1)+w.Rows, w.Posts
	q.scanned = w.Rows + w.Dropped
	// Each range of a shared post reads the record, the post and twice the checkpoints, and saves two. A pulled post
	// reads and raises its author's mark, and is announced.
	q.reads += w.Posts * (t.Shared*listRanges*4 + t.Pulled)
	q.writes += w.Posts * (t.Shared*(1+listRanges*2) + 2*t.Pulled)

	// A page reads a window a quarter longer than itself, and the reader's relations with its authors. Posts, reposted
	// originals and accounts are cached until they change or are evicted, as is which pulled authors the reader follows.
	candidates, miss := 1.25*w.Items, 1-c.CacheHits.Value
	posts := candidates * (1 + c.RepostShare.Value)
	q.reads += w.Pages*(2+miss*t.PulledReads) + miss*(posts*(1+c.AuthorsPerPost.Value)+w.Pages)
	q.scanned += candidates + posts*c.AuthorsPerPost.Value + miss*w.Lookups

	// A follow has a record, a relation and two list rows, checks both accounts, backfills, and recounts two lists.
	backfill := w.Follows * c.BackfillRows.Value
	q.reads += w.Follows * 9
	q.writes += w.Follows*8 + backfill
	q.scanned += backfill

	// Each second, one process sweeps each group of the outbox's shards, and the groups grow with the changes.
	changes := w.Posts + w.Follows
	q.reads += changes / groupRate * (groupShards + 2)
	q.writes += changes / groupRate * 3
	q.scanned += changes

	q.trims = (w.Rows + w.Posts + backfill) * trimsPerRow(h)
	return q
}

func trimsPerRow(h History) float64 { return 1 / cost.ByRange(h.TimelineLength).Every }

// trimCost is in plain writes. It was measured on a window of 800 rows.
func trimCost(h History, c *Costs) float64 {
	return c.Trim.Value / cost.RangeTrim * cost.ByRange(h.TimelineLength).Cost
}

// operations returns the load on all replicas, in plain writes. A write goes to every replica, a read to a quorum,
// and a trim reads from one.
func (q queries) operations(replicas int, h History, c *Costs) float64 {
	all, quorum := float64(replicas), float64(replicas/2+1)
	return all*(q.writes+q.conditional*c.Conditional.Value+q.trims) +
		quorum*(q.reads*c.Read.Value+q.scanned*c.ScannedRow.Value) + q.trims*trimCost(h, c)
}

// Stored counts what is on disk. Changes are those that the change feed retains.
type Stored struct{ Follows, Posts, TextBytes, Rows, Changes float64 }

// Sizes are a store's bytes for one copy of each thing, after compression. A post's text comes on top.
type Sizes struct{ Follow, Post, Row, Change Cost }

// Bytes returns the size of one copy. It is Assumed if over a quarter of it comes from assumed sizes.
func (z Sizes) Bytes(s Stored) Figure {
	total, assumed := s.Posts*s.TextBytes, 0.0
	for _, part := range []struct {
		size Cost
		n    float64
	}{{z.Follow, s.Follows}, {z.Post, s.Posts}, {z.Row, s.Rows}, {z.Change, s.Changes}} {
		if total += part.size.Value * part.n; part.size.Basis == Assumed {
			assumed += part.size.Value * part.n
		}
	}
	if assumed > total/4 {
		return Figure{total, Assumed}
	}
	return Figure{total, Extrapolated}
}
