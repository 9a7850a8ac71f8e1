package events

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/services/relations"
)

// Receive commits live events. One that has neither a version nor a time is stamped as a direct call would be,
// after the stored state and after the events before it in the call, so such events apply in the order of their arrival.
// The stamp is part of what is recorded, so a replay after a crash cannot overtake a later event.
func (s *Service) Receive(ctx context.Context, changes []domain.Change) ([]outbox.Result, error) {
	before, err := s.statesBefore(ctx, changes)
	if err != nil {
		return nil, err
	}
	repeats := make([]bool, len(changes))
	for i := range changes {
		repeats[i] = changes[i].Preference == nil && before.order(&changes[i], s.outbox.Clock.Now())
	}
	return s.commit(ctx, changes, repeats, true)
}

// Import commits events as history.
func (s *Service) Import(ctx context.Context, changes []domain.Change) ([]outbox.Result, error) {
	return s.commit(ctx, changes, make([]bool, len(changes)), false)
}

// commit leaves out the preferences that are past a limit or stale. A repeat that wins by its stamp alone is a duplicate.
func (s *Service) commit(ctx context.Context, changes []domain.Change, repeats []bool, live bool) ([]outbox.Result, error) {
	plan, err := s.preferences.Plan(ctx, changes)
	if err != nil {
		return nil, err
	}
	results, admitted, places := make([]outbox.Result, len(changes)), make([]domain.Change, 0, len(changes)), make([]int, 0, len(changes))
	for i, c := range changes {
		if c.Preference != nil {
			if results[i].Outcome, err = plan.Order(ctx, c.Preference, live); err != nil {
				return nil, err
			}
			repeats[i] = results[i].Outcome == domain.Duplicate
		}
		if results[i].Outcome != domain.OverLimit && results[i].Outcome != domain.Stale {
			admitted, places = append(admitted, c), append(places, i)
		}
	}
	var committed []outbox.Result
	if live {
		committed, err = s.outbox.Commit(ctx, admitted...)
	} else {
		committed, err = s.outbox.Import(ctx, admitted)
	}
	for i, result := range committed {
		if results[places[i]] = result; repeats[places[i]] && result.Outcome == domain.Applied {
			results[places[i]].Outcome = domain.Duplicate
		}
	}
	return results, err
}

// states holds the current state of the entities that a call's events name, so that each can be stamped after it.
type states struct {
	posts     map[domain.PostKey]*domain.Post
	accounts  map[string]domain.Account
	relations map[domain.RelationKey]domain.RelationState
}

// needsStamp reports whether a change has no stamp and must be given one. A delete or an erasure wins without one.
// A create gets none, so that a repeated create cannot overwrite a later edit.
func needsStamp(c domain.Change) bool {
	switch {
	case c.Post != nil:
		return c.Post.Stamp == domain.Stamp{} && !c.Post.Deleted && !c.Unstamped
	case c.Account != nil:
		return c.Account.Stamp == domain.Stamp{} && !c.Account.Gone()
	}
	return c.Relation.Stamp == domain.Stamp{}
}

func (s *Service) statesBefore(ctx context.Context, changes []domain.Change) (states, error) {
	var keys []domain.PostKey
	var ids []string
	var pairs []domain.Relation
	for _, c := range changes {
		switch {
		case c.Relation != nil:
			pairs = append(pairs, *c.Relation)
		case c.Preference != nil, !needsStamp(c):
		case c.Post != nil:
			keys = append(keys, c.Post.PostKey)
		default:
			ids = append(ids, c.Account.ID)
		}
	}
	before := states{map[domain.PostKey]*domain.Post{}, map[string]domain.Account{}, map[domain.RelationKey]domain.RelationState{}}
	posts, badPosts := s.store.Posts(ctx, keys)
	accounts, badAccounts := s.store.Accounts(ctx, ids)
	if err := cmp.Or(domain.Wrap("read posts", badPosts), domain.Wrap("read accounts", badAccounts), relations.ReadStates(ctx, s.store, pairs)); err != nil {
		return before, err
	}
	for i, post := range posts {
		before.posts[keys[i]] = post
	}
	for _, account := range accounts {
		before.accounts[account.ID] = account
	}
	for _, r := range pairs {
		before.relations[r.RelationKey] = r.RelationState
	}
	return before, nil
}

// order stamps a change if it needs that, and then reports whether it only repeats the state before it.
func (s states) order(c *domain.Change, now domain.Micros) (repeat bool) {
	stamp := needsStamp(*c)
	switch {
	case c.Relation != nil:
		state := s.relations[c.Relation.RelationKey]
		if c.Relation.Before, c.Existed = new(state), state.At(now).Active(); stamp {
			c.Relation.Stamp, repeat = state.Next(nil, now), c.Relation.Flags == state.Flags && c.Relation.Expires == state.Expires
		}
		if c.Relation.Over(state) == domain.Applied {
			s.relations[c.Relation.RelationKey] = c.Relation.RelationState
		}
	case c.Account != nil:
		account := s.accounts[c.Account.ID]
		if stamp {
			c.Account.Restamp(account.Next(nil, now))
		}
		merged, _ := domain.MergeAccount(account, *c.Account)
		s.accounts[c.Account.ID] = merged
		repeat = stamp && account.Stamp != domain.Stamp{} && merged.Private == account.Private && merged.Hidden == account.Hidden
	default:
		post, read := s.posts[c.Post.PostKey]
		if !read {
			return false
		}
		if stamp {
			c.Post.Restamp(cmp.Or(post, &domain.Post{}).NextStamp(nil, now))
		}
		merged, _ := domain.MergePost(post, *c, domain.RecordID{Time: now})
		s.posts[c.Post.PostKey] = merged
		repeat = stamp && post != nil && merged.CompareContent(post) == 0 && merged.Hidden == post.Hidden && merged.Visibility == post.Visibility && !post.Awaited
	}
	return repeat
}
