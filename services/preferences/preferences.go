// Package preferences turns calls and events about lists, their members, followed topics and markers into changes, reads
// them back, and is the outbox's handler of them.
package preferences

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/store"
)

// Store is what a Service needs of a database.
type Store interface {
	store.Preferences
	store.AccountReader
	Header(ctx context.Context, reader string) (domain.Header, error)
	MergeHeader(ctx context.Context, reader string, h domain.Header) error
}

// Service changes and reads preferences. Its callers check ids.
type Service struct {
	Store  Store
	Outbox *outbox.Outbox
	// IsNewer reports whether a cursor lies above another in a reader's timeline.
	IsNewer func(ctx context.Context, reader string, c, than domain.Cursor) (bool, error)
	// Signal wakes streams.
	Signal func(...domain.Subject)
}

// Get returns a preference's state. An erased account has none.
func (s *Service) Get(ctx context.Context, key domain.PreferenceKey) (domain.PreferenceState, error) {
	states, err := s.Store.Preferences(ctx, []domain.PreferenceKey{key})
	if err != nil {
		return domain.PreferenceState{}, fmt.Errorf("read a preference: %w", err)
	}
	found, err := s.holding(ctx, []domain.Preference{{PreferenceKey: key, PreferenceState: states[0]}})
	if len(found) == 0 {
		return domain.PreferenceState{}, err
	}
	return states[0], err
}

// In returns those of a group that hold, by name.
func (s *Service) In(ctx context.Context, group domain.PreferenceGroup) ([]domain.Preference, error) {
	if err := s.requireList(ctx, group); err != nil {
		return nil, err
	}
	all, err := s.Store.PreferencesIn(ctx, group)
	if err != nil {
		return nil, fmt.Errorf("read preferences: %w", err)
	}
	return s.holding(ctx, all)
}

// holding leaves out what is undone, or concerns an account whose erasure has not removed it yet.
func (s *Service) holding(ctx context.Context, all []domain.Preference) ([]domain.Preference, error) {
	all = slices.DeleteFunc(slices.Clone(all), func(p domain.Preference) bool { return !p.Active() })
	erased, err := store.ErasedAmong(ctx, s.Store, changesOf(all))
	return slices.DeleteFunc(all, func(p domain.Preference) bool {
		_, gone := erased.Of(domain.Change{Preference: &p})
		return gone
	}), err
}

func changesOf(all []domain.Preference) []domain.Change {
	changes := make([]domain.Change, len(all))
	for i := range all {
		changes[i].Preference = &all[i]
	}
	return changes
}

func (s *Service) requireList(ctx context.Context, group domain.PreferenceGroup) error {
	if group.Kind != domain.ListMembers {
		return nil
	}
	list, err := s.Get(ctx, domain.NewPreferenceKey(domain.Lists, group.User, group.List, "", ""))
	if err == nil && !list.Active() {
		err = domain.ListNotFound(group.User, group.List)
	}
	return err
}

// Set makes, undoes or moves a preference, and returns the winning state, which is the stored one if the version is older.
// A list that is deleted loses its members, and so does one that an event deleted, when it is made again.
func (s *Service) Set(ctx context.Context, next domain.Preference, version *int64) (domain.PreferenceState, error) {
	if !next.Undone {
		if err := s.requireList(ctx, next.PreferenceGroup); err != nil {
			return domain.PreferenceState{}, err
		}
	}
	plan, err := s.Plan(ctx, []domain.Change{{Preference: &next}})
	if err != nil {
		return domain.PreferenceState{}, err
	}
	stored := plan.states[next.PreferenceKey]
	if version != nil {
		next.Stamp = stored.Next(version, s.Outbox.Clock.Now())
	}
	switch outcome, err := plan.Order(ctx, &next, true); {
	case outcome == domain.OverLimit:
		return stored, TooMany(next.Kind)
	case err != nil, outcome == domain.Stale, outcome == domain.Duplicate && next.Kind == domain.Marker:
		return stored, err
	}
	if next.Kind == domain.Lists && stored.Undone && !next.Undone {
		if err := s.empty(ctx, next.PreferenceKey); err != nil {
			return stored, err
		}
	}
	results, err := s.Outbox.Commit(ctx, domain.Change{Preference: &next})
	switch {
	case err != nil:
		return stored, err
	case results[0].Outcome == domain.OfErased && !next.Undone: // there is nothing to undo, so undoing succeeds
		return stored, domain.AccountErased(results[0].Account.ID)
	case next.Kind == domain.Lists && results[0].Preference.Undone:
		err = s.empty(ctx, next.PreferenceKey)
	}
	return results[0].Preference, err
}

func (s *Service) empty(ctx context.Context, list domain.PreferenceKey) error {
	members, err := s.Store.PreferencesIn(ctx, domain.PreferenceGroup{Kind: domain.ListMembers, User: list.User, List: list.Name})
	if err != nil {
		return fmt.Errorf("read a list's members: %w", err)
	}
	members = slices.DeleteFunc(slices.Clone(members), func(p domain.Preference) bool { return !p.Active() })
	for i, m := range members {
		members[i].PreferenceState = domain.PreferenceState{Stamp: m.Next(nil, s.Outbox.Clock.Now()), Known: true, Undone: true}
	}
	_, err = s.Outbox.Commit(ctx, changesOf(members)...)
	return err
}

// TooMany is the refusal of one preference too many.
func TooMany(kind domain.PreferenceKind) error {
	limit, what := kind.Limit()
	return domain.InvalidField("TOO_MANY", "", fmt.Sprintf("the limit is %d %s; remove one first", limit, what))
}
