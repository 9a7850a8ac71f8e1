package server_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func erasureStories() []story { return []story{anErasureHidesAtOnceAndLeavesOnlyItsMarker} }

// liveALife gives the account "gone" posts and every kind of relation in both directions.
func liveALife(s *scene) {
	s.postRange("gone", 1, 3)
	s.ok("DELETE /v1/users/~gone/posts/p3", "")
	s.follow("u1", "gone")
	s.ok("PUT /v1/users/~gone/follows/~u1", `{"favorite":true}`)
	for _, list := range []string{"mutes", "blocks"} {
		s.ok("PUT /v1/users/~gone/"+list+"/~foe", "")
		s.ok("PUT /v1/users/~foe/"+list+"/~gone", "")
	}
	s.drain()
}

func onlyTheMarkerIsLeft(s *scene) {
	s.Helper()
	wantEqual(s, "the state", s.user("gone").GetState(), fanlinev1.User_ERASED)
	left := slices.DeleteFunc(s.exported(""), func(event string) bool { return !strings.Contains(event, s.id("gone")) })
	if len(left) != 1 || !strings.Contains(left[0], "UserErased") {
		s.Fatalf("the export has %q", left)
	}
	s.contains(s.ok("GET /v1/users/~u1", ""), `"followsCount":0,"followersCount":0`)
	// Reads hide an erased account whether or not its data is gone, so look beneath them.
	gone, others := s.id("gone"), []string{s.id("u1"), s.id("foe")}
	wantEqual(s, "its feed", len(tried(s.raw().Feeds(s.Context(), []string{gone}, domain.Since(0), 10)).in(s)[0]), 0)
	wantEqual(s, "its timeline", len(tried(s.raw().Window(s.Context(), gone, domain.Since(0), 10)).in(s).Entries), 0)
	wantEqual(s, "its ties", fmt.Sprint(tried(s.raw().Relationships(s.Context(), gone, others)).in(s)), fmt.Sprint(make([]domain.Relationship, 2)))
	for _, other := range others {
		wantEqual(s, "the ties to it", tried(s.raw().Relationships(s.Context(), other, []string{gone})).in(s)[0], domain.Relationship{})
	}
}

func anErasureHidesAtOnceAndLeavesOnlyItsMarker(s *scene) {
	liveALife(s)
	s.sees("u1", "p2 p1")
	scan := s.gate(atFeeds, "gone")
	s.contains(s.ok("DELETE /v1/users/~gone", ""), `"state":"ERASING"`)
	scan.reached()
	scan.bypass()
	s.sees("u1", "")
	s.sees("gone", "")
	s.refuses("GET /v1/users/~gone/posts/p1", "", "404 POST_NOT_FOUND")
	for _, list := range []string{"u1/follows", "u1/followers", "foe/mutes", "foe/blocks", "gone/follows"} {
		s.contains(s.ok("GET /v1/users/~"+list, ""), `"users":[]`)
	}
	scan.open()
	s.drain()

	s.refuses("POST /v1/users/~gone/posts", `{"id":"p9"}`, "400 ACCOUNT_ERASED")
	s.refuses("PUT /v1/users/~u1/follows/~gone", "", "400 ACCOUNT_ERASED")
	s.refuses("PATCH /v1/users/~gone", `{"hidden":false}`, "400 ACCOUNT_ERASED")
	wantEqual(s, "later events", s.apply(postEvents("gone", 9, 9)[0],
		`{"eventType":"UserUpdated","version":99,"data":{"user":"~gone","hidden":false}}`,
		`{"eventType":"Followed","version":99,"data":{"user":"~u1","target":"~gone"}}`), "STALE STALE STALE")
	s.ok("DELETE /v1/users/~gone", "")
	s.drain()
	onlyTheMarkerIsLeft(s)
}

func anErasureResumesAfterARestart(s *scene) {
	s.start()
	liveALife(s)
	halfway := s.gate(atPurgeRelations, "foe")
	s.ok("DELETE /v1/users/~gone", "")
	halfway.reached()
	s.node.Stop(s)
	halfway.open()
	s.start()
	s.drain()
	onlyTheMarkerIsLeft(s)
}
