// Package accounts turns direct calls about accounts into changes, is the outbox's handler of them, and erases them.
package accounts

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Store is what a Service needs of a database.
type Store interface {
	store.AccountReader
	store.ListReader
	UpdateAccount(ctx context.Context, id string, update func(stored domain.Account) domain.Account) error
	PurgeAccount(ctx context.Context, id string) error
	Counts(ctx context.Context, users []string) ([]domain.Count, error)
	Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error)
}

// Service reads and changes accounts, and implements outbox.Handler. Its callers check ids.
type Service struct {
	store   Store
	outbox  *outbox.Outbox
	changed func(context.Context, domain.Notice) error
	erasing parallel.Slots
}

// New returns a service that tells changed of each account that it may have written.
func New(s Store, o *outbox.Outbox, changed func(context.Context, domain.Notice) error) *Service {
	return &Service{s, o, changed, make(parallel.Slots, erasuresAtOnce)}
}

// Account returns an account's flags.
func (s *Service) Account(ctx context.Context, id string) (domain.Account, error) {
	accounts, err := s.store.Accounts(ctx, []string{id})
	if err != nil {
		return domain.Account{}, fmt.Errorf("read an account: %w", err)
	}
	return accounts[0], nil
}

// Counts returns accounts' stored totals.
func (s *Service) Counts(ctx context.Context, ids []string) ([]domain.Count, error) {
	counts, err := s.store.Counts(ctx, ids)
	return counts, domain.Wrap("read accounts' counts", err)
}

// Patch changes an account's flags. Nil fields stay as they are.
type Patch struct {
	Private, Hidden *bool
	Version         *int64
}

// Update changes an account's flags and returns its winning state.
func (s *Service) Update(ctx context.Context, id string, patch Patch) (domain.Account, error) {
	stored, err := s.Account(ctx, id)
	if err != nil {
		return stored, err
	}
	next := domain.Account{ID: id, Stamp: stored.Next(patch.Version, s.outbox.Clock.Now())}
	next.SetFlags(domain.NameFlag(patch.Private, next.Stamp), domain.NameFlag(patch.Hidden, next.Stamp))
	result, err := s.outbox.CommitOne(ctx, domain.Change{Account: &next})
	if err == nil && result.Account.Gone() {
		err = domain.AccountErased(id)
	}
	return result.Account, err
}

// Erase hides an account from now on and starts removing its data.
func (s *Service) Erase(ctx context.Context, id string, version *int64) (domain.Account, error) {
	stored, err := s.Account(ctx, id)
	if err != nil || stored.State == domain.Erased {
		return stored, err
	}
	result, err := s.outbox.CommitOne(ctx, domain.Change{Account: &domain.Account{ID: id, Stamp: stored.Next(version, s.outbox.Clock.Now()), State: domain.Erasing}})
	return result.Account, err
}

// Apply implements outbox.Handler.
func (s *Service) Apply(ctx context.Context, steps []outbox.Step, _ bool) error {
	var notice domain.Notice
	for _, step := range steps {
		notice.Accounts = append(notice.Accounts, step.Account.ID)
	}
	err := outbox.ApplyEach(ctx, steps, func(step outbox.Step) string { return step.Account.ID }, func(ctx context.Context, step outbox.Step) error {
		return domain.Wrap("store an account", s.store.UpdateAccount(ctx, step.Account.ID, func(stored domain.Account) domain.Account {
			step.Result.Account, step.Result.Outcome = domain.MergeAccount(stored, *step.Account)
			return step.Result.Account
		}))
	})
	return cmp.Or(err, s.changed(ctx, notice))
}

// FollowUp implements outbox.Handler. It starts the erasures that the changes ask for.
func (s *Service) FollowUp(ctx context.Context, _ *outbox.Job, changes []domain.Change) (err error) {
	for i := 0; err == nil && i < len(changes); i++ {
		if changes[i].Account.Gone() {
			err = s.outbox.Submit(ctx, domain.Task{Erase: changes[i].Account.ID})
		}
	}
	return err
}

// Purge implements outbox.Handler. An account's flags are never purged.
func (s *Service) Purge(context.Context, []domain.Change) error { return nil }
