package server_test

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/services/server"
)

func strategyStories() []story {
	return []story{crossingThePullThresholdLosesNothing, nodesWithDifferentSnapshotsAgree, aLargePostIsSharedCountedAndHoldsNobodyUp}
}

func crossingThePullThresholdLosesNothing(s *scene) {
	s.start()
	post := func(from, to, rowsEach int) {
		s.Helper()
		s.converge()
		before := s.metric("timeline_rows_written")
		s.postRange("star", from, to)
		s.drain()
		wantEqual(s, "rows written", s.metric("timeline_rows_written")-before, rowsEach*(to-from+1))
		s.seesBy("fan0", 3, countdown(to, 1))
	}
	s.gainFans("star", storyPullThreshold-1)
	post(1, 4, storyPullThreshold-1)
	s.follow("late", "star")
	post(5, 8, 0)
	newer := s.page("late", 1, "").GetNewerPageToken()
	post(9, 12, 0)
	wantEqual(s, "a refresh of pulled posts", shownIn(s.pages("late", 3, newer)...), countdown(12, 9))
	s.ok("DELETE /v1/users/~late/follows/~star", "")
	post(13, 16, storyPullThreshold-1)
	s.sees("late", "")
	s.start()
	s.sees("fan1", countdown(16, 1))
}

func nodesWithDifferentSnapshotsAgree(s *scene) {
	if !s.clustered() {
		s.Skip("an embedded server has one snapshot")
	}
	s.start()
	s.gainFans("star", storyPullThreshold)
	s.drain()
	knowing := s.other() // the worker's snapshot is from before the follows
	knowing.post("star", "p1")
	knowing.drain()
	wantEqual(s, "pushed", s.metric("posts_pushed"), 1)
	knowing.sees("fan0", "p1")

	s.start()
	s.ok("DELETE /v1/users/~fan1/follows/~star", "")
	s.drain()
	knowing = s.other() // now only the worker takes the author for large
	knowing.post("star", "p2")
	knowing.drain()
	wantEqual(s, "pulled", s.metric("posts_pulled"), 1)
	knowing.sees("fan0", "p2 p1")
}

// largeAccount reports one account's followers as enough for a shared push, which keeps the story's data small, and
// counts the ranges of them that one process reads.
type largeAccount struct {
	store.Store
	id     string
	ranges *atomic.Int64
}

func (l largeAccount) Counts(ctx context.Context, users []string) ([]domain.Count, error) {
	counts, err := l.Store.Counts(ctx, users)
	for i := range counts {
		if counts[i].User == l.id {
			counts[i].Followers = fanout.SharedFrom
		}
	}
	return counts, err
}

func (l largeAccount) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	if list.User == l.id && part != store.AllRanges {
		l.ranges.Add(1)
	}
	return l.Store.Members(ctx, list, part, after, limit)
}

func aLargePostIsSharedCountedAndHoldsNobodyUp(s *scene) {
	const fans = 12
	var workers []*atomic.Int64
	worker := func(c *server.Config) {
		ranges := new(atomic.Int64)
		workers, c.PullThreshold, c.Tuning.SplitAt = append(workers, ranges), 0, fans/2
		c.Tuning.WrapStore = func(real store.Store) store.Store { return largeAccount{s.taps.wrapStore(real), s.id("large"), ranges} }
	}
	s.start(worker)
	if s.clustered() {
		s.node.Join(s, worker)
	}
	s.gainFans("large", fans)
	s.follow("u1", "small")
	s.converge()

	ranges := s.gate(atFollowers, "large")
	s.post("large", "p1")
	for i, taken := range workers {
		s.eventually(fmt.Sprint("worker ", i, " has a range of the one post"), func() bool { return taken.Load() > 0 || s.status().GetPendingJobs() == 0 })
	}
	s.postRange("large", 2, 10)
	s.post("small", "quick")
	s.comesToSee("u1", "quick")
	s.eventually("the small post is finished", func() bool { return s.status().GetPendingJobs() <= 10 })
	wantEqual(s, "posts with unfinished ranges", s.status().GetPendingJobs(), 10)
	ranges.open()
	s.drain()
	for n := range fans {
		reader := s.id(fmt.Sprint("fan", n))
		wantEqual(s, reader+"'s rows", len(tried(s.raw().Window(s.Context(), reader, domain.Since(0), 50)).in(s).Entries), 10)
	}
}
