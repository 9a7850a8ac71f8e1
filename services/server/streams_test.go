package server_test

import (
	"bufio"
	"context"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

func streamStories() []story {
	return []story{aStreamSendsWhatArrivesHoweverItTravels, aStreamRemovesWhatAPageWouldNoLongerShow, aStreamResumesOnAnyNodeWithNoGap,
		streamsAreLimitedAndEndCleanlyOnShutdown}
}

// watching is an open gRPC stream. Its patience is under the slow poll, so only a signal can satisfy it.
type watching struct {
	*scene
	stream fanlinev1.FanlineService_WatchTimelineClient
}

func (s *scene) watch(reader string) watching {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 40*time.Second)
	s.Cleanup(cancel)
	w := watching{s, tried(s.node.Client.WatchTimeline(ctx, &fanlinev1.WatchTimelineRequest{User: s.id(reader)})).in(s)}
	first := tried(w.stream.Recv()).in(s)
	wantEqual(s, "a stream opens with a heartbeat that has an id", first.GetEvent() == nil && first.GetId() != "", true)
	return w
}

// gets checks the next event, written as its posts' ids, or a removed one's after a minus.
func (w watching) gets(want string) {
	w.Helper()
	event := tried(w.stream.Recv()).in(w.scene)
	for event.GetEvent() == nil {
		event = tried(w.stream.Recv()).in(w.scene)
	}
	got := shownIn(event.GetItems())
	if event.GetRemoved() != nil {
		got = "-" + event.GetRemoved().GetId()
	}
	wantEqual(w.scene, "the stream's next event", got, want)
}

func aStreamSendsWhatArrivesHoweverItTravels(s *scene) {
	s.start()
	s.follow("u1", "small", "large")
	s.gainFans("large", storyPullThreshold)
	s.post("small", "before")
	s.converge()
	w := s.other().watch("u1")
	for _, author := range []string{"small", "large", "large", "u1"} {
		id := author + time.Now().Format("150405.000000")
		s.post(author, id)
		w.gets(id)
	}
	s.ok("PUT /v1/users/~u1/topics/~go", "")
	s.postWith("small", "secret", `"text":"x","visibility":"DIRECT","audience":["~u2"]`)
	s.postWith("stranger", "narrow", `"text":"x","visibility":"FOLLOWERS","topics":["~go"]`)
	s.postWith("stranger", "tagged", `"text":"x","topics":["~go"]`)
	w.gets("tagged")
	s.postWith("large", "direct", `"text":"x","visibility":"DIRECT","audience":["~u1"]`)
	w.gets("direct")
	s.postWith("small", "late", `"text":"x","createdAt":"2020-01-01T00:00:00Z"`)
	w.gets("late")
}

func aStreamRemovesWhatAPageWouldNoLongerShow(s *scene) {
	s.start()
	changes := [][2]string{
		{"DELETE /v1/users/~A/posts/p", ""}, {"PATCH /v1/users/~A/posts/p", `{"hidden":true}`}, {"PATCH /v1/users/~A/posts/p", `{"visibility":"DIRECT"}`},
		{"PATCH /v1/users/~A", `{"hidden":true}`}, {"PUT /v1/users/~A/blocks/~R", ""}, {"PUT /v1/users/~R/mutes/~A", ""}, {"DELETE /v1/users/~R/follows/~A", ""},
		{"PUT /v1/users/~R/lists/l/members/~A", ""},
	}
	other := s.other()
	for i, change := range changes {
		author, reader := "a"+strconv.Itoa(i), "r"+strconv.Itoa(i)
		s.follow(reader, author)
		s.ok("PUT /v1/users/~"+reader+"/lists/l", `{"exclusive":true}`)
		w := other.watch(reader)
		s.post(author, "p")
		w.gets("p")
		s.ok(strings.NewReplacer("~A", "~"+author, "~R", "~"+reader).Replace(change[0]), change[1])
		w.gets("-p")
	}
	s.follow("u1", "reposter")
	w := other.watch("u1")
	s.post("stranger", "original")
	s.refer("reposter", "repost", "repostOf", "stranger/original")
	w.gets("repost")
	s.ok("DELETE /v1/users/~stranger/posts/original", "")
	w.gets("-repost")
}

