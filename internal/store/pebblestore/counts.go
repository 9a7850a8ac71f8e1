package pebblestore

import (
	"context"
	"encoding/binary"

	"github.com/fanline/fanline/internal/feed"
)

// Recount implements store.Relations. Counts change in the same batch as the follows, so they are always exact.
func (s *Store) Recount(context.Context, []feed.RelationKey) error { return nil }

// Counts implements store.Relations.
func (s *Store) Counts(_ context.Context, users []string) ([]feed.Count, error) {
	totals := make([]feed.Count, len(users))
	for i, user := range users {
		totals[i].User = user
	}
	return totals, s.getAll(countSpace, users, func(i int, value []byte) error {
		totals[i] = decodeCounts(value).of(users[i])
		return nil
	})
}

// ScanCounts implements store.Relations.
func (s *Store) ScanCounts(_ context.Context, cursor []byte) ([]feed.Count, []byte, error) {
	return scan(s, countSpace, cursor, scanPage, func(key, value []byte) (feed.Count, bool, error) {
		return decodeCounts(value).of(string(key[1:])), true, nil
	})
}

// counts is an account's totals, or a change to them.
type counts struct{ follows, followers int64 }

func (c counts) plus(o counts) counts {
	return counts{c.follows + o.follows, c.followers + o.followers}
}

func (c counts) of(user string) feed.Count {
	return feed.Count{User: user, Follows: c.follows, Followers: c.followers}
}

func (c counts) append(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, c.follows), c.followers)
}

func decodeCounts(b []byte) counts {
	follows, n := binary.Varint(b)
	followers, _ := binary.Varint(b[n:])
	return counts{follows, followers}
}
