package cqlstore

import (
	"cmp"
	"context"
	"time"

	"github.com/fanline/fanline/internal/feed"
)

func (s *Store) accounts() documents[feed.Account] { return documents[feed.Account]{s, "accounts"} }

// Accounts implements store.Accounts.
func (s *Store) Accounts(ctx context.Context, ids []string) ([]feed.Account, error) {
	stored, err := s.accounts().get(ctx, ids)
	accounts := make([]feed.Account, len(stored))
	for i, account := range stored {
		accounts[i] = *cmp.Or(account, &feed.Account{ID: ids[i]})
	}
	return accounts, err
}

// UpdateAccount implements store.Accounts.
func (s *Store) UpdateAccount(ctx context.Context, id string, update func(feed.Account) feed.Account) error {
	_, err := s.accounts().update(ctx, id, func(stored *feed.Account) *feed.Account {
		before := *cmp.Or(stored, &feed.Account{ID: id})
		if next := update(before); next != before {
			return &next
		}
		return stored
	})
	return err
}

// ScanAccounts implements store.Accounts.
func (s *Store) ScanAccounts(ctx context.Context, cursor []byte) ([]feed.Account, []byte, error) {
	stored, next, err := s.accounts().scan(ctx, cursor)
	accounts := make([]feed.Account, len(stored))
	for i, account := range stored {
		accounts[i] = *account
	}
	return accounts, next, err
}

// PurgeAccount implements store.Accounts.
func (s *Store) PurgeAccount(ctx context.Context, id string) error {
	all := make([]partition, 4)
	// Dated ahead, to outrank rows from a node whose clock is fast.
	ahead := int64(s.options.Clock.Now().Add(time.Minute))
	all[0].add(0, `DELETE FROM timelines USING TIMESTAMP ? WHERE reader = ?`, ahead, id)
	all[1].add(0, `DELETE FROM late_timelines USING TIMESTAMP ? WHERE reader = ?`, ahead, id)
	all[2].add(0, `DELETE FROM late_feeds WHERE author = ?`, id)
	all[3].add(0, `DELETE FROM counts WHERE owner = ?`, id)
	for _, kind := range []feed.Kind{feed.Follows, feed.Followers} {
		var list, split partition
		list.add(48, `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ?`, id, int8(kind), home)
		split.add(48, `DELETE FROM splits WHERE kind = ? AND owner = ?`, int8(kind), id)
		all = append(all, list, split)
	}
	return s.write(ctx, all...)
}
