package cqlstore

import (
	"context"
	"math"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// trackFrom is the size from which a list's count is stored, for good. A shorter list, as nearly all are, is counted
// when asked: that is one small read, and saves each of its changes several writes.
const trackFrom = 100

// tallies is a list's stored counts by bucket.
type tallies map[int16]int64

// total is the sum of the buckets once each has been counted, and the head's count until then.
func (t tallies) total() int64 {
	var sum int64
	for bucket := range int16(buckets) {
		n, found := t[bucket]
		if !found {
			return t[head]
		}
		sum += n
	}
	return sum
}

// countsRow is all that the counts table has on one account.
type countsRow struct {
	lists map[domain.Kind]tallies
	claim int64
}

func (s *Store) storedCounts(ctx context.Context, owners []string) ([]countsRow, error) {
	return lookUp(ctx, owners, func(ctx context.Context, owner string) (countsRow, error) {
		row := countsRow{lists: map[domain.Kind]tallies{domain.Follows: {}, domain.Followers: {}}}
		var kind int8
		var bucket int16
		var n int64
		err := rows(s.query(ctx, `SELECT kind, bucket, n, claim FROM counts WHERE owner = ?`, owner), func() error {
			if kind != 0 { // not the static column alone
				row.lists[domain.Kind(kind)][bucket] = n
			}
			return nil
		}, &kind, &bucket, &n, &row.claim)
		return row, err
	})
}

// Counts implements store.Relations.
func (s *Store) Counts(ctx context.Context, users []string) ([]domain.Count, error) {
	stored, err := s.storedCounts(ctx, users)
	if err != nil {
		return nil, err
	}
	totals := map[domain.Kind][]int64{}
	for _, kind := range []domain.Kind{domain.Follows, domain.Followers} {
		var short []string
		for i, user := range users {
			if len(stored[i].lists[kind]) == 0 {
				short = append(short, user)
			}
		}
		heads, err := s.countHeads(ctx, kind, short)
		if err != nil {
			return nil, err
		}
		for _, row := range stored {
			total := row.lists[kind].total()
			if len(row.lists[kind]) == 0 {
				total, heads = heads[0].active, heads[1:]
			}
			totals[kind] = append(totals[kind], total)
		}
	}
	counts := make([]domain.Count, len(users))
	for i, user := range users {
		counts[i] = domain.Count{User: user, Follows: totals[domain.Follows][i], Followers: totals[domain.Followers][i]}
	}
	return counts, nil
}

// ScanCounted implements store.Relations.
func (s *Store) ScanCounted(ctx context.Context, atLeast domain.Count, cursor []byte) (owners []string, next []byte, err error) {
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
		// A head that has moved keeps its mark, so every list has one.
		if bucket == head && (domain.Kind(kind) == domain.Follows || domain.Kind(kind) == domain.Followers && atLeast.Followers < math.MaxInt64) {
			owners = append(owners, owner)
		}
		return nil
	}, &owner, &kind, &bucket)
	return owners, next, err
}

type headCount struct {
	rows    int
	active  int64
	layout  int8
	tracked bool
}

func (s *Store) countHeads(ctx context.Context, kind domain.Kind, owners []string) ([]headCount, error) {
	return s.readHeads(ctx, kind, owners, s.options.SplitAt+1)
}

func (s *Store) readHeads(ctx context.Context, kind domain.Kind, owners []string, limit int) ([]headCount, error) {
	return lookUp(ctx, owners, func(ctx context.Context, owner string) (h headCount, err error) {
		list := store.List{User: owner, Kind: kind}
		var state []byte
		q := s.query(ctx, `SELECT link, layout, tracked FROM lists WHERE owner = ? AND kind = ? AND bucket = ? LIMIT ?`, owner, int8(kind), head, limit)
		paged, err := pagedRows(q, func() error {
			decoded, err := domain.DecodeRelationState(state)
			if h.rows++; decoded.Active() {
				h.active++
			}
			return err
		}, &state, &h.layout, &h.tracked)
		if s.noteLayout(list, h.layout); paged && err == nil {
			err = s.checkLayout(ctx, list)
		}
		return h, err
	})
}
