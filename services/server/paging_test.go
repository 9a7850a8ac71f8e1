package server_test

import (
	"fmt"
	"slices"
	"time"
)

func pagingStories() []story {
	return []story{
		theBadgeCountsWhatARefreshWouldShow, aRefreshFindsSlightlyOldPostsByGathering,
		aRefreshShowsWhatHasBecomeVisible, aTokenIsTiedToItsList, explainFindsRepeatsFarDownATimeline,
	}
}

func aRefreshShowsWhatHasBecomeVisible(s *scene) {
	s.follow("u1", "a")
	s.refer("a", "repost", "repostOf", "b/late")
	s.apply(`{"eventType":"PostCreated","data":{"author":"~a","id":"held","hidden":true}}`)
	s.drain()
	first := s.page("u1", 50, "")
	wantEqual(s, "the first page", shownIn(first), "")
	s.post("b", "late")
	s.ok("PATCH /v1/users/~a/posts/held", `{"hidden":false}`)
	s.drain()
	refresh := s.page("u1", 50, first.GetNewerPageToken())
	wantEqual(s, "the refresh", shownIn(refresh), "held repost")
	wantEqual(s, "the next refresh", shownIn(s.page("u1", 50, refresh.GetNewerPageToken())), "")
}

func theBadgeCountsWhatARefreshWouldShow(s *scene) {
	s.follow("u1", "a")
	s.post("a", "p0")
	s.drain()
	count := "GET /v1/users/~u1/timeline/count?pageToken=" + s.page("u1", 50, "").GetNewerPageToken()
	s.contains(s.ok(count, ""), `"count":0,"more":false`)
	s.postRange("a", 1, 3)
	s.ok("DELETE /v1/users/~a/posts/p2", "")
	s.drain()
	s.contains(s.ok(count, ""), `"count":2,"more":false`)
	s.postRange("a", 4, 102)
	s.drain()
	s.contains(s.ok(count, ""), `"count":100,"more":true`)
	s.refuses("GET /v1/users/~u1/timeline/count?pageToken="+s.page("u1", 1, "").GetNextPageToken(), "", "400 INVALID_PAGE_TOKEN pageToken")
}

// An event from an app's outbox is dated a little before it arrives, and so perhaps before the reader's last page.
func aRefreshFindsSlightlyOldPostsByGathering(s *scene) {
	s.follow("u1", "a")
	s.follow("heavy", "a")
	s.followQuiet("heavy", 2*storyFollowLimit)
	s.converge()
	const unsampled = "/v1/users/~heavy/timeline?unsampled=true"
	dated := time.Now().Add(-30 * time.Second).Format(time.RFC3339)
	newer, heavyNewer := s.page("u1", 50, "").GetNewerPageToken(), s.getPage(unsampled).GetNewerPageToken()
	s.postWith("a", "p0", fmt.Sprintf(`"createdAt":%q`, dated))
	wantEqual(s, "an unsampled refresh", shownIn(s.getPage(unsampled+"&pageToken="+heavyNewer)), "p0")
	s.postRange("a", 1, 2*storyLength)
	s.drain()
	s.ok("POST /v1/admin/rebuild", `{"users":["~u1"]}`)
	s.drain()
	wantEqual(s, "a refresh past the window", shownIn(s.pages("u1", 5, newer)...), countdown(2*storyLength, 0))
}

func aTokenIsTiedToItsList(s *scene) {
	s.postRange("u1", 1, 3)
	token := s.page("u1", 1, "").GetNextPageToken()
	flipped := token[:40] + map[bool]string{true: "B", false: "A"}[token[40] == 'A'] + token[41:]
	for _, damaged := range []string{flipped, token[:len(token)-1], token + "A", "x", "%00"} {
		s.refuses("GET /v1/users/~u1/timeline?pageToken="+damaged, "", "400 INVALID_PAGE_TOKEN pageToken")
	}
	for _, list := range []string{"users/~u2/timeline", "users/~u1/posts", "users/~u1/follows", "events", "admin/export", "admin/readers"} {
		s.refuses("GET /v1/"+list+"?pageToken="+token, "", "400 INVALID_PAGE_TOKEN pageToken")
	}
	wantEqual(s, "its own list", shownIn(s.page("u1", 50, token)), "p2 p1")
}

func explainFindsRepeatsFarDownATimeline(s *scene) {
	if s.clustered() {
		s.Skip("the walk does not depend on the store, and 2,300 posts take long on Cassandra")
	}
	s.follow("u1", "a")
	reposts := map[int]int{1990: 2250, 2195: 2200} // by depth
	var events []string
	for depth := range 2300 {
		fields := `"text":"hello"`
		if original, found := reposts[depth]; found {
			fields = fmt.Sprintf(`"repostOf":{"author":"~a","id":"p%d"}`, original)
		}
		events = append(events, fmt.Sprintf(`{"eventType":"PostCreated","data":{"author":"~a","id":"p%d","createdAt":%q,%s}}`,
			depth, time.Unix(int64(1e9-60*depth), 0).UTC().Format(time.RFC3339), fields))
	}
	for some := range slices.Chunk(events, 500) {
		s.apply(some...)
	}
	s.drain()
	s.explains("a/p2250", "SHOWN")
	s.explains("a/p2200", "REPOST_HIDDEN")
}
