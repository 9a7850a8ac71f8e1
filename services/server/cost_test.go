package server_test

import (
	"fmt"
	"math"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/services/server"
)

func costStories() []story {
	return []story{aPageCostsTheSameHoweverManyAreFollowed, fanoutReadsNoCountFromTheStore, aRefreshReadsOnlyWhatIsNew}
}

func aPageCostsTheSameHoweverManyAreFollowed(s *scene) {
	follows, limit := 450_000, 2000
	if s.clustered() {
		follows, limit = 400, 20
	}
	s.start(func(c *server.Config) {
		c.FollowLimit, c.TimelineLength, c.MaxBacklog, c.Tuning.Grace = int64(limit), 800, 1_000_000, 0
	})
	s.followQuiet("heavy", follows-20)
	readers := []string{"light", "heavy"}
	var posts []string
	for _, reader := range readers { // each has authors of their own, so that neither warms the caches for the other
		author := func(n int) string { return fmt.Sprint(reader, "-author", n%20) }
		s.importEdges(20, func(n int) (string, string) { return reader, author(n) })
		for n, kept := 0, 0; kept < 30; n++ {
			if !s.sampledOut(reader, author(kept), float64(limit)/float64(follows))(fmt.Sprint("p", n)) {
				posts, kept = append(posts, postEvents(author(kept), n, n)...), kept+1
			}
		}
	}
	s.converge()
	s.apply(posts...)
	s.drain()
	if s.clustered() { // other stories' posts made the import outdate the windows
		s.ok("POST /v1/admin/rebuild", `{"users":["~light","~heavy"]}`)
	}
	// While posts below a first page are newer than the watermark, its newerPageToken costs one more read of the window.
	posted := domain.MicrosOf(time.Now())
	s.eventually("the watermark passes the posts", func() bool { return tried(s.raw().Watermark(s.Context())).in(s) > posted })
	s.drain()
	for _, reader := range readers {
		read := func() { wantEqual(s, "items", len(s.page(reader, 20, "").GetItems()), 20) }
		calls := s.taps.callsDuring(read)
		if len(tried(s.raw().Pulled(s.Context())).in(s)) > 0 {
			calls[atRelationships]-- // which pulled authors the reader follows, asked once
		}
		wantEqual(s, reader+"'s store calls", fmt.Sprint(calls), fmt.Sprint(map[point]int{atWindow: 1, atPosts: 1, atRelationships: 1, atAccounts: 1}))
		// The sweeper sends queries too, so take the quietest of a few reads.
		fewest, queries := int64(math.MaxInt64), s.raw().Info().Queries
		for range 10 {
			before := queries()
			read()
			fewest = min(fewest, queries()-before)
		}
		if fewest > 6 {
			s.Errorf("a page of %s's took %d queries", reader, fewest)
		}
	}
}

func fanoutReadsNoCountFromTheStore(s *scene) {
	s.start()
	s.follow("heavy", "a")
	s.followQuiet("heavy", 2*storyFollowLimit-1)
	s.gainFans("star", storyPullThreshold)
	s.converge()
	calls := s.taps.callsDuring(func() {
		s.postRange("a", 1, 20)
		s.post("star", "p1")
		s.drain()
	})
	wantEqual(s, "counts read", calls[atCounts], 0)
	dropped := 0
	for n := 1; n <= 20; n++ {
		if s.sampledOut("heavy", "a", 0.5)(fmt.Sprint("p", n)) {
			dropped++
		}
	}
	wantEqual(s, "rows written, rows dropped and posts pulled",
		fmt.Sprint(s.metric("timeline_rows_written"), s.metric("timeline_rows_dropped"), s.metric("posts_pulled")), fmt.Sprint(20-dropped, dropped, 1))
}

func aRefreshReadsOnlyWhatIsNew(s *scene) {
	s.start(func(c *server.Config) { c.TimelineLength = 800 })
	s.follow("u1", "a")
	var history []string
	for n := range 200 {
		history = append(history, datedEvent("a", fmt.Sprint("p", n), time.Duration(n+1)*time.Minute, ""))
	}
	s.ok("POST /v1/admin/import/events", eventBatch(history))
	p, rows := s.poller("u1"), 0
	s.apply(datedEvent("a", "late", 150*time.Minute, ""))
	s.taps.locked(func() { s.taps.windows[s.id("u1")] = func(w *store.Window) { rows += len(w.Entries) } })
	p.gets(50, "late")
	s.taps.locked(func() { wantEqual(s, "rows read", rows, 1) })
}
