package store

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/feed"
)

// Erasures is the accounts, among some, whose erasure has begun.
type Erasures map[string]feed.Account

// ErasedAmong reads the accounts that changes concern.
func ErasedAmong(ctx context.Context, s Accounts, changes []feed.Change) (Erasures, error) {
	ids := make([]string, 0, 2*len(changes))
	for _, c := range changes {
		ids = append(ids, c.Accounts()...)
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

// Of returns an erased account that a change concerns, if there is one.
func (e Erasures) Of(change feed.Change) (feed.Account, bool) {
	if len(e) > 0 {
		for _, id := range change.Accounts() {
			if account, gone := e[id]; gone {
				return account, true
			}
		}
	}
	return feed.Account{}, false
}
