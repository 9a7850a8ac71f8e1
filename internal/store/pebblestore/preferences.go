package pebblestore

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/fanline/fanline/internal/domain"
)

func preferenceKey(k domain.PreferenceKey) []byte {
	return idKey(idKey(nil, preferenceSpace, k.User, ""), byte(k.Kind), k.List, k.Name)
}

func decodePreference(key, value []byte) (p domain.Preference, err error) {
	p.User, key = cutID(key[1:])
	p.Kind = domain.PreferenceKind(key[0])
	p.List, key = cutID(key[1:])
	p.Name = string(key)
	p.PreferenceState, err = domain.DecodePreferenceState(value)
	return p, err
}

// listedKey returns the key by which a member's erasure finds their place in a list, or nil for any other preference.
func listedKey(k domain.PreferenceKey) []byte {
	if k.Kind != domain.ListMembers {
		return nil
	}
	return append(idKey(nil, listedSpace, k.Name, ""), preferenceKey(k)...)
}

// Preferences implements store.Preferences.
func (s *Store) Preferences(_ context.Context, keys []domain.PreferenceKey) (states []domain.PreferenceState, err error) {
	states = make([]domain.PreferenceState, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		err = s.get(preferenceKey(keys[i]), func(value []byte) (err error) {
			states[i], err = domain.DecodePreferenceState(value)
			return err
		})
	}
	return states, err
}

// PreferencesIn implements store.Preferences.
func (s *Store) PreferencesIn(_ context.Context, group domain.PreferenceGroup) (all []domain.Preference, err error) {
	prefix := preferenceKey(domain.PreferenceKey{PreferenceGroup: group})
	err = s.walk(prefix, endOf(prefix), func(key, value []byte) (bool, error) {
		p, err := decodePreference(key, value)
		all = append(all, p)
		return true, err
	})
	return all, err
}

// PutPreferences implements store.Preferences.
func (s *Store) PutPreferences(ctx context.Context, preferences []domain.Preference) error {
	keys, stripes := make([]domain.PreferenceKey, len(preferences)), make([]int, len(preferences))
	for i, p := range preferences {
		keys[i], stripes[i] = p.PreferenceKey, s.locks.index(p.User, p.Name)
	}
	defer s.locks.lock(stripes...)()
	stored, err := s.Preferences(ctx, keys)
	if err != nil {
		return err
	}
	written := map[domain.PreferenceKey]domain.PreferenceState{}
	return s.write(pebble.Sync, func(b *pebble.Batch) (err error) {
		for i, p := range preferences {
			if p.Over(stored[i]) != domain.Applied || p.Over(written[p.PreferenceKey]) != domain.Applied {
				continue
			}
			written[p.PreferenceKey], err = p.PreferenceState, errors.Join(err, b.Set(preferenceKey(p.PreferenceKey), p.Append(nil), nil))
			if listed := listedKey(p.PreferenceKey); listed != nil {
				err = errors.Join(err, b.Set(listed, nil, nil))
			}
		}
		return err
	})
}

// ScanPreferences implements store.Preferences.
func (s *Store) ScanPreferences(_ context.Context, user string, cursor []byte) ([]domain.Preference, []byte, error) {
	from, to := []byte{preferenceSpace}, []byte{preferenceSpace + 1}
	if user != "" {
		from = idKey(nil, preferenceSpace, user, "")
		to = endOf(from)
	}
	return scanRange(s, from, to, cursor, scanPage, func(key, value []byte) (domain.Preference, bool, error) {
		p, err := decodePreference(key, value)
		return p, true, err
	})
}

// PurgePreferences implements store.Preferences.
func (s *Store) PurgePreferences(_ context.Context, keys []domain.PreferenceKey) error {
	return s.write(pebble.Sync, func(b *pebble.Batch) (err error) {
		for _, key := range keys {
			err = errors.Join(err, b.Delete(preferenceKey(key), nil))
			if listed := listedKey(key); listed != nil {
				err = errors.Join(err, b.Delete(listed, nil))
			}
		}
		return err
	})
}
