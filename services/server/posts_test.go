package server_test

import (
	"fmt"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func postStories() []story {
	return []story{
		aCreateIsIdentifiedByItsID, aCreateIsIdentifiedByItsKey, racingCreatesMakeOnePost, editsTakedownsAndDeletesReachTimelines,
		anOlderVersionChangesNothing, attributesComeBackUnchanged, aPageOfTheLargestPostsIsServed,
	}
}

func aCreateIsIdentifiedByItsID(s *scene) {
	const create, body = "POST /v1/users/~a/posts", `{"id":"p1","text":"one"}`
	wantEqual(s, "a repeat", s.ok(create, body), s.ok(create, body, "Idempotency-Key", "ignored"))
	s.refuses(create, `{"id":"p1","text":"other"}`, "409 POST_EXISTS id")
	s.ok("POST /v1/users/~b/posts", `{"id":"p1","text":"another author's"}`)
	s.sees("a", "p1")
	for range 2 {
		s.ok("DELETE /v1/users/~a/posts/p1", "")
	}
	s.refuses(create, body, "409 POST_DELETED id")
	wantEqual(s, "a repeat with its keys in another order",
		s.ok(create, `{"id":"p2","attributes":{"a":1,"b":{"c":2,"d":3}}}`), s.ok(create, `{"id":"p2","attributes":{"b":{"d":3,"c":2},"a":1}}`))
	wantEqual(s, "attributes remain after null", strings.Contains(s.ok("PATCH /v1/users/~a/posts/p2", `{"attributes":null}`), `"c":2`), false)
	s.postRange("a", 3, 3)
	s.ok(create, `{"id":"p3","text":"hello"}`)
	s.refuses(create, `{"id":"p3","text":"not the event's"}`, "409 POST_EXISTS id")
}

func aCreateIsIdentifiedByItsKey(s *scene) {
	create := func(author, key string) string {
		return tried(s.node.Client.CreatePost(s.Context(), &fanlinev1.CreatePostRequest{User: s.id(author), Text: "one", RequestId: key})).in(s).GetId()
	}
	id := create("a", "k1")
	s.contains(s.ok("POST /v1/users/~a/posts", `{"text":"one"}`, "Idempotency-Key", "k1"), id)
	s.sees("a", id)
	wantEqual(s, "another key or author gives the same id", create("a", "k2") == id || create("b", "k1") == id, false)
	s.refuses("POST /v1/users/~a/posts", `{"requestId":"k1"}`, "400 CONFLICTING_FIELD requestId", "Idempotency-Key", "k2")
	s.ok("POST /v1/users/~c/posts", `{"text":"no identity"}`)
	s.ok("POST /v1/users/~c/posts", `{"text":"no identity"}`)
	wantEqual(s, "posts with no identity", len(s.page("c", 50, "").GetItems()), 2)
}

func racingCreatesMakeOnePost(s *scene) {
	s.follow("u1", "a")
	storing := s.gate(atUpdatePost, "a")
	first, second := s.begin("POST /v1/users/~a/posts", `{"id":"p1"}`), s.begin("POST /v1/users/~a/posts", `{"id":"p1"}`)
	s.eventually("both are about to store", func() bool { return storing.arrived.Load() >= 2 })
	storing.open()
	wantEqual(s, "the replies", first(), second())
	s.drain()
	s.sees("u1", "p1")
}

func editsTakedownsAndDeletesReachTimelines(s *scene) {
	const post = " /v1/users/~a/posts/p1"
	s.follow("u1", "a")
	s.postRange("a", 1, 2)
	s.drain()
	s.sees("u1", "p2 p1")
	s.ok("PATCH"+post, `{"text":"edited"}`)
	wantEqual(s, "the text, in its old place", s.page("u1", 50, "").GetItems()[1].GetPost().GetText(), "edited")

	s.ok("PATCH"+post, `{"hidden":true}`)
	s.sees("u1", "p2")
	s.contains(s.ok("GET"+post+"?unfiltered=true", ""), `"hidden":true`)
	s.refuses("GET"+post+"?viewer=~u1", "", "404 POST_NOT_FOUND")
	s.contains(s.ok("PATCH"+post, `{"hidden":false}`), `"text":"edited"`)
	s.sees("u1", "p2 p1")

	s.ok("DELETE"+post, "")
	s.sees("u1", "p2")
	s.refuses("GET"+post, "", "404 POST_NOT_FOUND")
	s.refuses("PATCH"+post, `{"text":"back"}`, "404 POST_NOT_FOUND")
}

func anOlderVersionChangesNothing(s *scene) {
	s.postWith("a", "p1", `"text":"five","version":5`)
	s.contains(s.ok("PATCH /v1/users/~a/posts/p1", `{"text":"four","version":4}`), `"text":"five"`)
	s.contains(s.ok("PATCH /v1/users/~a/posts/p1", `{"text":"unversioned"}`), `"version":5`)
	s.ok("PUT /v1/users/~a/follows/~b", `{"version":5}`)
	s.contains(s.ok("DELETE /v1/users/~a/follows/~b?version=4", ""), `"following":true`)
	s.contains(s.ok("DELETE /v1/users/~a/follows/~b", ""), `"following":false`)
	s.ok("PATCH /v1/users/~a", `{"private":true,"version":5}`)
	s.contains(s.ok("PATCH /v1/users/~a", `{"private":false,"version":4}`), `"private":true`)
}

func attributesComeBackUnchanged(s *scene) {
	const attributes = `{"z":9007199254740993,"a":1.50,"e":1e400,"html":"<b>&\u00e9é</b>","nested":[null,{"":true}]}`
	s.postWith("a", "p1", `"attributes":`+attributes)
	s.ok("PATCH /v1/users/~a/posts/p1", `{"text":"edited"}`)
	s.contains(s.ok("GET /v1/users/~a/timeline", ""), `"attributes":`+attributes)
	s.contains(strings.Join(s.exported("a"), ""), `"attributes":`+attributes)
	wantEqual(s, "over gRPC", s.page("a", 1, "").GetItems()[0].GetPost().GetAttributes(), attributes)
}

func aPageOfTheLargestPostsIsServed(s *scene) {
	const quotes = 35 // with their originals, over gRPC's usual limit of 4 MiB for a message
	text := `"text":"` + strings.Repeat("x", domain.MaxContentBytes) + `"`
	s.postWith("b", "p0", text)
	for n := 1; n <= quotes; n++ {
		s.postWith("a", fmt.Sprint("p", n), text+`,"quoteOf":{"author":"~b","id":"p0"}`)
	}
	s.sees("a", countdown(quotes, 1))
	wantEqual(s, "items in a page's budget of bytes", len(s.page("a", 100, "").GetItems()), 8)
}
