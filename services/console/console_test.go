package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/console"
	"github.com/fanline/fanline/services/server"
)

const (
	readKey = "a-key-that-only-reads"
	// These hold markup, and what has a meaning in a URL.
	markupReader = `<b>r/é?&#%41 +</b>`
	markupAuthor = `"><img src=x onerror=alert(1)>`
	markupID     = `</li><i>/?&id=%2F#`
	heavyPosts   = 60
	// gatherFollows stands in for the 10,000 follows past which a reader cannot be gathered.
	gatherFollows = 25
)

var markupText = "<script>document.title='run'</script><h1>big</h1> &amp;\n" + strings.Repeat("unbroken", 40)

func TestFilesComeWithAStrictPolicy(t *testing.T) {
	mux := http.NewServeMux()
	console.Register(mux, nil)
	for path, kind := range map[string]string{
		"/": "text/html", "/console/main.js": "javascript", "/console/console.css": "text/css", "/console/suggestions.json": "json",
		"/console/none.js": "", "/console/..%2Fconsole.go": "", "/console/": "", "/other": "",
	} {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		if (w.Code == http.StatusOK) != (kind != "") {
			t.Errorf("%s: status %d", path, w.Code)
		}
		policy := w.Header().Get("Content-Security-Policy")
		if kind != "" && (!strings.Contains(w.Header().Get("Content-Type"), kind) || !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe")) {
			t.Errorf("%s: headers %v", path, w.Header())
		}
	}
}

// seeded starts a server on which "heavy" keeps a quarter of the posts p0, p1... of the author a0.
func seeded(t *testing.T) *servertest.Node {
	n := servertest.Embedded(t, func(c *server.Config) {
		c.FollowLimit, c.ReadKeys, c.Suggestions = 5, []string{readKey}, []console.Suggestion{{User: "heavy", Note: "follows many"}}
		c.Tuning.GatherFollows = gatherFollows
	})
	follows := []*fanlinev1.FollowRequest{{User: markupReader, Target: markupAuthor}}
	for i := range 20 {
		follows = append(follows, &fanlinev1.FollowRequest{User: "heavy", Target: fmt.Sprint("a", i)})
	}
	for _, follow := range follows {
		if _, err := n.Client.Follow(t.Context(), follow); err != nil {
			t.Fatal(err)
		}
	}
	n.Converge(t)
	for i := range heavyPosts {
		post(t, n, "a0", fmt.Sprint("p", i), "hello")
	}
	post(t, n, markupAuthor, markupID, markupText)
	n.Drain(t)
	return n
}

func post(t *testing.T, n *servertest.Node, author, id, text string) {
	if _, err := n.Client.CreatePost(t.Context(), &fanlinev1.CreatePostRequest{User: author, Id: id, Text: text}); err != nil {
		t.Fatal(err)
	}
}

// write makes a REST call under /v1/users/, as an app would.
func write(p tab, n *servertest.Node, method, path, body string) {
	p.Helper()
	request, err := http.NewRequestWithContext(p.Context(), method, "http://"+n.HTTPAddr+"/v1/users/"+path, strings.NewReader(body))
	if err != nil {
		p.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+n.Key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		p.Fatalf("%s %s: %s", method, path, response.Status)
	}
}

