package console_test

import (
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	rowIDs = "#items > li > .post > .byline > .id"
	// These hold markup, and what has a meaning in a URL.
	markupList  = `<i>../a%2Fb.?#`
	markupTopic = `<img src=x>/%.&list=`
)

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always has a JSON form
	return string(quoted)
}

// awaitRows waits until the panel has loaded, and shows these posts in this order.
func (p tab) awaitRows(ids ...string) {
	p.Helper()
	want, _ := json.Marshal(append([]string{}, ids...))
	p.await(fmt.Sprintf(`document.querySelector("#tally").textContent !== "Loading…" &&
		JSON.stringify([...document.querySelectorAll(%q)].map(e => e.textContent)) === JSON.stringify(%s)`, rowIDs, want))
}

// staysText checks that no user's text became an element, or made the page wider than the phone.
func (p tab) staysText() {
	p.Helper()
	p.equal("main :is(script, img, h1, i)")
	if width := evaluate[int](p, "document.documentElement.scrollWidth"); width > 360 {
		p.Errorf("the page is %d pixels wide", width)
	}
}

func feedSteps(step stepFunc, n *servertest.Node) {
	list, topic := "curator/lists/"+url.PathEscape(markupList), quote(markupTopic)
	step("a home timeline shows each item's fields, the marker and a mute's end", func(p tab) {
		for _, path := range []string{"follows/friend", "follows/pal", "follows/paper", "topics/" + url.PathEscape(markupTopic)} {
			write(p, n, "PUT", "curator/"+path, "")
		}
		write(p, n, "PUT", list, `{"exclusive": true}`)
		write(p, n, "PUT", list+"/members/paper", "")
		write(p, n, "PUT", "curator/mutes/bore", `{"expiresAt": "2100-01-01T00:00:00Z"}`)
		write(p, n, "POST", "paper/posts", `{"id": "headline", "text": "news", "language": "x-private"}`)
		write(p, n, "POST", "bore/posts", `{"id": "dull", "text": "again", "topics": [`+topic+`]}`)
		write(p, n, "POST", "stranger/posts", `{"id": "tagged", "text": "salut", "language": "fr", "topics": [`+topic+`]}`)
		write(p, n, "POST", "friend/posts", `{"id": "inner", "text": "quietly", "visibility": "FOLLOWERS"}`)
		write(p, n, "POST", "friend/posts", `{"id": "secret", "text": "not for you", "visibility": "DIRECT", "audience": ["pal"]}`)
		write(p, n, "POST", "friend/posts", `{"id": "note", "text": "psst", "visibility": "DIRECT", "audience": [`+quote(markupAuthor)+`, "curator"]}`)
		write(p, n, "POST", "pal/posts", `{"id": "answer", "text": "yes", "replyTo": {"author": "friend", "id": "inner"}}`)
		for _, author := range []string{"friend", "pal"} {
			write(p, n, "POST", author+"/posts", `{"id": "again", "repostOf": {"author": "a0", "id": "p1"}}`)
		}
		n.Drain(p)
		page, err := n.Client.GetTimeline(p.Context(), &fanlinev1.GetTimelineRequest{User: "curator", PageSize: 3})
		if err != nil {
			p.Fatal(err)
		}
		write(p, n, "PUT", "curator/timeline/marker", `{"cursor": "`+page.GetItems()[2].GetCursor()+`"}`)

		p.showReader("curator")
		p.awaitRows("again", "answer", "note", "inner", "tagged")
		p.equal("#items .reposted-by bdi", "pal", "friend")
		p.equal("#items .parent .text", "quietly")
		p.equal("#items > li > .post > .byline > .visibility", "direct", "followers only")
		p.equal("#items .audience bdi", markupAuthor, "curator")
		p.equal("#items > li:last-child :is(.language, .reason)", "French", "followed topic")
		p.equal("#items li:has(.marker) .id", "note")
		p.awaitText("#choices .unread", ": 2.")
		p.equal(`#choices .mutes span:has(time[datetime^="2100"]) bdi`, "bore")
		p.equal("#feeds a", "Home", markupList+" exclusive", "#"+markupTopic)
		p.staysText()
	})
	step("a list and a topic open as the reader, and Back, Forward and a reload keep them", func(p tab) {
		p.click("#feeds .lists a")
		p.awaitRows("headline")
		p.equal("#feed-title", "List "+markupList)
		p.equal("#items .language", "x-private")
		p.equal("#choices .members bdi", "paper")
		p.click("#items button")
		p.awaitText("#answer", "An exclusive list holds it")
		p.do(chromedp.Reload())
		p.awaitText("#answer", "IN_EXCLUSIVE_LIST")
		p.awaitRows("headline")
		p.staysText()

		p.click("#feeds .topics a")
		p.awaitRows("tagged") // a stranger would get the muted post too
		p.equal("#feeds [aria-current]", "#"+markupTopic)
		p.staysText()
		p.travel(-1)
		p.awaitRows("headline")
		p.travel(1)
		p.awaitRows("tagged")

		p.showReader("stranger")
		p.click("#items .topic")
		p.awaitRows("tagged", "dull")
		p.do(chromedp.Reload())
		p.awaitRows("tagged", "dull")
		p.equal("#feed-title", "Topic #"+markupTopic)
	})
	step("audiences and timed mutes are explained", func(p tab) {
		p.explain("curator", "friend", "secret")
		p.equal("#answer :is(h3, code)", "The reader is not in its audience", "NOT_IN_AUDIENCE")
		p.explain("curator", "bore", "dull")
		p.equal("#answer .mute-end time", evaluate[string](p, `new Date("2100-01-01T00:00:00Z").toLocaleString()`))
		p.equal("#answer .other-rules") // the followed topic would bring it without a follow
	})
	threadSteps(step, n)
}

func threadSteps(step stepFunc, n *servertest.Node) {
	step("a thread shows what the reader may see above and below a post", func(p tab) {
		reply := func(author, id, toAuthor, toID, visibility string) {
			write(p, n, "POST", url.PathEscape(author)+"/posts", fmt.Sprintf(`{"id": %s, "text": %s, "visibility": %q, "replyTo": {"author": %s, "id": %s}}`,
				quote(id), quote(markupText), visibility, quote(toAuthor), quote(toID)))
		}
		reply("stranger", "unseen", markupAuthor, markupID, "FOLLOWERS")
		reply("friend", "middle", "stranger", "unseen", "FOLLOWERS")
		reply("curator", "mine", "friend", "middle", "PUBLIC")
		want := []string{markupID, "middle", "mine"}
		for i := range 27 {
			want = append(want, fmt.Sprint("r", i))
			reply("stranger", want[len(want)-1], "curator", "mine", "PUBLIC")
		}
		n.Drain(p)
		p.showReader("curator")
		p.click("#items > li:first-child > .post > .details > .thread")
		p.awaitRows(want[:28]...)
		p.equal("#items .subject .id", "mine")
		p.click("#older")
		p.awaitRows(want...)
		p.equal("#tally", "Posts above: 2. All replies: 27.")
		p.staysText()

		p.click("#items > li:nth-child(2) .reference a")
		p.awaitRows("middle")
		p.awaitText("#tally", "not for this reader")
		p.travel(-1)
		p.awaitRows(want...)
		p.click("#items > li:first-child .thread")
		p.awaitRows(markupID)
		p.do(chromedp.Reload())
		p.awaitRows(markupID)
		p.equal("#items .subject .text", markupText)
	})
}
