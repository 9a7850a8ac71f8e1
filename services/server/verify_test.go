package server_test

import (
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/services/server"
)

// verifyStories cover explain and verify. SAMPLED_OUT and TRUNCATED are among samplingStories.
func verifyStories() []story { return []story{explainNamesWhatKeepsAPostOut} }

func explainNamesWhatKeepsAPostOut(s *scene) {
	s.follow("u1", "a", "muted", "blocked")
	s.ok("PUT /v1/users/~u1/mutes/~muted", "")
	s.ok("PUT /v1/users/~u1/blocks/~blocked", "")
	s.ok("PATCH /v1/users/~private", `{"private":true}`)
	for _, author := range []string{"muted", "blocked", "private", "stranger"} {
		s.post(author, "p1")
	}
	s.postRange("a", 1, 4)
	s.ok("DELETE /v1/users/~a/posts/p2", "")
	s.ok("PATCH /v1/users/~a/posts/p3", `{"hidden":true}`)
	s.refer("a", "reply", "replyTo", "stranger/p1")
	s.refer("a", "repost", "repostOf", "muted/p1")
	s.refer("a", "again", "repostOf", "a/p4")
	s.drain()
	for post, want := range map[string]string{
		"a/p1": "SHOWN", "a/p2": "DELETED", "a/p3": "HIDDEN", "a/p4": "REPOST_HIDDEN", "a/again": "SHOWN", "a/p9": "UNKNOWN_POST",
		"a/reply": "REPLY_HIDDEN", "a/repost": "REPOST_HIDDEN", "muted/p1": "MUTED", "blocked/p1": "BLOCKED",
		"private/p1": "PRIVATE", "stranger/p1": "NOT_FOLLOWING",
	} {
		s.explains(post, want)
	}
	fanout := s.gate(atFollowers, "a")
	s.post("a", "p9")
	s.explains("a/p9", "PENDING")
	fanout.open()
	s.drain()
	s.explains("a/p9", "SHOWN")
}

func verifyFindsPlantedFaults(s *scene) {
	s.start()
	s.follow("u1", "a")
	s.postRange("a", 1, 5)
	s.drain()
	const verify = "GET /v1/admin/verify/~u1"
	s.contains(s.ok(verify, ""), `{"checked":5,"missing":[],"extra":[],"misordered":[]}`)
	without := func(entries []domain.Entry, id string) []domain.Entry {
		return slices.DeleteFunc(entries, func(e domain.Entry) bool { return e.ID == id })
	}
	s.taps.locked(func() {
		s.taps.feeds[s.id("a")] = func(entries []domain.FeedEntry) []domain.FeedEntry {
			return slices.DeleteFunc(entries, func(e domain.FeedEntry) bool { return e.ID == "p1" })
		}
		s.taps.windows[s.id("u1")] = func(w *store.Window) {
			w.Entries = without(w.Entries, "p3")
			w.Entries[0], w.Entries[1] = w.Entries[1], w.Entries[0]
		}
	})
	s.contains(s.ok(verify, ""), `"missing":[{"author":"~a","id":"p3"}],"extra":[{"author":"~a","id":"p1"}],"misordered":[{"author":"~a","id":"p5"}]`)
}

func verifyFailsOnAnEmptyTimelineThatShouldBeFull(s *scene) {
	s.start(func(c *server.Config) { c.FollowLimit = 0 })
	s.follow("u1", "a")
	s.followQuiet("u1", storyGatherFollows+1)
	s.postRange("a", 1, 2*storyLength)
	s.rebuild("u1")
	const verify = "GET /v1/admin/verify/~u1?depth=100"
	s.contains(s.ok(verify, ""), `"missing":[],"extra":[]`)
	top := tried(s.raw().Window(s.Context(), s.id("u1"), domain.Since(0), 1)).in(s).Entries[0]
	s.taps.locked(func() { s.taps.windows[s.id("u1")] = func(w *store.Window) { w.Entries, w.Horizon = nil, top.Time } })
	s.contains(s.ok(verify, ""), `"checked":0,"missing":[{"author":"~a","id":"p20"}`)
}
