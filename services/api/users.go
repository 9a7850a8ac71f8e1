package api

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/accounts"
)

func (s *service) GetUser(ctx context.Context, r *fanlinev1.GetUserRequest) (*fanlinev1.User, error) {
	return s.user(ctx, r.GetUser(), 0, func() (domain.Account, error) { return s.Accounts.Account(ctx, r.GetUser()) })
}

func (s *service) UpdateUser(ctx context.Context, r *fanlinev1.UpdateUserRequest) (*fanlinev1.User, error) {
	return s.user(ctx, r.GetUser(), r.GetVersion(), func() (domain.Account, error) {
		return s.Accounts.Update(ctx, r.GetUser(), accounts.Patch{Private: r.Private, Hidden: r.Hidden, Version: r.Version})
	})
}

func (s *service) EraseUser(ctx context.Context, r *fanlinev1.EraseUserRequest) (*fanlinev1.User, error) {
	return s.user(ctx, r.GetUser(), r.GetVersion(), func() (domain.Account, error) { return s.Accounts.Erase(ctx, r.GetUser(), r.Version) })
}

// user checks a request, gets its account, and adds the counts.
func (s *service) user(ctx context.Context, id string, version int64, get func() (domain.Account, error)) (*fanlinev1.User, error) {
	if err := cmp.Or(domain.CheckID("user", id), checkVersion(version)); err != nil {
		return nil, err
	}
	account, err := get()
	if err != nil {
		return nil, err
	}
	users, err := s.users(ctx, []domain.Account{account})
	if err != nil {
		return nil, err
	}
	return users[0], nil
}

func (s *service) users(ctx context.Context, all []domain.Account) ([]*fanlinev1.User, error) {
	users, ids := make([]*fanlinev1.User, len(all)), make([]string, len(all))
	for i, account := range all {
		ids[i], users[i] = account.ID, &fanlinev1.User{
			Id: account.ID, KeepProbability: 1, Private: account.Private, Hidden: account.Hidden || account.Gone(),
			State: fanlinev1.User_ACTIVE + fanlinev1.User_State(account.State), Version: account.Version, UpdatedAt: timestamp(account.UpdatedAt),
		}
	}
	counts, err := s.Accounts.Counts(ctx, ids)
	if err != nil {
		return nil, err
	}
	return users, parallel.Each(ctx, 32, users, func(ctx context.Context, i int, user *fanlinev1.User) (err error) {
		if !all[i].Gone() {
			user.FollowsCount, user.FollowersCount = counts[i].Follows, counts[i].Followers
			user.KeepProbability, err = s.Timelines.Keep(ctx, ids[i])
		}
		return domain.Wrap("read a keep probability", err)
	})
}
