package timeline

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// Rebuild makes a reader's window whole from the facts, however many accounts they follow. It can run beside deliveries,
// trims and other rebuilds.
func (s *Service) Rebuild(ctx context.Context, reader string) error {
	return s.rebuild(ctx, reader, math.MaxInt)
}

var errTooManyFollows = errors.New("the reader follows too many accounts to rebuild during a read")

func (s *Service) rebuild(ctx context.Context, reader string, maxFollows int) error {
	// The header is read first: history that is imported from here on raises Stale past what is stored as Built.
	header, err := s.roomyHeader(ctx, reader)
	if err != nil {
		return err
	}
	counts, next := s.counts.Snapshot(), feed.Header{Built: header.Stale}
	if counts.SettledKeep(reader) > header.Sampling.Probability() {
		if header.Sampling, err = s.openEpoch(ctx, reader, header.Sampling); err != nil {
			return fmt.Errorf("begin to raise a keep probability: %w", err)
		}
		next.Sampling.Whole = header.Sampling.Current().Number
	}
	g := s.windowGatherer(reader, header, counts.Keep(reader))
	if err := g.add(ctx, []store.Member{exempt(reader)}); err != nil {
		return err
	}
	for page, err := range s.follows(ctx, reader) {
		if err != nil {
			return err
		}
		if maxFollows -= len(page); maxFollows < 0 {
			return errTooManyFollows
		}
		if err := g.add(ctx, page); err != nil {
			return err
		}
	}
	s.config.Stats.Rebuilds.Add(1)
	return s.storeGathered(ctx, g, header, next)
}

// roomyHeader reads a header, after resetting a window that is depleted, since a rebuild cannot fill in below a horizon.
func (s *Service) roomyHeader(ctx context.Context, reader string) (feed.Header, error) {
	header, err := s.store.Header(ctx, reader)
	if err != nil || header.Horizon == 0 {
		return header, wrap("read a timeline's header", err)
	}
	if depleted, err := s.depleted(ctx, reader); err != nil || !depleted {
		return header, err
	}
	if err := s.store.Reset(ctx, reader); err != nil {
		return header, fmt.Errorf("reset a timeline: %w", err)
	}
	header, err = s.store.Header(ctx, reader)
	return header, wrap("read a timeline's header", err)
}

// depleted reports whether a trimmed window has under half its length in rows of accounts that the reader still hears.
func (s *Service) depleted(ctx context.Context, reader string) (bool, error) {
	w, err := s.store.Window(ctx, reader, feed.Since(0), 2*s.config.Length)
	if err != nil || w.Horizon == 0 {
		return false, wrap("read a timeline", err)
	}
	authors := make([]string, len(w.Entries))
	for i, e := range w.Entries {
		authors[i] = e.Author
	}
	ties, err := s.store.Ties(ctx, reader, authors)
	heard := 0
	for i, tie := range ties {
		if authors[i] == reader || tie.Follow.Active() && !tie.Silenced() {
			heard++
		}
	}
	return 2*heard < s.config.Length, wrap("read the reader's relations", err)
}

// openEpoch begins to raise a window's probability; see feed.Sampling. From the move of the fence on, workers note their
// drops in the new epoch, and what they dropped before it is in the feeds for the rebuild to find. The late posts that
// were dropped are not put back, so a refresh from before this goes to the feeds for those.
func (s *Service) openEpoch(ctx context.Context, reader string, sampling feed.Sampling) (feed.Sampling, error) {
	opened := sampling.Open()
	if err := s.store.MergeHeader(ctx, reader, feed.Header{Sampling: opened}); err != nil {
		return sampling, err
	}
	if err := s.store.RaiseFence(ctx); err != nil {
		return sampling, err
	}
	return sampling.Merge(opened), s.store.ExpireLate(ctx, reader)
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// Backfill adds the posts of a newly followed, favorite or unmuted account to the follower's window. The follow must be stored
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
		next.Horizon, next.Resets, rows = rows[g.want-1].Time, read.Resets, rows[:g.want-1]
	}
	if g.dropped {
		next.Sampling = next.Sampling.Merge(read.Sampling.Note(g.keep))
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
