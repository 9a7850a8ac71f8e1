package followcache

import (
	"time"

	"github.com/fanline/fanline/internal/feed"
)

// settleAfter is how many refreshes it takes for every healthy process to have dropped an older snapshot.
const settleAfter = 2

// Snapshot is the counts at one refresh. It never changes.
type Snapshot struct {
	limit              int64
	follows, followers map[string]int64
	earlier            []map[string]int64 // the follow counts of the last few snapshots
	loaded             time.Time
}

// Keep returns the probability with which a reader keeps a post.
func (s *Snapshot) Keep(reader string) float64 {
	return feed.KeepProbability(s.limit, s.follows[reader])
}

// KeepAt returns the probability of a reader with this many follows.
func (s *Snapshot) KeepAt(follows int64) float64 { return feed.KeepProbability(s.limit, follows) }

// SettledKeep returns the lowest probability that any healthy process may still be using for a reader. It is 0 until
// this process has run long enough to know.
func (s *Snapshot) SettledKeep(reader string) float64 {
	if len(s.earlier) < settleAfter {
		return 0
	}
	most := s.follows[reader]
	for _, follows := range s.earlier {
		most = max(most, follows[reader])
	}
	return feed.KeepProbability(s.limit, most)
}

// Follows returns a heavy follower's follow count, and may return 0 for anyone else.
func (s *Snapshot) Follows(reader string) int64 { return s.follows[reader] }

// Followers returns a large account's follower count, and may return 0 for any other.
func (s *Snapshot) Followers(author string) int64 { return s.followers[author] }

// Age returns the time since the snapshot was loaded.
func (s *Snapshot) Age() time.Duration { return time.Since(s.loaded) }
