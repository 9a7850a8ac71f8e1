package console_test

import (
	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/testing/servertest"
)

// brokenWords lists the words on show that lie on more than one line.
const brokenWords = `(() => {
	const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
	while (texts.nextNode()) {
		for (const {0: word, index} of texts.currentNode.data.matchAll(/\w+/g)) {
			range.setStart(texts.currentNode, index);
			range.setEnd(texts.currentNode, index + word.length);
			if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word);
		}
	}
	return broken;
})()`

func layoutSteps(step stepFunc, n *servertest.Node) {
	step("attributes are shown as they were sent", func(p tab) {
		write(p, n, "POST", "photographer/posts", `{"id": "photo", "text": "Unsere Rechtsschutzversicherung: \"attributes\":{",
			"attributes": {"mediaId": 12345678901234567891, "2": 1.50, "alt": "<i>caf\u00e9 \"}\\", "attributes": {"tags": [[], "x"]}}}`)
		write(p, n, "POST", "quoter/posts", `{"id": "quote", "text": "look", "quoteOf": {"author": "photographer", "id": "photo"}}`)
		n.Drain(p)
		const want = `{
  "mediaId": 12345678901234567891,
  "2": 1.50,
  "alt": "<i>café \"}\\",
  "attributes": {
    "tags": [
      [],
      "x"
    ]
  }
}`
		p.explain("quoter", "photographer", "photo")
		p.equal("#items .post .post .attributes", want)
		p.equal("#answer .attributes", want)
		p.equal("main i")
	})
	step("words stay whole on a phone", func(p tab) {
		for _, width := range []int64{320, 412, 360} {
			p.do(chromedp.EmulateViewport(width, 740))
			if broken := evaluate[[]string](p, brokenWords); len(broken) > 0 {
				p.Errorf("at %d pixels these are broken: %q", width, broken)
			}
			if got := evaluate[int64](p, "document.documentElement.scrollWidth"); got > width {
				p.Errorf("at %d pixels the page is %d wide", width, got)
			}
		}
	})
}
