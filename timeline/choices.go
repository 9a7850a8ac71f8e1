package timeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// choicesKey names one of a reader's lists, or with no list, their home timeline.
type choicesKey struct{ reader, list string }

// choices is what a reader's preferences say of one timeline. It holds while their header's counter stands, so a change
// shows at once on every process, and a page reads no preference.
type choices struct {
	counter int64
	exists  bool
	// members are a list's, or for the home timeline those of all exclusive lists. Both slices are sorted.
	members, topics []string
}

func newChoices(bytes uint64) *otter.Cache[choicesKey, *choices] {
	return otter.Must(&otter.Options[choicesKey, *choices]{MaximumWeight: bytes, Weigher: func(key choicesKey, c *choices) uint32 {
		n := 300 + len(key.reader) + len(key.list)
		for _, id := range slices.Concat(c.members, c.topics) {
			n += 24 + len(id)
		}
		return uint32(n)
	}})
}

// choose returns the choices of a reader whose window has just been read.
func (r *request) choose(ctx context.Context, list string, rows store.Window) (*choices, error) {
	r.facts.ownUnchanged = !rows.Damaged && !rows.Degraded && !r.editedLately(rows.Header)
	if rows.Preferences == 0 && !rows.Damaged {
		return &choices{}, nil
	}
	key := choicesKey{r.facts.viewer, list}
	if known, found := r.choices.GetIfPresent(key); found && known.counter == rows.Preferences && !rows.Damaged {
		return known, nil
	}
	c := &choices{counter: rows.Preferences}
	if err := c.load(ctx, r.store, key); err != nil {
		return nil, fmt.Errorf("read a reader's preferences: %w", err)
	}
	r.choices.Set(choicesKey{strings.Clone(key.reader), strings.Clone(key.list)}, c)
	return c, nil
}

// chooseList returns one of the viewer's lists. An embedded store gives its members sooner than the header that says whether
// they have changed, which it must merge with the window's new rows.
func (r *request) chooseList(ctx context.Context, list string) (*choices, error) {
	if !r.shared {
		c := new(choices)
		return c, domain.Wrap("read a list", c.load(ctx, r.store, choicesKey{r.facts.viewer, list}))
	}
	rows, err := r.peek(ctx)
	if r.degraded = rows.Degraded; err != nil {
		return nil, err
	}
	return r.choose(ctx, list, rows)
}

func (c *choices) load(ctx context.Context, s Store, key choicesKey) error {
	lists, err := s.PreferencesIn(ctx, domain.PreferenceGroup{Kind: domain.Lists, User: key.reader})
	if err != nil {
		return err
	}
	for _, list := range lists {
		if !list.Active() || list.Name != key.list && (key.list != "" || !list.Exclusive) {
			continue
		}
		members, err := s.PreferencesIn(ctx, domain.PreferenceGroup{Kind: domain.ListMembers, User: key.reader, List: list.Name})
		if err != nil {
			return err
		}
		c.exists, c.members = true, append(c.members, domain.ActiveNames(members)...)
	}
	slices.Sort(c.members)
	if c.members = slices.Compact(c.members); key.list != "" {
		return nil
	}
	topics, err := s.PreferencesIn(ctx, domain.PreferenceGroup{Kind: domain.FollowedTopics, User: key.reader})
	c.topics = domain.ActiveNames(topics)
	return err
}

// peek reads the viewer's header, which does not count as a read of their timeline.
func (r *request) peek(ctx context.Context) (store.Window, error) {
	rows, err := r.store.Window(ctx, r.facts.viewer, domain.Since(0), 1)
	return rows, domain.Wrap("read a timeline", err)
}

// applyChoices gives a home timeline the rules that its reader has chosen.
func (r *request) applyChoices(ctx context.Context, rows store.Window) error {
	c, err := r.choose(ctx, "", rows)
	if err == nil {
		r.rules.exclusive, r.rules.topics = c.members, c.topics
	}
	return err
}

// checkInHome checks posts by the rules of a home timeline, without reading that.
func (r *request) checkInHome(ctx context.Context, keys ...domain.PostKey) ([]Item, []Verdict, error) {
	rows, err := r.peek(ctx)
	if err == nil {
		err = r.applyChoices(ctx, rows)
	}
	if err != nil {
		return nil, nil, err
	}
	return r.facts.checkAll(ctx, keys, &r.rules)
}
