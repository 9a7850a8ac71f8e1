package console_test

import (
	"strings"

	"github.com/fanline/fanline/internal/testing/servertest"
)

const noFacts = "Fanline has no facts about this account"

func factsSteps(step stepFunc, n *servertest.Node) {
	step("a mistyped reader gets no verdict, and is offered the known id", func(p tab) {
		for _, typed := range []string{"heavy ", "Heavy", " HEAVY\u200b"} {
			if answer := p.explain(typed, "a0", "p1"); !strings.Contains(answer, noFacts) || strings.Contains(answer, "NOT_FOLLOWING") {
				p.Errorf("%q: %s", typed, answer)
			}
			p.awaitText("#no-facts", noFacts)
			p.equal("#no-facts bdi", "“"+typed+"”", "“heavy”")
		}
		p.click("#no-facts button")
		p.awaitText("#tally", "All posts")
		p.equal("#no-facts", "")
	})
	step("a mistyped author is named", func(p tab) {
		if answer := p.explain("heavy", "A0", "p1"); !strings.Contains(answer, "for the author “A0”") {
			p.Error(answer)
		}
	})
	step("one fact of any kind makes an account known", func(p tab) {
		write(p, n, "POST", "only-posts/posts", `{"text": "hello"}`)
		write(p, n, "PUT", "only-follows/follows/only-followed", "")
		write(p, n, "PUT", "only-mutes/mutes/a0", "")
		write(p, n, "PUT", "only-blocks/blocks/a0", "")
		write(p, n, "PATCH", "only-private", `{"private": true}`)
		write(p, n, "PATCH", "only-hidden", `{"hidden": true}`)
		write(p, n, "PATCH", "only-public", `{"private": false}`)
		write(p, n, "PUT", "only-lists/lists/friends", "{}")
		write(p, n, "PUT", "only-topics/topics/go", "")
		write(p, n, "DELETE", "only-erased", "")
		for _, fact := range []string{"posts", "follows", "followed", "mutes", "blocks", "private", "hidden", "public", "lists", "topics", "erased"} {
			if answer := p.explain("only-"+fact, "a0", "p1"); strings.Contains(answer, noFacts) {
				p.Errorf("only-%s: %s", fact, answer)
			}
			p.equal("#no-facts", "")
		}
	})
	step("being blocked by the author makes a reader known", func(p tab) {
		write(p, n, "PUT", "a0/blocks/only-blocked", "")
		if answer := p.explain("only-blocked", "a0", "p1"); !strings.Contains(answer, "BLOCKED") {
			p.Error(answer)
		}
	})
}
