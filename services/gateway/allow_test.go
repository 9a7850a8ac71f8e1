package gateway

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAWrongMethodIsToldTheRightOnes(t *testing.T) {
	g, err := New(nil, nil) // with no service, so a probe that reached a handler would panic
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/v1/status": "GET", "/v1/users/a%2Fb": "GET, PATCH, DELETE", "/v1/users/a/posts": "GET, POST", "/v1/users/a/follows/b": "PUT, DELETE",
	} {
		reply := httptest.NewRecorder()
		g.ServeHTTP(reply, httptest.NewRequest(http.MethodOptions, path, nil))
		if got := reply.Header().Get("Allow"); reply.Code != http.StatusMethodNotAllowed || got != want || strings.Count(reply.Body.String(), "\n") != 1 {
			t.Errorf("%s: %d with Allow %q, want %q: %s", path, reply.Code, got, want, reply.Body)
		}
	}
}
