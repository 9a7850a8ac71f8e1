package relations

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/feed"
)

// Account returns an account's flags.
func (s *Service) Account(ctx context.Context, id string) (feed.Account, error) {
	accounts, err := s.store.Accounts(ctx, []string{id})
	if err != nil {
		return feed.Account{}, fmt.Errorf("read an account: %w", err)
	}
	return accounts[0], nil
}

// Count returns an account's stored totals.
func (s *Service) Count(ctx context.Context, id string) (feed.Count, error) {
	counts, err := s.store.Counts(ctx, []string{id})
	if err != nil {
		return feed.Count{}, fmt.Errorf("read an account's counts: %w", err)
	}
	return counts[0], nil
}

// Patch changes an account's flags. Nil fields stay as they are.
type Patch struct {
	Private, Hidden *bool
	Version         *int64
}

// Update changes an account's flags and returns its winning state.
func (s *Service) Update(ctx context.Context, id string, patch Patch) (feed.Account, error) {
	stored, err := s.Account(ctx, id)
	if err != nil {
		return stored, err
	}
	next := feed.Account{ID: id, Stamp: stored.Next(patch.Version, s.log.Now())}
	next.SetFlags(feed.NameFlag(patch.Private, next.Stamp), feed.NameFlag(patch.Hidden, next.Stamp))
	result, err := s.log.CommitOne(ctx, feed.Change{Account: &next})
	if err == nil && result.Account.Gone() {
		err = feed.AccountErased(id)
	}
	return result.Account, err
}

// Erase hides an account from now on and starts removing its data.
func (s *Service) Erase(ctx context.Context, id string, version *int64) (feed.Account, error) {
	stored, err := s.Account(ctx, id)
	if err != nil || stored.State == feed.Erased {
		return stored, err
	}
	result, err := s.log.CommitOne(ctx, feed.Change{Account: &feed.Account{ID: id, Stamp: stored.Next(version, s.log.Now()), State: feed.Erasing}})
	return result.Account, err
}
