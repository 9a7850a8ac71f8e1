package cqlstore

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Recount implements store.Relations.
//
// Two workers can count one bucket at once and store their results in the wrong order, and their clocks cannot say
// which is fresher. So a worker first claims the number after the account's last claim, then counts, and stores the
// result with that number as its timestamp. A count that missed a follow had made its claim before the follow landed,
// so the follow's own recount claims a higher number and wins.
func (s *Store) Recount(ctx context.Context, follows []domain.RelationKey, atLeast int64) (users []string, err error) {
	dirty := map[domain.Kind]map[string][]int16{domain.Follows: {}, domain.Followers: {}}
	for _, key := range follows {
		for _, side := range sides(key) {
			if bucket := bucketOf(side.Target); !slices.Contains(dirty[side.Kind][side.User], bucket) {
				dirty[side.Kind][side.User] = append(dirty[side.Kind][side.User], bucket)
			}
		}
	}
	for kind, changed := range dirty {
		owners := slices.Collect(maps.Keys(changed))
		tracked, err := s.track(ctx, kind, owners)
		if err != nil {
			return nil, err
		}
		err = parallel.Each(ctx, 4, slices.Collect(slices.Chunk(tracked, maxIn)), func(ctx context.Context, _ int, owners []string) error {
			return s.recount(ctx, kind, owners, changed)
		})
		if err != nil {
			return nil, err
		}
		if atLeast >= trackFrom {
			owners = tracked
		}
		users = append(users, owners...)
	}
	return users, nil
}

// track returns the owners whose counts are stored, and marks those that are from now on. A list is marked before
// it is first counted, so a change that finds no mark is in any count that will be stored.
func (s *Store) track(ctx context.Context, kind domain.Kind, owners []string) (tracked []string, err error) {
	from := min(trackFrom, s.options.SplitAt)
	heads, err := s.readHeads(ctx, kind, owners, from)
	if err != nil {
		return nil, err
	}
	var marks []partition
	for i, owner := range owners {
		if heads[i].tracked || heads[i].rows == from {
			tracked = append(tracked, owner)
		}
		if !heads[i].tracked && heads[i].rows == from {
			var mark partition
			mark.add(48, `UPDATE lists USING TIMESTAMP 1 SET tracked = true WHERE owner = ? AND kind = ? AND bucket = ?`, owner, int8(kind), head)
			marks = append(marks, mark)
		}
	}
	return tracked, s.write(ctx, marks...)
}

func (s *Store) recount(ctx context.Context, kind domain.Kind, owners []string, changed map[string][]int16) error {
	stored, err := s.storedCounts(ctx, owners)
	if err != nil {
		return err
	}
	claims, results := make([]partition, len(owners)), make([]partition, len(owners))
	for i, owner := range owners {
		claims[i].add(48, `UPDATE counts USING TIMESTAMP 1 SET claim = ? WHERE owner = ?`, stored[i].claim+1, owner)
	}
	if err := s.write(ctx, claims...); err != nil {
		return err
	}
	heads, err := s.countHeads(ctx, kind, owners)
	if err != nil {
		return err
	}
	for i, owner := range owners {
		list, fresh := store.List{User: owner, Kind: kind}, tallies{head: heads[i].active}
		if !s.isSplit(list) && (heads[i].rows > s.options.SplitAt || heads[i].layout == moving) {
			if err := s.splitList(ctx, list); err != nil {
				return err
			}
		}
		if s.isSplit(list) {
			if fresh, err = s.countBuckets(ctx, list, changed[owner], stored[i].lists[kind]); err != nil {
				return err
			}
		}
		for bucket, n := range fresh {
			results[i].add(48, `UPDATE counts USING TIMESTAMP ? SET n = ? WHERE owner = ? AND kind = ? AND bucket = ?`,
				stored[i].claim+1, n, owner, int8(kind), bucket)
		}
	}
	return s.write(ctx, results...)
}

// countBuckets counts the buckets that changed, and those never counted.
func (s *Store) countBuckets(ctx context.Context, list store.List, changed []int16, had tallies) (tallies, error) {
	var wanted []int16
	for bucket := range int16(buckets) {
		if _, found := had[bucket]; !found || slices.Contains(changed, bucket) {
			wanted = append(wanted, bucket)
		}
	}
	counted := make([]int64, len(wanted))
	err := parallel.Each(ctx, 4, wanted, func(ctx context.Context, i int, bucket int16) error {
		members, err := s.readBucket(ctx, bucketKey{list, bucket}, []byte{0}, buckets-1, math.MaxInt)
		counted[i] = int64(len(store.ActiveIDs(members)))
		return err
	})
	fresh := make(tallies, len(wanted))
	for i, bucket := range wanted {
		fresh[bucket] = counted[i]
	}
	return fresh, err
}
