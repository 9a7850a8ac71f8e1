package store

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
)

// AccountReader is the part of Accounts that reads them.
type AccountReader interface {
	Accounts(ctx context.Context, ids []string) ([]domain.Account, error)
}

// Erasures is the accounts, among some, whose erasure has begun.
type Erasures map[string]domain.Account

// ErasedAmong reads the owners of the facts in changes.
func ErasedAmong(ctx context.Context, s AccountReader, changes []domain.Change) (Erasures, error) {
	ids := make([]string, 0, 2*len(changes))
	for _, c := range changes {
		ids = append(ids, c.Fact().Owners()...)
	}
	accounts, err := s.Accounts(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read accounts: %w", err)
	}
	erased := Erasures{}
	for _, account := range accounts {
		if account.Gone() {
			erased[account.ID] = account
		}
	}
	return erased, nil
}

// Of returns an erased owner of a change's fact, if there is one.
func (e Erasures) Of(change domain.Change) (domain.Account, bool) {
	if len(e) > 0 {
		for _, id := range change.Fact().Owners() {
			if account, gone := e[id]; gone {
				return account, true
			}
		}
	}
	return domain.Account{}, false
}
