package followcache

import (
	"time"
)

// snapshotsInUse is how many refreshes it takes for every healthy process to have dropped an older snapshot.
const snapshotsInUse = 2

// Snapshot is the counts at one refresh. It never changes.
type Snapshot struct {
	follows, followers map[string]int64
	earlier            []map[string]int64 // the follow counts of the last few snapshots
	loaded             time.Time
}

// MostFollows returns the highest follow count that any healthy process may still have for a reader. That is not known
// until this process has run long enough.
func (s *Snapshot) MostFollows(reader string) (most int64, known bool) {
	most = s.follows[reader]
	for _, follows := range s.earlier {
		most = max(most, follows[reader])
	}
	return most, len(s.earlier) >= snapshotsInUse
}

// Follows returns a heavy follower's follow count, and may return 0 for anyone else.
func (s *Snapshot) Follows(reader string) int64 { return s.follows[reader] }

// Followers returns a large account's follower count, and may return 0 for any other.
func (s *Snapshot) Followers(author string) int64 { return s.followers[author] }

// Age returns the time since the snapshot was loaded.
func (s *Snapshot) Age() time.Duration { return time.Since(s.loaded) }
