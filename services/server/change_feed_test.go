package server_test

import (
	"fmt"
	"slices"
	"strings"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

func changeFeedStories() []story {
	return []story{theChangeFeedResumesAndTellsOnlyThePresent, theChangeFeedTellsWhatIsNotNew}
}

func (s *scene) feedFromNow() string {
	s.Helper()
	return tried(s.node.Client.ListEvents(s.Context(), &fanlinev1.ListEventsRequest{FromNow: true, PageSize: 1})).in(s).GetNextPageToken()
}

// pollFeed returns the story's own events, as JSON, as far as the feed has any ready.
func (s *scene) pollFeed(token string, size int32) (events []string, next string) {
	s.Helper()
	for {
		page := tried(s.node.Client.ListEvents(s.Context(), &fanlinev1.ListEventsRequest{PageToken: token, PageSize: size})).in(s)
		wantEqual(s, "a page is within its size", len(page.GetEvents()) <= int(size), true)
		for _, event := range page.GetEvents() {
			if strings.Contains(event.GetEntityId(), "/"+s.prefix) {
				events = append(events, string(apijson.Append(nil, event)))
			}
		}
		if token = page.GetNextPageToken(); page.GetCaughtUp() || len(page.GetEvents()) == 0 {
			return events, token
		}
	}
}

// feedUntil polls until an event holds last.
func (s *scene) feedUntil(token string, size int32, last string) (events []string, next string) {
	s.Helper()
	s.eventually("the change feed tells of "+last, func() bool {
		var more []string
		more, token = s.pollFeed(token, size)
		events = append(events, more...)
		return slices.ContainsFunc(more, func(event string) bool { return strings.Contains(event, last) })
	})
	return events, token
}

func theChangeFeedResumesAndTellsOnlyThePresent(s *scene) {
	start := s.feedFromNow()
	s.postWith("a", "p1", `"text":"regretted"`)
	s.ok("DELETE /v1/users/~a/posts/p1", "")
	s.ok("PUT /v1/users/~a/blocks/~b", "")
	s.ok("PATCH /v1/users/~a", `{"private":true}`)
	s.ok("POST /v1/admin/import/events", eventBatch(postEvents("a", 2, 21))) // one record, over several pages
	s.post("a", "end")
	events, token := s.feedUntil(start, 15, "/end")
	all := strings.Join(events, "\n")
	for _, want := range append(strings.Fields(countdown(21, 2)), "PostDeleted", "Blocked", "UserUpdated") {
		s.contains(all, `"`+want+`"`)
	}
	wantEqual(s, "deleted text is repeated", strings.Contains(all, "regretted"), false)
	events, _ = s.pollFeed(token, 100)
	wantEqual(s, "events after the last token", len(events), 0)
}

func theChangeFeedTellsWhatIsNotNew(s *scene) {
	start := s.feedFromNow()
	s.importEdges(1, func(int) (string, string) { return "old", "a" })
	s.ok("POST /v1/admin/import/events", eventBatch(postEvents("a", 1, 1)))
	s.follow("u1", "a")
	s.ok("PUT /v1/users/~u1/follows/~a", `{"favorite":true}`)
	followed := `{"eventType":"Followed","version":%d,"data":{"user":"~u2","target":"~a"}}`
	s.apply(fmt.Sprintf(followed, 1), fmt.Sprintf(followed, 2))
	s.post("a", "end")
	events, _ := s.feedUntil(start, 100, "/end")
	var told []string
	for _, text := range events {
		e := decoded(s, text, new(fanlinev1.Event))
		told = append(told, fmt.Sprint(strings.ReplaceAll(e.GetEntityId(), s.prefix, ""), " ", e.GetSource(), " ", e.GetData().GetExisted()))
	}
	wantEqual(s, "entity, source and existed", strings.Join(told, "; "), "follow/old/a import false; post/a/p1 import false; "+
		"follow/u1/a fanline false; follow/u1/a fanline true; follow/u2/a fanline false; follow/u2/a fanline true; post/a/end fanline false")
}

func theChangeFeedIsNotCaughtUpBehindAStalledJob(s *scene) {
	s.start()
	token, stalled := s.feedFromNow(), s.gate(atFollowers, "a")
	s.post("a", "p1")
	stalled.reached()
	poll := func() *fanlinev1.ListEventsResponse {
		page := tried(s.node.Client.ListEvents(s.Context(), &fanlinev1.ListEventsRequest{PageToken: token})).in(s)
		token = page.GetNextPageToken()
		return page
	}
	for range 2 {
		wantEqual(s, "caught up", poll().GetCaughtUp(), false)
	}
	stalled.open()
	told := false
	s.eventually("the feed has caught up", func() bool {
		page := poll()
		told = told || strings.Contains(page.String(), s.id("a"))
		return page.GetCaughtUp()
	})
	wantEqual(s, "the post was told by then", told, true)
}
