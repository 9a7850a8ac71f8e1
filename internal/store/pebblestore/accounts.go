package pebblestore

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
)

// Accounts implements store.Accounts.
func (s *Store) Accounts(_ context.Context, ids []string) ([]domain.Account, error) {
	accounts := make([]domain.Account, len(ids))
	var stored []string
	var at []int
	for i, id := range ids {
		accounts[i].ID = id
		if word, bit := s.flagged.bit(id); word.Load()&bit != 0 {
			stored, at = append(stored, id), append(at, i)
		}
	}
	if len(stored) == 0 {
		return accounts, nil
	}
	err := s.getAll(accountSpace, stored, func(i int, value []byte) error { return cbor.Unmarshal(value, &accounts[at[i]]) })
	return accounts, err
}

// flagged has a bit, shared by hash, for each account that may be stored. Most never are, and every write asks.
type flagged [1 << 18]atomic.Uint64

func (f *flagged) bit(id string) (*atomic.Uint64, uint64) {
	hash := xxhash.Sum64String(id)
	return &f[hash>>6%uint64(len(f))], 1 << (hash % 64)
}

func (f *flagged) add(id string) {
	word, bit := f.bit(id)
	word.Or(bit)
}

func (s *Store) loadFlagged() error {
	return s.walk([]byte{accountSpace}, []byte{accountSpace + 1}, func(key, _ []byte) (bool, error) {
		s.flagged.add(string(key[1:]))
		return true, nil
	})
}

// UpdateAccount implements store.Accounts.
func (s *Store) UpdateAccount(ctx context.Context, id string, update func(domain.Account) domain.Account) error {
	defer s.locks.lock(s.locks.index(id, ""))()
	stored, err := s.Accounts(ctx, []string{id})
	if err != nil {
		return err
	}
	next := update(stored[0])
	if next == stored[0] {
		return nil
	}
	s.flagged.add(id)
	return s.write(pebble.Sync, func(b *pebble.Batch) error { return setCBOR(b, idKey(nil, accountSpace, id), &next) })
}

// ScanAccounts implements store.Accounts.
func (s *Store) ScanAccounts(_ context.Context, cursor []byte) ([]domain.Account, []byte, error) {
	return scan(s, accountSpace, cursor, scanPage, func(_, value []byte) (account domain.Account, keep bool, err error) {
		err = cbor.Unmarshal(value, &account)
		return account, true, err
	})
}

// PurgeAccount implements store.Accounts.
func (s *Store) PurgeAccount(ctx context.Context, id string) error {
	late, err := s.Feeds(ctx, []string{id}, domain.ArrivedSince(0), math.MaxInt)
	if err != nil {
		return err
	}
	named := func(_, rest []byte) []byte { return rest }
	err = errors.Join(s.purge(lateFeedSpace, domain.EntriesOf(late[0])), s.purgeUnder(enteredSpace, id, named), s.purgeUnder(listedSpace, id, named),
		s.purgeUnder(preferenceSpace, id, func(key, _ []byte) []byte {
			p, _ := decodePreference(key, nil) // only a value can be wrong
			return listedKey(p.PreferenceKey)
		}))
	if err != nil {
		return err
	}
	return s.write(pebble.Sync, func(b *pebble.Batch) (err error) {
		for _, space := range []byte{timelineSpace, lateTimelineSpace, countSpace, readSpace} {
			err = errors.Join(err, b.Delete(idKey(nil, space, id), nil))
		}
		return err
	})
}
