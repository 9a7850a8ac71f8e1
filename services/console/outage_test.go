package console_test

import (
	"net/http"

	"github.com/chromedp/chromedp"
)

const noErrors = `[...document.querySelectorAll(".notice.bad")].every(e => !e.checkVisibility())`

func outageSteps(step stepFunc, front *proxy) {
	step("errors go, and the panels load, once a stopped server is back", func(p tab) {
		front.inject(p, dropConnection)
		p.fill("#explain-reader", "a0")
		p.fill("#explain-author", "a0")
		p.fill("#explain-id", "p1")
		p.click("#explain-form button")
		for _, panel := range []string{"#timeline-error", "#answer", "#live-error"} {
			p.awaitText(panel, "does not answer")
		}
		p.equal("#settings", "")
		front.heal()
		p.awaitText("#answer", "SHOWN")
		p.awaitText("#tally", "Newest posts: 25.")
		p.await(noErrors)
	})
	step("a hung server is reported, and its calls are made again when it recovers", func(p tab) {
		front.inject(p, hang)
		p.click("#refresh")
		p.awaitText("#live-error", "does not answer")
		// The panels' calls have not yet timed out, so neither the report nor the recovery waited for that.
		p.equal("#tally", "Loading…")
		front.heal()
		p.await(`document.querySelector("#tally").textContent !== "Loading…" && document.querySelector("#answer .quiet").textContent !== "Asking…"`)
		p.equal("#tally", "Newest posts: 25.")
		p.equal("#answer code", "SHOWN")
		p.await(noErrors)
	})
	step("a revoked key signs out and says why", func(p tab) {
		front.inject(p, revokeKey)
		p.awaitText("#sign-in-error", "no longer accepts the key")
		p.equal(".post")
		if stored := evaluate[int](p, "sessionStorage.length"); stored != 0 {
			p.Error("something is still stored")
		}
	})
	step("no key is accepted until the server has checked it", func(p tab) {
		for message, outage := range map[string]fault{
			"does not answer":    dropConnection,
			"HTTP 502":           answerWith(http.StatusBadGateway, "bad gateway"),
			"other than Fanline": answerWith(http.StatusOK, "<html>"),
		} {
			front.inject(p, outage)
			p.fill("#key", "anything")
			p.click("#sign-in button")
			p.awaitText("#sign-in-error", message)
			if evaluate[bool](p, `document.querySelector("#console").checkVisibility() || sessionStorage.length > 0`) {
				p.Errorf("%s: the key was accepted", message)
			}
		}
		front.heal()
		p.awaitText("#sign-in-error", "does not accept")
		p.fill("#key", readKey)
		p.click("#sign-in button")
		p.awaitText("#answer", "SHOWN")
	})
	step("a saved key outlasts an outage", func(p tab) {
		front.inject(p, dropConnection)
		p.do(chromedp.Reload())
		p.awaitText("#sign-in-error", "could not be checked")
		front.heal()
		p.awaitText("#answer", "SHOWN")
	})
}
