package api

import (
	"cmp"
	"context"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/live"
	"github.com/fanline/fanline/timeline"
)

// filteredRequest is what every read of a list of posts has. All but a conversation's can also exclude.
type filteredRequest interface {
	GetPageToken() string
	GetLanguages() []string
}

type excludingRequest interface {
	GetExcludeReplies() bool
	GetExcludeReposts() bool
}

// pagedRequest asks for one page.
type pagedRequest interface {
	filteredRequest
	GetPageSize() int32
	GetFrom() string
	GetDirection() fanlinev1.Direction
}

func filterOf(r filteredRequest) (timeline.Query, error) {
	q := timeline.Query{Size: timeline.MaxPageSize, Token: r.GetPageToken()}
	if r, ok := r.(excludingRequest); ok {
		q.ExcludeReplies, q.ExcludeReposts = r.GetExcludeReplies(), r.GetExcludeReposts()
	}
	err := domain.CheckLimit("languages", len(r.GetLanguages()), domain.MaxLanguages)
	for i := 0; err == nil && i < len(r.GetLanguages()); i++ {
		var tag string
		if tag, err = domain.CanonicalLanguage("languages", r.GetLanguages()[i]); tag != "" {
			q.Languages = append(q.Languages, tag)
		}
	}
	return q, err
}

// servePage checks a request, of which badIDs is the fault in its ids, and reads its page.
func servePage(r pagedRequest, usual fanlinev1.Direction, badIDs error, read func(timeline.Query) (timeline.Page, error)) (*fanlinev1.Page, error) {
	q, err := filterOf(r)
	var badSize, badCursor, badDirection error
	q.Size, badSize = sizeOf("pageSize", r.GetPageSize(), 50, timeline.MaxPageSize)
	q.From, badCursor = domain.ParseCursor("from", r.GetFrom())
	direction := cmp.Or(r.GetDirection(), usual)
	if q.Newer = direction == fanlinev1.Direction_NEWER; !q.Newer && direction != fanlinev1.Direction_OLDER {
		badDirection = domain.InvalidField("INVALID_DIRECTION", "direction", "must be OLDER or NEWER")
	}
	if err = cmp.Or(badIDs, err, badSize, badCursor, badDirection); err != nil {
		return nil, err
	}
	page, err := read(q)
	return pageOf(page), err
}

func (s *service) GetTimeline(ctx context.Context, r *fanlinev1.GetTimelineRequest) (*fanlinev1.Page, error) {
	return servePage(r, fanlinev1.Direction_OLDER, domain.CheckID("user", r.GetUser()), func(q timeline.Query) (timeline.Page, error) {
		q.Unsampled = r.GetUnsampled()
		return s.Timelines.Home(ctx, r.GetUser(), q)
	})
}

func (s *service) ListPosts(ctx context.Context, r *fanlinev1.ListPostsRequest) (*fanlinev1.Page, error) {
	badIDs := cmp.Or(domain.CheckID("user", r.GetUser()), checkOptionalID("viewer", r.GetViewer()))
	return servePage(r, fanlinev1.Direction_OLDER, badIDs, func(q timeline.Query) (timeline.Page, error) {
		return s.Timelines.Profile(ctx, r.GetUser(), r.GetViewer(), q)
	})
}

func (s *service) GetListTimeline(ctx context.Context, r *fanlinev1.GetListTimelineRequest) (*fanlinev1.Page, error) {
	return servePage(r, fanlinev1.Direction_OLDER, listKey(r.GetUser(), r.GetList()).Check(""), func(q timeline.Query) (timeline.Page, error) {
		return s.Timelines.List(ctx, r.GetUser(), r.GetList(), q)
	})
}

func (s *service) ListTopicPosts(ctx context.Context, r *fanlinev1.ListTopicPostsRequest) (*fanlinev1.Page, error) {
	badIDs := cmp.Or(domain.CheckID("topic", r.GetTopic()), checkOptionalID("viewer", r.GetViewer()))
	return servePage(r, fanlinev1.Direction_OLDER, badIDs, func(q timeline.Query) (timeline.Page, error) {
		return s.Timelines.Topic(ctx, r.GetTopic(), r.GetViewer(), q)
	})
}

func serveThread(ctx context.Context, r *fanlinev1.ThreadRequest, read func(context.Context, domain.PostKey, string, timeline.Query) (timeline.Page, error)) (*fanlinev1.Page, error) {
	key, err := postKey(r.GetUser(), r.GetId())
	return servePage(r, fanlinev1.Direction_NEWER, cmp.Or(err, checkOptionalID("viewer", r.GetViewer())), func(q timeline.Query) (timeline.Page, error) {
		return read(ctx, key, r.GetViewer(), q)
	})
}

func (s *service) ListReplies(ctx context.Context, r *fanlinev1.ThreadRequest) (*fanlinev1.Page, error) {
	return serveThread(ctx, r, s.Timelines.Replies)
}

func (s *service) ListAncestors(ctx context.Context, r *fanlinev1.ThreadRequest) (*fanlinev1.Page, error) {
	return serveThread(ctx, r, s.Timelines.Ancestors)
}

func (s *service) CountTimeline(ctx context.Context, r *fanlinev1.CountTimelineRequest) (*fanlinev1.CountTimelineResponse, error) {
	q, err := filterOf(r)
	from, badCursor := domain.ParseCursor("from", r.GetFrom())
	if err = cmp.Or(domain.CheckID("user", r.GetUser()), err, badCursor); err != nil {
		return nil, err
	}
	q.From, q.Unsampled = from, r.GetUnsampled()
	c, err := s.Timelines.Count(ctx, r.GetUser(), q)
	return &fanlinev1.CountTimelineResponse{Count: int32(c.Items), More: c.More, Truncated: c.Truncated, Degraded: c.Degraded, Building: c.Building}, err
}

func (s *service) WatchTimeline(r *fanlinev1.WatchTimelineRequest, stream grpc.ServerStreamingServer[fanlinev1.TimelineEvent]) error {
	q, err := filterOf(r)
	if err = cmp.Or(domain.CheckID("user", r.GetUser()), err); err != nil {
		return err
	}
	return s.Streams.Watch(stream.Context(), r.GetUser(), q, func(e live.Event) error {
		out := &fanlinev1.TimelineEvent{Id: e.ID}
		if e.Items != nil {
			out.Event = &fanlinev1.TimelineEvent_Items{Items: pageOf(*e.Items)}
		} else if e.Removed != nil {
			out.Event = &fanlinev1.TimelineEvent_Removed{Removed: refOf(e.Removed)}
		}
		return stream.Send(out)
	})
}

func (s *service) ExplainTimeline(ctx context.Context, r *fanlinev1.ExplainTimelineRequest) (*fanlinev1.Explanation, error) {
	if err := cmp.Or(domain.CheckID("user", r.GetUser()), domain.CheckID("author", r.GetAuthor()), domain.CheckID("id", r.GetId())); err != nil {
		return nil, err
	}
	verdict, err := s.Timelines.Explain(ctx, r.GetUser(), domain.PostKey{Author: r.GetAuthor(), ID: r.GetId()})
	outcome := fanlinev1.Explanation_Outcome(fanlinev1.Explanation_Outcome_value[string(verdict.Outcome)])
	return &fanlinev1.Explanation{Outcome: outcome, Detail: verdict.Detail}, err
}
