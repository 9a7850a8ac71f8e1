package cqlstore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// A relation is stored in the user's ties, where one query finds all that a page needs, and in a list of each side.

func tieColumn(kind feed.Kind) string {
	return [...]string{feed.Follows: "follows", feed.Mutes: "mutes", feed.Blocks: "blocks", feed.BlockedBy: "blocked_by"}[kind]
}

// sides returns a relation as each account sees it.
func sides(key feed.RelationKey) [2]feed.RelationKey {
	return [...]feed.RelationKey{key, {Kind: key.Kind.Reverse(), User: key.Target, Target: key.User}}
}

func inTies(kind feed.Kind) bool { return new(feed.Tie).Of(kind) != nil }

// PutRelations implements store.Relations. A duplicate is written again, because its first writer may have died
// half-way.
func (s *Store) PutRelations(ctx context.Context, relations []feed.Relation) ([]feed.Link, error) {
	stored, err := s.storedLinks(ctx, relations)
	if err != nil {
		return nil, err
	}
	ties := partitions[string]{}
	var members []listRow
	for i, r := range relations {
		if r.Over(stored[i]) == feed.Stale {
			continue
		}
		link := r.Append(nil)
		for _, side := range sides(r.RelationKey) {
			members = append(members, listRow{store.List{User: side.User, Kind: side.Kind}, side.Target, link})
			if inTies(side.Kind) {
				ties.at(side.User).add(len(side.Target)+2*len(link),
					`UPDATE ties USING TIMESTAMP 1 SET `+tieColumn(side.Kind)+` = ? WHERE owner = ? AND other = ?`, link, side.User, side.Target)
			}
		}
		if r.Favorite() || stored[i].Favorite() {
			members = append(members, listRow{store.List{User: r.User, Kind: feed.Favorites}, r.Target, link})
		}
	}
	return stored, s.putMembers(ctx, members, ties.list())
}

func (s *Store) storedLinks(ctx context.Context, relations []feed.Relation) ([]feed.Link, error) {
	byUser := map[string][]int{}
	for i, r := range relations {
		byUser[r.User] = append(byUser[r.User], i)
	}
	stored, users := make([]feed.Link, len(relations)), slices.Collect(maps.Keys(byUser))
	if len(users) >= maxIn {
		// An import names many users, most with few ties or none: their partitions are read whole, many to a query.
		few, err := s.fewTies(ctx, users)
		if err != nil {
			return nil, err
		}
		var others []string
		for j, user := range users {
			if len(few[j]) == fewTies {
				others = append(others, user)
				continue
			}
			for _, i := range byUser[user] {
				tie := few[j][relations[i].Target]
				stored[i] = *tie.Of(relations[i].Kind)
			}
		}
		users = others
	}
	return stored, parallel.Each(ctx, readers, users, func(ctx context.Context, _ int, user string) error {
		targets := make([]string, len(byUser[user]))
		for j, i := range byUser[user] {
			targets[j] = relations[i].Target
		}
		ties, err := s.Ties(ctx, user, targets)
		for j := range ties {
			i := byUser[user][j]
			stored[i] = *ties[j].Of(relations[i].Kind)
		}
		return err
	})
}

const fewTies = 16

// fewTies returns the first few ties of each user.
func (s *Store) fewTies(ctx context.Context, users []string) ([]map[string]feed.Tie, error) {
	return lookUp(ctx, users, func(ctx context.Context, group []string, found map[string]map[string]feed.Tie) error {
		var owner, other string
		var row tieRow
		q := s.query(ctx, `SELECT owner, other, follows, mutes, blocks, blocked_by FROM ties WHERE owner IN ? PER PARTITION LIMIT ?`, group, fewTies)
		return rows(q, func() (err error) {
			if found[owner] == nil {
				found[owner] = map[string]feed.Tie{}
			}
			found[owner][other], err = row.decode()
			return err
		}, &owner, &other, &row.follows, &row.mutes, &row.blocks, &row.blockedBy)
	})
}

// tieRow is a row of ties as it is scanned.
type tieRow struct{ follows, mutes, blocks, blockedBy []byte }

func (r tieRow) decode() (tie feed.Tie, err error) {
	var errs [4]error
	tie.Follow, errs[0] = feed.DecodeLink(r.follows)
	tie.Mute, errs[1] = feed.DecodeLink(r.mutes)
	tie.Block, errs[2] = feed.DecodeLink(r.blocks)
	tie.BlockedBy, errs[3] = feed.DecodeLink(r.blockedBy)
	return tie, errors.Join(errs[:]...)
}

// Ties implements store.Relations.
func (s *Store) Ties(ctx context.Context, user string, others []string) ([]feed.Tie, error) {
	return lookUp(ctx, others, func(ctx context.Context, group []string, found map[string]feed.Tie) error {
		var other string
		var row tieRow
		q := s.query(ctx, `SELECT other, follows, mutes, blocks, blocked_by FROM ties WHERE owner = ? AND other IN ?`, user, group)
		return rows(q, func() (err error) {
			found[other], err = row.decode()
			return err
		}, &other, &row.follows, &row.mutes, &row.blocks, &row.blockedBy)
	})
}

// ScanRelations implements store.Relations.
func (s *Store) ScanRelations(ctx context.Context, cursor []byte) (relations []feed.Relation, next []byte, err error) {
	var key feed.RelationKey
	var row tieRow
	next, err = page(s.query(ctx, `SELECT owner, other, follows, mutes, blocks FROM ties`), cursor, 1000, func() error {
		tie, err := row.decode()
		for _, key.Kind = range []feed.Kind{feed.Follows, feed.Mutes, feed.Blocks} {
			if link := *tie.Of(key.Kind); link.Known() {
				relations = append(relations, feed.Relation{RelationKey: key, Link: link})
			}
		}
		return err
	}, &key.User, &key.Target, &row.follows, &row.mutes, &row.blocks)
	return relations, next, err
}

// PurgeRelations implements store.Relations.
func (s *Store) PurgeRelations(ctx context.Context, keys []feed.RelationKey) error {
	ties, lists := partitions[string]{}, partitions[bucketKey]{}
	remove := func(list store.List, bucket int16, member string) {
		lists.at(bucketKey{list, bucket}).add(len(member), `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ? AND slot = ?`,
			list.User, int8(list.Kind), bucket, slotOf(list.Kind, member))
	}
	for _, key := range keys {
		for _, side := range sides(key) {
			list := store.List{User: side.User, Kind: side.Kind}
			remove(list, home, side.Target)
			if splits(side.Kind) {
				remove(list, bucketOf(side.Target), side.Target)
			}
			if inTies(side.Kind) {
				ties.at(side.User).add(len(side.Target), `DELETE `+tieColumn(side.Kind)+` FROM ties WHERE owner = ? AND other = ?`, side.User, side.Target)
			}
		}
		if key.Kind == feed.Follows {
			remove(store.List{User: key.User, Kind: feed.Favorites}, home, key.Target)
		}
	}
	return s.write(ctx, append(ties.list(), lists.list()...)...)
}
