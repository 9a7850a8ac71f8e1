package server_test

import (
	"fmt"
	"time"
)

// knownFaultStories are faults that other timelines have shipped. Those that stop a process or Redis are among
// outageStories and strategyStories, and the late arrival is among raceStories.
func knownFaultStories() []story {
	return []story{
		equalTimesPageOnceInAFixedOrder, aShortPageIsNotTheEnd, aPageFilteredToNothingIsRefilled, theCursorIsExclusive,
		theFeedGoesOnPastTheWindow, catchingUpSkipsNothing, aDeleteThatOvertakesItsCreateWins, aRepostBringsNoBlockedAuthorBack,
		anUnfollowDuringFanoutHolds, anUndoneRepostIsGone, aRepostStormShowsOnce, aFutureDateDoesNotPinAPost,
		anImportCountsRepeatedRows, adjacentLargeIDsStayDistinct,
	}
}

func equalTimesPageOnceInAFixedOrder(s *scene) {
	s.follow("u1", "a", "b")
	for _, author := range []string{"b", "a"} {
		for _, n := range []string{"2", "1", "3"} {
			s.postWith(author, author+n, `"createdAt":"2020-01-01T00:00:00Z"`)
		}
	}
	s.drain()
	s.seesBy("u1", 1, "b3 b2 b1 a3 a2 a1")
	// More posts at one time than the window holds.
	for n := 4; n <= 9; n++ {
		s.postWith("a", fmt.Sprint("a", n), `"createdAt":"2020-01-01T00:00:00Z"`)
	}
	s.drain()
	s.seesBy("u1", 1, "b3 b2 b1 a9 a8 a7 a6 a5 a4 a3 a2 a1")
}

func aShortPageIsNotTheEnd(s *scene) {
	s.follow("u1", "a")
	s.postRange("a", 1, 100)
	s.ok("PATCH /v1/users/~a/posts/p95", `{"hidden":true}`)
	s.ok("PATCH /v1/users/~a/posts/p80", `{"hidden":true}`)
	s.drain()
	s.seesBy("u1", 30, countdown(100, 1, func(id string) bool { return id == "p95" || id == "p80" }))
	wantEqual(s, "items on the first page", len(s.page("u1", 30, "").GetItems()), 30)
}

func aPageFilteredToNothingIsRefilled(s *scene) {
	s.follow("u1", "a", "loud")
	s.postRange("a", 1, 5)
	s.postRange("loud", 6, 50)
	s.ok("PUT /v1/users/~u1/mutes/~loud", "")
	s.drain()
	wantEqual(s, "the first page", shownIn(s.page("u1", 5, "")), countdown(5, 1))
}

func theCursorIsExclusive(s *scene) {
	s.post("u1", "p1")
	s.seesBy("u1", 1, "p1")
	s.drain()
	wantEqual(s, "a refresh", shownIn(s.pages("u1", 1, s.page("u1", 1, "").GetNewerPageToken())...), "")
}

func theFeedGoesOnPastTheWindow(s *scene) {
	s.follow("u1", "a")
	s.postRange("a", 1, 25)
	s.drain()
	s.seesBy("u1", 7, countdown(25, 1))
	s.seesBy("u1", storyLength, countdown(25, 1))
}

func catchingUpSkipsNothing(s *scene) {
	s.follow("u1", "a")
	s.postRange("a", 1, 3)
	s.drain()
	newer := s.page("u1", 50, "").GetNewerPageToken()
	s.postRange("a", 4, 25)
	s.drain()
	wantEqual(s, "the refresh", shownIn(s.pages("u1", 6, newer)...), countdown(25, 4))
}

func aDeleteThatOvertakesItsCreateWins(s *scene) {
	s.follow("u1", "a")
	wantEqual(s, "the delete", s.apply(`{"eventType":"PostDeleted","data":{"author":"~a","id":"p1"}}`), "APPLIED")
	wantEqual(s, "the create", s.apply(`{"eventType":"PostCreated","version":9,"data":{"author":"~a","id":"p1"}}`), "STALE")
	fanout := s.gate(afterFollowers, "a")
	s.post("a", "p2")
	fanout.reached()
	s.ok("DELETE /v1/users/~a/posts/p2", "")
	fanout.open()
	s.drain()
	s.sees("u1", "")
	s.sees("a", "")
}

