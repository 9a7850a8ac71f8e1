package server_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// recoveryStories are about work that was cut short, and windows that have gone bad.
func recoveryStories() []story {
	return []story{
		aFloodedWindowRefills, aMutedFloodIsNotGathered, readersShareARebuildAndWaitTheirTurn, aLargeReadersRebuildIsToldAndGoesFirst,
		manyErasuresWaitForTheWatermarkTogether, noTextOutlivesAnErasure, aRetriedJobResumesAndArrivesAnew, aLargePushResumesAfterARestart, aRefusedStatementIsNoOutage,
	}
}

func lossless(c *server.Config) { c.FollowLimit = 0 }

func failingQuickly(c *server.Config) {
	c.Tuning.MaxFailures, c.Tuning.FirstBackoff = 1, time.Millisecond
}

func aFloodedWindowRefills(s *scene) {
	s.start(lossless)
	readers := map[string]string{"large": "follows", "muter": "mutes", "small": "follows"}
	s.followQuiet("large", storyGatherFollows+1)
	s.followQuiet("muter", storyGatherFollows+1)
	for reader := range readers {
		s.follow(reader, "a", "flood")
	}
	s.postRange("a", 1, 3)
	s.postRange("flood", 4, 3+2*storyLength)
	for reader, list := range readers {
		s.rebuild(reader)
		s.ok(map[string]string{"follows": "DELETE", "mutes": "PUT"}[list]+" /v1/users/~"+reader+"/"+list+"/~flood", "")
		wantEqual(s, reader+"'s page says that it is being built", s.page(reader, 50, "").GetBuilding(), reader != "small")
	}
	s.drain()
	for reader := range readers {
		calls := s.taps.callsDuring(func() { s.sees(reader, "p3 p2 p1") })
		wantEqual(s, reader+"'s gathers", calls[atMembers], 0)
	}
	s.ok("DELETE /v1/users/~muter/mutes/~flood", "")
	wantEqual(s, "unmuted", shownIn(s.page("muter", 2, "")), "p23 p22")
}

func aMutedFloodIsNotGathered(s *scene) {
	s.start()
	s.follow("u1", "a", "loud", "blocker")
	s.postRange("a", 1, 3)
	s.postRange("loud", 4, 30)
	s.postRange("blocker", 31, 33)
	s.ok("PUT /v1/users/~u1/mutes/~loud", "")
	s.ok("PUT /v1/users/~blocker/blocks/~u1", "")
	s.drain()
	s.breakAt(atFeeds, "loud")
	s.breakAt(atFeeds, "blocker")
	wantEqual(s, "the first page", shownIn(s.page("u1", 50, "")), "p3 p2 p1")
	s.drain()
}

func readersShareARebuildAndWaitTheirTurn(s *scene) {
	const readers, readsEach = 40, 3 // far more than may wait for a deep page
	s.start(func(c *server.Config) { c.MaxGathers, c.PullThreshold = 1, 0 })
	s.post("a", "p1")
	s.gainFans("a", readers)
	s.drain()
	gathering := s.gate(atFeeds, "a")
	var reads []func() string
	for n := range readers * readsEach {
		reads = append(reads, s.begin(fmt.Sprintf("GET /v1/users/~fan%d/timeline", n%readers), ""))
	}
	s.eventually("every read has found its window outdated", func() bool { return s.taps.count(atWindow) >= len(reads) })
	gathering.open()
	for _, read := range reads {
		s.contains(read(), `"id":"p1"`)
	}
	wantEqual(s, "rebuilds", s.metric("rebuilds"), readers)
}

func aLargeReadersRebuildIsToldAndGoesFirst(s *scene) {
	s.start(lossless)
	s.post("a", "p1")
	s.follow("other", "stuck")
	s.followQuiet("u1", storyGatherFollows)
	s.importEdges(1, func(int) (string, string) { return "u1", "a" })
	s.drain()
	rebuilds, erasures := s.gate(atFeeds, "stuck"), s.gate(atFeeds, "gone")
	for range 20 { // more than their lanes run at once
		s.ok("POST /v1/admin/rebuild", `{"users":["~other"]}`)
		s.ok("DELETE /v1/users/~gone", "")
	}
	rebuilds.reached()
	erasures.reached()
	own := s.gate(atFeeds, "a") // or the rebuild could end before the page that asked for it does
	wantEqual(s, "the first page is being built", s.page("u1", 50, "").GetBuilding(), true)
	own.open()
	s.eventually("it is built", func() bool { return !s.page("u1", 50, "").GetBuilding() })
	s.sees("u1", "p1")
	rebuilds.open()
	erasures.open()
	s.drain()
}

func (s *scene) parked() (records []*domain.Record) {
	for _, p := range tried(s.raw().Pending(s.Context(), store.Parked, math.MaxInt32)).in(s) {
		records = append(records, tried(s.raw().Record(s.Context(), store.Parked, p.ID)).in(s))
	}
	return records
}

func (s *scene) retryAll() {
	for _, record := range s.parked() {
		s.ok("POST /v1/admin/failed-jobs/"+record.ID.String()+"/retry", "")
	}
	s.drain()
	wantEqual(s, "failed jobs", s.status().GetFailedJobs(), 0)
}

