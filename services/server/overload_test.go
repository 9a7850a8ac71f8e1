package server_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

func overloadStories() []story {
	return []story{gathersPastTheLimitAreAskedToRetry, writesUnderBacklogAreAskedToRetry, aFailingJobBacksOffIsParkedAndCanBeRetried}
}

func gathersPastTheLimitAreAskedToRetry(s *scene) {
	s.start(func(c *server.Config) { c.MaxGathers = 1 })
	s.postRange("a", 1, 15)
	s.drain()
	s.follow("u1", "a")
	s.drain()
	deep := "GET /v1/users/~u1/timeline?pageToken=" + s.page("u1", 12, "").GetNextPageToken()
	gathering := s.gate(atFeeds, "u1")
	first := s.begin(deep, "")
	gathering.reached()
	wantEqual(s, "Retry-After", s.refuses(deep, "", "429 GATHER_LIMIT").header.Get("Retry-After"), "1")
	short := s.page("u1", 50, "")
	wantEqual(s, "a page that starts in the window ends with it", shownIn(short), countdown(15, 6))
	gathering.open()
	first()
	wantEqual(s, "and goes on later", shownIn(s.page("u1", 50, short.GetNextPageToken())), countdown(5, 1))
}

func writesUnderBacklogAreAskedToRetry(s *scene) {
	s.start()
	s.follow("u1", "a")
	s.drain()
	s.start(func(c *server.Config) { c.MaxBacklog = 5 })
	workers := s.gate(atReceive, "")
	s.postRange("a", 1, 5)
	s.eventually("the sweeper has counted them", func() bool { return s.gauge("pending_jobs") == 5 })
	wantEqual(s, "Retry-After", s.refuses("POST /v1/users/~a/posts", `{"id":"refused"}`, "429 BACKLOG").header.Get("Retry-After"), "1")
	_, err := s.node.Client.Follow(s.Context(), &fanlinev1.FollowRequest{User: s.id("u2"), Target: s.id("a")})
	wantEqual(s, "over gRPC", fmt.Sprint(status.Code(err), client.RetryDelay(err)), fmt.Sprint(codes.ResourceExhausted, time.Second))
	s.sees("a", countdown(5, 1))
	workers.open()
	s.eventually("writes are accepted again", func() bool { return tried(s.send("POST /v1/users/~a/posts", `{"id":"p6"}`)).in(s).code == 200 })
	s.drain()
	s.sees("u1", countdown(6, 1))
}

// The pauses between the attempts are checked in package outbox, on a fake clock.
func aFailingJobBacksOffIsParkedAndCanBeRetried(s *scene) {
	s.start(func(c *server.Config) { c.Tuning.MaxFailures, c.Tuning.FirstBackoff = 3, 300*time.Millisecond })
	s.follow("u1", "cursed", "fine")
	s.drain()
	var attempts atomic.Int64
	mend := s.hook(atFollowers, "cursed", func(context.Context) error {
		attempts.Add(1)
		return errors.New("a bad partition")
	})
	s.post("cursed", "p1")
	s.post("fine", "p2")
	s.drain()
	wantEqual(s, "attempts", attempts.Load(), 3)
	s.sees("u1", "p2")
	mend()
	s.start()
	wantEqual(s, "failed jobs after a restart", s.status().GetFailedJobs(), 1)
	job := decoded(s, s.ok("GET /v1/admin/failed-jobs", ""), new(fanlinev1.ListFailedJobsResponse)).GetJobs()[0]
	s.contains(job.GetSummary(), "post/~cursed/p1")
	s.contains(job.GetReason(), "a bad partition")
	retry := "POST /v1/admin/failed-jobs/" + job.GetId() + "/retry"
	s.ok(retry, "")
	s.drain()
	s.sees("u1", "p2 p1")
	wantEqual(s, "failed jobs", s.status().GetFailedJobs(), 0)
	s.refuses(retry, "", "404 JOB_NOT_FOUND id")
}