// sse reads a REST stream's events of items until they have n posts, and returns each as its id and its page.
func (s *scene) sse(query, lastID string, n int) (ids []string, pages []*fanlinev1.Page) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 40*time.Second)
	defer cancel()
	r := tried(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.node.HTTPAddr+"/v1/users/"+s.id("u1")+"/timeline/watch?"+query, nil)).in(s)
	r.Header, r.Close = http.Header{"Authorization": {"Bearer " + s.node.Key}, "Last-Event-Id": {lastID}}, true
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	wantEqual(s, "the content type", response.Header.Get("Content-Type"), "text/event-stream")
	fields := map[string]string{}
	for lines := bufio.NewReader(response.Body); n > 0; {
		line := strings.TrimSuffix(tried(lines.ReadString('\n')).in(s), "\n")
		if name, value, _ := strings.Cut(line, ": "); line != "" {
			fields[name] = value
		} else if fields["event"] == "items" {
			page := decoded(s, fields["data"], new(fanlinev1.Page))
			ids, pages, n, fields = append(ids, fields["id"]), append(pages, page), n-len(page.GetItems()), map[string]string{}
		}
	}
	return ids, pages
}

func aStreamResumesOnAnyNodeWithNoGap(s *scene) {
	s.start()
	s.follow("u1", "u2")
	page := s.page("u1", 1, "")
	s.postRange("u2", 1, 120)
	s.drain()
	ids, pages := s.sse("pageToken="+page.GetNewerPageToken(), "", 120)
	wantEqual(s, "the backlog", shownIn(pages...), countdown(120, 1))
	// A client that had only the first page must be sent the second.
	_, pages = s.other().sse("", ids[0], 120)
	wantEqual(s, "the backlog again", shownIn(pages...), countdown(120, 1))
	s.post("u2", "next")
	_, pages = s.sse("pageToken="+page.GetNewerPageToken(), ids[len(ids)-1], 1)
	wantEqual(s, "what follows the last id, which overrides the query", shownIn(pages...), "next")

	s.refuses("GET /v1/users/~u1/timeline/watch?pageToken="+s.page("u1", 1, "").GetNextPageToken(), "", "400 INVALID_PAGE_TOKEN pageToken")
	s.refuses("GET /v1/users/~u2/timeline/watch", "", "400 INVALID_PAGE_TOKEN pageToken", "Last-Event-ID", ids[0])
	s.refuses("GET /v1/users/~u1/timeline/watch", "", "401 INVALID_API_KEY", "Authorization", "")
}

func TestAClientThatStopsReadingIsDroppedAndResumes(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the limit of 30 s")
	}
	t.Parallel()
	node := servertest.Embedded(t)
	s := &scene{t, node, newTaps(), "s-", node.Config}
	conn, ctx := s.plainConn()
	stalled := tried(fanlinev1.NewFanlineServiceClient(conn).WatchTimeline(ctx, &fanlinev1.WatchTimelineRequest{User: s.id("u1")})).in(s)
	lastID := tried(stalled.Recv()).in(s).GetId()
	s.openRequest("GET /v1/users/~u1/timeline/watch", "\r\n")
	s.eventually("both streams are open", func() bool { return s.gauge("open_streams") == 2 })
	const posts = 40 // JSON takes six bytes for each character, so these are more than the kernel's buffers hold
	for n := 1; n <= posts; n++ {
		s.postWith("u1", "p"+strconv.Itoa(n), `"text":"`+strings.Repeat(`\u0001`, 64_000)+`"`)
	}
	s.eventually("both are dropped", func() bool { return s.gauge("open_streams") == 0 })
	_, pages := s.sse("", lastID, posts)
	wantEqual(s, "what a resumed stream sends", shownIn(pages...), countdown(posts, 1))
}

func streamsAreLimitedAndEndCleanlyOnShutdown(s *scene) {
	s.start(func(c *server.Config) { c.MaxStreams = 2 })
	s.follow("u1", "u2")
	w, grpcAddr := s.watch("u1"), s.node.GRPCAddr
	patient := tried(client.New(grpcAddr, client.Options{APIKey: s.node.Key, MaxAttempts: 1000, MaxBackoff: 100 * time.Millisecond})).in(s)
	defer patient.Close()
	next, stop := iter.Pull2(patient.Watch(s.Context(), &fanlinev1.WatchTimelineRequest{User: s.id("u1"), PageToken: s.page("u1", 1, "").GetNewerPageToken()}))
	defer stop()
	arrives := func(id string) {
		s.post("u2", id)
		event, err, _ := next()
		wantEqual(s, "what the client's iterator yields", shownIn(tried(event, err).in(s).GetItems()), id)
	}
	arrives("p1")
	w.gets("p1")
	s.contains(s.refuses("GET /v1/users/~u1/timeline/watch", "", "429 STREAM_LIMIT").body, "--max-streams")

	s.start(func(c *server.Config) { c.GRPCAddr = grpcAddr })
	_, err := w.stream.Recv()
	wantEqual(s, "how a stream ends", err, io.EOF)
	arrives("p2")
}
