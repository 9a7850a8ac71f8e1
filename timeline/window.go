package timeline

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// Rebuild makes a reader's window whole from the facts, however many accounts they follow. It only adds rows, so it can
// run beside deliveries, trims and other rebuilds.
func (s *Service) Rebuild(ctx context.Context, reader string) error {
	// The header is read first: history that is imported from here on raises Stale past what is stored as Built.
	header, err := s.store.Header(ctx, reader)
	if err != nil {
		return fmt.Errorf("read a timeline's header: %w", err)
	}
	counts := s.counts.Snapshot()
	g := s.windowGatherer(reader, header, counts.Keep(reader))
	if err := g.add(ctx, []store.Member{exempt(reader)}); err != nil {
		return err
	}
	for page, err := range s.follows(ctx, reader) {
		if err != nil {
			return err
		}
		if err := g.add(ctx, page); err != nil {
			return err
		}
	}
	next := feed.Header{Built: header.Stale}
	// Workers may sample at the settled probability for a while yet, so the rows can claim no more than that.
	if settled := counts.SettledKeep(reader); settled > header.Sampling.Probability() {
		next.Sampling = feed.Sampling{Epoch: header.Sampling.Epoch + 1, Keep: settled}
	}
	s.config.Stats.Rebuilds.Add(1)
	return s.storeGathered(ctx, g, header, next)
}

// Backfill adds the posts of a newly followed or favorite account to the follower's window. The follow must be stored
// first: a post reads its followers only after it is in its feed, so one of the two sees the other.
func (s *Service) Backfill(ctx context.Context, follow feed.Relation) error {
	if err := s.store.Raise(ctx, []string{follow.User}, store.FollowsCounter); err != nil {
		return fmt.Errorf("note a new follow: %w", err)
	}
	header, err := s.store.Header(ctx, follow.User)
	if err != nil {
		return fmt.Errorf("read a timeline's header: %w", err)
	}
	g := s.windowGatherer(follow.User, header, s.counts.Snapshot().Keep(follow.User))
	if err := g.add(ctx, []store.Member{{ID: follow.Target, Link: follow.Link}}); err != nil {
		return err
	}
	return s.storeGathered(ctx, g, header, feed.Header{})
}

// windowGatherer looks for one entry more than a window holds, which if found becomes its horizon.
func (s *Service) windowGatherer(reader string, header feed.Header, keep float64) *gatherer {
	return &gatherer{posts: s.store, reader: reader, keep: keep, span: feed.Since(header.Horizon), want: s.config.Length + 1}
}

// storeGathered writes a gather's rows, and then next with what the gather left out.
func (s *Service) storeGathered(ctx context.Context, g *gatherer, read, next feed.Header) error {
	rows := g.top
	if len(rows) == g.want {
		next.Horizon, rows = rows[g.want-1].Time, rows[:g.want-1]
	}
	if g.dropped {
		next.Sampling = next.Sampling.Merge(feed.Sampling{Epoch: read.Sampling.Epoch, Keep: g.keep})
	}
	if len(rows) > 0 {
		if err := s.store.Append(ctx, store.BatchFor(g.reader, rows...)); err != nil {
			return fmt.Errorf("write gathered rows: %w", err)
		}
	}
	if next == (feed.Header{}) {
		return nil
	}
	if err := s.store.MergeHeader(ctx, g.reader, next); err != nil {
		return fmt.Errorf("write a timeline's header: %w", err)
	}
	return nil
}
