package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// scene is one story's view of a deployment. Its methods take account names and add the story's prefix; in paths and
// JSON, ~ stands for that prefix. Timelines are written as post ids with spaces between them.
type scene struct {
	*testing.T
	node   *servertest.Node
	taps   *taps
	prefix string
	// settings is what start begins from.
	settings server.Config
}

func (s *scene) id(name string) string {
	if name == "" {
		return ""
	}
	return s.prefix + name
}

func (s *scene) clustered() bool { return s.node.Config.Cluster != nil }
func (s *scene) drain()          { s.Helper(); s.node.Drain(s) }
func (s *scene) converge()       { s.Helper(); s.node.Converge(s) }

// start replaces the scene's processes with one that serves and works.
func (s *scene) start(options ...servertest.Option) {
	usual := func(c *server.Config) { *c = s.settings }
	s.node = s.node.Restart(s, append([]servertest.Option{usual}, options...)...)
}

// other returns the scene as a second API process of a cluster sees it. An embedded server has no other.
func (s *scene) other(options ...servertest.Option) *scene {
	if !s.clustered() {
		return s
	}
	api := func(c *server.Config) { c.Role = server.RoleAPI }
	return &scene{s.T, s.node.Join(s, append(options, api)...), s.taps, s.prefix, s.settings}
}

// attempt is a call's results: tried(call()).in(s) is its value, or ends the story.
type attempt[T any] struct {
	value T
	err   error
}

func tried[T any](value T, err error) attempt[T] { return attempt[T]{value, err} }

func (a attempt[T]) in(s *scene) T {
	s.Helper()
	if a.err != nil {
		s.Fatal(a.err)
	}
	return a.value
}

func wantEqual[T comparable](s *scene, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (s *scene) post(author, id string) { s.Helper(); s.postWith(author, id, `"text":"hello"`) }

func (s *scene) postWith(author, id, fields string) {
	s.Helper()
	s.ok("POST /v1/users/~"+author+"/posts", fmt.Sprintf(`{"id":%q,%s}`, id, fields))
}

// refer makes a post whose replyTo, repostOf or quoteOf is "author/id".
func (s *scene) refer(author, id, field, to string) {
	s.Helper()
	toAuthor, toID, _ := strings.Cut(to, "/")
	s.postWith(author, id, fmt.Sprintf(`%q:{"author":"~%s","id":%q}`, field, toAuthor, toID))
}

func postEvents(author string, from, to int) (events []string) {
	for n := from; n <= to; n++ {
		events = append(events, fmt.Sprintf(`{"eventType":"PostCreated","data":{"author":"~%s","id":"p%d","text":"hello"}}`, author, n))
	}
	return events
}

// postRange posts p<from> to p<to>, oldest first.
func (s *scene) postRange(author string, from, to int) {
	s.Helper()
	for events := range slices.Chunk(postEvents(author, from, to), 25) {
		s.apply(events...)
	}
}

// countdown returns the timeline p<from> down to p<to>, but for those that drop names.
func countdown(from, to int, drop ...func(id string) bool) string {
	var ids []string
	for n := from; n >= to; n-- {
		ids = append(ids, fmt.Sprint("p", n))
	}
	for _, unwanted := range drop {
		ids = slices.DeleteFunc(ids, unwanted)
	}
	return strings.Join(ids, " ")
}

func (s *scene) sampledOut(reader, author string, keep float64) func(id string) bool {
	return func(id string) bool {
		return !sampling.Keeps(s.id(reader), domain.PostKey{Author: s.id(author), ID: id}, keep)
	}
}

func (s *scene) follow(user string, targets ...string) {
	s.Helper()
	for _, target := range targets {
		s.ok("PUT /v1/users/~"+user+"/follows/~"+target, "")
	}
}

// followQuiet imports follows of n accounts that never post.
func (s *scene) followQuiet(user string, n int) {
	s.Helper()
	s.importEdges(n, func(i int) (string, string) { return user, fmt.Sprint(user, "-quiet", i) })
}

// gainFans imports follows of an author by fan0 to fan<n-1>.
func (s *scene) gainFans(author string, n int) {
	s.Helper()
	s.importEdges(n, func(i int) (string, string) { return fmt.Sprint("fan", i), author })
}

func (s *scene) importEdges(n int, edge func(i int) (follower, followee string)) {
	s.Helper()
	request := new(fanlinev1.ImportFollowsRequest)
	for i := range n {
		follower, followee := edge(i)
		request.Edges = append(request.Edges, &fanlinev1.Edge{Follower: s.id(follower), Followee: s.id(followee)})
		if len(request.Edges) == domain.MaxEdges || i == n-1 {
			tried(s.node.Client.Admin.ImportFollows(s.Context(), request)).in(s)
			request.Edges = nil
		}
	}
}

// rebuild waits until a reader's window is rebuilt.
func (s *scene) rebuild(reader string) {
	s.Helper()
	s.drain()
	s.ok("POST /v1/admin/rebuild", `{"users":["~`+reader+`"]}`)
	s.drain()
}

func (s *scene) page(reader string, size int32, token string) *fanlinev1.Page {
	s.Helper()
	return tried(s.node.Client.GetTimeline(s.Context(), &fanlinev1.GetTimelineRequest{User: s.id(reader), PageSize: size, PageToken: token})).in(s)
}

func shownIn(pages ...*fanlinev1.Page) string {
	var ids []string
	for _, page := range pages {
		for _, item := range page.GetItems() {
			ids = append(ids, item.GetPost().GetId())
		}
	}
	return strings.Join(ids, " ")
}

// pages reads from a token to the end.
func (s *scene) pages(reader string, size int32, token string) (pages []*fanlinev1.Page) {
	s.Helper()
	for len(pages) == 0 || token != "" {
		pages = append(pages, s.page(reader, size, token))
		if token = pages[len(pages)-1].GetNextPageToken(); len(pages) > 500 {
			s.Fatal("the timeline does not end")
		}
	}
	return pages
}

// sees checks a reader's whole timeline.
func (s *scene) sees(reader, want string) { s.Helper(); s.seesBy(reader, 50, want) }

func (s *scene) seesBy(reader string, size int32, want string) {
	s.Helper()
	wantEqual(s, fmt.Sprintf("%s's timeline in pages of %d", reader, size), shownIn(s.pages(reader, size, "")...), want)
}

// comesToSee waits for a timeline without draining.
func (s *scene) comesToSee(reader, want string) {
	s.Helper()
	s.eventually(reader+" sees "+want, func() bool { return shownIn(s.pages(reader, 50, "")...) == want })
}

func (s *scene) explains(post, want string) {
	const reader = "u1"
	s.Helper()
	author, id, _ := strings.Cut(post, "/")
	got := tried(s.node.Client.ExplainTimeline(s.Context(), &fanlinev1.ExplainTimelineRequest{User: s.id(reader), Author: s.id(author), Id: id})).in(s)
	wantEqual(s, "the outcome of "+post+", because "+got.GetDetail(), got.GetOutcome().String(), want)
	wantEqual(s, "a detail is given", got.GetDetail() != "", true)
}

func (s *scene) user(name string) *fanlinev1.User {
	s.Helper()
	return tried(s.node.Client.GetUser(s.Context(), &fanlinev1.GetUserRequest{User: s.id(name)})).in(s)
}

func (s *scene) status() *fanlinev1.Status {
	s.Helper()
	return tried(s.node.Client.GetStatus(s.Context(), &fanlinev1.GetStatusRequest{})).in(s)
}
