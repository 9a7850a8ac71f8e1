package server_test

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/internal/queue"
	"github.com/fanline/fanline/services/server"
)

func outageStories() []story {
	return []story{
		ownWritesAndBlocksNeedNoWorker, postsWaitForAWorkerToStart, losingTheCacheLosesNoPost, aTokenIsGoodOnAnotherNodeAndAfterARestart,
		anErasureResumesAfterARestart, shutdownLetsRunningCallsFinish, eventsRacingOnTwoNodesEndAlike, verifyFindsPlantedFaults,
		verifyFailsOnAnEmptyTimelineThatShouldBeFull, uncheckedItemsAreLeftOutAndSaySo, aCachedFlagCostsARefreshNoPost,
	}
}

func ownWritesAndBlocksNeedNoWorker(s *scene) {
	s.start()
	other, workers := s.other(), s.gate(atReceive, "")
	s.post("a", "p1")
	s.post("u1", "p2")
	other.sees("u1", "p2")
	s.follow("u1", "a")
	other.sees("u1", "p2 p1")
	s.ok("PATCH /v1/users/~u1/posts/p2", `{"text":"edited"}`)
	s.contains(other.ok("GET /v1/users/~u1/timeline", ""), "edited")
	s.ok("DELETE /v1/users/~u1/posts/p2", "")
	other.sees("u1", "p1")
	s.ok("PUT /v1/users/~a/blocks/~u1", "")
	other.sees("u1", "")
	wantEqual(s, "unfinished jobs", s.status().GetPendingJobs(), 6)
	workers.open()
	s.drain()
}

func postsWaitForAWorkerToStart(s *scene) {
	s.start()
	s.follow("u1", "a")
	s.post("a", "p1")
	s.drain()
	s.start(losingDispatch)
	s.postRange("a", 2, 4)
	s.sees("u1", "p1")
	s.start()
	s.post("a", "p5")
	s.drain()
	s.sees("u1", countdown(5, 1))
}

// lossyQueue loses every job, so that no worker hears of it from this process.
type lossyQueue struct{ queue.Queue }

func (lossyQueue) Enqueue(context.Context, []queue.Job) error { return nil }

func losingDispatch(c *server.Config) {
	c.Tuning.WrapQueue = func(q queue.Queue) queue.Queue { return lossyQueue{q} }
}

// saveCache returns what puts the deployment's Redis keys back as they are now, or removes them all. An embedded
// server's queue and counts are in memory, so it restarts instead.
func (s *scene) saveCache() (reset func(restore bool)) {
	if !s.clustered() {
		return func(bool) { s.start() }
	}
	ctx, cluster := s.Context(), s.node.Config.Cluster
	r := redis.NewClient(tried(redis.ParseURL(cluster.Redis)).in(s))
	s.Cleanup(func() { _ = r.Close() })
	keys := func() []string { return tried(r.Keys(ctx, "fanline:"+cluster.Database.Keyspace+":*").Result()).in(s) }
	dump := map[string]string{}
	for _, key := range keys() {
		if value, err := r.Dump(ctx, key).Result(); !errors.Is(err, redis.Nil) {
			dump[key] = tried(value, err).in(s)
		}
	}
	return func(restore bool) {
		tried(r.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.Del(ctx, keys()...)
			for key, value := range dump {
				if restore {
					p.RestoreReplace(ctx, key, 0, value)
				}
			}
			return nil
		})).in(s)
	}
}

func losingTheCacheLosesNoPost(s *scene) {
	s.start()
	s.follow("u1", "a")
	s.followQuiet("heavy", 2*storyFollowLimit)
	s.post("a", "p1")
	s.converge()
	reset := s.saveCache()
	for i, restore := range []bool{true, false} {
		s.postRange("a", 2*i+2, 2*i+2)
		reset(restore)
		s.postRange("a", 2*i+3, 2*i+3)
		s.converge()
		s.sees("u1", countdown(2*i+3, 1))
		wantEqual(s, "the heavy reader's probability", s.user("heavy").GetKeepProbability(), 0.5)
	}
}

func aTokenIsGoodOnAnotherNodeAndAfterARestart(s *scene) {
	s.start()
	s.postRange("u1", 1, 3)
	s.drain()
	first := s.page("u1", 1, "")
	wantEqual(s, "on another node", shownIn(s.other().page("u1", 50, first.GetNextPageToken())), "p2 p1")
	s.start()
	s.post("u1", "p4")
	wantEqual(s, "after a restart", shownIn(s.page("u1", 50, first.GetNextPageToken())), "p2 p1")
	wantEqual(s, "a refresh after a restart", shownIn(s.page("u1", 50, first.GetNewerPageToken())), "p4")
	s.drain()
}

func aCachedFlagCostsARefreshNoPost(s *scene) {
	s.start()
	other := s.other()
	s.follow("u1", "a")
	s.post("a", "old")
	s.ok("PATCH /v1/users/~a", `{"hidden":true}`)
	s.drain()
	token := other.page("u1", 50, "").GetNewerPageToken()
	s.ok("PATCH /v1/users/~a", `{"hidden":false}`)
	s.post("a", "new")
	s.eventually("a refresh shows the post", func() bool {
		page := other.page("u1", 50, token)
		token = page.GetNewerPageToken()
		return strings.Contains(shownIn(page), "new")
	})
}
