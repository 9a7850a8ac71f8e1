package server_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/services/server"
	"github.com/fanline/fanline/timeline"
)

func cacheStories() []story {
	return []story{cachesHoldUntilTheyAreToldAndFallBackWhenDeaf, aColdProcessReadsEachPostOnce, pulledAuthorsThatAReaderDoesNotFollowCostNothing}
}

func cachesHoldUntilTheyAreToldAndFallBackWhenDeaf(s *scene) {
	s.start()
	s.follow("u1", "a", "b")
	s.postRange("a", 1, 3)
	s.post("b", "p4")
	s.post("u1", "p5")
	s.drain()
	reader := s.other()
	reader.sees("u1", "p5 p4 p3 p2 p1")
	time.Sleep(timeline.SharedLifetime)
	calls := s.taps.callsDuring(func() { reader.sees("u1", "p5 p4 p3 p2 p1") })
	wantEqual(s, "reads of posts and accounts", calls[atPosts]+calls[atAccounts], 0)

	s.ok("DELETE /v1/users/~u1/posts/p5", "")
	reader.sees("u1", "p4 p3 p2 p1")
	s.ok("DELETE /v1/users/~a/posts/p3", "")
	s.ok("PATCH /v1/users/~b", `{"hidden":true}`)
	time.Sleep(timeline.ViewLifetime)
	reader.sees("u1", "p2 p1")

	s.taps.locked(func() { s.taps.deaf = errors.New("the notices are out of reach") })
	s.ok("DELETE /v1/users/~a/posts/p2", "")
	time.Sleep(timeline.SharedLifetime)
	reader.sees("u1", "p1")
}

func aColdProcessReadsEachPostOnce(s *scene) {
	s.start()
	s.follow("u1", "a")
	s.postRange("a", 1, 5)
	s.drain()
	s.start()
	calls := s.taps.callsDuring(func() {
		gate := s.gate(atPosts, "a")
		var readers errgroup.Group
		for range 8 {
			readers.Go(func() error {
				_, err := s.send("GET /v1/users/~u1/timeline", "")
				return err
			})
		}
		gate.reached()
		s.eventually("all have read their window", func() bool { return s.taps.count(atWindow) >= 8 })
		gate.open()
		wantEqual(s, "the error", readers.Wait(), nil)
	})
	wantEqual(s, "reads of posts", calls[atPosts], 1)
}

func pulledAuthorsThatAReaderDoesNotFollowCostNothing(s *scene) {
	s.start(func(c *server.Config) { c.PullThreshold = 1 })
	s.follow("u1", "star", "later")
	for n := range 300 {
		wantEqual(s, "the error", s.raw().MarkPulled(s.Context(), s.id(fmt.Sprint("other", n))), nil)
	}
	s.start(func(c *server.Config) { c.PullThreshold = 1 })
	s.converge()
	s.post("star", "p1")
	s.drain()
	var lists atomic.Int64
	s.hook(atMembers, "u1", func(context.Context) error {
		lists.Add(1)
		return nil
	})
	s.sees("u1", "p1")
	s.sees("u1", "p1")
	s.post("later", "p2")
	s.drain()
	s.sees("u1", "p2 p1")
	wantEqual(s, "reads of the reader's follows", lists.Load(), 1)
	wantEqual(s, "posts pulled", s.metric("posts_pulled"), 2)
}