func noTextOutlivesAnErasure(s *scene) {
	s.start(failingQuickly)
	s.breakAt(atFollowers, "gone")
	s.post("gone", "parked-before")
	s.drain()
	failing := make(chan struct{})
	mend := s.hook(atFollowers, "gone", func(context.Context) error { <-failing; return errors.New(driverText) })
	s.post("gone", "parked-after")
	s.eventually("its job runs", func() bool { return s.taps.count(atFollowers) == 2 })
	mend()
	s.ok("DELETE /v1/users/~gone", "")
	close(failing)
	s.drain()
	wantEqual(s, "the state", s.user("gone").GetState(), fanlinev1.User_ERASED)
	wantEqual(s, "parked jobs", len(s.parked()), 2)
	for _, record := range s.parked() {
		wantEqual(s, "the text of a parked job", record.Changes[0].Post.Text, "")
	}
	s.retryAll()
	wantEqual(s, "what is exported", len(s.exported("gone")), 1)
}

func aRetriedJobResumesAndArrivesAnew(s *scene) {
	s.start(failingQuickly)
	liveALife(s)
	s.follow("u2", "a")
	p := s.poller("u2")
	mendPost, mendErasure := s.breakAt(atFollowers, "a"), s.breakAt(atPurgeRelations, "foe")
	s.post("a", "p1")
	s.ok("DELETE /v1/users/~gone", "")
	failed := domain.MicrosOf(time.Now())
	s.eventually("the watermark passes the parked post", func() bool { return tried(s.raw().Watermark(s.Context())).in(s) > failed })
	p.gets(50, "")
	mendPost()
	mendErasure()
	var first atomic.Pointer[point] // what the erasure does after its posts, which shows whether it has its checkpoint
	for _, at := range []point{atPurgeRelations, atMembers} {
		s.hook(at, map[point]string{atPurgeRelations: "foe", atMembers: "gone"}[at], func(context.Context) error { first.CompareAndSwap(nil, &at); return nil })
	}
	s.retryAll()
	wantEqual(s, "the erasure's first step", *first.Load(), atPurgeRelations)
	wantEqual(s, "the state", s.user("gone").GetState(), fanlinev1.User_ERASED)
	p.gets(50, "p1")
}

// followersSeen notes where each read of a large account's followers starts, and stops the second page.
type followersSeen struct {
	store.Store
	mu      *sync.Mutex
	starts  *[]string
	stalled bool
}

func (f followersSeen) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	if list.Kind == domain.Followers && part == 0 {
		f.mu.Lock()
		*f.starts = append(*f.starts, after)
		f.mu.Unlock()
		if f.stalled && after != "" {
			<-ctx.Done()
		}
	}
	return f.Store.Members(ctx, list, part, after, limit)
}

func aLargePushResumesAfterARestart(s *scene) {
	if s.clustered() {
		s.Skip("a cluster's ranges are short; the fault suite kills its workers in the middle of them")
	}
	var mu sync.Mutex
	var starts []string
	watch := func(stalled bool) func(*server.Config) {
		return func(c *server.Config) {
			c.PullThreshold = 0
			c.Tuning.WrapStore = func(real store.Store) store.Store {
				return followersSeen{s.taps.wrapStore(real), &mu, &starts, stalled}
			}
		}
	}
	s.start(watch(true))
	s.gainFans("a", fanout.SharedFrom+5)
	s.converge()
	s.post("a", "p1")
	s.eventually("the first page is checkpointed", func() bool {
		pending := tried(s.raw().Pending(s.Context(), store.Changes, 1)).in(s)
		return len(tried(s.raw().Checkpoints(s.Context(), pending[0].ID)).in(s)[0].Cursor) > 0
	})
	s.node.Stop(s)
	starts = nil
	s.start(watch(false))
	s.drain()
	wantEqual(s, "the push began again from the top", slices.Contains(starts, ""), false)
	s.sees("fan9999", "p1")
}

func aRefusedStatementIsNoOutage(s *scene) {
	if !s.clustered() {
		s.Skip("an embedded store refuses no statement")
	}
	s.start(func(c *server.Config) { c.Tuning.FirstBackoff = time.Millisecond })
	s.follow("u1", "a")
	s.drain()
	database := gocql.NewCluster(s.node.Config.Cluster.Database.Hosts...)
	database.Keyspace, database.ProtoVersion = s.node.Config.Cluster.Database.Keyspace, 4
	session := tried(database.CreateSession()).in(s)
	defer session.Close()
	wantEqual(s, "breaking the schema", session.Query(`ALTER TABLE late_feeds DROP answers`).Exec(), nil)
	s.refuses("POST /v1/users/~a/posts", `{"id":"p1","createdAt":"2020-01-01T00:00:00Z"}`, "500 INTERNAL")
	s.drain()
	wantEqual(s, "the parked job names the cause", strings.Contains(s.ok("GET /v1/admin/failed-jobs", ""), "answers"), true)
	wantEqual(s, "mending the schema", session.Query(`ALTER TABLE late_feeds ADD answers text`).Exec(), nil)
	s.retryAll()
	s.sees("u1", "p1")
}

func manyErasuresWaitForTheWatermarkTogether(s *scene) {
	const accounts = 200
	s.start()
	holding := s.gate(atFollowers, "a")
	s.post("a", "p1")
	holding.reached()
	var events []string
	for n := range accounts {
		events = append(events, fmt.Sprintf(`{"eventType":"UserErased","data":{"user":"~gone%d"}}`, n))
	}
	s.apply(events...)
	s.eventually("every erasure has purged its facts", func() bool { return s.taps.count(afterLastList) >= accounts })
	holding.open()
	s.drain()
	wantEqual(s, "the state", s.user("gone199").GetState(), fanlinev1.User_ERASED)
}
