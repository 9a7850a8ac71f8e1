package pebblestore

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/feed"
)

// Accounts implements store.Accounts.
func (s *Store) Accounts(_ context.Context, ids []string) ([]feed.Account, error) {
	accounts := make([]feed.Account, len(ids))
	for i, id := range ids {
		accounts[i].ID = id
	}
	err := s.getAll(accountSpace, ids, func(i int, value []byte) error { return cbor.Unmarshal(value, &accounts[i]) })
	return accounts, err
}

// UpdateAccount implements store.Accounts.
func (s *Store) UpdateAccount(ctx context.Context, id string, update func(feed.Account) feed.Account) error {
	defer s.locks.lock(s.locks.index(id, ""))()
	stored, err := s.Accounts(ctx, []string{id})
	if err != nil {
		return err
	}
	next := update(stored[0])
	if next == stored[0] {
		return nil
	}
	return s.write(pebble.Sync, func(b *pebble.Batch) error { return setCBOR(b, idKey(nil, accountSpace, id), &next) })
}

// ScanAccounts implements store.Accounts.
func (s *Store) ScanAccounts(_ context.Context, cursor []byte) ([]feed.Account, []byte, error) {
	return scan(s, accountSpace, cursor, scanPage, func(_, value []byte) (account feed.Account, keep bool, err error) {
		err = cbor.Unmarshal(value, &account)
		return account, true, err
	})
}

// PurgeAccount implements store.Accounts.
func (s *Store) PurgeAccount(_ context.Context, id string) error {
	return s.write(pebble.Sync, func(b *pebble.Batch) error {
		return errors.Join(b.Delete(idKey(nil, timelineSpace, id), nil), b.Delete(idKey(nil, countSpace, id), nil))
	})
}
