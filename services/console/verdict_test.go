package console_test

import (
	"strings"

	"github.com/fanline/fanline/internal/testing/servertest"
)

func verdictSteps(step stepFunc, n *servertest.Node) {
	step("no advice promises that lifting one rule shows the post", func(p tab) {
		write(p, n, "POST", "noisy/posts", `{"id": "reply", "text": "no", "replyTo": {"author": "a0", "id": "p1"}}`)
		write(p, n, "PUT", "muter/follows/noisy", "")
		write(p, n, "PUT", "muter/mutes/noisy", "")
		write(p, n, "PUT", "blocker/blocks/noisy", "")
		write(p, n, "PUT", "blocker/mutes/noisy", "")
		n.Drain(p)
		for reader, outcome := range map[string]string{"muter": "MUTED", "blocker": "BLOCKED", "heavy": "NOT_FOLLOWING"} {
			answer := p.explain(reader, "noisy", "reply")
			p.equal("#answer code", outcome)
			if !strings.Contains(answer, "Another rule may hide this post too") || strings.Contains(answer, "brings") {
				p.Errorf("%s: %s", reader, answer)
			}
		}
	})
	step("the other rules that the relation proves are named", func(p tab) {
		p.explain("blocker", "noisy", "reply")
		p.equal("#answer .other-rules", "It is also kept out because the reader mutes the author, and the reader does not follow the author.")
		p.explain("muter", "noisy", "reply")
		p.equal("#answer .other-rules")
	})
}
