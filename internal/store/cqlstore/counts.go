package cqlstore

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// tallies is a list's stored counts by bucket.
type tallies map[int16]int64

// total is the sum of the buckets once each has been counted, and the home's count until then.
func (t tallies) total() int64 {
	var sum int64
	for bucket := range int16(buckets) {
		n, found := t[bucket]
		if !found {
			return t[home]
		}
		sum += n
	}
	return sum
}

// countsRow is all that the counts table has on one account.
type countsRow struct {
	lists map[feed.Kind]tallies
	claim int64
}

func (s *Store) storedCounts(ctx context.Context, owners []string) ([]countsRow, error) {
	return lookUp(ctx, owners, func(ctx context.Context, group []string, found map[string]countsRow) error {
		var owner string
		var kind int8
		var bucket int16
		var n, claim int64
		return rows(s.query(ctx, `SELECT owner, kind, bucket, n, claim FROM counts WHERE owner IN ?`, group), func() error {
			if _, seen := found[owner]; !seen {
				found[owner] = countsRow{map[feed.Kind]tallies{feed.Follows: {}, feed.Followers: {}}, claim}
			}
			if kind != 0 { // not the static column alone
				found[owner].lists[feed.Kind(kind)][bucket] = n
			}
			return nil
		}, &owner, &kind, &bucket, &n, &claim)
	})
}

// Counts implements store.Relations.
func (s *Store) Counts(ctx context.Context, users []string) ([]feed.Count, error) {
	stored, err := s.storedCounts(ctx, users)
	counts := make([]feed.Count, len(stored))
	for i, t := range stored {
		counts[i] = feed.Count{User: users[i], Follows: t.lists[feed.Follows].total(), Followers: t.lists[feed.Followers].total()}
	}
	return counts, err
}

// ScanCounts implements store.Relations.
func (s *Store) ScanCounts(ctx context.Context, cursor []byte) ([]feed.Count, []byte, error) {
	var owners []string
	var owner string
	next, err := page(s.query(ctx, `SELECT DISTINCT owner FROM counts`), cursor, 1000, func() error {
		owners = append(owners, owner)
		return nil
	}, &owner)
	if err != nil {
		return nil, nil, err
	}
	counts, err := s.Counts(ctx, owners)
	return counts, next, err
}

// Recount implements store.Relations.
//
// Two workers can count one bucket at once and store their results in the wrong order, and their clocks cannot say
// which is fresher. So a worker first claims the number after the account's last claim, then counts, and stores the
// result with that number as its timestamp. A count that missed a follow had made its claim before the follow landed,
// so the follow's own recount claims a higher number and wins.
func (s *Store) Recount(ctx context.Context, follows []feed.RelationKey) error {
	dirty := map[feed.Kind]map[string][]int16{feed.Follows: {}, feed.Followers: {}}
	for _, key := range follows {
		for _, side := range sides(key) {
			if bucket := bucketOf(side.Target); !slices.Contains(dirty[side.Kind][side.User], bucket) {
				dirty[side.Kind][side.User] = append(dirty[side.Kind][side.User], bucket)
			}
		}
	}
	for kind, changed := range dirty {
		groups := slices.Collect(slices.Chunk(slices.Collect(maps.Keys(changed)), maxIn))
		err := parallel.Each(ctx, 4, groups, func(ctx context.Context, _ int, owners []string) error {
			return s.recount(ctx, kind, owners, changed)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) recount(ctx context.Context, kind feed.Kind, owners []string, changed map[string][]int16) error {
	stored, err := s.storedCounts(ctx, owners)
	if err != nil {
		return err
	}
	claims, results := make([]partition, len(owners)), make([]partition, len(owners))
	for i, owner := range owners {
		claims[i].add(8, `UPDATE counts USING TIMESTAMP 1 SET claim = ? WHERE owner = ?`, stored[i].claim+1, owner)
	}
	if err := s.write(ctx, claims...); err != nil {
		return err
	}
	homes, err := s.countHomes(ctx, kind, owners)
	if err != nil {
		return err
	}
	for i, owner := range owners {
		list, fresh := store.List{User: owner, Kind: kind}, tallies{home: homes[owner].active}
		if !s.isSplit(list) && (homes[owner].rows > s.options.SplitAt || homes[owner].layout == moving) {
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
			results[i].add(16, `UPDATE counts USING TIMESTAMP ? SET n = ? WHERE owner = ? AND kind = ? AND bucket = ?`,
				stored[i].claim+1, n, owner, int8(kind), bucket)
		}
	}
	return s.write(ctx, results...)
}

type homeCount struct {
	rows   int
	active int64
	layout int8
}

func (s *Store) countHomes(ctx context.Context, kind feed.Kind, owners []string) (map[string]homeCount, error) {
	homes := make(map[string]homeCount, len(owners))
	var owner string
	var link []byte
	var layout int8
	q := s.query(ctx, `SELECT owner, link, layout FROM lists WHERE owner IN ? AND kind = ? AND bucket = ? PER PARTITION LIMIT ?`,
		owners, int8(kind), home, s.options.SplitAt+1)
	return homes, rows(q, func() error {
		decoded, err := feed.DecodeLink(link)
		h := homes[owner]
		h.rows, h.layout = h.rows+1, max(h.layout, layout)
		if decoded.Active() {
			h.active++
		}
		homes[owner] = h
		s.noteLayout(store.List{User: owner, Kind: kind}, layout)
		return err
	}, &owner, &link, &layout)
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
