package server_test

import (
	"slices"
	"strings"
	"time"

	"github.com/fanline/fanline/internal/apijson"
	"github.com/fanline/fanline/internal/store"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

func changeFeedStories() []story { return []story{theChangeFeedResumesAndTellsOnlyThePresent} }

func (s *scene) feedFromNow() string {
	s.Helper()
	return tried(s.node.Client.ListEvents(s.Context(), &fanlinev1.ListEventsRequest{FromNow: true, PageSize: 1})).in(s).GetNextPageToken()
}

// pollFeed returns the story's own events, as JSON, up to where the feed has caught up.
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
		if token = page.GetNextPageToken(); page.GetCaughtUp() {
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

func anExpiredFeedTokenIsAnError(s *scene) {
	s.start()
	token := s.feedFromNow()
	s.post("a", "p1")
	s.drain()
	s.start(func(c *server.Config) { c.Tuning.ClockOffset = time.Hour })
	s.feedUntil(token, 1000, "/p1")
	s.start(func(c *server.Config) { c.Tuning.ClockOffset = store.Retention })
	s.refuses("GET /v1/events?pageToken="+token, "", "400 PAGE_TOKEN_EXPIRED pageToken")
}
