package server_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanline/fanline/internal/store"
)

func visibilityStories() []story {
	return []story{
		mutesBlocksAndHidingAreUndone, repliesShowOnlyInTheReadersCircle, aQuoteOutlivesItsOriginal, hideRepostsIsPerFollow,
		aProfileIsShownAsItsViewerMaySeeIt, listsPageThroughActiveRelations, unreadableRelationsFailThePage,
	}
}

func mutesBlocksAndHidingAreUndone(s *scene) {
	s.follow("u1", "a")
	s.post("a", "p1")
	s.drain()
	for _, relation := range []string{"~u1/mutes/~a", "~u1/blocks/~a", "~a/blocks/~u1"} {
		s.contains(s.ok("PUT /v1/users/"+relation, ""), `true`)
		s.sees("u1", "")
		s.contains(s.ok("GET /v1/users/~u1/relations/~a", ""), `"following":true`)
		s.ok("DELETE /v1/users/"+relation, "")
		s.sees("u1", "p1")
	}
	s.ok("PUT /v1/users/~a/mutes/~u1", "")
	s.sees("u1", "p1")
	s.ok("PATCH /v1/users/~a", `{"hidden":true}`)
	s.sees("u1", "")
	s.ok("PATCH /v1/users/~a", `{"hidden":false,"private":true}`)
	s.sees("u1", "p1")
}

func repliesShowOnlyInTheReadersCircle(s *scene) {
	s.follow("u1", "a", "friend", "muted")
	s.ok("PUT /v1/users/~u1/mutes/~muted", "")
	for _, to := range []string{"u1", "a", "friend", "muted", "stranger"} {
		s.refer("a", "to-"+to, "replyTo", to+"/p1")
	}
	s.refer("u1", "own", "replyTo", "stranger/p1")
	s.post("a", "plain")
	s.drain()
	s.sees("u1", "plain own to-friend to-a to-u1")
	wantEqual(s, "without replies", shownIn(s.getPage("/v1/users/~u1/timeline?excludeReplies=true")), "plain")
}

func aQuoteOutlivesItsOriginal(s *scene) {
	s.follow("u1", "a")
	s.postWith("b", "p1", `"text":"secret"`)
	s.refer("a", "repost", "repostOf", "b/p1")
	s.refer("a", "quote", "quoteOf", "b/p1")
	s.refer("a", "of-nothing", "repostOf", "b/unknown")
	s.refuses("POST /v1/users/~c/posts", `{"repostOf":{"author":"~a","id":"repost"}}`, "400 INVALID_REPOST repostOf")
	s.drain()
	shown := func(want string, originals int) {
		s.Helper()
		s.sees("u1", want)
		wantEqual(s, "originals", strings.Count(s.ok("GET /v1/users/~u1/timeline", ""), "secret"), originals)
	}
	shown("quote repost", 2)
	s.ok("PATCH /v1/users/~b", `{"private":true}`)
	shown("quote", 0)
	s.ok("PATCH /v1/users/~b", `{"private":false}`)
	shown("quote repost", 2)
	s.ok("DELETE /v1/users/~b/posts/p1", "")
	shown("quote", 0)
}

func hideRepostsIsPerFollow(s *scene) {
	s.follow("u1", "b")
	s.ok("PUT /v1/users/~u1/follows/~a", `{"hideReposts":true}`)
	s.postRange("stranger", 1, 2)
	s.refer("a", "by-a", "repostOf", "stranger/p1")
	s.refer("b", "by-b", "repostOf", "stranger/p2")
	s.post("a", "plain")
	s.drain()
	s.sees("u1", "plain by-b")
	s.follow("u1", "a")
	s.sees("u1", "plain by-b by-a")
	wantEqual(s, "without reposts", shownIn(s.getPage("/v1/users/~u1/timeline?excludeReposts=true")), "plain")
}

