package server_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

func eventStories() []story {
	return []story{eachEventHasItsOwnOutcome, anInvalidEventSparesItsNeighbours, unusedFieldsDoNotVoidAnEvent, eventsInAnyOrderEndAlike,
		unversionedEventsGoByArrival, anOvertakenCreateStillGivesItsReferences}
}

func unusedFieldsDoNotVoidAnEvent(s *scene) {
	s.follow("u1", "a", "b")
	s.refer("a", "p1", "quoteOf", "c/gone")
	s.post("b", "p2")
	s.drain()
	wantEqual(s, "outcomes", s.apply(
		`{"eventType":"PostUpdated","version":1,"entityId":7,"source":{"db":"app"},"data":{"author":"~a","id":"p1","hidden":true,"quoteOf":null,"user":{}}}`,
		`{"eventType":"UserUpdated","version":1,"data":{"user":"~b","id":77,"createdAt":"May","hidden":true}}`,
		`{"eventType":"UserUpdated","version":2,"data":{"user":"~b","hidden":"no"}}`,
	), "APPLIED APPLIED INVALID")
	s.sees("u1", "")
	s.contains(s.ok("GET /v1/users/~a/posts/p1?unfiltered=true", ""), `"id":"gone"`)
}

func eachEventHasItsOwnOutcome(s *scene) {
	post := func(version int, more string) string {
		return fmt.Sprintf(`{"eventType":"PostUpdated","version":%d,"data":{"author":"~a","id":"p1"%s}}`, version, more)
	}
	wantEqual(s, "outcomes",
		s.apply(post(2, ""), post(2, ""), post(1, ""), post(2, `,"hidden":true`), post(2, `,"hidden":false`), post(3, `,"replyTo":{"author":"b","id":"p"}`)),
		"APPLIED DUPLICATE STALE APPLIED STALE INVALID")
}

func anInvalidEventSparesItsNeighbours(s *scene) {
	bad := []string{
		`7`, `{}`, `{"eventType":"Liked"}`, `{"eventType":"PostCreated","version":"soon"}`, `{"eventType":"PostCreated","data":{"author":"~a"}}`,
		`{"eventType":"Followed","data":{"user":"~a","target":"~a"}}`, `{"eventType":"UserUpdated","updatedAt":"today","data":{"user":"~a"}}`,
		`{"eventType":"PostCreated","data":{"author":"~a","id":"large","text":"` + strings.Repeat("x", 70_000) + `"}}`,
	}
	newer := `{"eventType":"PostCreated","trace":{"a":1},"data":{"author":"~a","id":"p2","likes":3}}`
	wantEqual(s, "outcomes", s.apply(slices.Concat(postEvents("a", 1, 1), bad, []string{newer})...), "APPLIED "+strings.Repeat("INVALID ", len(bad))+"APPLIED")
	s.sees("a", "p2 p1")
}

