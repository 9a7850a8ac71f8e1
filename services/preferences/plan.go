package preferences

import (
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

// Plan is the state of the preferences that one call names, as its changes so far would leave them.
//
// Limits are checked here, before the changes are recorded. Calls that race can each take the last place, so reads do not
// count on a limit.
type Plan struct {
	*Service
	states map[domain.PreferenceKey]domain.PreferenceState
	active map[domain.PreferenceGroup]int
}

// Plan reads each group that the changes name.
func (s *Service) Plan(ctx context.Context, changes []domain.Change) (*Plan, error) {
	p := &Plan{s, map[domain.PreferenceKey]domain.PreferenceState{}, map[domain.PreferenceGroup]int{}}
	var groups []domain.PreferenceGroup
	for _, c := range changes {
		if c.Preference == nil {
			continue
		}
		if _, seen := p.active[c.Preference.PreferenceGroup]; !seen {
			groups, p.active[c.Preference.PreferenceGroup] = append(groups, c.Preference.PreferenceGroup), 0
		}
	}
	found := make([][]domain.Preference, len(groups))
	err := parallel.Each(ctx, 16, groups, func(ctx context.Context, i int, group domain.PreferenceGroup) (err error) {
		found[i], err = s.Store.PreferencesIn(ctx, group)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read preferences: %w", err)
	}
	for i, all := range found {
		p.active[groups[i]] = len(domain.ActiveNames(all))
		for _, stored := range all {
			p.states[stored.PreferenceKey] = stored.PreferenceState
		}
	}
	return p, nil
}

// Order says what the call's next change will do. If the change is live and has no stamp, Order gives it one that follows
// the state before it, and calls it a duplicate if it only repeats that. Such a marker is stale unless it is newer or rewinds.
func (p *Plan) Order(ctx context.Context, next *domain.Preference, live bool) (domain.Outcome, error) {
	before := p.states[next.PreferenceKey]
	same := false
	if live && next.Stamp == (domain.Stamp{}) {
		same = before.Known && before.Undone == next.Undone && before.Exclusive == next.Exclusive && before.Place == next.Place
		switch {
		case next.Kind != domain.Marker:
			next.Stamp = before.Next(nil, p.Outbox.Clock.Now())
		case same:
			next.PreferenceState = before
		case next.Rewind:
			next.PreferenceState = before.MovedTo(next.Place, true)
		default:
			if newer, err := p.IsNewer(ctx, next.User, next.Place, before.Place); err != nil || !newer {
				return domain.Stale, err
			}
			next.PreferenceState = before.MovedTo(next.Place, false)
		}
	}
	outcome := next.Over(before)
	if outcome != domain.Applied {
		return outcome, nil
	}
	switch limit, _ := next.Kind.Limit(); {
	case next.Active() && !before.Active() && p.active[next.PreferenceGroup] >= limit:
		return domain.OverLimit, nil
	case next.Active() && !before.Active():
		p.active[next.PreferenceGroup]++
	case !next.Active() && before.Active():
		p.active[next.PreferenceGroup]--
	}
	if p.states[next.PreferenceKey] = next.PreferenceState; same {
		return domain.Duplicate, nil
	}
	return outcome, nil
}
