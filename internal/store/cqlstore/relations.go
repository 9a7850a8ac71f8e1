package cqlstore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// A relation is stored in the user's partition of the table ties, where one query finds all that a page needs, and in a
// list of each side.

func columnOf(kind domain.Kind) string {
	return [...]string{domain.Follows: "follows", domain.Mutes: "mutes", domain.Blocks: "blocks", domain.BlockedBy: "blocked_by"}[kind]
}

// sides returns a relation as each account sees it.
func sides(key domain.RelationKey) [2]domain.RelationKey {
	return [...]domain.RelationKey{key, {Kind: key.Kind.Reverse(), User: key.Target, Target: key.User}}
}

func inRelationships(kind domain.Kind) bool { return new(domain.Relationship).Of(kind) != nil }

// PutRelations implements store.Relations. A duplicate is written again, because its first writer may have died
// half-way.
func (s *Store) PutRelations(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error) {
	stored, err := s.storedStates(ctx, relations)
	if err != nil {
		return nil, err
	}
	relationships := partitions[string]{}
	var members []listRow
	for i, r := range relations {
		if r.Over(stored[i]) == domain.Stale {
			continue
		}
		state := r.Append(nil)
		for _, side := range sides(r.RelationKey) {
			members = append(members, listRow{store.List{User: side.User, Kind: side.Kind}, side.Target, state})
			if inRelationships(side.Kind) {
				relationships.at(side.User).add(len(side.Target)+2*len(state),
					`UPDATE ties USING TIMESTAMP 1 SET `+columnOf(side.Kind)+` = ? WHERE owner = ? AND other = ?`, state, side.User, side.Target)
			}
		}
		if r.Favorite() || stored[i].Favorite() {
			members = append(members, listRow{store.List{User: r.User, Kind: domain.Favorites}, r.Target, state})
		}
	}
	return stored, s.putMembers(ctx, members, relationships.list())
}

func (s *Store) storedStates(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error) {
	byUser := map[string][]int{}
	stored := make([]domain.RelationState, len(relations))
	for i, r := range relations {
		if r.Before != nil {
			stored[i] = *r.Before
		} else {
			byUser[r.User] = append(byUser[r.User], i)
		}
	}
	return stored, parallel.Each(ctx, readers, slices.Collect(maps.Keys(byUser)), func(ctx context.Context, _ int, user string) error {
		targets := make([]string, len(byUser[user]))
		for j, i := range byUser[user] {
			targets[j] = relations[i].Target
		}
		relationships, err := s.Relationships(ctx, user, targets)
		for j := range relationships {
			i := byUser[user][j]
			stored[i] = *relationships[j].Of(relations[i].Kind)
		}
		return err
	})
}

// relationshipRow is a row of relationships as it is scanned.
type relationshipRow struct{ follows, mutes, blocks, blockedBy []byte }

func (r relationshipRow) decode() (relationship domain.Relationship, err error) {
	var errs [4]error
	relationship.Follow, errs[0] = domain.DecodeRelationState(r.follows)
	relationship.Mute, errs[1] = domain.DecodeRelationState(r.mutes)
	relationship.Block, errs[2] = domain.DecodeRelationState(r.blocks)
	relationship.BlockedBy, errs[3] = domain.DecodeRelationState(r.blockedBy)
	return relationship, errors.Join(errs[:]...)
}

// Relationships implements store.Relations.
func (s *Store) Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error) {
	return lookUpRows(ctx, others, func(ctx context.Context, group []string, found map[string]domain.Relationship) error {
		var other string
		var row relationshipRow
		q := s.query(ctx, `SELECT other, follows, mutes, blocks, blocked_by FROM ties WHERE owner = ? AND other IN ?`, user, group)
		return rows(q, func() (err error) {
			found[other], err = row.decode()
			return err
		}, &other, &row.follows, &row.mutes, &row.blocks, &row.blockedBy)
	})
}

// ScanRelations implements store.Relations.
func (s *Store) ScanRelations(ctx context.Context, cursor []byte) (relations []domain.Relation, next []byte, err error) {
	var key domain.RelationKey
	var row relationshipRow
	next, err = page(s.query(ctx, `SELECT owner, other, follows, mutes, blocks FROM ties`), cursor, 1000, func() error {
		relationship, err := row.decode()
		for _, sides := range domain.RelationKinds() {
			key.Kind = sides[0]
			if state := *relationship.Of(key.Kind); state.Known() {
				relations = append(relations, domain.Relation{RelationKey: key, RelationState: state})
			}
		}
		return err
	}, &key.User, &key.Target, &row.follows, &row.mutes, &row.blocks)
	return relations, next, err
}

// PurgeRelations implements store.Relations.
func (s *Store) PurgeRelations(ctx context.Context, keys []domain.RelationKey) error {
	relationships, lists := partitions[string]{}, partitions[bucketKey]{}
	remove := func(list store.List, bucket int16, member string) {
		lists.at(bucketKey{list, bucket}).add(len(member), `DELETE FROM lists WHERE owner = ? AND kind = ? AND bucket = ? AND slot = ?`,
			list.User, int8(list.Kind), bucket, slotOf(list.Kind, member))
	}
	for _, key := range keys {
		for _, side := range sides(key) {
			list := store.List{User: side.User, Kind: side.Kind}
			remove(list, head, side.Target)
			if splits(side.Kind) {
				remove(list, bucketOf(side.Target), side.Target)
			}
			if inRelationships(side.Kind) {
				relationships.at(side.User).add(len(side.Target), `DELETE `+columnOf(side.Kind)+` FROM ties WHERE owner = ? AND other = ?`, side.User, side.Target)
			}
		}
		if key.Kind == domain.Follows {
			remove(store.List{User: key.User, Kind: domain.Favorites}, head, key.Target)
		}
	}
	return s.write(ctx, append(relationships.list(), lists.list()...)...)
}