// shuffledHistory returns every event of one history twice, in an order that seed picks. Its accounts' names start with who.
func shuffledHistory(who string, seed uint64) []string {
	var events []string
	add := func(kind string, version, second int, data string) {
		event := fmt.Sprintf(`{"eventType":%q,"version":%d,"updatedAt":"2020-01-01T00:00:%02dZ","data":{%s}}`, kind, version, second, data)
		events = append(events, strings.ReplaceAll(event, "~", "~"+who), strings.ReplaceAll(event, "~", "~"+who))
	}
	const p1, p2 = `"author":"~a","id":"p1","createdAt":"2020-01-01T00:00:00Z"`, `"author":"~a","id":"p2"`
	add("PostCreated", 1, 9, p1+`,"text":"first"`)
	add("PostUpdated", 2, 1, p1+`,"text":"earlier"`)
	add("PostUpdated", 2, 2, p1+`,"text":"final"`)
	add("PostCreated", 5, 1, p2)
	add("PostDeleted", 2, 1, p2)
	add("Followed", 1, 1, `"user":"~u1","target":"~a"`)
	add("Unfollowed", 2, 1, `"user":"~u1","target":"~a"`)
	add("Followed", 3, 1, `"user":"~u1","target":"~a","favorite":true`)
	add("Blocked", 1, 1, `"user":"~u1","target":"~b"`)
	add("Unblocked", 1, 1, `"user":"~u1","target":"~b"`)
	add("UserUpdated", 1, 1, `"user":"~a","hidden":true`)
	add("UserUpdated", 2, 1, `"user":"~a","private":true,"hidden":false`)
	add("UserUpdated", 3, 1, `"user":"~a","hidden":false`)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

func (s *scene) endedTheHistory(who string) {
	s.Helper()
	s.sees(who+"u1", "p1")
	facts := strings.ReplaceAll(strings.Join(append(s.exported(who+"a"), s.exported(who+"u1")...), "\n"), s.id(who), "")
	for _, want := range []string{`"hidden":false,"user":"a","private":true,`, `"text":"final"`, `"PostDeleted"`, `"favorite":true`, `"Blocked"`} {
		s.contains(facts, want)
	}
	wantEqual(s, "followers", s.user(who+"a").GetFollowersCount(), 1)
}

func eventsInAnyOrderEndAlike(s *scene) {
	sizes := []int{1, 5, 24}
	for seed, size := range sizes {
		for events := range slices.Chunk(shuffledHistory(fmt.Sprint(seed), uint64(seed)), size) {
			s.apply(events...)
		}
	}
	s.drain()
	for seed := range sizes {
		s.endedTheHistory(fmt.Sprint(seed))
	}
}

func eventsRacingOnTwoNodesEndAlike(s *scene) {
	s.start()
	other := s.other()
	const rounds = 3
	for seed := range uint64(rounds) {
		who := fmt.Sprint(seed)
		here := s.begin("POST /v1/events", eventBatch(shuffledHistory(who, seed)))
		other.apply(shuffledHistory(who, seed+100)...)
		here()
	}
	s.drain()
	for seed := range rounds {
		other.endedTheHistory(fmt.Sprint(seed))
	}
}

func unversionedEventsGoByArrival(s *scene) {
	event := func(kind, data string) string { return fmt.Sprintf(`{"eventType":%q,"data":{%s}}`, kind, data) }
	const pair, post = `"user":"~u1","target":"~a"`, `"author":"~a","id":"p1"`
	s.ok("PUT /v1/users/~u1/follows/~a", `{"version":5}`)
	wantEqual(s, "in one call", s.apply(event("Unfollowed", pair), event("Followed", pair), event("Followed", pair)), "APPLIED APPLIED DUPLICATE")
	for _, kind := range []string{"Unfollowed", "Followed", "Blocked", "Unblocked"} {
		wantEqual(s, kind, s.apply(event(kind, pair)), "APPLIED")
	}
	create := event("PostCreated", post+`,"text":"z"`)
	wantEqual(s, "a post", s.apply(create, create, event("PostUpdated", post+`,"text":"b","hidden":true`))+" "+s.apply(event("PostUpdated", post+`,"text":"a","hidden":false`), create),
		"APPLIED DUPLICATE APPLIED APPLIED STALE")
	wantEqual(s, "flags", s.apply(event("UserUpdated", `"user":"~a","hidden":true`), event("UserUpdated", `"user":"~a","hidden":false`)), "APPLIED APPLIED")
	history := s.ok("POST /v1/admin/import/events", eventBatch([]string{
		event("Unfollowed", pair), event("Blocked", pair), event("PostUpdated", post+`,"text":"zz"`), event("UserUpdated", `"user":"~a","hidden":true`),
	}))
	wantEqual(s, "imported lines that lose", strings.Count(history, "STALE"), 4)
	s.drain()
	s.contains(s.ok("GET /v1/users/~u1/timeline", ""), `"text":"a"`)
}

func anOvertakenCreateStillGivesItsReferences(s *scene) {
	s.follow("u1", "a")
	s.apply(`{"eventType":"PostUpdated","version":2,"data":{"author":"~a","id":"p1","text":"edited"}}`)
	s.apply(`{"eventType":"PostCreated","version":1,"data":{"author":"~a","id":"p1","text":"first","replyTo":{"author":"~stranger","id":"p"}}}`)
	s.drain()
	s.explains("a/p1", "REPLY_HIDDEN")
	s.contains(s.ok("GET /v1/users/~a/posts/p1", ""), "edited")
}
