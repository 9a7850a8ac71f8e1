package timeline

import (
	"context"
	"errors"
	"time"

	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
)

// rebuildOnce rebuilds a window for a read that saw it with this header. Reads of one reader share the work. It declines
// if the reader follows too many accounts, which the cached count may not know yet.
func (s *Service) rebuildOnce(ctx context.Context, reader string, seen domain.Header) (declined bool, err error) {
	for {
		_, err, _ := s.rebuilding.Do(reader, func() (any, error) {
			leave, err := s.gathers.enter(ctx, s.gathers.rebuilds)
			if err != nil {
				return nil, err
			}
			defer leave()
			if now, err := s.store.Header(ctx, reader); err != nil || rebuiltSince(seen, now) {
				return nil, err // another read or process has just done it
			}
			return nil, s.rebuild(ctx, reader, s.config.GatherFollows)
		})
		switch {
		case errors.Is(err, errTooManyFollows):
			return true, nil
		case ctx.Err() == nil && errors.Is(err, context.Canceled): // the read that led has gone
		default:
			return false, err
		}
	}
}

// rebuiltSince reports whether a rebuild has done what a window needed when it had the header seen.
func rebuiltSince(seen, now domain.Header) bool {
	if activity.HasGap(seen) && activity.HasGap(now) {
		return false
	}
	return now.Built >= seen.Stale && (now.Sampling.Whole > seen.Sampling.Whole || activity.HasGap(seen)) || seen.Outdated() && !now.Outdated()
}

// rebuildRequest is a rebuild that this process has asked the workers for, and the header that it saw then.
type rebuildRequest struct {
	at   time.Time
	seen domain.Header
}

// askForRebuild hands a rebuild to the workers, at most once a minute for one cause, and reports whether it is under way.
func (s *Service) askForRebuild(ctx context.Context, reader string, seen domain.Header) (bool, error) {
	if last, found := s.requested.GetIfPresent(reader); found && time.Since(last.at) < time.Minute {
		if seen.Built == last.seen.Built && seen.Sampling.Whole == last.seen.Sampling.Whole && seen.Rebuilt == last.seen.Rebuilt {
			return true, nil
		}
		if !seen.Outdated() && !activity.HasGap(seen) && seen.Horizon != 0 && seen.Horizon == last.seen.Horizon {
			return false, nil // it has run, and found no more
		}
	}
	if err := s.config.Submit(ctx, domain.Task{Rebuild: []string{reader}, Awaited: true}); err != nil {
		return false, err
	}
	s.requested.Set(reader, rebuildRequest{time.Now(), seen})
	return true, nil
}

// refill has a depleted window rebuilt, and reports whether that is under way. After a failure the next read tries again.
func (s *Service) refill(ctx context.Context, reader string, seen domain.Header) bool {
	depleted, err := s.depleted(ctx, reader)
	if err != nil || !depleted {
		return false
	}
	asked, _ := s.askForRebuild(ctx, reader, seen)
	return asked
}
