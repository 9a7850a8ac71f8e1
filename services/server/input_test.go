package server_test

import (
	"fmt"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func inputStories() []story {
	return []story{restRefusesBadInputByName, grpcRefusesBadInputByName, inputAtEachLimitIsAccepted, oddIDsSurviveThePath, anEscapedSlashStaysInsideAPartlyEscapedID}
}

func nestedObject(depth int) string {
	return strings.Repeat(`{"a":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
}

func restRefusesBadInputByName(s *scene) {
	const create = "POST /v1/users/~a/posts"
	long := strings.Repeat("x", domain.MaxIDBytes+1)
	for _, c := range [][3]string{
		{create, `{"text":"` + strings.Repeat("x", domain.MaxContentBytes-1) + `","attributes":{}}`, "POST_TOO_LARGE text"},
		{create, `{"attributes":` + nestedObject(domain.MaxJSONDepth+1) + `}`, "JSON_TOO_DEEP attributes"},
		{create, `{"attributes":` + nestedObject(20_000) + `}`, "JSON_TOO_DEEP body"},
		{create, `{"attributes":[]}`, "INVALID_ATTRIBUTES attributes"},
		{create, `{"id":"` + long + `"}`, "INVALID_ID id"},
		{create, `{"txet":"hello"}`, "UNKNOWN_FIELD txet"},
		{create, `{"replyTo":{"author":"b","id":"p","cid":"c"}}`, "UNKNOWN_FIELD replyTo.cid"},
		{create, `{"replyTo":{"author":"b"}}`, "INVALID_ID replyTo.id"},
		{create, `{"text":"hello","repostOf":{"author":"b","id":"p"}}`, "INVALID_REPOST text"},
		{create, `{"createdAt":"1969-01-01T00:00:00Z"}`, "INVALID_TIME createdAt"},
		{create, `{"version":-1}`, "INVALID_VERSION version"},
		{create, `{"user":"b"}`, "CONFLICTING_FIELD user"},
		{create, `{"text":`, "INVALID_JSON body"},
		{"POST /v1/events", eventBatch(postEvents("a", 0, domain.MaxEvents)), "TOO_MANY events"},
		{"GET /v1/users/" + long, "", "INVALID_ID user"},
		{"GET /v1/users/a%00b", "", "INVALID_ID user"},
		{"GET /v1/users/a%FFb", "", "INVALID_ID user"},
		{"PUT /v1/users/~a/follows/~a", "", "SELF_RELATION target"},
		{"GET /v1/users/~a/timeline?pageSize=101", "", "INVALID_SIZE pageSize"},
		{"GET /v1/users/~a/followers?pageSize=1001", "", "INVALID_SIZE pageSize"},
		{"GET /v1/users/~a/timeline?limit=5", "", "UNKNOWN_FIELD limit"},
	} {
		s.refuses(c[0], c[1], "400 "+c[2])
	}
	s.refuses(create, strings.Repeat(" ", domain.MaxRequestBytes+1), "400 REQUEST_TOO_LARGE body", "Expect", "100-continue")
	s.refuses("GET /v1/users/~a/b/timeline", "", "404 NO_SUCH_CALL")
	s.sees("a", "")
}

func grpcRefusesBadInputByName(s *scene) {
	c, ctx, a := s.node.Client, s.Context(), s.id("a")
	newer := &fanlinev1.GetUserRequest{User: a}
	newer.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	for want, err := range map[string]error{
		"POST_TOO_LARGE text":           tried(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: a, Text: strings.Repeat("x", domain.MaxContentBytes+1)})).err,
		"JSON_TOO_DEEP attributes":      tried(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: a, Attributes: nestedObject(domain.MaxJSONDepth + 1)})).err,
		"INVALID_ATTRIBUTES attributes": tried(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: a, Attributes: `{"a":1},"b":{}`})).err,
		"INVALID_ID user":               tried(c.GetUser(ctx, &fanlinev1.GetUserRequest{User: strings.Repeat("x", domain.MaxIDBytes+1)})).err,
		"INVALID_SIZE pageSize":         tried(c.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: a, PageSize: 101})).err,
		"TOO_MANY events":               tried(c.ApplyEvents(ctx, &fanlinev1.EventBatch{Events: make([]*fanlinev1.Event, domain.MaxEvents+1)})).err,
		"TOO_MANY edges":                tried(c.Admin.ImportFollows(ctx, &fanlinev1.ImportFollowsRequest{Edges: make([]*fanlinev1.Edge, domain.MaxEdges+1)})).err,
		"UNKNOWN_FIELD field 99":        tried(c.GetUser(ctx, newer)).err,
	} {
		wantEqual(s, "the refusal", fmt.Sprint(status.Code(err), " ", client.Reason(err), " ", client.Field(err)), "InvalidArgument "+want)
	}
	// gRPC itself refuses an oversized message, before reading it.
	_, err := c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: a, Text: strings.Repeat("x", domain.MaxRequestBytes)})
	wantEqual(s, "an oversized request", status.Code(err), codes.ResourceExhausted)
	s.contains(err.Error(), fmt.Sprint(domain.MaxRequestBytes))
}

func inputAtEachLimitIsAccepted(s *scene) {
	id, deep := strings.Repeat("x", domain.MaxIDBytes), nestedObject(domain.MaxJSONDepth)
	s.postWith("a", id, `"attributes":`+deep+`,"text":"`+strings.Repeat("x", domain.MaxContentBytes-len(deep))+`"`)
	s.seesBy("a", 100, id)
	s.refuses("PATCH /v1/users/~a/posts/"+id, `{"text":"`+strings.Repeat("x", domain.MaxContentBytes)+`"}`, "400 POST_TOO_LARGE text")
	wantEqual(s, "results", len(strings.Fields(s.apply(strings.Fields(strings.Repeat("{} ", domain.MaxEvents))...))), domain.MaxEvents)
	s.ok("POST /v1/events", "{}"+strings.Repeat(" ", domain.MaxRequestBytes-2))
}

func oddIDsSurviveThePath(s *scene) {
	for _, id := range []string{"a/b", "%", "%2F", "100%25", ".", "..", "did:plc:x", "a@b.example", "a b+c", "?#", "名前", "عربي", "🙂", `'";--`, "Case", "case", "timeline"} {
		path := "/v1/users/" + url.PathEscape(id) // with no prefix, so that . and .. are whole segments
		s.ok("POST "+path+"/posts", fmt.Sprintf(`{"id":%q}`, id))
		post := decoded(s, s.ok("GET "+path+"/posts/"+url.PathEscape(id), ""), new(fanlinev1.Post))
		wantEqual(s, "the post's author and id", post.GetAuthor()+" "+post.GetId(), id+" "+id)
		wantEqual(s, "the account", decoded(s, s.ok("GET "+path, ""), new(fanlinev1.User)).GetId(), id)
		s.ok("PUT /v1/users/~u1/follows/"+url.PathEscape(id), "")
		s.sees("u1", id)
		s.ok("DELETE /v1/users/~u1/follows/"+url.PathEscape(id), "")
	}
}

// Some clients leave such characters as | and é unescaped.
func anEscapedSlashStaysInsideAPartlyEscapedID(s *scene) {
	for _, raw := range []string{"é", "|"} {
		s.contains(s.ok("GET /v1/users/~a"+raw+"%2Ftimeline", ""), `"id":"~a`+raw+`/timeline"`)
	}
}
