// Package relations turns direct calls about follows, mutes, blocks and accounts into changes, and lists them.
package relations

import (
	"context"
	"fmt"
	"strconv"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
	"github.com/fanline/fanline/services/changes"
)

// listRounds bounds the reads that refill one page of a list.
const listRounds = 10

// Service changes and reads relations and accounts. Its callers check ids.
type Service struct {
	store  store.Store
	log    *changes.Log
	tokens token.Sealer[string]
}

// New returns a service.
func New(s store.Store, log *changes.Log) *Service {
	return &Service{store: s, log: log, tokens: token.NewSealer[string](s.Info().Secret, "list")}
}

// Between is both directions between two accounts.
type Between struct{ Forward, Backward feed.Tie }

// Between returns what lies between user and target. Nothing does once either is erased.
func (s *Service) Between(ctx context.Context, user, target string) (Between, error) {
	forward, err := s.store.Ties(ctx, user, []string{target})
	if err != nil {
		return Between{}, fmt.Errorf("read a relation: %w", err)
	}
	backward, err := s.store.Ties(ctx, target, []string{user})
	if err != nil {
		return Between{}, fmt.Errorf("read a relation: %w", err)
	}
	present, err := s.withoutErased(ctx, []string{user, target})
	if len(present) < 2 {
		return Between{}, err
	}
	return Between{forward[0], backward[0]}, nil
}

// State is the whole new state of a relation.
type State struct {
	Active, Favorite, HideReposts bool
	Version                       *int64
}

// Set makes or undoes a relation and returns the winning state, which is the stored one if the version is older.
func (s *Service) Set(ctx context.Context, key feed.RelationKey, state State) (Between, error) {
	between, err := s.Between(ctx, key.User, key.Target)
	if err != nil {
		return between, err
	}
	link := between.Forward.Of(key.Kind)
	next := feed.NewLink(key.Kind, link.Next(state.Version, s.log.Now()), state.Active, state.Favorite, state.HideReposts)
	results, err := s.log.Commit(ctx, feed.Change{Relation: &feed.Relation{RelationKey: key, Link: next}, Existed: link.Active()})
	switch {
	case err != nil:
		return between, err
	case results[0].Outcome == feed.OfErased && state.Active: // there is nothing to undo, so undoing succeeds
		return between, feed.AccountErased(results[0].Account.ID)
	}
	*link = results[0].Link
	return between, nil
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
		present, err := s.withoutErased(ctx, store.ActiveIDs(members))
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
