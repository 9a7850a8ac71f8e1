package api

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/timeline"
)

// pagedRequest is what the timeline, its count and a profile have in common.
type pagedRequest interface {
	GetUser() string
	GetPageToken() string
	GetExcludeReplies() bool
	GetExcludeReposts() bool
}

func queryOf(r pagedRequest, pageSize int32, unsampled bool) (timeline.Query, error) {
	size, err := sizeOf("pageSize", pageSize, 50, timeline.MaxPageSize)
	return timeline.Query{
		Size: size, Token: r.GetPageToken(), ExcludeReplies: r.GetExcludeReplies(), ExcludeReposts: r.GetExcludeReposts(), Unsampled: unsampled,
	}, cmp.Or(domain.CheckID("user", r.GetUser()), err)
}

func (s *service) GetTimeline(ctx context.Context, r *fanlinev1.GetTimelineRequest) (*fanlinev1.Page, error) {
	query, err := queryOf(r, r.GetPageSize(), r.GetUnsampled())
	if err != nil {
		return nil, err
	}
	page, err := s.Timelines.Home(ctx, r.GetUser(), query)
	return pageOf(page), err
}

func (s *service) CountTimeline(ctx context.Context, r *fanlinev1.CountTimelineRequest) (*fanlinev1.CountTimelineResponse, error) {
	query, err := queryOf(r, 0, r.GetUnsampled())
	if err != nil {
		return nil, err
	}
	c, err := s.Timelines.Count(ctx, r.GetUser(), query)
	return &fanlinev1.CountTimelineResponse{Count: int32(c.Items), More: c.More, Truncated: c.Truncated, Degraded: c.Degraded, Building: c.Building}, err
}

func (s *service) ListPosts(ctx context.Context, r *fanlinev1.ListPostsRequest) (*fanlinev1.Page, error) {
	query, err := queryOf(r, r.GetPageSize(), false)
	if err = cmp.Or(err, checkOptionalID("viewer", r.GetViewer())); err != nil {
		return nil, err
	}
	page, err := s.Timelines.Profile(ctx, r.GetUser(), r.GetViewer(), query)
	return pageOf(page), err
}

func (s *service) ExplainTimeline(ctx context.Context, r *fanlinev1.ExplainTimelineRequest) (*fanlinev1.Explanation, error) {
	if err := cmp.Or(domain.CheckID("user", r.GetUser()), domain.CheckID("author", r.GetAuthor()), domain.CheckID("id", r.GetId())); err != nil {
		return nil, err
	}
	verdict, err := s.Timelines.Explain(ctx, r.GetUser(), domain.PostKey{Author: r.GetAuthor(), ID: r.GetId()})
	outcome := fanlinev1.Explanation_Outcome(fanlinev1.Explanation_Outcome_value[string(verdict.Outcome)])
	return &fanlinev1.Explanation{Outcome: outcome, Detail: verdict.Detail}, err
}
