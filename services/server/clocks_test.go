package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/services/server"
)

func clockStories() []story {
	return []story{
		aSlowClocksRecordIsStillSwept, oneWrongClockCannotMoveSharedTime, aClockThatStepsBackSkipsNoChange,
		aPrunedPlaceAnswersExpired, aTokenFromNowIsValidAfterALongStop, theChangeFeedIsNotCaughtUpBehindAStalledJob,
	}
}

const fourDays = 96 * time.Hour

func clockOff(by time.Duration) func(*server.Config) {
	return func(c *server.Config) { c.Tuning.WallClock = func() time.Time { return time.Now().Add(by) } }
}

func aSlowClocksRecordIsStillSwept(s *scene) {
	if !s.clustered() {
		s.Skip("an embedded server has one clock")
	}
	s.start()
	slow := s.other(losingDispatch, clockOff(-time.Hour))
	s.follow("u1", "a", "b")
	s.drain() // which retires all the time that may be retired
	slow.post("a", "p1")
	slow.ok("DELETE /v1/users/~u1/follows/~b", "")
	s.drain()
	s.sees("u1", "p1")
	s.contains(s.ok("GET /v1/users/~u1/relations/~b", ""), `"following":false`)
}

// goesOn checks that a post made now is in the next refresh and the next poll of the change feed.
func (s *scene) goesOn(id, newer, place string) {
	s.Helper()
	s.post("a", id)
	s.drain()
	wantEqual(s, "the refresh", shownIn(s.pages("u1", 50, newer)...), id)
	s.feedUntil(place, 1000, "/"+id)
}

func oneWrongClockCannotMoveSharedTime(s *scene) {
	if !s.clustered() {
		s.Skip("an embedded server shares its time with nobody")
	}
	var step atomic.Int64
	s.start(func(c *server.Config) {
		c.Tuning.WallClock = func() time.Time { return time.Now().Add(time.Duration(step.Load())) }
	})
	s.follow("u1", "a")
	newer, place := s.page("u1", 50, "").GetNewerPageToken(), s.feedFromNow()
	ready := func() restReply { return tried(s.send("GET /readyz", "")).in(s) }
	step.Store(int64(time.Hour))
	s.eventually("the process is not ready", func() bool { return ready().code == http.StatusServiceUnavailable })
	s.contains(ready().body, "clock is off by 1h")
	s.goesOn("p1", newer, place)
	wantEqual(s, "the watermark is in the future", tried(s.raw().Watermark(s.Context())).in(s) > domain.MicrosOf(time.Now()), false)
	step.Store(0)
	s.eventually("the process is ready", func() bool { return ready().code == http.StatusOK })
}

func aClockThatStepsBackSkipsNoChange(s *scene) {
	if s.clustered() {
		s.Skip("a cluster goes by the database's clock")
	}
	s.start(clockOff(fourDays))
	s.follow("u1", "a")
	s.drain()
	newer, place := s.page("u1", 50, "").GetNewerPageToken(), s.feedFromNow()
	s.start()
	s.goesOn("p1", newer, place)
}

// aged is a cluster's store as it answers four days later. Its clock is the database's, which a test cannot set.
type aged struct {
	store.Store
	watermark domain.Micros // if set, where that has stood since
}

func (a aged) Retained() domain.Micros {
	if a.watermark == 0 {
		return a.Store.Retained().Add(fourDays)
	}
	return a.Store.Retained()
}

func (a aged) Watermark(ctx context.Context) (domain.Micros, error) {
	if a.watermark != 0 {
		return a.watermark, nil
	}
	return a.Store.Watermark(ctx)
}

func aPrunedPlaceAnswersExpired(s *scene) {
	s.start()
	token := s.feedFromNow()
	s.post("a", "p1")
	s.drain()
	s.start(clockOff(time.Hour))
	s.feedUntil(token, 1000, "/p1")
	if s.clustered() {
		s.start(func(c *server.Config) {
			c.Tuning.WrapStore = func(real store.Store) store.Store { return aged{Store: real} }
		})
	} else {
		s.start(clockOff(fourDays))
		s.start() // with the clock right again
	}
	s.refuses("GET /v1/events?pageToken="+token, "", "400 PAGE_TOKEN_EXPIRED pageToken")
}

func aTokenFromNowIsValidAfterALongStop(s *scene) {
	s.start()
	s.post("a", "p1")
	s.drain()
	if stopped := domain.MicrosOf(time.Now().Add(-fourDays)); s.clustered() {
		s.start(func(c *server.Config) {
			c.Tuning.WrapStore = func(real store.Store) store.Store { return aged{real, stopped} }
		})
	} else {
		s.start(clockOff(fourDays))
	}
	wantEqual(s, "the token is valid", strings.Contains(s.ok("GET /v1/events?pageToken="+s.feedFromNow(), ""), "nextPageToken"), true)
}
