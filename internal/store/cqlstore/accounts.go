package cqlstore

import (
	"cmp"
	"context"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/feed"
)

func (s *Store) accounts() documents[feed.Account] { return documents[feed.Account]{s, "accounts"} }

// Accounts implements store.Accounts.
func (s *Store) Accounts(ctx context.Context, ids []string) ([]feed.Account, error) {
	stored, err := s.storedAccounts(ctx, ids)
	accounts := make([]feed.Account, len(stored))
	for i, account := range stored {
		accounts[i] = *cmp.Or(account, &feed.Account{ID: ids[i]})
	}
	return accounts, err
}

// storedAccounts reads the whole table when that is less than looking ids up, as it is while a first graph is imported.
func (s *Store) storedAccounts(ctx context.Context, ids []string) ([]*feed.Account, error) {
	if len(ids) >= 10*maxIn {
		all := map[string]*feed.Account{}
		var id string
		var body []byte
		err := rows(s.query(ctx, `SELECT id, body FROM accounts LIMIT ?`, len(ids)/4), func() error {
			all[id] = new(feed.Account)
			return cbor.Unmarshal(body, all[id])
		}, &id, &body)
		if err != nil || len(all) < len(ids)/4 {
			stored := make([]*feed.Account, len(ids))
			for i, id := range ids {
				stored[i] = all[id]
			}
			return stored, err
		}
	}
	return s.accounts().get(ctx, ids)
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
	var timeline, counts partition
	// Dated ahead, to outrank rows from a node whose clock is fast.
	timeline.add(0, `DELETE FROM timelines USING TIMESTAMP ? WHERE reader = ?`, int64(s.options.Clock.Now().Add(time.Minute)), id)
	counts.add(0, `DELETE FROM counts WHERE owner = ?`, id)
	all := []partition{timeline, counts}
	for _, kind := range []feed.Kind{feed.Follows, feed.Followers} {
		var list, split partition
		list.add(48, `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ?`, id, int8(kind), home)
		split.add(48, `DELETE FROM splits WHERE kind = ? AND owner = ?`, int8(kind), id)
		all = append(all, list, split)
	}
	return s.write(ctx, all...)
}
