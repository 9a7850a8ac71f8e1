package api

import (
	"cmp"
	"context"
	"fmt"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func (s *service) BatchGetPosts(ctx context.Context, r *fanlinev1.BatchGetPostsRequest) (*fanlinev1.BatchGetPostsResponse, error) {
	if err := cmp.Or(domain.CheckLimit("posts", len(r.GetPosts()), domain.MaxBatch), checkOptionalID("viewer", r.GetViewer())); err != nil {
		return nil, err
	}
	keys := make([]domain.PostKey, len(r.GetPosts()))
	for i, ref := range r.GetPosts() {
		if keys[i] = *keyOf(ref); keys[i].Check("") != nil {
			return nil, keys[i].Check(fmt.Sprintf("posts[%d].", i))
		}
	}
	posts, err := s.Timelines.Visible(ctx, r.GetViewer(), keys...)
	out, results := make([]*fanlinev1.PostResult, len(posts)), make([]fanlinev1.PostResult, len(posts))
	for i, post := range posts {
		results[i].Post, out[i] = postOf(post), &results[i]
	}
	return &fanlinev1.BatchGetPostsResponse{Results: out}, err
}

func (s *service) BatchGetUsers(ctx context.Context, r *fanlinev1.BatchGetUsersRequest) (*fanlinev1.BatchGetUsersResponse, error) {
	if err := domain.CheckIDs("users", r.GetUsers(), domain.MaxBatch); err != nil {
		return nil, err
	}
	accounts, err := s.Timelines.Accounts(ctx, r.GetUsers())
	if err != nil {
		return nil, err
	}
	users, err := s.users(ctx, accounts)
	return &fanlinev1.BatchGetUsersResponse{Results: users}, err
}

func (s *service) BatchGetRelations(ctx context.Context, r *fanlinev1.BatchGetRelationsRequest) (*fanlinev1.BatchGetRelationsResponse, error) {
	if err := cmp.Or(domain.CheckID("user", r.GetUser()), domain.CheckIDs("targets", r.GetTargets(), domain.MaxBatch)); err != nil {
		return nil, err
	}
	results, err := s.relations(ctx, r.GetUser(), r.GetTargets())
	return &fanlinev1.BatchGetRelationsResponse{Results: results}, err
}
