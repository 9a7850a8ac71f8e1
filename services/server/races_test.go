package server_test

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// raceStories stop one side of a race at a gate while the other side runs. mutants_test.go lists, for these and for
// the races in other files, a bug that each must catch.
func raceStories() []story {
	return []story{
		aFollowFindsThePostThatMissedIt, aPostFindsTheFollowThatMissedIt, aTrimDuringAReadLeavesNoHole,
		crossingTrimsNeverLowerTheHorizon, aCappedBackfillRaisesTheHorizon, aLateArrivalIsInTheNextRefresh,
		aLateChangeIsInTheNextPoll, aCreateRetriedAfterAnEditIsARepeat, anEditCannotUndoATakedownThatItMissed,
		writesBehindAnErasuresScanAreRemoved,
	}
}

func aFollowFindsThePostThatMissedIt(s *scene) {
	storing, fanout := s.gate(atPutRelations, "u1"), s.gate(afterFollowers, "a")
	followed := s.begin("PUT /v1/users/~u1/follows/~a", "")
	storing.reached()
	s.post("a", "p1")
	fanout.reached()
	fanout.open()
	storing.open()
	followed()
	s.sees("u1", "p1")
}

func aPostFindsTheFollowThatMissedIt(s *scene) {
	storing := s.gate(atUpdatePost, "a")
	posted := s.begin("POST /v1/users/~a/posts", `{"id":"p1"}`)
	storing.reached()
	s.follow("u1", "a")
	s.sees("u1", "")
	storing.open()
	posted()
	s.drain()
	s.sees("u1", "p1")
}

func aTrimDuringAReadLeavesNoHole(s *scene) {
	s.follow("u1", "a", "muted")
	s.ok("PUT /v1/users/~u1/mutes/~muted", "")
	s.postRange("a", 1, 3)
	s.postRange("muted", 4, 8)
	s.drain()
	newest := tried(s.raw().Window(s.Context(), s.id("u1"), domain.Since(0), 1)).in(s).Entries[0]
	var reads atomic.Int64
	s.hook(atWindow, "u1", func(ctx context.Context) error {
		if reads.Add(1) != 2 { // the muted posts make the page read the window again
			return nil
		}
		return s.raw().MergeHeader(ctx, s.id("u1"), domain.Header{Horizon: newest.Time})
	})
	wantEqual(s, "the page that was being read", shownIn(s.page("u1", 1, "")), "p3")
	wantEqual(s, "the window was trimmed under it", reads.Load() >= 2, true)
}

func crossingTrimsNeverLowerTheHorizon(s *scene) {
	s.postRange("old", 1, 12)
	s.postRange("new", 13, 30)
	s.drain()
	slow := s.gate(afterFeeds, "old")
	followed := s.begin("PUT /v1/users/~u1/follows/~old", "")
	slow.reached()
	s.follow("u1", "new")
	slow.open()
	followed()
	s.sees("u1", countdown(30, 1))
}

func aCappedBackfillRaisesTheHorizon(s *scene) {
	s.postRange("a", 1, 25)
	s.drain()
	s.follow("u1", "a")
	s.sees("u1", countdown(25, 1))
}

// overtaken has p11 delivered to u1 while the older p10 is still on its way.
func overtaken(s *scene) (late *storeGate) {
	s.follow("u1", "slow", "quick")
	late = s.gate(atFollowers, "slow")
	s.post("slow", "p10")
	late.reached()
	s.post("quick", "p11")
	s.comesToSee("u1", "p11")
	return late
}

func aLateArrivalIsInTheNextRefresh(s *scene) {
	start := s.page("u1", 50, "").GetNewerPageToken()
	late := overtaken(s)
	first := s.page("u1", 50, start)
	wantEqual(s, "the first refresh", shownIn(first), "p11")
	late.open()
	s.drain()
	wantEqual(s, "the second refresh", shownIn(s.pages("u1", 50, first.GetNewerPageToken())...), "p10")
}

func aLateChangeIsInTheNextPoll(s *scene) {
	start := s.feedFromNow()
	late := overtaken(s)
	early, token := s.pollFeed(start, 100)
	late.open()
	s.post("quick", "end")
	later, _ := s.feedUntil(token, 100, "/end")
	s.contains(strings.Join(append(early, later...), " "), "post/~slow/p10")
}

func aCreateRetriedAfterAnEditIsARepeat(s *scene) {
	create := func() *fanlinev1.Post {
		return decoded(s, s.ok("POST /v1/users/~a/posts", `{"text":"first"}`, "Idempotency-Key", "k1"), new(fanlinev1.Post))
	}
	id := create().GetId()
	s.ok("PATCH /v1/users/~a/posts/"+id, `{"text":"edited"}`)
	again := create()
	wantEqual(s, "the retry's post", again.GetId()+" "+again.GetText(), id+" edited")
	s.refuses("POST /v1/users/~a/posts", `{"text":"edited"}`, "409 POST_EXISTS requestId", "Idempotency-Key", "k1")
	s.sees("a", id)
}

func anEditCannotUndoATakedownThatItMissed(s *scene) {
	s.post("a", "p1")
	s.drain()
	storing := s.gate(atUpdatePost, "a")
	edited := s.begin("PATCH /v1/users/~a/posts/p1", `{"text":"edited","version":2}`)
	storing.reached()
	storing.bypass()
	s.ok("PATCH /v1/users/~a/posts/p1", `{"hidden":true}`)
	storing.open()
	edited()
	post := decoded(s, s.ok("GET /v1/users/~a/posts/p1?unfiltered=true", ""), new(fanlinev1.Post))
	wantEqual(s, "edited and still hidden", post.GetText() == "edited" && post.GetHidden(), true)
}

func writesBehindAnErasuresScanAreRemoved(s *scene) {
	post, follow, scanned := s.gate(atUpdatePost, "gone"), s.gate(atPutRelations, "u1"), s.gate(afterLastList, "gone")
	posted, followed := s.begin("POST /v1/users/~gone/posts", `{"id":"p1"}`), s.begin("PUT /v1/users/~u1/follows/~gone", "")
	post.reached()
	follow.reached()
	s.ok("DELETE /v1/users/~gone", "")
	scanned.reached()
	post.open()
	posted()
	follow.open()
	followed()
	s.sees("u1", "")
	scanned.open()
	s.drain()
	wantEqual(s, "the stored post", tried(s.raw().Posts(s.Context(), []domain.PostKey{{Author: s.id("gone"), ID: "p1"}})).in(s)[0], nil)
	wantEqual(s, "the stored follow", tried(s.raw().Relationships(s.Context(), s.id("u1"), []string{s.id("gone")})).in(s)[0], domain.Relationship{})
	wantEqual(s, "follows", s.user("u1").GetFollowsCount(), 0)
}
