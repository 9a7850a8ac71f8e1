// Package relations turns direct calls about follows, mutes and blocks into changes, lists them, and is the outbox's
// handler of them.
package relations

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
)

// listRounds bounds the reads that refill one page of a list.
const listRounds = 10

// Reader reads what lies between accounts.
type Reader interface {
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
}

// Store is what a Service needs of a database.
type Store interface {
	Reader
	store.ListReader
	store.AccountReader
	Info() store.Info
}

// Service changes and reads relations. Its callers check ids.
type Service struct {
	store  Store
	outbox *outbox.Outbox
	tokens token.Sealer[string]
}

// New returns a service.
func New(s Store, o *outbox.Outbox) *Service {
	return &Service{store: s, outbox: o, tokens: token.NewSealer[string](s.Info().Secret, "list")}
}

// Between is both directions between two accounts.
type Between struct{ Forward, Backward domain.Relationship }

// Between returns what lies between the first account and each of the others. Nothing does once either is erased.
func (s *Service) Between(ctx context.Context, accounts []domain.Account) ([]Between, error) {
	targets := make([]string, len(accounts)-1)
	for i := range targets {
		targets[i] = accounts[i+1].ID
	}
	all, err := s.stored(ctx, accounts[0].ID, targets)
	for i := range all {
		if all[i] = all[i].at(s.outbox.Clock.Now()); accounts[0].Gone() || accounts[i+1].Gone() {
			all[i] = Between{}
		}
	}
	return all, err
}

func (b Between) at(now domain.Micros) Between {
	b.Forward.Mute, b.Backward.Mute = b.Forward.Mute.At(now), b.Backward.Mute.At(now)
	return b
}

func (s *Service) stored(ctx context.Context, user string, targets []string) ([]Between, error) {
	forward, err := s.store.Relationships(ctx, user, targets)
	if err != nil {
		return nil, fmt.Errorf("read relations: %w", err)
	}
	all := make([]Between, len(targets))
	return all, parallel.Each(ctx, atOnce, targets, func(ctx context.Context, i int, target string) error {
		backward, err := s.store.Relationships(ctx, target, []string{user})
		if err == nil {
			all[i] = Between{forward[i], backward[0]}
		}
		return domain.Wrap("read a relation", err)
	})
}

// Wanted is the whole new state of a relation.
type Wanted struct {
	Active, Favorite, HideReposts bool
	Expires                       domain.Micros // of a timed mute
	Version                       *int64
}

// Set makes or undoes a relation and returns the winning state, which is the stored one if the version is older.
func (s *Service) Set(ctx context.Context, key domain.RelationKey, state Wanted) (Between, error) {
	found, err := s.stored(ctx, key.User, []string{key.Target})
	if err != nil {
		return Between{}, err
	}
	between, now := found[0], s.outbox.Clock.Now()
	stored := between.Forward.Of(key.Kind)
	next := domain.NewRelationState(key.Kind, stored.Next(state.Version, now), state.Active, state.Favorite, state.HideReposts).Until(state.Expires)
	relation := &domain.Relation{RelationKey: key, RelationState: next, Before: new(*stored)}
	results, err := s.outbox.Commit(ctx, domain.Change{Relation: relation, Existed: stored.At(now).Active()})
	switch {
	case err != nil:
		return between, err
	case results[0].Outcome == domain.OfErased && state.Active:
		return Between{}, domain.AccountErased(results[0].Account.ID)
	case results[0].Outcome == domain.OfErased: // there is nothing to undo, so undoing succeeds
		return Between{}, nil
	}
	*stored = results[0].Relation
	return between.at(now), nil
}

// List returns a page of one of an account's lists, and the next page's token.
func (s *Service) List(ctx context.Context, list store.List, size int, pageToken string) ([]string, string, error) {
	scope := []string{list.User, strconv.Itoa(int(list.Kind))}
	after, err := s.tokens.Open(pageToken, scope...)
	if err != nil {
		return nil, "", err
	}
	if present, err := s.withoutErased(ctx, []string{list.User}); len(present) == 0 {
		return nil, "", err
	}
	var ids []string
	for round, asked := 0, size+1; round < listRounds; round, asked = round+1, min(2*asked, 2000) {
		members, err := s.store.Members(ctx, list, store.AllRanges, after, asked)
		if err != nil {
			return nil, "", fmt.Errorf("read a list: %w", err)
		}
		now := s.outbox.Clock.Now()
		ended := func(m store.Member) bool { return !m.At(now).Active() }
		present, err := s.withoutErased(ctx, store.ActiveIDs(slices.DeleteFunc(slices.Clone(members), ended)))
		if err != nil {
			return nil, "", err
		}
		if ids = append(ids, present...); len(ids) > size {
			ids, after = ids[:size], ids[size-1]
			break
		}
		if len(members) < asked {
			return ids, "", nil
		}
		after = members[len(members)-1].ID
	}
	next, err := s.tokens.Seal(after, scope...)
	return ids, next, err
}

func (s *Service) withoutErased(ctx context.Context, ids []string) ([]string, error) {
	accounts, err := s.store.Accounts(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read accounts: %w", err)
	}
	var present []string
	for _, account := range accounts {
		if !account.Gone() {
			present = append(present, account.ID)
		}
	}
	return present, nil
}

// ReadStates fills in the stored state of each relation.
func ReadStates(ctx context.Context, s Reader, relations []domain.Relation) error {
	if len(relations) == 0 {
		return nil
	}
	return domain.Wrap("read relations", parallel.Each(ctx, atOnce, relations, func(ctx context.Context, i int, r domain.Relation) error {
		relationships, err := s.Relationships(ctx, r.User, []string{r.Target})
		if err == nil {
			relations[i].RelationState = *relationships[0].Of(r.Kind)
		}
		return err
	}))
}
