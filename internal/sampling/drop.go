package sampling

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// notes is the probability that each reader's header is known to show, or a lower one.
//
// No post may be dropped at a probability lower than its reader's header shows. Reading the header for every drop would
// cost what sampling saves, so a worker remembers what it has noted. That memory is good only while the store's fence
// stands still. A rebuild that raises a probability moves the fence before it gathers, and a post reads the fence after it
// is in its feed. So either the post notes its drop again, or the rebuild finds the post. No clock and no snapshot's age
// comes into it.
type notes struct {
	fence   int64
	readers sync.Map
}

func (p *Policy) notesAt(fence int64) *notes {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.notes.fence < fence {
		p.notes = &notes{fence: fence}
	}
	return p.notes
}

// Sample returns the followers who keep a post, and how many drop it. Every favorite keeps it; which favorites count
// is decided at read time.
func (p *Policy) Sample(ctx context.Context, entry domain.FeedEntry, members []store.Member) (readers []string, dropped int, err error) {
	counts := p.counts.Snapshot()
	readers = make([]string, 0, len(members))
	var dropping []string
	for i := range members {
		switch m := &members[i]; {
		case !m.Active():
		case m.Favorite() || KeepsEntry(m.ID, entry, p.target(counts, m.ID)):
			readers = append(readers, m.ID)
		default:
			dropping = append(dropping, m.ID)
		}
	}
	if dropped = len(dropping); dropped > 0 {
		if err := p.note(ctx, counts, dropping); err != nil {
			return nil, 0, fmt.Errorf("record a keep probability: %w", err)
		}
	}
	return readers, dropped, nil
}

func (p *Policy) note(ctx context.Context, counts *followcache.Snapshot, readers []string) error {
	fence, err := p.store.Fence(ctx)
	if err != nil {
		return err
	}
	notes := p.notesAt(fence)
	readers = slices.DeleteFunc(readers, func(reader string) bool {
		noted, found := notes.readers.Load(reader)
		return found && noted.(float64) <= p.target(counts, reader)
	})
	return parallel.Each(ctx, 16, readers, func(ctx context.Context, _ int, reader string) error {
		keep := p.target(counts, reader)
		h, err := p.store.Header(ctx, reader)
		if err == nil && current(h.Sampling).Probability() > keep {
			err = p.store.MergeHeader(ctx, reader, domain.Header{Sampling: inEpoch(current(h.Sampling).Number, keep)})
		}
		if err == nil {
			notes.readers.Store(strings.Clone(reader), keep)
		}
		return err
	})
}
