package fanout

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// sampler applies the keep rule, and sees that no drop goes unrecorded: a reader's header must show a probability at
// least as low as any used on their rows. It checks that once for each reader and snapshot, not for each drop.
type sampler struct {
	timelines store.Timelines
	counts    *followcache.Cache
	lifetime  time.Duration

	mu    sync.Mutex
	notes *notes
}

// notes is the readers whose headers have been checked under one snapshot. It also expires, so that a worker whose
// snapshot is stuck records its drops again after a rebuild has reset the header.
type notes struct {
	snapshot *followcache.Snapshot
	made     time.Time
	readers  sync.Map
}

func newSampler(timelines store.Timelines, counts *followcache.Cache, lifetime time.Duration) *sampler {
	return &sampler{timelines: timelines, counts: counts, lifetime: lifetime}
}

func (s *sampler) current() *notes {
	s.mu.Lock()
	defer s.mu.Unlock()
	if snapshot := s.counts.Snapshot(); s.notes == nil || s.notes.snapshot != snapshot || time.Since(s.notes.made) > s.lifetime {
		s.notes = &notes{snapshot: snapshot, made: time.Now()}
	}
	return s.notes
}

// sample returns the followers who keep a post, and how many drop it. Every favorite keeps it; which favorites count
// is decided at read time.
func (s *sampler) sample(ctx context.Context, entry feed.Entry, members []store.Member) (readers []string, dropped int, err error) {
	notes := s.current()
	readers = make([]string, 0, len(members))
	var unnoted []string
	for i := range members {
		switch m := &members[i]; {
		case !m.Active():
		case m.Favorite() || feed.Keeps(m.ID, entry.PostKey, notes.snapshot.Keep(m.ID)):
			readers = append(readers, m.ID)
		default:
			dropped++
			if _, noted := notes.readers.Load(m.ID); !noted {
				unnoted = append(unnoted, strings.Clone(m.ID))
			}
		}
	}
	if len(unnoted) == 0 {
		return readers, dropped, nil
	}
	return readers, dropped, parallel.Each(ctx, 16, unnoted, func(ctx context.Context, _ int, reader string) error {
		if err := store.NoteSampling(ctx, s.timelines, reader, notes.snapshot.Keep(reader)); err != nil {
			return fmt.Errorf("record a keep probability: %w", err)
		}
		notes.readers.Store(reader, struct{}{})
		return nil
	})
}
