package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/fanline/fanline/internal/testing/servertest"
)

// streams notes the streams that pass the proxy.
type streams struct {
	mu     sync.Mutex
	open   int
	tokens []string
	cut    context.CancelFunc // ends the latest
}

func (s *streams) pass(w http.ResponseWriter, r *http.Request, server http.Handler) {
	ctx, cut := context.WithCancel(r.Context())
	s.mu.Lock()
	s.open, s.tokens, s.cut = s.open+1, append(s.tokens, r.URL.Query().Get("pageToken")), cut
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
	}()
	server.ServeHTTP(w, r.WithContext(ctx))
}

func (s *streams) awaitOpen(p tab, want int) {
	p.Helper()
	for began := time.Now(); time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		open := s.open
		s.mu.Unlock()
		if open == want {
			return
		}
	}
	p.Fatalf("there were never %d open streams", want)
}

func (p tab) setHidden(hidden bool) {
	p.Helper()
	evaluate[bool](p, fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`, hidden))
}

func streamSteps(step stepFunc, n *servertest.Node, front *proxy) {
	seen := new(streams)
	watched := only("/timeline/watch", seen.pass)
	say := func(p tab, id string) { post(p.T, n, "speaker", id, markupText) }
	step("posts arrive and are removed with no refresh", func(p tab) {
		write(p, n, "PUT", "listener/follows/speaker", "")
		write(p, n, "PUT", "listener/topics/quiet", "")
		say(p, "first")
		n.Drain(p)
		front.inject(p, watched)
		p.showReader("listener")
		p.awaitText("#stream", "Live")
		say(p, markupID)
		p.awaitRows(markupID, "first")
		p.equal("#items .text", markupText, markupText)
		p.staysText()
		write(p, n, "DELETE", "speaker/posts/"+url.PathEscape(markupID), "")
		p.awaitRows("first")
	})
	step("a broken stream resumes from its last event", func(p tab) {
		front.inject(p, only("/timeline/watch", answerWith(http.StatusTooManyRequests, `{"message": "too many streams"}`)))
		seen.mu.Lock()
		seen.cut()
		seen.mu.Unlock()
		p.awaitText("#stream", "too many streams")
		say(p, "missed")
		n.Drain(p)
		front.inject(p, watched)
		p.awaitRows("missed", "first")
		seen.mu.Lock()
		defer seen.mu.Unlock()
		if len(seen.tokens) != 2 || slices.Contains(seen.tokens, "") || seen.tokens[0] == seen.tokens[1] {
			p.Errorf("the streams began at %q", seen.tokens)
		}
	})
	step("a hidden tab and another view close the stream, and coming back catches up", func(p tab) {
		front.inject(p, watched)
		p.setHidden(true)
		seen.awaitOpen(p, 0)
		say(p, "hidden")
		p.setHidden(false)
		p.awaitRows("hidden", "missed", "first")
		p.click("#feeds .topics a")
		p.awaitRows()
		seen.awaitOpen(p, 0)
		say(p, "away")
		p.travel(-1)
		p.await(`document.querySelector("#items").textContent.includes("away")`)
		seen.awaitOpen(p, 1)
	})
	step("new posts wait while the list is scrolled, and paging goes on below the rows that they push out", func(p tab) {
		p.await(`document.querySelector("#items > li:last-child").scrollIntoView(), document.querySelector("#items").getBoundingClientRect().top < 0`)
		want := []string{"away", "hidden", "missed", "first"}
		before := slices.Clone(want)
		for i := range 198 {
			want = slices.Insert(want, 0, fmt.Sprint("n", i))
			post(p.T, n, "speaker", want[0], "hello")
		}
		p.awaitText("#arrived", "New posts: 198")
		p.equal(rowIDs, before...)
		p.click("#arrived")
		p.awaitRows(want[:200]...)
		p.click("#older")
		p.awaitRows(want...)
	})
	step("events are read whole however the bytes are split", func(p tab) {
		got := evaluate[[]string](p, `import("/console/events.js").then(async ({readEvents}) => {
			const bytes = new TextEncoder().encode(": heartbeat\nid: a\n\nevent: items\r\nid: b\ndata: é\u2028: x\n\nid: cut\ndata: short");
			const body = new ReadableStream({start(c) { bytes.forEach(b => c.enqueue(Uint8Array.of(b))); c.close() }});
			return (await Array.fromAsync(readEvents(body))).map(e => [e.type, e.id, e.data].join("|"));
		})`)
		if want := []string{"|a|", "items|b|é\u2028: x\n"}; !slices.Equal(got, want) {
			p.Errorf("the events are %q, want %q", got, want)
		}
	})
}
