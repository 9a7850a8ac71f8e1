package api

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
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
	user := &fanlinev1.User{
		Id: id, KeepProbability: 1, Private: account.Private, Hidden: account.Hidden || account.Gone(),
		State: fanlinev1.User_ACTIVE + fanlinev1.User_State(account.State), Version: account.Version, UpdatedAt: timestamp(account.UpdatedAt),
	}
	if account.Gone() {
		return user, nil
	}
	count, err := s.Accounts.Count(ctx, id)
	if err != nil {
		return nil, err
	}
	user.FollowsCount, user.FollowersCount = count.Follows, count.Followers
	if user.KeepProbability, err = s.Timelines.Keep(ctx, id); err != nil {
		return nil, fmt.Errorf("read a keep probability: %w", err)
	}
	return user, nil
}
