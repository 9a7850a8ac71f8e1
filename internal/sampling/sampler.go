// Package sampling decides which posts a heavy follower keeps, and keeps each window truthful about that.
package sampling

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Sampler applies the keep rule, and sees that no drop goes unrecorded: a reader's header must show a probability at
// least as low as any used on their rows.
//
// Reading the header for every drop would cost what sampling saves, so the sampler remembers what it has noted. That
// memory is good only while the store's fence stands still. A rebuild that raises a probability moves the fence before
// it gathers, and a post reads the fence after it is in its feed. So either the post notes its drop again, or the
// rebuild finds the post. No clock and no snapshot's age comes into it.
type Sampler struct {
	timelines store.Timelines
	counts    *followcache.Cache

	mu    sync.Mutex
	notes *notes
}

// notes is the probability that each reader's header is known to show, or a lower one.
type notes struct {
	fence   int64
	readers sync.Map
}

// New returns a sampler that has noted nothing yet.
func New(timelines store.Timelines, counts *followcache.Cache) *Sampler {
	return &Sampler{timelines: timelines, counts: counts, notes: new(notes)}
}

func (s *Sampler) notesAt(fence int64) *notes {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.notes.fence < fence {
		s.notes = &notes{fence: fence}
	}
	return s.notes
}

// Sample returns the followers who keep a post, and how many drop it. Every favorite keeps it; which favorites count
// is decided at read time.
func (s *Sampler) Sample(ctx context.Context, entry feed.FeedEntry, members []store.Member) (readers []string, dropped int, err error) {
	counts := s.counts.Snapshot()
	readers = make([]string, 0, len(members))
	var dropping []string
	for i := range members {
		switch m := &members[i]; {
		case !m.Active():
		case m.Favorite() || entry.KeptBy(m.ID, counts.Keep(m.ID)):
			readers = append(readers, m.ID)
		default:
			dropping = append(dropping, m.ID)
		}
	}
	if dropped = len(dropping); dropped > 0 {
		if err := s.note(ctx, counts, dropping); err != nil {
			return nil, 0, fmt.Errorf("record a keep probability: %w", err)
		}
	}
	return readers, dropped, nil
}

func (s *Sampler) note(ctx context.Context, counts *followcache.Snapshot, readers []string) error {
	fence, err := s.timelines.Fence(ctx)
	if err != nil {
		return err
	}
	notes := s.notesAt(fence)
	readers = slices.DeleteFunc(readers, func(reader string) bool {
		noted, found := notes.readers.Load(reader)
		return found && noted.(float64) <= counts.Keep(reader)
	})
	return parallel.Each(ctx, 16, readers, func(ctx context.Context, _ int, reader string) error {
		keep := counts.Keep(reader)
		h, err := s.timelines.Header(ctx, reader)
		if err == nil && h.Sampling.Current().Probability() > keep {
			err = s.timelines.MergeHeader(ctx, reader, feed.Header{Sampling: h.Sampling.Note(keep)})
		}
		if err == nil {
			notes.readers.Store(strings.Clone(reader), keep)
		}
		return err
	})
}
