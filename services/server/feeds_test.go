package server_test

import (
	"fmt"
	"slices"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func feedStories() []story {
	return []story{anAudienceHoldsOnEveryPath, aCursorOutlivesItsPostAndPagesBothWays, aMarkerOnlyMovesForward, aThreadPassesOverWhatIsHidden,
		repostsOfOnePostNameWhoMadeThem, aListGrantsNoAccess, aTopicJoinsTheHomeTimelineOnce, preferencesAreLimited, preferencesTravelAsEvents}
}

func (s *scene) lists(path, want string) {
	s.Helper()
	wantEqual(s, path, shownIn(s.getPage("/v1/"+path)), want)
}

func anAudienceHoldsOnEveryPath(s *scene) {
	s.follow("fan", "a", "echo")
	s.follow("named", "a", "echo")
	s.follow("stranger", "echo")
	s.post("root", "root")
	const labels = `,"topics":["~go"],"replyTo":{"author":"~root","id":"root"}`
	s.postWith("a", "f", `"text":"for-followers","visibility":"FOLLOWERS"`+labels)
	s.postWith("a", "d", `"text":"for-named","visibility":"DIRECT","audience":["~named"]`+labels)
	for _, id := range []string{"f", "d"} {
		for _, field := range []string{"replyTo", "quoteOf", "repostOf"} {
			s.refer("echo", field+id, field, "a/"+id)
		}
	}
	s.drain()
	reads := func(viewer, want string) {
		s.Helper()
		s.ok("PUT /v1/users/~"+viewer+"/lists/l", "")
		s.ok("PUT /v1/users/~"+viewer+"/lists/l/members/~a", "")
		s.ok("PUT /v1/users/~"+viewer+"/topics/~go", "")
		all := s.ok("POST /v1/batch/posts", `{"viewer":"~`+viewer+`","posts":[{"author":"~a","id":"f"},{"author":"~a","id":"d"}]}`)
		for _, path := range []string{"users/~V/timeline", "users/~V/lists/l/timeline", "users/~a/posts?viewer=~V", "users/~echo/posts?viewer=~V",
			"topics/~go/posts?viewer=~V", "users/~root/posts/root/replies?viewer=~V", "users/~echo/posts/replyTod/ancestors?viewer=~V",
			"users/~echo/posts/replyTof/ancestors?viewer=~V"} {
			all += s.ok("GET /v1/"+strings.ReplaceAll(path, "~V", "~"+viewer), "")
		}
		read := slices.DeleteFunc([]string{"for-followers", "for-named"}, func(text string) bool { return !strings.Contains(all, text) })
		wantEqual(s, "what "+viewer+" can read", strings.Join(read, " "), want)
	}
	reads("stranger", "")
	reads("fan", "for-followers")
	reads("named", "for-followers for-named")
	s.lists("topics/~go/posts?viewer=~named", "")
	s.lists("users/~named/timeline?excludeReposts=true", "quoteOfd replyTod quoteOff replyTof d") // though d answers a stranger
	s.ok("DELETE /v1/users/~fan/follows/~a", "")
	reads("fan", "")
	s.ok("PATCH /v1/users/~a/posts/d", `{"audience":[]}`)
	reads("named", "for-followers")
}

func aCursorOutlivesItsPostAndPagesBothWays(s *scene) {
	s.follow("u1", "a")
	const posts = 3 * storyLength // so most lie beneath the window
	for n := 1; n <= posts; n++ {
		s.postWith("a", fmt.Sprintf("p%02d", n), fmt.Sprintf(`"text":"x","topics":["~go"],"createdAt":"2021-01-01T00:00:%02dZ"`, n/4))
	}
	s.drain()
	all := s.page("u1", 50, "").GetItems()
	s.ok("DELETE /v1/users/~a/posts/"+all[21].GetPost().GetId(), "")
	for _, list := range []string{"users/~u1/timeline", "users/~a/posts", "topics/~go/posts"} {
		for direction, want := range map[string][]*fanlinev1.Item{"OLDER": all[22:], "NEWER": all[:21]} {
			pages := []*fanlinev1.Page{s.getPage("/v1/" + list + "?pageSize=4&direction=" + direction + "&from=" + all[21].GetCursor())}
			for token := pages[0].GetNextPageToken(); token != "" && len(pages) < posts; token = pages[len(pages)-1].GetNextPageToken() {
				pages = append(pages, s.getPage("/v1/"+list+"?pageSize=4&pageToken="+token))
			}
			if direction == "NEWER" {
				slices.Reverse(pages)
			}
			wantEqual(s, list+" going "+direction, shownIn(pages...), shownIn(&fanlinev1.Page{Items: want}))
		}
	}
	s.contains(s.ok("GET /v1/users/~u1/timeline/count?from="+all[21].GetCursor(), ""), `"count":21`)
	s.refuses("GET /v1/users/~u1/timeline?from="+all[0].GetCursor()[1:], "", "400 INVALID_CURSOR from")
	s.refuses("GET /v1/users/~u1/timeline?direction=7", "", "400 INVALID_DIRECTION direction")
}

func aMarkerOnlyMovesForward(s *scene) {
	for n := range 3 {
		s.post("u1", fmt.Sprint("p", n))
	}
	items := s.page("u1", 3, "").GetItems()
	for _, move := range []struct {
		to     int
		rewind bool
		ends   int
	}{{1, false, 1}, {2, false, 1}, {0, false, 0}, {2, true, 2}, {1, false, 1}} {
		s.contains(s.ok("PUT /v1/users/~u1/timeline/marker", fmt.Sprintf(`{"cursor":%q,"rewind":%v}`, items[move.to].GetCursor(), move.rewind)), items[move.ends].GetCursor())
		s.contains(s.ok("GET /v1/users/~u1/timeline/marker", ""), items[move.ends].GetCursor())
	}
}

func aThreadPassesOverWhatIsHidden(s *scene) {
	s.post("a", "p0")
	for n, author := range []string{"b", "c", "d", "e"} {
		s.refer(author, fmt.Sprint("p", n+1), "replyTo", fmt.Sprintf("%c/p%d", 'a'+n, n))
	}
	s.refer("c", "second", "replyTo", "a/p0")
	s.lists("users/~e/posts/p4/ancestors", "p0 p1 p2 p3")
	s.lists("users/~a/posts/p0/replies", "p1 second")
	s.lists("users/~a/posts/p0/replies?pageSize=1&direction=OLDER", "second")
	s.ok("DELETE /v1/users/~d/posts/p3", "")
	s.ok("PUT /v1/users/~b/blocks/~u1", "")
	s.lists("users/~e/posts/p4/ancestors?viewer=~u1", "p0 p2")
	s.lists("users/~a/posts/p0/replies?viewer=~u1", "second")
	s.lists("users/~d/posts/p3/replies", "p4")
	s.refuses("GET /v1/users/~d/posts/p3/ancestors", "", "404 POST_NOT_FOUND")

	s.refer("x", "p", "replyTo", "y/p")
	s.refer("y", "p", "replyTo", "x/p")
	wantEqual(s, "the ancestors in a circle", len(s.getPage("/v1/users/~x/posts/p/ancestors").GetItems()), 1)
}

func repostsOfOnePostNameWhoMadeThem(s *scene) {
	s.follow("u1", "a", "b", "muted")
	s.ok("PUT /v1/users/~u1/mutes/~muted", "")
	s.post("star", "p")
	for _, author := range []string{"a", "muted", "stranger", "b"} {
		s.refer(author, "r", "repostOf", "star/p")
	}
	s.drain()
	items := s.page("u1", 50, "").GetItems()
	wantEqual(s, "the items", len(items), 1)
	wantEqual(s, "who reposted", strings.Join(items[0].GetRepostedBy(), " "), s.id("b")+" "+s.id("a"))
}

func aListGrantsNoAccess(s *scene) {
	s.follow("u1", "followed")
	s.ok("PATCH /v1/users/~private", `{"private":true}`)
	s.refuses("PUT /v1/users/~u1/lists/l/members/~a", "", "404 LIST_NOT_FOUND")
	s.ok("PUT /v1/users/~u1/lists/l", "")
	for _, member := range []string{"followed", "private", "stranger"} {
		s.ok("PUT /v1/users/~u1/lists/l/members/~"+member, "")
		s.post(member, member)
	}
	s.drain()
	s.lists("users/~u1/lists/l/timeline", "stranger followed")
	s.sees("u1", "followed")
	s.ok("PUT /v1/users/~u1/lists/l", `{"exclusive":true}`)
	s.sees("u1", "")
	s.ok("DELETE /v1/users/~u1/lists/l", "")
	s.sees("u1", "followed")
	s.refuses("GET /v1/users/~u1/lists/l/timeline", "", "404 LIST_NOT_FOUND")
	s.ok("PUT /v1/users/~u1/lists/l", "")
	s.lists("users/~u1/lists/l/timeline", "")
}

func aTopicJoinsTheHomeTimelineOnce(s *scene) {
	s.follow("u1", "friend")
	for _, topic := range []string{"go", "cql"} {
		s.ok("PUT /v1/users/~u1/topics/~"+topic, "")
	}
	for _, author := range []string{"friend", "stranger"} {
		s.postWith(author, author, `"text":"x","topics":["~go","~cql"]`)
	}
	s.drain()
	s.seesBy("u1", 1, "stranger friend")
	items := s.page("u1", 2, "").GetItems()
	wantEqual(s, "the reasons", fmt.Sprint(items[0].GetReason(), items[1].GetReason()), "TOPIC FOLLOW")
	s.ok("PATCH /v1/users/~stranger/posts/stranger", `{"topics":["~other"]}`)
	s.sees("u1", "friend")
	s.lists("topics/~other/posts", "stranger")
}

func preferencesAreLimited(s *scene) {
	for _, kind := range []struct {
		event, call string
		limit       int
	}{{`"ListUpdated","data":{"list":"n%d"`, "lists/", 100}, {`"ListMemberAdded","data":{"list":"n0","target":"n%d"`, "lists/n0/members/", 1000}, {`"TopicFollowed","data":{"topic":"n%d"`, "topics/", 100}} {
		var events []string
		for i := range kind.limit + 1 {
			events = append(events, fmt.Sprintf(`{"eventType":`+kind.event+`,"user":"~u1"}}`, i))
		}
		var outcomes string
		for some := range slices.Chunk(events, 500) {
			outcomes += " " + s.apply(some...)
		}
		wantEqual(s, "the outcomes", outcomes, strings.Repeat(" APPLIED", kind.limit)+" INVALID")
		s.contains(s.refuses("PUT /v1/users/~u1/"+kind.call+"more", "", "400 TOO_MANY").body, fmt.Sprint("limit is ", kind.limit))
		s.ok("PUT /v1/users/~u1/"+kind.call+"n1", "")
		s.ok("DELETE /v1/users/~u1/"+kind.call+"n1", "")
		s.ok("PUT /v1/users/~u1/"+kind.call+"more", "")
	}
	many := func(n int, one string) string { return "[" + strings.Repeat(one+",", n-1) + one + "]" }
	s.refuses("POST /v1/users/~u1/posts", `{"id":"p","topics":`+many(11, `"t"`)+`}`, "400 TOO_MANY topics")
	s.refuses("POST /v1/users/~u1/posts", `{"id":"p","audience":`+many(51, `"u"`)+`}`, "400 TOO_MANY audience")
	s.refuses("POST /v1/batch/users", `{"users":`+many(101, `"u"`)+`}`, "400 TOO_MANY users")
	s.refuses("POST /v1/batch/relations", `{"user":"u","targets":`+many(101, `"u"`)+`}`, "400 TOO_MANY targets")
	s.refuses("POST /v1/batch/posts", `{"posts":`+many(101, `{"author":"a","id":"p"}`)+`}`, "400 TOO_MANY posts")
}

// chooseEverything gives a user one of each kind of preference, with member in their list.
func (s *scene) chooseEverything(user, member string) {
	s.post(user, "marked")
	s.ok("PUT /v1/users/~"+user+"/timeline/marker", `{"cursor":"`+s.getPage("/v1/users/~" + user + "/posts").GetItems()[0].GetCursor()+`"}`)
	s.ok("PUT /v1/users/~"+user+"/lists/l", `{"exclusive":true}`)
	s.ok("PUT /v1/users/~"+user+"/lists/l/members/~"+member, "")
	s.ok("PUT /v1/users/~"+user+"/topics/~go", "")
}

func preferencesTravelAsEvents(s *scene) {
	start := s.feedFromNow()
	s.chooseEverything("u1", "a")
	s.ok("PUT /v1/users/~u1/mutes/~a", `{"expiresAt":"2100-01-01T00:00:00Z"}`)
	s.postWith("u1", "end", `"text":"x","visibility":"DIRECT","audience":["~a"],"topics":["t"],"language":"de"`)
	told, _ := s.feedUntil(start, 100, "/end")
	for _, eventType := range []string{"MarkerMoved", "ListUpdated", "ListMemberAdded", "TopicFollowed"} {
		s.contains(strings.Join(told, " "), eventType)
	}
	exported := strings.Join(s.exported("u1"), "\n")
	copied := strings.Split(strings.ReplaceAll(exported, s.id("u1"), s.id("u2")), "\n")
	s.ok("POST /v1/admin/import/events", eventBatch(copied))
	wantEqual(s, "the copy's export", strings.Join(s.exported("u2"), "\n"), strings.Join(copied, "\n"))
	for _, part := range []string{`"exclusive":true`, `"expiresAt":"2100`, `"visibility":"DIRECT"`, `"audience":["~a"]`, `"topics":["t"]`, `"language":"de"`} {
		s.contains(exported, part)
	}

	s.ok("DELETE /v1/users/~u1", "")
	s.ok("DELETE /v1/users/~a", "")
	s.eventually("only the markers of the erasures are left", func() bool {
		return len(s.exported("u1")) == 1 && len(s.exported("a")) == 1 && !strings.Contains(strings.Join(s.exported("u2"), ""), "ListMember")
	})
	s.eventually("the store has none of their preferences", func() bool {
		left, _, err := s.raw().ScanPreferences(s.Context(), s.id("u1"), nil)
		return err == nil && len(left) == 0
	})
}
