package cqlstore

import (
	"context"
	"math"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// trackFrom is the size from which a list's count is stored, for good. A shorter list, as nearly all are, is counted
// when asked: that is one small read, and saves each of its changes several writes.
const trackFrom = 100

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
	if err != nil {
		return nil, err
	}
	totals := map[feed.Kind][]int64{}
	for _, kind := range []feed.Kind{feed.Follows, feed.Followers} {
		var short []string
		for i, user := range users {
			if len(stored[i].lists[kind]) == 0 {
				short = append(short, user)
			}
		}
		homes, err := s.countHomes(ctx, kind, short)
		if err != nil {
			return nil, err
		}
		for _, row := range stored {
			total := row.lists[kind].total()
			if len(row.lists[kind]) == 0 {
				total, homes = homes[0].active, homes[1:]
			}
			totals[kind] = append(totals[kind], total)
		}
	}
	counts := make([]feed.Count, len(users))
	for i, user := range users {
		counts[i] = feed.Count{User: user, Follows: totals[feed.Follows][i], Followers: totals[feed.Followers][i]}
	}
	return counts, nil
}

// ScanCounted implements store.Relations.
func (s *Store) ScanCounted(ctx context.Context, atLeast feed.Count, cursor []byte) (owners []string, next []byte, err error) {
	var owner string
	if min(atLeast.Follows, atLeast.Followers) >= trackFrom {
		next, err = page(s.query(ctx, `SELECT DISTINCT owner FROM counts`), cursor, 1000, func() error {
			owners = append(owners, owner)
			return nil
		}, &owner)
		return owners, next, err
	}
	var kind int8
	var bucket int16
	next, err = page(s.query(ctx, `SELECT DISTINCT owner, kind, bucket FROM lists`), cursor, 1000, func() error {
		// A home that has moved keeps its mark, so every list has one.
		if bucket == home && (feed.Kind(kind) == feed.Follows || feed.Kind(kind) == feed.Followers && atLeast.Followers < math.MaxInt64) {
			owners = append(owners, owner)
		}
		return nil
	}, &owner, &kind, &bucket)
	return owners, next, err
}

type homeCount struct {
	rows    int
	active  int64
	layout  int8
	tracked bool
}

func (s *Store) countHomes(ctx context.Context, kind feed.Kind, owners []string) ([]homeCount, error) {
	return s.readHomes(ctx, kind, owners, s.options.SplitAt+1)
}

func (s *Store) readHomes(ctx context.Context, kind feed.Kind, owners []string, limit int) ([]homeCount, error) {
	return lookUp(ctx, owners, func(ctx context.Context, group []string, found map[string]homeCount) error {
		var owner string
		var link []byte
		var layout int8
		var tracked bool
		q := s.query(ctx, `SELECT owner, link, layout, tracked FROM lists WHERE owner IN ? AND kind = ? AND bucket = ? PER PARTITION LIMIT ?`,
			group, int8(kind), home, limit)
		return rows(q, func() error {
			decoded, err := feed.DecodeLink(link)
			h := found[owner]
			h.rows, h.layout, h.tracked = h.rows+1, max(h.layout, layout), h.tracked || tracked
			if decoded.Active() {
				h.active++
			}
			found[owner] = h
			s.noteLayout(store.List{User: owner, Kind: kind}, layout)
			return err
		}, &owner, &link, &layout, &tracked)
	})
}
