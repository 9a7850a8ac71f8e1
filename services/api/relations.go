package api

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/relations"
)

type pairRequest interface {
	GetUser() string
	GetTarget() string
}

func (s *service) set(ctx context.Context, r pairRequest, kind domain.Kind, state relations.Wanted) (*fanlinev1.Relation, error) {
	key := domain.RelationKey{Kind: kind, User: r.GetUser(), Target: r.GetTarget()}
	if err := cmp.Or(key.Check(""), checkVersion(*cmp.Or(state.Version, new(int64)))); err != nil {
		return nil, err
	}
	if timed, ok := r.(*fanlinev1.RelationRequest); ok && timed.GetExpiresAt() != nil && state.Expires == 0 {
		return nil, domain.InvalidField("UNKNOWN_FIELD", "expiresAt", "is only for making a mute")
	}
	between, err := s.Relations.Set(ctx, key, state)
	return relationOf(key.User, key.Target, between), err
}

func relationOf(user, target string, b relations.Between) *fanlinev1.Relation {
	return &fanlinev1.Relation{
		User: user, Target: target, MuteExpiresAt: timestamp(b.Forward.Mute.Expires),
		Following: b.Forward.Follow.Active(), Favorite: b.Forward.Follow.Favorite(), HideReposts: b.Forward.Follow.HideReposts(),
		Muting: b.Forward.Mute.Active(), Blocking: b.Forward.Block.Active(),
		FollowedBy: b.Backward.Follow.Active(), MutedBy: b.Backward.Mute.Active(), BlockedBy: b.Backward.Block.Active(),
	}
}

func (s *service) Follow(ctx context.Context, r *fanlinev1.FollowRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, domain.Follows, relations.Wanted{Active: true, Favorite: r.GetFavorite(), HideReposts: r.GetHideReposts(), Version: r.Version})
}

func (s *service) Unfollow(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, domain.Follows, relations.Wanted{Version: r.Version})
}

func (s *service) Mute(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	expires, err := microsOf("expiresAt", r.GetExpiresAt())
	if err != nil {
		return nil, err
	}
	return s.set(ctx, r, domain.Mutes, relations.Wanted{Active: true, Expires: expires, Version: r.Version})
}

func (s *service) Unmute(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, domain.Mutes, relations.Wanted{Version: r.Version})
}

func (s *service) Block(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, domain.Blocks, relations.Wanted{Active: true, Version: r.Version})
}

func (s *service) Unblock(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, domain.Blocks, relations.Wanted{Version: r.Version})
}

func (s *service) GetRelation(ctx context.Context, r *fanlinev1.GetRelationRequest) (*fanlinev1.Relation, error) {
	if err := cmp.Or(domain.CheckID("user", r.GetUser()), domain.CheckID("target", r.GetTarget())); err != nil {
		return nil, err
	}
	found, err := s.relations(ctx, r.GetUser(), []string{r.GetTarget()})
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (s *service) relations(ctx context.Context, user string, targets []string) ([]*fanlinev1.Relation, error) {
	accounts, err := s.Timelines.Accounts(ctx, append([]string{user}, targets...))
	if err != nil {
		return nil, err
	}
	all, err := s.Relations.Between(ctx, accounts)
	out := make([]*fanlinev1.Relation, len(all))
	for i := range all {
		out[i] = relationOf(user, targets[i], all[i])
	}
	return out, err
}

func (s *service) list(ctx context.Context, r *fanlinev1.ListRelationsRequest, kind domain.Kind) (*fanlinev1.UserList, error) {
	size, err := sizeOf("pageSize", r.GetPageSize(), 100, 1000)
	if err = cmp.Or(domain.CheckID("user", r.GetUser()), err); err != nil {
		return nil, err
	}
	ids, next, err := s.Relations.List(ctx, store.List{User: r.GetUser(), Kind: kind}, size, r.GetPageToken())
	return usersOf(ids, next), err
}

func (s *service) ListFollows(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, domain.Follows)
}

func (s *service) ListFollowers(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, domain.Followers)
}

func (s *service) ListMutes(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, domain.Mutes)
}

func (s *service) ListBlocks(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, domain.Blocks)
}
