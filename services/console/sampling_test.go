package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/testing/servertest"
)

const (
	realRows    = "#items > li:not(.left-out) > .post > .byline > .id"
	leftOutRows = "#items > .left-out > .post > .byline > .id"
)

// idWhere returns a post id that the reader "sampled", who keeps a quarter of all posts, keeps or does not.
func idWhere(kept bool, author, prefix string) string {
	for i := 0; ; i++ {
		if id := fmt.Sprint(prefix, i); sampling.Keeps("sampled", domain.PostKey{Author: author, ID: id}, 0.25) == kept {
			return id
		}
	}
}

func samplingSteps(step stepFunc, n *servertest.Node, front *proxy) {
	var kept, dropped []string // of the reader "sampled", newest first
	step("left-out posts are added to the real ones, across short pages", func(p tab) {
		for i := range 20 {
			write(p, n, "PUT", fmt.Sprint("sampled/follows/s", i), "")
		}
		for i := range 2 * gatherFollows {
			write(p, n, "PUT", fmt.Sprint("vast/follows/s", i), "")
		}
		n.Converge(p)
		for i := range 40 {
			keep, drop := idWhere(true, "s0", fmt.Sprint("k", i, "-")), idWhere(false, "s0", fmt.Sprint("d", i, "-"))
			post(p.T, n, "s0", keep, "hello")
			post(p.T, n, "s0", drop, "hello")
			kept, dropped = slices.Insert(kept, 0, keep), slices.Insert(dropped, 0, drop)
		}
		// The unsampled timeline has this repost, and so drops its original, which the reader does see.
		repost := idWhere(false, "s1", "repost")
		write(p, n, "POST", "s1/posts", fmt.Sprintf(`{"id": %q, "repostOf": {"author": "s0", "id": %q}}`, repost, kept[0]))
		dropped = slices.Insert(dropped, 0, repost)
		n.Drain(p)

		front.inject(p, only("/timeline?", shortenPages))
		p.showReader("heavy")
		p.showLeftOut(false)
		p.showReader("sampled")
		first := p.texts(realRows)
		if len(first) < 25 || len(first) == len(kept) {
			p.Fatalf("the first step shows %d of %d posts", len(first), len(kept))
		}
		p.showLeftOut(true)
		p.equal(realRows, first...)
		p.equal(leftOutRows, dropped[:len(first)+1]...)
		p.click("#older")
		p.awaitText("#tally", "All posts: 81, 41 left out.")
		p.equal(realRows, kept...)
		p.equal(leftOutRows, dropped...)
		p.showLeftOut(false)
		p.equal(realRows, kept...)
		p.equal(leftOutRows)
	})
	step("a post that arrives before the box is ticked is not called left out", func(p tab) {
		kept = slices.Insert(kept, 0, idWhere(true, "s0", "late"))
		post(p.T, n, "s0", kept[0], "hello")
		n.Drain(p)
		p.showLeftOut(true)
		p.equal(realRows, kept...)
		p.equal(leftOutRows, dropped...)
		p.showLeftOut(false)
	})
	step("a refused gather hides no post", func(p tab) {
		before := p.texts(realRows)
		front.inject(p, only("unsampled=true", answerWith(http.StatusTooManyRequests, `{"message": "too many gathers"}`)))
		p.showLeftOut(true)
		p.awaitText("#timeline-error", "too many gathers")
		p.equal(realRows, before...)
		p.showLeftOut(false)
		p.equal("#timeline-error", "")
	})
	step("a reader who follows too many to gather keeps their posts", func(p tab) {
		p.showReader("vast")
		before := p.texts(realRows)
		if len(before) == 0 {
			p.Fatal("the reader has no posts to lose")
		}
		p.showLeftOut(true)
		p.equal(realRows, before...)
		p.awaitText("#page-warning", "too many accounts to list what sampling left out")
		p.awaitText("#tally", "at least 0 left out")
		p.showLeftOut(false)
	})
	step("a page that may lack posts says so until it is refreshed", func(p tab) {
		for _, flag := range []string{"Building", "Degraded", "Truncated"} {
			front.inject(p, raiseFlag(strings.ToLower(flag)))
			p.showReader("heavy")
			p.awaitText("#page-warning", flag)
			p.awaitText("#tally", "Newest posts")
			front.heal()
			p.click("#refresh")
			p.awaitText("#tally", "All posts")
			p.equal("#page-warning", "")
		}
	})
}
