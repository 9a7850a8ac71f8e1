package server_test

import (
	"fmt"
	"strings"

	"github.com/fanline/fanline/internal/sampling"
)

func samplingStories() []story {
	return []story{aHeavyReaderKeepsAStableShare, onlyTheSmallestFavoritesCount, aReaderOfTooManyIsTruncatedPastTheWindow}
}

func aHeavyReaderKeepsAStableShare(s *scene) {
	s.follow("u1", "a")
	s.followQuiet("u1", 2*storyFollowLimit-1)
	s.converge()
	s.postRange("a", 1, 30)
	s.postRange("u1", 31, 36)
	s.drain()
	s.seesBy("u1", 4, countdown(36, 31)+" "+countdown(30, 1, s.sampledOut("u1", "a", 0.5)))
	wantEqual(s, "the page's probability", s.page("u1", 1, "").GetKeepProbability(), 0.5)
	wantEqual(s, "the user's probability", s.user("u1").GetKeepProbability(), 0.5)

	whole := s.getPage("/v1/users/~u1/timeline?unsampled=true")
	wantEqual(s, "unsampled", fmt.Sprint(shownIn(whole), " at ", whole.GetKeepProbability()), countdown(36, 1)+" at 1")
	s.explains("a/"+strings.Fields(countdown(30, 1, func(id string) bool { return !s.sampledOut("u1", "a", 0.5)(id) }))[0], "SAMPLED_OUT")

	s.ok("PUT /v1/users/~u1/follows/~a", `{"favorite":true}`)
	s.sees("u1", countdown(36, 1))
}

func onlyTheSmallestFavoritesCount(s *scene) {
	const favorites = sampling.MaxFavorites + 1
	var events []string
	for n := range favorites {
		events = append(events, fmt.Sprintf(`{"eventType":"Followed","data":{"user":"~u1","target":"~f%03d","favorite":true}}`, n))
	}
	s.ok("POST /v1/admin/import/events", eventBatch(events))
	s.ok("POST /v1/admin/rebuild", `{"users":["~u1"]}`)
	s.converge()
	s.postRange("f199", 1, 4)
	s.postRange("f200", 5, 8)
	s.drain()
	last := countdown(8, 5, s.sampledOut("u1", "f200", float64(storyFollowLimit)/favorites))
	wantEqual(s, "the last favorite has posts to lose", last != countdown(8, 5), true)
	s.comesToSee("u1", strings.TrimSpace(last+" "+countdown(4, 1)))
	s.ok("PUT /v1/users/~u1/follows/~f000", `{"favorite":false}`)
	s.sees("u1", countdown(8, 1))
}

func aReaderOfTooManyIsTruncatedPastTheWindow(s *scene) {
	const follows = storyGatherFollows + 2
	s.follow("u1", "a")
	s.ok("PUT /v1/users/~u1/follows/~dear", `{"favorite":true}`)
	s.followQuiet("u1", follows-2)
	s.converge()
	old := "old"
	for s.sampledOut("u1", "a", float64(storyFollowLimit)/follows)(old) {
		old += "x"
	}
	s.post("a", old)
	s.postRange("dear", 1, 15)
	s.drain()
	s.ok("POST /v1/admin/rebuild", `{"users":["~u1"]}`)
	s.drain()
	pages := s.pages("u1", 5, "")
	wantEqual(s, "the favorite's posts, without the other", shownIn(pages...), countdown(15, 1))
	wantEqual(s, "the first and last pages are truncated", fmt.Sprint(pages[0].GetTruncated(), pages[len(pages)-1].GetTruncated()), "false true")
	s.explains("a/"+old, "TRUNCATED")
}
