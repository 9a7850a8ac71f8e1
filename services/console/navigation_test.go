package console_test

import (
	"fmt"

	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/testing/servertest"
)

func navigationSteps(step stepFunc, n *servertest.Node) {
	const why = `document.querySelector("#items > li:nth-child(40) > button")`
	// The list has 50 rows only if its second page was kept.
	awaitPlace := func(p tab, top float64) {
		p.Helper()
		p.await(fmt.Sprintf(`document.querySelectorAll("#items > li").length === 50 && document.activeElement === %s &&
			Math.abs(%[1]s.getBoundingClientRect().top - %f) < 2`, why, top))
	}
	for _, width := range []int64{1200, 360} {
		step(fmt.Sprintf("Back returns to the same row and button at %d pixels", width), func(p tab) {
			p.do(chromedp.EmulateViewport(width, 740))
			p.showReader("a0")
			p.click("#older")
			p.awaitText("#tally", "Newest posts: 50.")
			if focus := evaluate[string](p, "document.activeElement.id"); focus != "older" {
				p.Errorf("paging moved the focus to %q", focus)
			}
			top := evaluate[float64](p, why+`.scrollIntoView({block: "center"}), `+why+`.getBoundingClientRect().top`)
			p.click("#items > li:nth-child(40) > button")
			p.awaitText("#answer", "SHOWN")
			p.await(`(e => document.activeElement === e && e.getBoundingClientRect().top > -1 && e.getBoundingClientRect().top < innerHeight)(document.querySelector("#answer"))`)
			p.travel(-1)
			awaitPlace(p, top)

			p.travel(1)
			p.awaitText("#answer", "SHOWN")
			p.showReader("heavy")
			p.travel(-2)
			awaitPlace(p, top)
		})
	}
	step("Refresh reads the timeline and the explanation again", func(p tab) {
		write(p, n, "PUT", "waiting/follows/slow", "")
		p.explain("waiting", "slow", "news")
		p.equal("#answer code", "UNKNOWN_POST")
		p.equal("#tally", "No posts.")
		post(p.T, n, "slow", "news", "hello")
		n.Drain(p)
		p.click("#refresh")
		p.awaitText("#items", "news")
		p.awaitText("#answer", "SHOWN")
	})
}
