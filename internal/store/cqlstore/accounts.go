package cqlstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

func (s *Store) accounts() documents[domain.Account] { return documents[domain.Account]{s, "accounts"} }

// Most accounts are never stored. So the ids of those that are, written first, are also listed in a few partitions, and a
// look-up of many reads those lists in place of a partition for each id.
const accountShards = 64

func accountShard(id string) int8 { return int8(xxhash.Sum64String(id) % accountShards) }

// Accounts implements store.Accounts.
func (s *Store) Accounts(ctx context.Context, ids []string) (accounts []domain.Account, err error) {
	asked := ids
	if len(ids) > 2*accountShards {
		if asked, err = s.listedAccounts(ctx, ids); err != nil {
			return nil, err
		}
	}
	stored, err := s.accounts().get(ctx, asked)
	found := map[string]*domain.Account{}
	for i, account := range stored {
		found[asked[i]] = account
	}
	accounts = make([]domain.Account, len(ids))
	for i, id := range ids {
		accounts[i] = *cmp.Or(found[id], &domain.Account{ID: id})
	}
	return accounts, err
}

// listedAccounts returns those of some ids that may be stored.
func (s *Store) listedAccounts(ctx context.Context, ids []string) ([]string, error) {
	var byShard, listed [accountShards][]string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		byShard[accountShard(id)] = append(byShard[accountShard(id)], id)
	}
	err := parallel.Each(ctx, readers, byShard[:], func(ctx context.Context, shard int, ids []string) error {
		for group := range slices.Chunk(ids, maxIn) {
			var id string
			err := rows(s.query(ctx, `SELECT id FROM account_ids WHERE shard = ? AND id IN ?`, int8(shard), group), func() error {
				listed[shard] = append(listed[shard], id)
				return nil
			}, &id)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return slices.Concat(listed[:]...), err
}

// UpdateAccount implements store.Accounts.
func (s *Store) UpdateAccount(ctx context.Context, id string, update func(domain.Account) domain.Account) error {
	if err := s.query(ctx, `INSERT INTO account_ids (shard, id) VALUES (?, ?)`, accountShard(id), id).Exec(); err != nil {
		return err
	}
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
	if err := errors.Join(s.purgeEntered(ctx, id), s.purgePreferencesOf(ctx, id)); err != nil {
		return err
	}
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
