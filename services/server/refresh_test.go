package server_test

import (
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func refreshStories() []story {
	return []story{
		aRefreshGoesByArrivalAndLeavesHistoryToPaging, latePostsPastTheWindowAreInTheRefresh, anOldPostThatBecomesVisibleIsInTheRefresh,
		aRepostIsNotRepeatedByLaterRefreshes, aRepostReturnsAfterEightyItems, theBadgeLeavesOutOwnPosts,
	}
}

func datedEvent(author, id string, ago time.Duration, more string) string {
	return fmt.Sprintf(`{"eventType":"PostCreated","data":{"author":"~%s","id":%q,"createdAt":%q%s}}`, author, id, time.Now().Add(-ago).Format(time.RFC3339Nano), more)
}

// poller is a client that keeps refreshing one timeline.
type poller struct {
	*scene
	reader, token string
}

func (s *scene) poller(reader string) *poller {
	s.Helper()
	s.drain()
	return &poller{s, reader, s.page(reader, 50, "").GetNewerPageToken()}
}

func (p *poller) badge() int {
	p.Helper()
	return int(tried(p.node.Client.CountTimeline(p.Context(), &fanlinev1.CountTimelineRequest{User: p.id(p.reader), PageToken: p.token})).in(p.scene).GetCount())
}

func (p *poller) gets(size int32, want string) {
	p.Helper()
	p.drain()
	pages := p.pages(p.reader, size, p.token)
	wantEqual(p.scene, "the refresh", shownIn(pages...), want)
	p.token = pages[len(pages)-1].GetNewerPageToken()
}

func aRefreshGoesByArrivalAndLeavesHistoryToPaging(s *scene) {
	s.follow("u1", "a", "star")
	s.gainFans("star", storyPullThreshold)
	s.converge()
	s.post("a", "seen")
	p, profile := s.poller("u1"), s.getPage("/v1/users/~a/posts").GetNewerPageToken()
	s.apply(datedEvent("a", "years", 50_000*time.Hour, ""), datedEvent("a", "minutes", 5*time.Minute, ""), datedEvent("star", "pulled", time.Hour, ""))
	s.post("a", "now")
	s.ok("POST /v1/admin/import/events", eventBatch([]string{datedEvent("a", "imported", 0, "")}))
	s.drain()
	wantEqual(s, "the badge", p.badge(), 4)
	p.gets(1, "now minutes pulled years")
	p.gets(50, "")
	wantEqual(s, "a profile's refresh", shownIn(s.getPage("/v1/users/~a/posts?pageToken="+profile)), "now minutes years")
	s.sees("u1", "imported now seen minutes pulled years")
}

func latePostsPastTheWindowAreInTheRefresh(s *scene) {
	s.follow("u1", "a")
	p, count := s.poller("u1"), 3*storyLength
	if !s.clustered() {
		count = 700 // more than are put in order at a time
	}
	var events []string
	for n := 1; n <= count; n++ {
		events = append(events, datedEvent("a", fmt.Sprint("p", n), time.Hour-time.Duration(n)*time.Second, ""))
	}
	for some := range slices.Chunk(events, 100) {
		s.apply(some...)
	}
	p.gets(13, countdown(count, 1))
}

func anOldPostThatBecomesVisibleIsInTheRefresh(s *scene) {
	s.follow("u1", "a")
	s.apply(datedEvent("a", "held", time.Hour, `,"hidden":true`), datedEvent("a", "repost", time.Minute, `,"repostOf":{"author":"~b","id":"slow"}`))
	p := s.poller("u1")
	made := domain.MicrosOf(time.Now())
	s.eventually("the watermark passes the posts", func() bool { return tried(s.raw().Watermark(s.Context())).in(s) > made })
	p.gets(50, "")
	p.gets(50, "")
	s.apply(datedEvent("b", "slow", 2*time.Minute, ""))
	s.ok("PATCH /v1/users/~a/posts/held", `{"hidden":false}`)
	p.gets(50, "repost held")
	p.gets(50, "")
}

func aRepostIsNotRepeatedByLaterRefreshes(s *scene) {
	s.follow("u1", "a", "b", "c")
	s.post("stranger", "p")
	s.refer("a", "by-a", "repostOf", "stranger/p")
	p := s.poller("u1")
	for i, author := range []string{"b", "c"} {
		s.refer(author, "by-"+author, "repostOf", "stranger/p")
		s.postRange("a", i, i)
		s.drain()
		wantEqual(s, "the badge", p.badge(), 1)
		p.gets(50, countdown(i, i))
	}
}

func aRepostReturnsAfterEightyItems(s *scene) {
	s.follow("u1", "a", "b", "c")
	s.post("stranger", "p")
	s.refer("a", "by-a", "repostOf", "stranger/p")
	p := s.poller("u1")
	s.postRange("a", 1, 40)
	p.gets(30, countdown(40, 1))
	s.postRange("a", 41, 79)
	s.refer("b", "by-b", "repostOf", "stranger/p")
	p.gets(30, countdown(79, 41))
	s.postRange("a", 80, 80)
	s.refer("c", "by-c", "repostOf", "stranger/p")
	p.gets(30, "by-c p80")
}

func theBadgeLeavesOutOwnPosts(s *scene) {
	p := s.poller("u1")
	s.post("u1", "own")
	wantEqual(s, "the badge", p.badge(), 0)
	p.gets(50, "own")
}
