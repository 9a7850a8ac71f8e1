package server_test

import (
	"fmt"
	"time"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

func idleStories() []story {
	return []story{anIdleReaderGetsNoRowsAndMissesNothing, aPostThatSkipsAReaderAsTheyReturnIsFound, anErasedReadersReadIsNotRecorded}
}

const storyIdleAfter = time.Second

func (s *scene) startWithIdling() {
	s.start(func(c *server.Config) {
		c.IdleAfter, c.TimelineLength, c.PullThreshold, c.FollowLimit = storyIdleAfter, 800, 0, 0
	})
}

// fallIdle waits until fan-out leaves out everyone who has read so far.
func (s *scene) fallIdle() {
	after := domain.MicrosOf(time.Now().Add(200 * time.Millisecond))
	s.follow("witness", "pacer")
	for range 2 { // the second post is handled by the cutoff that the first one's refresh stored
		s.eventually("the cutoff passes", func() bool {
			s.post("pacer", fmt.Sprint(time.Now().UnixNano()))
			s.drain()
			return s.raw().IdleBefore() > after
		})
		time.Sleep(storyIdleAfter / 5)
	}
}

func anIdleReaderGetsNoRowsAndMissesNothing(s *scene) {
	s.startWithIdling()
	s.follow("u1", "a")
	s.followQuiet("u1", 2*storyGatherFollows) // more than any other gather covers
	s.post("a", "p1")
	s.drain()
	p := s.poller("u1")
	s.fallIdle()
	written, skipped := s.metric("timeline_rows_written"), s.metric("timeline_rows_skipped")
	s.postRange("a", 2, 4)
	s.apply(datedEvent("a", "late", time.Hour, ""))
	s.post("b", "p5")
	s.drain() // or its fan-out might find the follow
	s.follow("u1", "b")
	s.drain()
	wantEqual(s, "rows written and skipped", fmt.Sprint(s.metric("timeline_rows_written")-written, s.metric("timeline_rows_skipped")-skipped), "0 4")

	returned := s.metric("readers_returned")
	s.explains("a/p3", "SHOWN")
	wantEqual(s, "posts that verify misses", len(tried(s.node.Client.Admin.Verify(s.Context(), &fanlinev1.VerifyRequest{User: s.id("u1")})).in(s).GetMissing()), 0)
	wantEqual(s, "readers that an operator's look brought back", s.metric("readers_returned"), returned)

	// From here on nobody falls idle, but the cutoff stands.
	s.start(func(c *server.Config) { c.TimelineLength, c.PullThreshold, c.FollowLimit = 800, 0, 0 })
	old := *p
	p.gets(50, "p5 p4 p3 p2 late")
	page := s.page("u1", 50, "")
	wantEqual(s, "the first page", fmt.Sprint(shownIn(page), page.GetBuilding(), page.GetTruncated()), fmt.Sprint("p5 p4 p3 p2 p1 late", false, false))
	wantEqual(s, "readers who returned", s.metric("readers_returned"), 1)
	s.eventually("the window is whole again", func() bool {
		gathers := s.metric("gathers")
		s.sees("u1", "p5 p4 p3 p2 p1 late")
		return s.metric("gathers") == gathers
	})
	gathers := s.metric("gathers")
	old.gets(50, "p5 p4 p3 p2 late")
	wantEqual(s, "gathers for the old token", s.metric("gathers"), gathers)
	s.post("a", "p6")
	s.drain()
	wantEqual(s, "rows written after the return", s.metric("timeline_rows_written"), 1)
	s.sees("u1", "p6 p5 p4 p3 p2 p1 late")
}

func aPostThatSkipsAReaderAsTheyReturnIsFound(s *scene) {
	s.startWithIdling()
	s.follow("u1", "a")
	for n := 1; n <= 6; n += 3 { // twice, so that the reader also falls idle again
		s.fallIdle()
		s.post("a", fmt.Sprint("p", n))
		s.other().page("u1", 50, "")
		s.postRange("a", n+1, n+2)
		s.drain()
		s.sees("u1", countdown(n+2, 1))
	}
	s.eventually("the window is rebuilt", func() bool {
		s.sees("u1", countdown(6, 1))
		header := tried(s.raw().Header(s.Context(), s.id("u1"))).in(s)
		return header.FedFrom != 0 && header.Rebuilt == header.FedFrom
	})
	s.sees("u1", countdown(6, 1))
}

func anErasedReadersReadIsNotRecorded(s *scene) {
	s.startWithIdling()
	s.follow("gone", "a")
	s.ok("DELETE /v1/users/~gone", "")
	s.fallIdle()
	s.rebuild("gone")
	s.sees("gone", "")
	wantEqual(s, "the header", tried(s.raw().Header(s.Context(), s.id("gone"))).in(s), domain.Header{})
	wantEqual(s, "readers who returned", s.metric("readers_returned"), 0)
}
