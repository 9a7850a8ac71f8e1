package server_test

import (
	"fmt"

	"github.com/fanline/fanline/services/server"
)

func rebuildStories() []story {
	return []story{aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt, importedHistoryAppearsWithNoFanout}
}

func aRisingProbabilityIsReportedOnlyOnceTheRowsHaveIt(s *scene) {
	s.start(func(c *server.Config) { c.TimelineLength = 50 })
	s.follow("u1", "a")
	s.followQuiet("u1", 4*storyFollowLimit-1)
	s.converge()
	s.postRange("a", 1, 24)
	reads := func(when string, keep float64) {
		s.Helper()
		page := s.page("u1", 50, "")
		wantEqual(s, when, fmt.Sprint(shownIn(page), " at ", page.GetKeepProbability()),
			fmt.Sprint(countdown(24, 1, s.sampledOut("u1", "a", keep)), " at ", keep))
	}
	unfollow := func(from, to int) {
		var events []string
		for n := from; n < to; n++ {
			events = append(events, fmt.Sprintf(`{"eventType":"Unfollowed","version":1,"data":{"user":"~u1","target":"~u1-quiet%d"}}`, n))
		}
		s.apply(events...)
	}
	s.drain()
	reads("at 20 follows", 0.25)
	unfollow(0, 5)
	s.converge()
	reads("at 15 follows, which is less than a doubling", 0.25)
	unfollow(5, 10)
	s.drain()
	s.node.Refresh(s)
	reads("at 10 follows, while an older snapshot may be in use", 0.25)
	s.converge()
	reads("at 10 follows", 0.5)
	s.start(func(c *server.Config) { c.FollowLimit = 0 })
	s.converge()
	reads("with no limit", 1)
	wantEqual(s, "rows fanned out by a rebuild", s.metric("timeline_rows_written"), 0)
}

func importedHistoryAppearsWithNoFanout(s *scene) {
	s.start()
	s.follow("early", "a")
	s.post("early", "now")
	s.drain()
	s.sees("early", "now")
	var history []string
	for n := 1; n <= 15; n++ {
		history = append(history, fmt.Sprintf(`{"eventType":"PostCreated","data":{"author":"~a","id":"p%d","createdAt":"2020-01-%02dT00:00:00Z"}}`, n, n))
	}
	s.ok("POST /v1/admin/import/events", eventBatch(history))
	s.drain()
	s.importEdges(1, func(int) (string, string) { return "late", "a" })
	s.drain()
	for range 2 {
		s.seesBy("early", 4, "now "+countdown(15, 1))
		s.sees("late", countdown(15, 1))
		s.sees("a", countdown(15, 1))
	}
	wantEqual(s, "rows fanned out", s.metric("timeline_rows_written"), 0)
	wantEqual(s, "rebuilds, one for each reader", s.metric("rebuilds"), 3)
}
