package server_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// openAPI returns the served document, for which it sends no key.
func (s *scene) openAPI() *openapi3.T {
	reply := tried(s.send("GET /openapi.json", "", "Authorization", "")).in(s)
	wantEqual(s, "content type", reply.header.Get("Content-Type"), "application/json")
	return tried(openapi3.NewLoader().LoadFromData([]byte(s.succeeded("GET /openapi.json", reply)))).in(s)
}

func TestOpenAPINeedsNoKeyAndHasEveryRoute(t *testing.T) {
	s := embeddedScene(t)
	document := s.openAPI()
	if err := document.Validate(t.Context()); err != nil {
		t.Error(err)
	}
	routes := regexp.MustCompile(`selector: \S+\.(\w+)\s+(\w+): (\S+)`).FindAllStringSubmatch(string(tried(os.ReadFile("../../proto/routes.yaml")).in(s)), -1)
	wantEqual(s, "routes", len(routes), len(declaredMethods()))
	for _, route := range routes {
		name, method, path := route[1], strings.ToUpper(route[2]), document.Paths.Value(route[3])
		if path == nil || path.GetOperation(method) == nil || !strings.EqualFold(path.GetOperation(method).OperationID, name) {
			t.Errorf("the document lacks %s, at %s %s", name, method, route[3])
		}
	}
}

// TestRepliesMatchOpenAPI makes every call of the document, about things that exist and things that do not.
func TestRepliesMatchOpenAPI(t *testing.T) {
	s := embeddedScene(t)
	document := s.openAPI()
	for _, schema := range document.Components.Schemas {
		if len(schema.Value.Properties) > 0 { // so that a field which the document lacks is a failure
			schema.Value.WithoutAdditionalProperties()
		}
	}
	s.ok("PUT /v1/users/known/follows/other", "")
	s.ok("PUT /v1/users/known/lists/known", "")
	s.ok("POST /v1/users/known/posts", `{"id": "known", "topics": ["known"], "attributes": {"n": [1]}}`)
	s.ok("POST /v1/users/other/posts", `{"replyTo": {"author": "known", "id": "known"}, "quoteOf": {"author": "known", "id": "known"}}`)
	s.drain()
	const events = `{"events": [{"eventType": "PostDeleted", "data": {"author": "other", "id": "gone"}}, {}]}`
	bodies := map[string]string{
		"batchGetPosts":     `{"posts": [{"author": "known", "id": "known"}, {"author": "known", "id": "unknown"}]}`,
		"batchGetUsers":     `{"users": ["known"]}`,
		"batchGetRelations": `{"user": "known", "targets": ["other"]}`,
		"importFollows":     `{"edges": [{"follower": "other", "followee": "known"}]}`,
		"applyEvents":       events,
		"importEvents":      events,
	}
	queries := map[string]string{"explainTimeline": "?author=known&id=known", "watchTimeline": "?pageToken=refused"}
	paths := document.Paths.Map()
	for _, id := range []string{"unknown", "known"} {
		// Deletes come last, and of those the account's, which has the shortest path.
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete} {
			for _, path := range slices.Backward(slices.Sorted(maps.Keys(paths))) {
				if operation := paths[path].GetOperation(method); operation != nil {
					target := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.ReplaceAll(path, "{target}", "other"), id)
					s.matches(operation, method+" "+target+queries[operation.OperationID], bodies[operation.OperationID])
				}
			}
		}
	}
}

// matches checks that an operation declares a call's status, and describes its reply.
func (s *scene) matches(operation *openapi3.Operation, call, body string) {
	reply := tried(s.send(call, body)).in(s)
	declared := operation.Responses.Status(reply.code)
	if declared == nil {
		s.Errorf("%s: the document lacks the status %d: %s", call, reply.code, reply.body)
		return
	}
	var value any
	err := json.Unmarshal([]byte(reply.body), &value)
	if err == nil {
		err = declared.Value.Content.Get("application/json").Schema.Value.VisitJSON(value)
	}
	if err != nil {
		s.Errorf("%s: %v", call, err)
	}
}
