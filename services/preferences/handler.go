package preferences

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
)

// Apply implements outbox.Handler.
func (s *Service) Apply(ctx context.Context, steps []outbox.Step, history bool) error {
	all, keys := make([]domain.Preference, len(steps)), make([]domain.PreferenceKey, len(steps))
	for i, step := range steps {
		all[i], keys[i] = *step.Preference, step.Preference.PreferenceKey
	}
	stored, err := s.Store.Preferences(ctx, keys)
	if err == nil {
		err = s.Store.PutPreferences(ctx, all)
	}
	if err != nil {
		return fmt.Errorf("store preferences: %w", err)
	}
	states := map[domain.PreferenceKey]domain.PreferenceState{}
	var readers []string
	for i, step := range steps {
		state := cmp.Or(states[keys[i]], stored[i])
		if step.Result.Outcome = step.Preference.Over(state); step.Result.Outcome == domain.Applied {
			state = step.Preference.PreferenceState
		}
		if states[keys[i]], step.Result.Preference = state, state; !history {
			step.Result.Brief = new(step.Preference.Mention())
		}
		if keys[i].Kind != domain.Marker {
			readers = append(readers, keys[i].User)
		}
	}
	slices.Sort(readers)
	return domain.Wrap("mark a timeline's preferences", parallel.Each(ctx, 16, slices.Compact(readers), s.changed))
}

// changed has every process read a reader's preferences again. Two changes may both write the same count, but whoever reads
// it does so after both were stored.
func (s *Service) changed(ctx context.Context, _ int, reader string) error {
	header, err := s.Store.Header(ctx, reader)
	if err == nil {
		err = s.Store.MergeHeader(ctx, reader, domain.Header{Preferences: header.Preferences + 1})
	}
	s.Signal(domain.SubjectOf(domain.OwnChoices, reader))
	return err
}

// FollowUp implements outbox.Handler. Lists and topics are merged as they are read, so nothing follows.
func (*Service) FollowUp(context.Context, *outbox.Job, []domain.Change) error { return nil }

// Purge implements outbox.Handler.
func (s *Service) Purge(ctx context.Context, changes []domain.Change) error {
	keys := make([]domain.PreferenceKey, len(changes))
	for i, c := range changes {
		keys[i] = c.Preference.PreferenceKey
	}
	return domain.Wrap("purge preferences", s.Store.PurgePreferences(ctx, keys))
}
