package api

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/relations"
)

type pairRequest interface {
	GetUser() string
	GetTarget() string
}

func (s *service) set(ctx context.Context, r pairRequest, kind feed.Kind, state relations.State) (*fanlinev1.Relation, error) {
	key := feed.RelationKey{Kind: kind, User: r.GetUser(), Target: r.GetTarget()}
	if err := cmp.Or(key.Check(""), checkVersion(*cmp.Or(state.Version, new(int64)))); err != nil {
		return nil, err
	}
	between, err := s.relations.Set(ctx, key, state)
	return relationOf(r, between), err
}

func relationOf(r pairRequest, b relations.Between) *fanlinev1.Relation {
	return &fanlinev1.Relation{
		User: r.GetUser(), Target: r.GetTarget(),
		Following: b.Forward.Follow.Active(), Favorite: b.Forward.Follow.Favorite(), HideReposts: b.Forward.Follow.HideReposts(),
		Muting: b.Forward.Mute.Active(), Blocking: b.Forward.Block.Active(),
		FollowedBy: b.Backward.Follow.Active(), MutedBy: b.Backward.Mute.Active(), BlockedBy: b.Backward.Block.Active(),
	}
}

func (s *service) Follow(ctx context.Context, r *fanlinev1.FollowRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Follows, relations.State{Active: true, Favorite: r.GetFavorite(), HideReposts: r.GetHideReposts(), Version: r.Version})
}

func (s *service) Unfollow(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Follows, relations.State{Version: r.Version})
}

func (s *service) Mute(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Mutes, relations.State{Active: true, Version: r.Version})
}

func (s *service) Unmute(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Mutes, relations.State{Version: r.Version})
}

func (s *service) Block(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Blocks, relations.State{Active: true, Version: r.Version})
}

func (s *service) Unblock(ctx context.Context, r *fanlinev1.RelationRequest) (*fanlinev1.Relation, error) {
	return s.set(ctx, r, feed.Blocks, relations.State{Version: r.Version})
}

func (s *service) GetRelation(ctx context.Context, r *fanlinev1.GetRelationRequest) (*fanlinev1.Relation, error) {
	if err := cmp.Or(feed.CheckID("user", r.GetUser()), feed.CheckID("target", r.GetTarget())); err != nil {
		return nil, err
	}
	between, err := s.relations.Between(ctx, r.GetUser(), r.GetTarget())
	return relationOf(r, between), err
}

func (s *service) list(ctx context.Context, r *fanlinev1.ListRelationsRequest, kind feed.Kind) (*fanlinev1.UserList, error) {
	size, err := sizeOf("pageSize", r.GetPageSize(), 100, 1000)
	if err = cmp.Or(feed.CheckID("user", r.GetUser()), err); err != nil {
		return nil, err
	}
	ids, next, err := s.relations.List(ctx, store.List{User: r.GetUser(), Kind: kind}, size, r.GetPageToken())
	return usersOf(ids, next), err
}

func (s *service) ListFollows(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, feed.Follows)
}

func (s *service) ListFollowers(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, feed.Followers)
}

func (s *service) ListMutes(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, feed.Mutes)
}

func (s *service) ListBlocks(ctx context.Context, r *fanlinev1.ListRelationsRequest) (*fanlinev1.UserList, error) {
	return s.list(ctx, r, feed.Blocks)
}
