package server_test

import (
	"fmt"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// flagStories hold that what is not stated is not permission.
func flagStories() []story {
	return []story{
		noViewerIsAStranger, anEventChangesOnlyTheFlagsThatItNames, flagsKeepTheirVersionsThroughAnExport,
		anIgnoredAudienceIsInvalid, anInvalidEventStillHides, unknownFieldsStopNothingThatHides, aMuteActsOnTimelinesOnly,
	}
}

func noViewerIsAStranger(s *scene) {
	s.post("private", "p1")
	s.post("a", "p1")
	s.ok("PATCH /v1/users/~private", `{"private":true}`)
	s.ok("PATCH /v1/users/~a/posts/p1", `{"hidden":true}`)
	for _, post := range []string{"GET /v1/users/~private/posts/p1", "GET /v1/users/~a/posts/p1"} {
		s.refuses(post, "", "404 POST_NOT_FOUND")
		s.contains(s.ok(post+"?unfiltered=true", ""), "hello")
		s.refuses(post+"?unfiltered=true&viewer=~u1", "", "400 CONFLICTING_FIELD unfiltered")
	}
}

func postEvent(version int, fields string) string {
	return fmt.Sprintf(`{"eventType":"PostUpdated","version":%d,"data":{"author":"~a","id":"p1",%s}}`, version, fields)
}

func userEvent(version int, fields string) string {
	return fmt.Sprintf(`{"eventType":"UserUpdated","version":%d,"data":{"user":"~a",%s}}`, version, fields)
}

func (s *scene) flagsAre(want string) {
	s.Helper()
	post, user := decoded(s, s.ok("GET /v1/users/~a/posts/p1?unfiltered=true", ""), new(fanlinev1.Post)), s.user("a")
	wantEqual(s, "text, taken down, private and hidden", fmt.Sprint(post.GetText(), " ", post.GetHidden(), user.GetPrivate(), user.GetHidden()), want)
}

func anEventChangesOnlyTheFlagsThatItNames(s *scene) {
	s.post("a", "p1")
	s.ok("PATCH /v1/users/~a/posts/p1", `{"hidden":true}`)
	s.ok("PATCH /v1/users/~a", `{"hidden":true}`)
	wantEqual(s, "outcomes", s.apply(postEvent(9, `"text":"edited"`), userEvent(9, `"private":true`)), "APPLIED APPLIED")
	s.flagsAre("edited true true true")
	wantEqual(s, "older events that name the flags", s.apply(postEvent(2, `"text":"old","hidden":false`), userEvent(2, `"private":false,"hidden":false`)), "APPLIED APPLIED")
	s.flagsAre("edited false true false")
}

func flagsKeepTheirVersionsThroughAnExport(s *scene) {
	s.apply(postEvent(3, `"hidden":true`), postEvent(9, `"text":"edited"`), userEvent(3, `"hidden":true`), userEvent(9, `"private":true`))
	moved := &scene{s.T, s.node, s.taps, s.prefix + "moved-", s.settings}
	moved.ok("POST /v1/admin/import/events", strings.ReplaceAll(eventBatch(s.exported("a")), s.prefix, moved.prefix))
	moved.apply(postEvent(2, `"hidden":false`), userEvent(2, `"hidden":false`))
	moved.flagsAre("edited true true true")
	moved.apply(postEvent(4, `"hidden":false`), userEvent(4, `"hidden":false,"private":false`))
	moved.flagsAre("edited false true false")
}

func anIgnoredAudienceIsInvalid(s *scene) {
	s.ok("PATCH /v1/users/~a", `{"private":true}`)
	for event, field := range map[string]string{
		userEvent(1, `"isPrivate":true`):                                                     "data.isPrivate",
		userEvent(1, `"private":false,"is_locked":true`):                                     "data.is_locked",
		userEvent(1, `"private":false,"PROTECTED":1`):                                        "data.PROTECTED",
		userEvent(1, `"name":"no flag"`):                                                     "must name at least one",
		postEvent(1, `"private":true`):                                                       "data.private",
		postEvent(1, `"private":"yes"`):                                                      "data.private",
		postEvent(1, `"Visibility":"followers"`):                                             "data.Visibility",
		postEvent(1, `"is-hidden":true`):                                                     "data.is-hidden",
		postEvent(1, `"settings":[{"reply":{"audience":[]}}]`):                               "data.settings.reply.audience",
		`{"eventType":"PostCreated","visibility":"direct","data":{"author":"~a","id":"p1"}}`: "visibility",
	} {
		reply := s.ok("POST /v1/events", eventBatch([]string{event}))
		s.contains(reply, "INVALID")
		s.contains(reply, field)
	}
	s.sees("a", "")
	wantEqual(s, "private", s.user("a").GetPrivate(), true)
	wantEqual(s, "harmless fields", s.apply(postEvent(1, `"blockedCount":2,"publicKey":"k","attributes":{"visibility":"the app's own"}`)), "APPLIED")
}

func anInvalidEventStillHides(s *scene) {
	s.post("a", "p1")
	wantEqual(s, "outcomes", s.apply(postEvent(2, `"text":"edited","hidden":true,"visibility":"none"`), userEvent(2, `"private":true,"locked":true`)), "INVALID INVALID")
	s.flagsAre("hello true true false")
	wantEqual(s, "outcomes", s.apply(postEvent(3, `"hidden":false,"locked":true`), userEvent(3, `"private":"no","hidden":true`)), "INVALID INVALID")
	s.flagsAre("hello true true true")
	takedown := `{"eventType":"PostUpdated","version":2,"data":{"author":"~b","id":"p2","hidden":true,"text":7}}`
	wantEqual(s, "a takedown that overtakes its post", s.apply(takedown, `{"eventType":"PostCreated","version":1,"data":{"author":"~b","id":"p2","text":"kept"}}`), "INVALID APPLIED")
	s.sees("b", "")
	s.contains(s.ok("GET /v1/users/~b/posts/p2?unfiltered=true", ""), "kept")
}

func unknownFieldsStopNothingThatHides(s *scene) {
	var events []string
	for _, kind := range []string{"Blocked", "Muted", "Unfollowed", "PostDeleted", "UserErased"} {
		events = append(events, `{"eventType":"`+kind+`","data":{"user":"~a","target":"~b","author":"~c","id":"p","visibility":"x","private":"y"}}`)
	}
	for _, event := range events {
		wantEqual(s, event, s.apply(event), "APPLIED")
	}
}

func aMuteActsOnTimelinesOnly(s *scene) {
	s.follow("u1", "a")
	s.post("a", "p1")
	s.ok("PUT /v1/users/~u1/mutes/~a", "")
	s.drain()
	s.sees("u1", "")
	s.contains(s.ok("GET /v1/users/~a/posts/p1?viewer=~u1", ""), "hello")
	wantEqual(s, "the profile", shownIn(s.getPage("/v1/users/~a/posts?viewer=~u1")), "p1")
}