func aRepostBringsNoBlockedAuthorBack(s *scene) {
	s.follow("u1", "u2")
	for _, author := range []string{"blocked", "muted", "blocker", "fine"} {
		s.post(author, "p")
		s.refer("u2", "of-"+author, "repostOf", author+"/p")
	}
	s.ok("PUT /v1/users/~u1/blocks/~blocked", "")
	s.ok("PUT /v1/users/~u1/mutes/~muted", "")
	s.ok("PUT /v1/users/~blocker/blocks/~u1", "")
	s.drain()
	s.sees("u1", "of-fine")
}

func anUnfollowDuringFanoutHolds(s *scene) {
	s.follow("u1", "a")
	s.post("a", "p1")
	s.drain()
	fanout := s.gate(afterFollowers, "a")
	s.post("a", "p2")
	fanout.reached()
	s.ok("DELETE /v1/users/~u1/follows/~a", "")
	fanout.open()
	s.drain()
	s.sees("u1", "")
}

func anUndoneRepostIsGone(s *scene) {
	s.follow("u1", "u2")
	s.post("stranger", "p1")
	s.refer("u2", "r1", "repostOf", "stranger/p1")
	s.drain()
	s.sees("u1", "r1")
	s.ok("DELETE /v1/users/~u2/posts/r1", "")
	s.sees("u1", "")
}

func aRepostStormShowsOnce(s *scene) {
	s.follow("u1", "a", "b", "c")
	s.post("stranger", "p1")
	for _, author := range []string{"a", "b", "c"} {
		s.refer(author, "by-"+author, "repostOf", "stranger/p1")
		s.post(author, "own-"+author)
	}
	s.drain()
	s.seesBy("u1", 1, "own-c by-c own-b own-a")
}

func aFutureDateDoesNotPinAPost(s *scene) {
	s.follow("u1", "a")
	s.postWith("a", "future", fmt.Sprintf(`"createdAt":%q`, time.Now().AddDate(1, 0, 0).Format(time.RFC3339)))
	s.post("a", "ordinary")
	s.drain()
	s.sees("u1", "ordinary future")
}

func anImportCountsRepeatedRows(s *scene) {
	const edges = `{"edges":[{"follower":"~u1","followee":"~a"},{"follower":"~u1","followee":"~b"},{"follower":"~u1","followee":"~a"}]}`
	s.contains(s.ok("POST /v1/admin/import/follows", edges), `"added":2,"duplicates":1`)
	s.contains(s.ok("POST /v1/admin/import/follows", edges), `"added":0,"duplicates":3`)
	s.ok("DELETE /v1/users/~u1/follows/~b", "")
	s.contains(s.ok("POST /v1/admin/import/follows", edges), `"overridden":1`)
	s.drain()
	wantEqual(s, "follows", s.user("u1").GetFollowsCount(), 1)
}

func adjacentLargeIDsStayDistinct(s *scene) {
	s.follow("u1", "a")
	s.post("a", "9223372036854775806")
	s.post("a", "9223372036854775807")
	s.drain()
	s.sees("u1", "9223372036854775807 9223372036854775806")
	s.ok("POST /v1/users/~a/posts", `{"id":9223372036854775805}`)
	s.apply(`{"eventType":"PostCreated","data":{"author":"~a","id":123456789012345678901234567890,"quoteOf":{"author":7,"id":42}}}`)
	s.sees("a", "123456789012345678901234567890 9223372036854775805 9223372036854775807 9223372036854775806")
	s.contains(s.ok("GET /v1/users/~a/timeline", ""), `"quoteOf":{"author":"7","id":"42"}`)
	s.contains(s.refuses("POST /v1/users/~a/posts", `{"id":1e3}`, "400 INVALID_JSON id").body, "or a whole number")
}