func aProfileIsShownAsItsViewerMaySeeIt(s *scene) {
	s.post("a", "p1")
	s.refer("a", "p2", "replyTo", "stranger/p1")
	s.follow("fan", "a")
	s.follow("foe", "a")
	s.ok("PUT /v1/users/~a/blocks/~foe", "")
	profiles := func(want map[string]string) {
		s.Helper()
		for query, ids := range want {
			wantEqual(s, "the profile for "+query, shownIn(s.getPage("/v1/users/~a/posts?"+query)), ids)
		}
	}
	profiles(map[string]string{"": "p2 p1", "viewer=~foe": "", "excludeReplies=true": "p1"})
	next := s.getPage("/v1/users/~a/posts?pageSize=1").GetNextPageToken()
	profiles(map[string]string{"pageToken=" + next: "p1"})
	s.ok("PATCH /v1/users/~a", `{"private":true}`)
	profiles(map[string]string{"": "", "pageToken=" + next: "", "viewer=~stranger": "", "viewer=~fan": "p2 p1", "viewer=~a": "p2 p1"})
	s.refuses("GET /v1/users/~a/posts/p1?viewer=~stranger", "", "404 POST_NOT_FOUND")
	s.refuses("GET /v1/users/~a/posts/p1?viewer=", "", "404 POST_NOT_FOUND")
}

func listsPageThroughActiveRelations(s *scene) {
	s.gainFans("a", 120)
	s.ok("DELETE /v1/users/~fan7/follows/~a", "")
	var got, want []string
	for n := range 120 {
		if n != 7 {
			want = append(want, s.id(fmt.Sprint("fan", n)))
		}
	}
	for id, err := range s.node.Client.Followers(s.Context(), s.id("a")) {
		got = append(got, tried(id, err).in(s))
	}
	slices.Sort(got)
	slices.Sort(want)
	wantEqual(s, "followers", fmt.Sprint(got), fmt.Sprint(want))
	for _, list := range []string{"follows", "mutes", "blocks"} {
		s.ok("PUT /v1/users/~a/"+list+"/~in-"+list, "")
		s.contains(s.ok("GET /v1/users/~a/"+list, ""), `{"users":[{"id":"~in-`+list+`"}],"nextPageToken":""}`)
	}
	s.drain()
	s.contains(s.ok("GET /v1/users/~a", ""), `"followsCount":1,"followersCount":119`)
}

func unreadableRelationsFailThePage(s *scene) {
	s.follow("u1", "a")
	s.post("a", "p1")
	s.drain()
	s.sees("u1", "p1")
	mend := s.breakAt(atRelationships, "u1")
	for _, path := range []string{"~u1/timeline", "~a/posts?viewer=~u1", "~a/posts/p1?viewer=~u1", "~u1/timeline/explain?author=~a&id=p1"} {
		s.refuses("GET /v1/users/"+path, "", "503 STORE_UNAVAILABLE")
	}
	mend()
	s.sees("u1", "p1")
}

// This story runs alone, because what it breaks would fail another story's export.
func uncheckedItemsAreLeftOutAndSaySo(s *scene) {
	s.start()
	for i, at := range []point{atPosts, atAccounts} {
		reader, author := fmt.Sprint("u", i), fmt.Sprint("a", i)
		s.follow(reader, author)
		s.post(author, "p1")
		s.drain()
		mend := s.breakAt(at, author)
		page := s.page(reader, 50, "")
		wantEqual(s, "a page without "+string(at), fmt.Sprint(len(page.GetItems()), page.GetDegraded()), "0 true")
		mend()
		page = s.page(reader, 50, "")
		wantEqual(s, "the next page", fmt.Sprint(shownIn(page), " ", page.GetDegraded()), "p1 false")
	}
	s.taps.locked(func() { s.taps.windows[s.id("u0")] = func(w *store.Window) { w.Degraded = true } })
	wantEqual(s, "rows from one replica are degraded", s.page("u0", 50, "").GetDegraded(), true)
}
