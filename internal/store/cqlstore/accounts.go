package cqlstore

import (
	"cmp"
	"context"
	"time"

	"github.com/fanline/fanline/internal/domain"
)

func (s *Store) accounts() documents[domain.Account] { return documents[domain.Account]{s, "accounts"} }

// Accounts implements store.Accounts.
func (s *Store) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	stored, err := s.accounts().get(ctx, ids)
	accounts := make([]domain.Account, len(stored))
	for i, account := range stored {
		accounts[i] = *cmp.Or(account, &domain.Account{ID: ids[i]})
	}
	return accounts, err
}

// UpdateAccount implements store.Accounts.
func (s *Store) UpdateAccount(ctx context.Context, id string, update func(domain.Account) domain.Account) error {
	_, err := s.accounts().update(ctx, id, false, func(stored *domain.Account) *domain.Account {
		before := *cmp.Or(stored, &domain.Account{ID: id})
		if next := update(before); next != before {
			return &next
		}
		return stored
	})
	return err
}

// ScanAccounts implements store.Accounts.
func (s *Store) ScanAccounts(ctx context.Context, cursor []byte) ([]domain.Account, []byte, error) {
	stored, next, err := s.accounts().scan(ctx, cursor)
	accounts := make([]domain.Account, len(stored))
	for i, account := range stored {
		accounts[i] = *account
	}
	return accounts, next, err
}

// PurgeAccount implements store.Accounts.
func (s *Store) PurgeAccount(ctx context.Context, id string) error {
	all := make([]partition, 6)
	// Dated ahead, to outrank rows from a node whose clock is fast.
	ahead := int64(s.options.Clock.Now().Add(time.Minute))
	all[0].add(0, `DELETE FROM timelines USING TIMESTAMP ? WHERE reader = ?`, ahead, id)
	all[1].add(0, `DELETE FROM late_timelines USING TIMESTAMP ? WHERE reader = ?`, ahead, id)
	all[2].add(0, `DELETE FROM late_feeds WHERE author = ?`, id)
	all[3].add(0, `DELETE FROM counts WHERE owner = ?`, id)
	all[4].add(0, `DELETE FROM last_reads WHERE shard = ? AND reader = ?`, readShard(id), id)
	all[5].add(0, `DELETE FROM splits WHERE kind = ? AND owner = ?`, int8(domain.Follows), id)
	for _, kind := range []domain.Kind{domain.Follows, domain.Followers} {
		var list partition
		list.add(48, `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ?`, id, int8(kind), head)
		all = append(all, list)
	}
	return s.write(ctx, all...)
}
