package cost

import (
	"math"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/sampling"
)

// Settings are a server's, and decide by its own rules which rows a post costs.
type Settings struct {
	FollowLimit   int64 `json:"followLimit"`
	PullThreshold int64 `json:"pullThreshold"`
}

// Strategy returns how the posts of an account travel.
func (s Settings) Strategy(followers float64) fanout.Strategy {
	return fanout.Choose(int64(math.Round(followers)), s.PullThreshold)
}

// Keep returns the share of posts that a reader gets.
func (s Settings) Keep(follows float64) float64 {
	return sampling.KeepProbability(s.FollowLimit, int64(math.Round(follows)))
}

// Ranges is how many workers can share a push. The other constants mirror package cqlstore too.
const (
	Ranges                             = 16
	listPage, listSplitAt, listBuckets = 2500, 5000, 256
	// Each second, a sweep reads 10 partitions and writes 3 for each sweptAtOnce changes.
	sweptAtOnce = 2000
)

// ListPages returns the partitions that are read to list an account's followers.
func ListPages(followers float64) float64 {
	if followers > listSplitAt {
		return max(listBuckets, math.Ceil(followers/listPage))
	}
	return math.Floor(followers/listPage) + 1
}

// Work counts what Fanline does, in a second or in a run. Posts include reposts and deletes, and Follows unfollows.
type Work struct {
	// Dropped are the followers who are listed and get no row. Shared, Pulled and Sampled count posts, and Entries their
	// places under a topic or a parent.
	Posts, Rows, Dropped, ListPages, Shared, Pulled, Sampled, Entries, Follows float64
	// Pages include Refreshes and the Empty. Misses are the posts, accounts and feeds that they find in no cache. Visits are readers' first
	// reads of the day.
	Pages, Refreshes, Empty, Items, Misses, Visits float64
}

// Queries is what a cluster asks of its database, in partitions and before replication.
type Queries struct {
	// Scanned is the rows that Reads cross. Writes are all but Rows, Conditional writes and Trims.
	Reads, Scanned, Rows, Writes, Conditional, Trims float64
}

// PartitionsRead is all that are read. A trim both reads and writes one.
func (q Queries) PartitionsRead() float64 { return q.Reads + q.Trims }

// PartitionsWritten is all that are written.
func (q Queries) PartitionsWritten() float64 { return q.Rows + q.Writes + q.Conditional + q.Trims }

// Queries follows the calls of packages outbox, fanout and timeline into cqlstore.
func (w Work) Queries(timelineLength int) Queries {
	q := Queries{Rows: w.Rows, Conditional: w.Posts, Trims: (w.Rows + w.Posts) / ByRange(timelineLength).Every}
	add := func(n, reads, writes float64) { q.Reads, q.Writes = q.Reads+n*reads, q.Writes+n*writes }
	add(w.Posts, 2, 4)                        // its author and itself; its record twice, its feed and its author's own window
	add(w.ListPages+w.Misses+w.Sampled, 1, 0) // a post with a sampled follower reads the fence
	add(w.Shared, 4*Ranges, 1+2*Ranges)       // each range reads the record, the post and its checkpoints, and saves two
	add(w.Pulled, 1, 2)                       // its author's mark, and a notice
	add(w.Entries, 0, 2)                      // the entry, and a note of it for erasure
	add(w.Follows, 9, 8)                      // a record, the relation, two lists and their counts, and a backfill
	add(w.Pages, 2, 0)                        // a window or a feed, and the reader's relations
	add(w.Empty, -1, 0)                       // has no author to check
	add(w.Refreshes, 1, 0)                    // the late posts
	add(w.Visits, 1, 3)                       // the last read, in two places and a notice
	add((w.Posts+w.Follows)/sweptAtOnce, 10, 3)
	q.Scanned = w.Rows + w.Dropped + 2*w.Items + w.Posts + 20*w.Follows
	return q
}

// WithPolling adds what processes do each second whatever their load: they read notices and the outbox, and write at most 25 notices.
func (q Queries) WithPolling(reads, processes float64) Queries {
	q.Reads, q.Writes = q.Reads+reads*processes, q.Writes+min(q.Conditional, 25*processes/2)
	return q
}
