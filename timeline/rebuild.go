package timeline

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// rebuildsAtOnce keeps a task's rebuilds from crowding out reads.
const rebuildsAtOnce = 4

// RunRebuild is the outbox.TaskHandler that rebuilds some readers' windows, or all.
func (s *Service) RunRebuild(ctx context.Context, job *outbox.Job) error {
	rebuild := func(readers []string) error {
		return parallel.Each(ctx, rebuildsAtOnce, readers, func(ctx context.Context, _ int, reader string) error { return s.rebuild(ctx, reader, math.MaxInt) })
	}
	if !job.Task.RebuildAll {
		return rebuild(job.Task.Rebuild)
	}
	cursor, err := job.Checkpoint(ctx)
	for err == nil {
		var readers []string
		if readers, cursor, err = store.ScanReaders(ctx, s.store, cursor); err != nil {
			return fmt.Errorf("list readers: %w", err)
		}
		if err := rebuild(readers); err != nil || len(cursor) == 0 {
			return err
		}
		err = job.Save(ctx, cursor)
	}
	return err
}

var errTooManyFollows = errors.New("the reader follows too many accounts to rebuild during a read")

// rebuild makes a reader's window whole from the facts. It can run beside deliveries, trims and other rebuilds.
func (s *Service) rebuild(ctx context.Context, reader string, maxFollows int) error {
	// The header is read first: history that is imported from here on raises Stale past what is stored as Built.
	header, err := s.roomyHeader(ctx, reader)
	if err != nil {
		return err
	}
	if s.config.Activity.Idle(header) {
		return s.putOff(ctx, reader)
	}
	fills := s.config.Activity.CanFill(header)
	refill, err := s.config.Sampling.Rebuild(ctx, reader, header)
	if err != nil {
		return err
	}
	g, late := s.windowGatherer(reader, header, refill.Keep), s.windowGatherer(reader, header, refill.Keep)
	late.span = domain.ArrivedSince(0)
	add := func(authors []store.Member) error {
		if err := g.add(ctx, authors); err != nil || !fills {
			return err
		}
		return late.add(ctx, authors)
	}
	if err := add([]store.Member{exempt(reader)}); err != nil {
		return err
	}
	for page, err := range s.follows(ctx, reader) {
		if err != nil {
			return err
		}
		if maxFollows -= len(page); maxFollows < 0 {
			return errTooManyFollows
		}
		if err := add(page); err != nil {
			return err
		}
	}
	s.config.Stats.Rebuilds.Add(1)
	next := domain.Header{Built: header.Stale, Sampling: refill.End(g.dropped || late.dropped)}
	if fills {
		if err := s.storeLate(ctx, late); err != nil {
			return fmt.Errorf("write gathered rows by arrival: %w", err)
		}
		next.Rebuilt = header.FedFrom
	}
	return s.storeGathered(ctx, g, next, header.Resets)
}

// storeLate puts back the late posts that a reader missed while idle. If they are more than a window holds, a refresh
// from before now finds them in the feeds.
func (s *Service) storeLate(ctx context.Context, late *gatherer) error {
	switch len(late.top) {
	case 0:
		return nil
	case late.want:
		return s.store.ExpireLate(ctx, late.reader)
	}
	batch := store.BatchFor(late.reader, late.top...)
	batch.ByArrival = true
	return s.store.Append(ctx, batch)
}

// roomyHeader reads a header, after resetting a window that is depleted, since a rebuild cannot fill in below a horizon.
func (s *Service) roomyHeader(ctx context.Context, reader string) (domain.Header, error) {
	header, err := s.store.Header(ctx, reader)
	if err != nil || header.Horizon == 0 {
		return header, domain.Wrap("read a timeline's header", err)
	}
	if depleted, err := s.depleted(ctx, reader); err != nil || !depleted {
		return header, err
	}
	if err := s.store.Reset(ctx, reader); err != nil {
		return header, fmt.Errorf("reset a timeline: %w", err)
	}
	header, err = s.store.Header(ctx, reader)
	return header, domain.Wrap("read a timeline's header", err)
}

// depleted reports whether a trimmed window has under half its length in rows of accounts that the reader still hears.
func (s *Service) depleted(ctx context.Context, reader string) (bool, error) {
	w, err := s.store.Window(ctx, reader, domain.Since(0), 2*s.config.Length)
	if err != nil || w.Horizon == 0 {
		return false, domain.Wrap("read a timeline", err)
	}
	authors := make([]string, len(w.Entries))
	for i, e := range w.Entries {
		authors[i] = e.Author
	}
	relationships, err := s.store.Relationships(ctx, reader, authors)
	heard := 0
	for i, relationship := range relationships {
		if authors[i] == reader || relationship.Follow.Active() && !relationship.SilencedForGood() {
			heard++
		}
	}
	return 2*heard < s.config.Length, domain.Wrap("read the reader's relations", err)
}

// Backfill adds the posts of a newly followed, favorite or unmuted account to the follower's window. The follow must be stored
// first: a post reads its followers only after it is in its feed, so one of the two sees the other.
func (s *Service) Backfill(ctx context.Context, follow domain.Relation) error {
	header, err := s.store.Header(ctx, follow.User)
	if err != nil {
		return fmt.Errorf("read a timeline's header: %w", err)
	}
	if s.config.Activity.Idle(header) {
		return s.putOff(ctx, follow.User)
	}
	// Two follows may both write this count, but whoever reads it does so after both were stored.
	next := domain.Header{Follows: header.Follows + 1}
	refill := s.config.Sampling.Backfill(follow.User, header)
	g := s.windowGatherer(follow.User, header, refill.Keep)
	if err := g.add(ctx, []store.Member{{ID: follow.Target, RelationState: follow.RelationState}}); err != nil {
		return err
	}
	next.Sampling = refill.End(g.dropped)
	return s.storeGathered(ctx, g, next, header.Resets)
}

// windowGatherer looks for one entry more than a window holds, which if found becomes its horizon.
func (s *Service) windowGatherer(reader string, header domain.Header, keep float64) *gatherer {
	return &gatherer{posts: s.store, reader: reader, keep: keep, span: domain.Since(header.Horizon), want: s.config.Length + 1}
}

// storeGathered writes a gather's rows, and then next with the horizon that they reach.
func (s *Service) storeGathered(ctx context.Context, g *gatherer, next domain.Header, resets int64) error {
	rows := g.top
	if len(rows) == g.want {
		next.Horizon, next.Resets, rows = rows[g.want-1].Time, resets, rows[:g.want-1]
	}
	if len(rows) > 0 {
		if err := s.store.Append(ctx, store.BatchFor(g.reader, rows...)); err != nil {
			return fmt.Errorf("write gathered rows: %w", err)
		}
	}
	if next == (domain.Header{}) {
		return nil
	}
	if err := s.store.MergeHeader(ctx, g.reader, next); err != nil {
		return fmt.Errorf("write a timeline's header: %w", err)
	}
	return nil
}
