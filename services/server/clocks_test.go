package server_test

import (
	"time"

	"github.com/fanline/fanline/services/server"
)

func clockStories() []story {
	return []story{aSlowClocksRecordIsStillSwept, anExpiredFeedTokenIsAnError}
}

func aSlowClocksRecordIsStillSwept(s *scene) {
	if !s.clustered() {
		s.Skip("an embedded server has one clock")
	}
	s.start()
	slow := s.other(losingDispatch, func(c *server.Config) { c.Tuning.ClockOffset = -1900 * time.Millisecond })
	s.follow("u1", "a", "b")
	s.drain() // which retires all the time that may be retired
	slow.post("a", "p1")
	slow.ok("DELETE /v1/users/~u1/follows/~b", "")
	s.drain()
	s.sees("u1", "p1")
	s.contains(s.ok("GET /v1/users/~u1/relations/~b", ""), `"following":false`)
}
