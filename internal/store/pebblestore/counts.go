package pebblestore

import (
	"context"
	"encoding/binary"

	"github.com/fanline/fanline/internal/domain"
)

// Recount implements store.Relations. Counts change in the same batch as the follows, so they are always exact.
func (s *Store) Recount(_ context.Context, follows []domain.RelationKey, _ int64) ([]string, error) {
	users := make([]string, 0, 2*len(follows))
	for _, key := range follows {
		users = append(users, key.User, key.Target)
	}
	return users, nil
}

// Counts implements store.Relations.
func (s *Store) Counts(_ context.Context, users []string) ([]domain.Count, error) {
	totals := make([]domain.Count, len(users))
	for i, user := range users {
		totals[i].User = user
	}
	return totals, s.getAll(countSpace, users, func(i int, value []byte) error {
		totals[i] = decodeCounts(value).of(users[i])
		return nil
	})
}

// ScanCounted implements store.Relations.
func (s *Store) ScanCounted(_ context.Context, atLeast domain.Count, cursor []byte) ([]string, []byte, error) {
	return scan(s, countSpace, cursor, scanPage, func(key, value []byte) (string, bool, error) {
		if c := decodeCounts(value); c.follows < atLeast.Follows && c.followers < atLeast.Followers {
			return "", false, nil
		}
		return string(key[1:]), true, nil
	})
}

// counts is an account's totals, or a change to them.
type counts struct{ follows, followers int64 }

func (c counts) plus(o counts) counts {
	return counts{c.follows + o.follows, c.followers + o.followers}
}

func (c counts) of(user string) domain.Count {
	return domain.Count{User: user, Follows: c.follows, Followers: c.followers}
}

func (c counts) append(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, c.follows), c.followers)
}

func decodeCounts(b []byte) counts {
	follows, n := binary.Varint(b)
	followers, _ := binary.Varint(b[n:])
	return counts{follows, followers}
}
