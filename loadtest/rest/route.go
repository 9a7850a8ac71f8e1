package rest

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

// route returns no verb for a call that it does not know.
func route(method string, request any) (verb, path string, body []byte) {
	under := func(user string, rest string) string { return "/v1/users/" + segment(user) + rest }
	switch r := request.(type) {
	case *fanlinev1.CreatePostRequest:
		return http.MethodPost, under(r.GetUser(), "/posts"), apijson.Append(nil, r)
	case *fanlinev1.DeletePostRequest:
		return http.MethodDelete, under(r.GetUser(), "/posts/"+segment(r.GetId())), nil
	case *fanlinev1.FollowRequest:
		return http.MethodPut, under(r.GetUser(), "/follows/"+segment(r.GetTarget())), apijson.Append(nil, r)
	case *fanlinev1.RelationRequest:
		if method == fanlinev1.FanlineService_Unfollow_FullMethodName {
			return http.MethodDelete, under(r.GetUser(), "/follows/"+segment(r.GetTarget())), nil
		}
	case *fanlinev1.GetTimelineRequest:
		return http.MethodGet, under(r.GetUser(), "/timeline"+pageQuery(r, "")), nil
	case *fanlinev1.GetListTimelineRequest:
		return http.MethodGet, under(r.GetUser(), "/lists/"+segment(r.GetList())+"/timeline"+pageQuery(r, "")), nil
	case *fanlinev1.ListTopicPostsRequest:
		return http.MethodGet, "/v1/topics/" + segment(r.GetTopic()) + "/posts" + pageQuery(r, r.GetViewer()), nil
	case *fanlinev1.ThreadRequest:
		if method == fanlinev1.FanlineService_ListReplies_FullMethodName {
			return http.MethodGet, under(r.GetUser(), "/posts/"+segment(r.GetId())+"/replies"+pageQuery(r, r.GetViewer())), nil
		}
	case *fanlinev1.WatchTimelineRequest:
		return http.MethodGet, under(r.GetUser(), "/timeline/watch"+query(map[string]string{"pageToken": r.GetPageToken()})), nil
	case *fanlinev1.GetPostRequest:
		return http.MethodGet, under(r.GetUser(), "/posts/"+segment(r.GetId())+query(map[string]string{"viewer": r.GetViewer()})), nil
	case *fanlinev1.GetUserRequest:
		if method == fanlinev1.FanlineService_GetUser_FullMethodName {
			return http.MethodGet, under(r.GetUser(), ""), nil
		}
	case *fanlinev1.GetRelationRequest:
		return http.MethodGet, under(r.GetUser(), "/relations/"+segment(r.GetTarget())), nil
	case *fanlinev1.BatchGetPostsRequest:
		return http.MethodPost, "/v1/batch/posts", apijson.Append(nil, r)
	case *fanlinev1.BatchGetUsersRequest:
		return http.MethodPost, "/v1/batch/users", apijson.Append(nil, r)
	case *fanlinev1.BatchGetRelationsRequest:
		return http.MethodPost, "/v1/batch/relations", apijson.Append(nil, r)
	case *fanlinev1.GetStatusRequest:
		return http.MethodGet, "/v1/status", nil
	}
	return "", "", nil
}

// pageRequest asks for a page of any list of posts.
type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
	GetDirection() fanlinev1.Direction
}

func pageQuery(r pageRequest, viewer string) string {
	fields := map[string]string{"pageSize": strconv.Itoa(int(r.GetPageSize())), "pageToken": r.GetPageToken(), "viewer": viewer}
	if r.GetDirection() != fanlinev1.Direction_DIRECTION_UNSPECIFIED {
		fields["direction"] = r.GetDirection().String()
	}
	return query(fields)
}

// query leaves out the empty fields.
func query(fields map[string]string) string {
	values := url.Values{}
	for name, value := range fields {
		if value != "" {
			values.Set(name, value)
		}
	}
	return strings.TrimSuffix("?"+values.Encode(), "?")
}

// segment escapes dots too, so that the ids "." and ".." stay ids.
func segment(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }
