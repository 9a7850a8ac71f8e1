package store

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// Preferences holds readers' lists, the members of those, followed topics and markers.
type Preferences interface {
	PreferenceReader
	// PutPreferences merges preferences.
	PutPreferences(ctx context.Context, preferences []domain.Preference) error
	// ScanPreferences pages, as Posts.ScanPosts does, through one user's preferences, or everyone's if user is empty.
	ScanPreferences(ctx context.Context, user string, cursor []byte) ([]domain.Preference, []byte, error)
	// PurgePreferences removes preferences of an erased account without trace.
	PurgePreferences(ctx context.Context, keys []domain.PreferenceKey) error
}

// PreferenceReader is the part of Preferences that reads them by name.
type PreferenceReader interface {
	// Preferences returns a state for every key, stored or not.
	Preferences(ctx context.Context, keys []domain.PreferenceKey) ([]domain.PreferenceState, error)
	// PreferencesIn returns all of a group in order of name, undone ones too.
	PreferencesIn(ctx context.Context, group domain.PreferenceGroup) ([]domain.Preference, error)
}
