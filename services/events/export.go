package events

import (
	"context"
	"fmt"
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// exportPlace is a stage of an export and a position in it.
type exportPlace struct {
	Stage  int          `cbor:"1,keyasint,omitempty"`
	Cursor []byte       `cbor:"2,keyasint,omitempty"`
	Before domain.Entry `cbor:"3,keyasint,omitzero"`
}

// stage returns a page of one kind of fact, and moves at past it. It reports whether the stage has more.
type stage func(ctx context.Context, at *exportPlace) (changes []domain.Change, more bool, err error)

// Export returns a page of all facts, or of one account's own. It is no snapshot: a fact that changes meanwhile is
// exported in one of its states.
func (s *Service) Export(ctx context.Context, user, pageToken string) (Page, error) {
	at, err := s.exports.Open(pageToken, user)
	if err != nil {
		return Page{}, err
	}
	stages := []stage{
		scanning(s.store.ScanAccounts, func(a domain.Account) domain.Change { return domain.Change{Account: &a} }),
		scanning(s.store.ScanRelations, func(r domain.Relation) domain.Change { return domain.Change{Relation: &r} }),
		scanning(s.store.ScanPosts, created),
	}
	if user != "" {
		stages = []stage{s.flagsOf(user)}
		for _, sides := range domain.RelationKinds() {
			stages = append(stages, s.listOf(user, sides[0]))
		}
		stages = append(stages, s.postsOf(user))
	}
	stages = append(stages, scanning(func(ctx context.Context, cursor []byte) ([]domain.Preference, []byte, error) {
		return s.store.ScanPreferences(ctx, user, cursor)
	}, func(p domain.Preference) domain.Change { return domain.Change{Preference: &p} }))
	changes, more, err := stages[at.Stage](ctx, &at)
	if err != nil {
		return Page{}, fmt.Errorf("export: %w", err)
	}
	if !more {
		at = exportPlace{Stage: at.Stage + 1}
	}
	changes = slices.DeleteFunc(changes, func(c domain.Change) bool { return c.Post != nil && c.Post.Awaited })
	page := Page{Events: make([]Event, len(changes))}
	for i, change := range changes {
		page.Events[i].Change = change
	}
	if page.Events, err = s.withoutErased(ctx, page.Events); err == nil && at.Stage < len(stages) {
		page.Next, err = s.exports.Seal(at, user)
	}
	return page, err
}

func created(p *domain.Post) domain.Change { return domain.Change{Post: p, Create: true} }

func scanning[T any](scan func(context.Context, []byte) ([]T, []byte, error), change func(T) domain.Change) stage {
	return func(ctx context.Context, at *exportPlace) (changes []domain.Change, more bool, err error) {
		var found []T
		found, at.Cursor, err = scan(ctx, at.Cursor)
		for _, fact := range found {
			changes = append(changes, change(fact))
		}
		return changes, len(at.Cursor) > 0, err
	}
}

func (s *Service) flagsOf(user string) stage {
	return func(ctx context.Context, _ *exportPlace) ([]domain.Change, bool, error) {
		accounts, err := s.store.Accounts(ctx, []string{user})
		if err != nil || accounts[0] == (domain.Account{ID: user}) {
			return nil, false, err
		}
		return []domain.Change{{Account: &accounts[0]}}, false, nil
	}
}

func (s *Service) listOf(user string, kind domain.Kind) stage {
	const size = 1000
	return func(ctx context.Context, at *exportPlace) (changes []domain.Change, more bool, err error) {
		members, err := s.store.Members(ctx, store.List{User: user, Kind: kind}, store.AllRanges, string(at.Cursor), size)
		for _, m := range members {
			key := domain.RelationKey{Kind: kind, User: user, Target: m.ID}
			changes, at.Cursor = append(changes, domain.Change{Relation: &domain.Relation{RelationKey: key, RelationState: m.RelationState}}), []byte(m.ID)
		}
		return changes, len(members) == size, err
	}
}

func (s *Service) postsOf(user string) stage {
	const size = 100
	return func(ctx context.Context, at *exportPlace) (changes []domain.Change, more bool, err error) {
		span := domain.Since(0)
		if at.Before.Time != 0 {
			span = span.Below(at.Before)
		}
		feeds, err := s.store.Feeds(ctx, []string{user}, span, size)
		if err != nil {
			return nil, false, err
		}
		var keys []domain.PostKey
		for _, at.Before = range domain.EntriesOf(feeds[0]) {
			keys = append(keys, at.Before.PostKey)
		}
		posts, err := s.store.Posts(ctx, keys)
		for _, post := range posts {
			if post != nil {
				changes = append(changes, created(post))
			}
		}
		return changes, len(keys) == size, err
	}
}