// The steps share one visit, in order, because a browser and a server are slow to start.
func TestASupportEngineersVisit(t *testing.T) {
	testenv.Slow(t)
	step, n := newBrowser(t), seeded(t)
	front := newProxy(t, n.HTTPAddr)
	var kept, dropped []string
	for i := heavyPosts - 1; i >= 0; i-- {
		if id := fmt.Sprint("p", i); sampling.Keeps("heavy", domain.PostKey{Author: "a0", ID: id}, 0.25) {
			kept = append(kept, id)
		} else {
			dropped = append(dropped, id)
		}
	}

	step("a wrong key is refused and a read key suffices", func(p tab) {
		p.do(chromedp.Navigate(front.URL + "/"))
		p.awaitText("#sign-in", "API key")
		p.fill("#key", "wrong")
		p.click("#sign-in button")
		p.awaitText("#sign-in-error", "does not accept")
		p.fill("#key", readKey)
		p.click("#sign-in button")
		p.awaitText("#settings", "follow limit 5")
	})
	step("the suggested timeline is the sampled one", func(p tab) {
		p.awaitText("#tally", "All posts")
		p.equal("#counts dd", "20", "0", "25%")
		p.equal("#items .id", kept...)
	})
	step("what sampling left out is marked", func(p tab) {
		p.click("#unsampled")
		p.awaitText("#tally", fmt.Sprintf("All posts: %d, %d left out", heavyPosts, len(dropped)))
		p.equal("#items .left-out .id", dropped...)
		p.click("#items .left-out button")
		p.awaitText("#answer", "SAMPLED_OUT")
	})
	step("markup stays text and fits a phone", func(p tab) {
		p.fill("#reader", markupReader)
		p.click("#reader-form button")
		p.awaitText("#tally", "All posts: 1,")
		p.click("#items button")
		p.awaitText("#answer", "SHOWN")
		p.do(chromedp.Reload()) // the address names the same reader and post
		p.awaitText("#answer", "SHOWN")
		p.awaitText("#tally", "All posts: 1.")
		p.equal(".post .author", markupAuthor, markupAuthor)
		p.equal(".post .id", markupID, markupID)
		p.equal(".post .text", markupText, markupText)
		p.staysText()
		if !evaluate[bool](p, `(() => { try { document.createElement("p").innerHTML = "<i>"; return false } catch { return true } })()`) {
			p.Error("the browser parses strings as markup")
		}
	})
	step("any post can be explained and bad ids are named", func(p tab) {
		for id, answer := range map[string]string{"p1": "NOT_FOLLOWING", "none": "UNKNOWN_POST", strings.Repeat("x", 257): "at most 256"} {
			p.fill("#explain-author", "a0")
			p.fill("#explain-id", id)
			p.click("#explain-form button")
			p.awaitText("#answer", answer)
		}
		p.fill("#reader", "..")
		p.click("#reader-form button")
		p.awaitText("#timeline-error", "A browser cannot ask")
	})
	step("the figures move with the traffic", func(p tab) {
		post(p.T, n, markupAuthor, "live", "hello")
		p.await(`parseFloat(document.querySelector("#rows-rate").textContent) > 0`)
		p.awaitText("#fanout-p99", "s")
		p.awaitText("#backlog", "0")
	})
	step("nodes are merged over the interval alone", func(p tab) {
		got := evaluate[[]float64](p, `import("/console/figures.js").then(({intervals, rate, p99}) => {
			const report = (node, second, rows, micros, counts) => ({node, reportedAt: new Date(1000 * second).toISOString(), rows, t: {micros, counts}});
			const nodes = intervals([
				[report("a", 0, 100, [9e6], [50]), report("b", 1, 0, [], []), report("gone", 0, 7, [8e6], [9])],
				[report("a", 2, 120, [1000, 9e6], [97, 50]), report("b", 2, 5, [20000, 300000], [2, 1]), report("new", 2, 999, [7e6], [9])]]);
			return [rate(nodes, n => n.rows), p99(nodes, "t")];
		})`)
		if want := []float64{15, 20}; !slices.Equal(got, want) {
			p.Errorf("rate and P99 are %v, want %v", got, want)
		}
	})
	samplingSteps(step, n, front)
	factsSteps(step, n)
	verdictSteps(step, n)
	navigationSteps(step, n)
	feedSteps(step, n)
	streamSteps(step, n, front)
	layoutSteps(step, n)
	outageSteps(step, front)
	step("the key is in no URL and can be forgotten", func(p tab) {
		for _, url := range evaluate[[]string](p, `[location.href, ...performance.getEntriesByType("resource").map(e => e.name)]`) {
			if strings.Contains(url, readKey) || !strings.HasPrefix(url, front.URL+"/") {
				p.Errorf("the page used %s", url)
			}
		}
		p.click("#sign-out")
		p.awaitText("#sign-in", "API key")
		if stored := evaluate[int](p, "sessionStorage.length + localStorage.length + document.cookie.length"); stored != 0 {
			p.Error("something is still stored")
		}
		p.equal("#sign-in-error", "")
	})
}
