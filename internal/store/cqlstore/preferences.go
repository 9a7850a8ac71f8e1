package cqlstore

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

// A user's preferences are one partition. The table listed holds each member's places, for their erasure, in buckets,
// since a large account is in many lists.
const listedBuckets = 16

func listedBucket(owner string) int8 { return int8(xxhash.Sum64String(owner) % listedBuckets) }

const (
	selectPreferences = `SELECT owner, kind, list_id, name, state FROM preferences`
	preferenceIs      = ` WHERE owner = ? AND kind = ? AND list_id = ? AND name = ?`
	deleteListed      = `DELETE FROM listed WHERE member = ? AND bucket = ? AND owner = ? AND list_id = ?`
)

// preferenceRows gathers the rows of selectPreferences.
type preferenceRows struct {
	all   []domain.Preference
	row   domain.Preference
	state []byte
}

func (r *preferenceRows) columns() []any {
	return []any{&r.row.User, (*uint8)(&r.row.Kind), &r.row.List, &r.row.Name, &r.state}
}

func (r *preferenceRows) add() (err error) {
	r.row.PreferenceState, err = domain.DecodePreferenceState(r.state)
	r.all = append(r.all, r.row)
	return err
}

// Preferences implements store.Preferences.
func (s *Store) Preferences(ctx context.Context, keys []domain.PreferenceKey) ([]domain.PreferenceState, error) {
	return lookUp(ctx, keys, func(ctx context.Context, k domain.PreferenceKey) (domain.PreferenceState, error) {
		var found preferenceRows
		err := rows(s.query(ctx, selectPreferences+preferenceIs, k.User, int8(k.Kind), k.List, k.Name), found.add, found.columns()...)
		return found.row.PreferenceState, err
	})
}

// PreferencesIn implements store.Preferences.
func (s *Store) PreferencesIn(ctx context.Context, g domain.PreferenceGroup) ([]domain.Preference, error) {
	var found preferenceRows
	err := rows(s.query(ctx, selectPreferences+` WHERE owner = ? AND kind = ? AND list_id = ?`, g.User, int8(g.Kind), g.List), found.add, found.columns()...)
	return found.all, err
}

// ScanPreferences implements store.Preferences.
func (s *Store) ScanPreferences(ctx context.Context, user string, cursor []byte) ([]domain.Preference, []byte, error) {
	stmt, args := selectPreferences, []any(nil)
	if user != "" {
		stmt, args = stmt+` WHERE owner = ?`, []any{user}
	}
	var found preferenceRows
	next, err := page(s.query(ctx, stmt, args...), cursor, 1000, found.add, found.columns()...)
	return found.all, next, err
}

// PutPreferences implements store.Preferences. A member's place is noted first, so that their erasure cannot miss it.
func (s *Store) PutPreferences(ctx context.Context, preferences []domain.Preference) error {
	var listed []partition
	own := partitions[string]{}
	for _, p := range preferences {
		own.at(p.User).add(p.Bytes(), `UPDATE preferences USING TIMESTAMP 1 SET state = ?`+preferenceIs, p.Append(nil), p.User, int8(p.Kind), p.List, p.Name)
		if p.Kind == domain.ListMembers {
			var place partition
			place.add(p.Bytes(), `INSERT INTO listed (member, bucket, owner, list_id) VALUES (?, ?, ?, ?) USING TIMESTAMP 1`, p.Name, listedBucket(p.User), p.User, p.List)
			listed = append(listed, place)
		}
	}
	if err := s.write(ctx, listed...); err != nil {
		return err
	}
	return s.write(ctx, own.list()...)
}

// PurgePreferences implements store.Preferences.
func (s *Store) PurgePreferences(ctx context.Context, keys []domain.PreferenceKey) error {
	all := make([]partition, 2*len(keys))
	for i, k := range keys {
		size := len(k.User) + len(k.List) + len(k.Name)
		all[2*i].add(size, `DELETE FROM preferences`+preferenceIs, k.User, int8(k.Kind), k.List, k.Name)
		if k.Kind == domain.ListMembers {
			all[2*i+1].add(size, deleteListed, k.Name, listedBucket(k.User), k.User, k.List)
		}
	}
	return s.write(ctx, all...)
}

// purgePreferencesOf removes an account's preferences, and its places in others' lists.
func (s *Store) purgePreferencesOf(ctx context.Context, id string) error {
	err := parallel.Each(ctx, readers, make([]struct{}, listedBuckets), func(ctx context.Context, bucket int, _ struct{}) error {
		var owner, list string
		return s.purgeRows(ctx, s.query(ctx, `SELECT owner, list_id FROM listed WHERE member = ? AND bucket = ?`, id, int8(bucket)), func(p *partition) {
			p.add(len(owner)+len(list)+len(id), `DELETE FROM preferences`+preferenceIs, owner, int8(domain.ListMembers), list, id)
		}, func(p *partition) { p.add(0, `DELETE FROM listed WHERE member = ? AND bucket = ?`, id, int8(bucket)) }, &owner, &list)
	})
	if err != nil {
		return err
	}
	var own preferenceRows
	return s.purgeRows(ctx, s.query(ctx, selectPreferences+` WHERE owner = ?`, id), func(p *partition) {
		if own.row.Kind == domain.ListMembers {
			p.add(own.row.Bytes(), deleteListed, own.row.Name, listedBucket(id), id, own.row.List)
		}
	}, func(p *partition) { p.add(0, `DELETE FROM preferences WHERE owner = ?`, id) }, own.columns()...)
}
