package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

type restReply struct {
	code   int
	header http.Header
	body   string
}

// send makes a call such as "GET /v1/status", with its path exactly as written. headers are names and values.
func (s *scene) send(call, body string, headers ...string) (restReply, error) {
	method, target, _ := strings.Cut(strings.ReplaceAll(call, "~", s.prefix), " ")
	r, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.node.HTTPAddr, strings.NewReader(strings.ReplaceAll(body, "~", s.prefix)))
	if err != nil {
		return restReply{}, err
	}
	r.URL.Opaque, r.URL.RawQuery, _ = strings.Cut(target, "?")
	r.Header.Set("Authorization", "Bearer "+s.node.Key)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Close = true
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return restReply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return restReply{response.StatusCode, response.Header, string(text)}, err
}

func (s *scene) succeeded(call string, reply restReply) string {
	s.Helper()
	if reply.code != http.StatusOK {
		s.Fatalf("%.200s: %d %s", call, reply.code, reply.body)
	}
	return reply.body
}

// ok returns the body of a call that must succeed.
func (s *scene) ok(call, body string, headers ...string) string {
	s.Helper()
	return s.succeeded(call, tried(s.send(call, body, headers...)).in(s))
}

// begin starts a call that a gate will stop. finish waits for it to succeed.
func (s *scene) begin(call, body string) (finish func() string) {
	done := make(chan attempt[restReply], 1)
	go func() { done <- tried(s.send(call, body)) }()
	return func() string { s.Helper(); return s.succeeded(call, (<-done).in(s)) }
}

// refuses checks a call's "status REASON field".
func (s *scene) refuses(call, body, want string, headers ...string) restReply {
	s.Helper()
	reply := tried(s.send(call, body, headers...)).in(s)
	var refusal struct {
		Details []struct {
			Reason   string
			Metadata struct{ Field string }
		}
	}
	if json.Unmarshal([]byte(reply.body), &refusal) != nil || len(refusal.Details) == 0 || strings.Contains(reply.body, driverText) {
		s.Fatalf("%.200s: got %d %.500s, want %s", call, reply.code, reply.body, want)
	}
	got := strings.TrimSpace(strconv.Itoa(reply.code) + " " + refusal.Details[0].Reason + " " + refusal.Details[0].Metadata.Field)
	if got != want {
		s.Errorf("%.200s: got %s, want %s: %s", call, got, want, reply.body)
	}
	return reply
}

func decoded[M proto.Message](s *scene, body string, into M) M {
	s.Helper()
	if err := apijson.Unmarshal([]byte(body), into); err != nil {
		s.Fatalf("%v in %s", err, body)
	}
	return into
}

func (s *scene) getPage(path string) *fanlinev1.Page {
	s.Helper()
	return decoded(s, s.ok("GET "+path, ""), new(fanlinev1.Page))
}

func (s *scene) contains(text, part string) {
	s.Helper()
	if part = strings.ReplaceAll(part, "~", s.prefix); !strings.Contains(text, part) {
		s.Fatalf("no %s in %s", part, text)
	}
}

func eventBatch(events []string) string { return `{"events":[` + strings.Join(events, ",") + `]}` }

// apply sends events and returns their outcomes.
func (s *scene) apply(events ...string) string {
	s.Helper()
	var outcomes []string
	for _, result := range decoded(s, s.ok("POST /v1/events", eventBatch(events)), new(fanlinev1.EventResults)).GetResults() {
		outcomes = append(outcomes, result.GetOutcome().String())
	}
	return strings.Join(outcomes, " ")
}

// exported returns the export of one account, or of everything, as lines of JSON.
func (s *scene) exported(name string) (lines []string) {
	s.Helper()
	for event, err := range s.node.Client.Export(s.Context(), s.id(name)) {
		lines = append(lines, string(apijson.Append(nil, tried(event, err).in(s))))
	}
	return lines
}

// metric returns one of the first process's counters.
func (s *scene) metric(name string) int { s.Helper(); return s.gauge(name + "_total") }

func (s *scene) gauge(name string) int {
	s.Helper()
	found := regexp.MustCompile(`(?m)^fanline_` + name + ` (\S+)$`).FindStringSubmatch(s.ok("GET /metrics", ""))
	if found == nil {
		s.Fatalf("no metric %s", name)
	}
	return int(tried(strconv.ParseFloat(found[1], 64)).in(s))
}
