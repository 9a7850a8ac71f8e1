package console_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/testing/testenv"
)

// patience is long because a busy machine is not a failure.
const patience = 2 * time.Minute

// tab is a page in a real Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T, path string) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(360, 740)); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return ctx
}

// stepFunc runs a subtest in the browser's one tab.
type stepFunc func(name string, test func(tab))

// newBrowser starts a browser, or skips the test.
func newBrowser(t *testing.T) stepFunc {
	browser := openBrowser(t, testenv.Chromium(t))
	return func(name string, test func(tab)) {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(browser, 2*patience)
			defer cancel()
			test(tab{t, ctx})
		})
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.Fatal(err)
	}
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p tab) fill(selector, value string) {
	p.Helper()
	p.do(chromedp.SetValue(chromedp.CSS(selector), value))
}

func evaluate[T any](p tab, expression string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p tab) texts(selector string) []string {
	p.Helper()
	return evaluate[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))
}

func (p tab) equal(selector string, want ...string) {
	p.Helper()
	if got := p.texts(selector); !slices.Equal(got, want) {
		p.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// await waits until an expression is true. One that throws, as during a reload, is tried again.
func (p tab) await(expression string) {
	p.Helper()
	for began := time.Now(); time.Since(began) < patience; time.Sleep(25 * time.Millisecond) {
		if ok, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool](expression)); ok {
			return
		}
	}
	p.Fatalf("never true: %s\nThe page says:\n%s", expression, evaluate[string](p, "document.body.innerText"))
}

// awaitText waits until an element is on show and holds the text.
func (p tab) awaitText(selector, text string) {
	p.Helper()
	p.await(fmt.Sprintf(`(e => e.checkVisibility() && e.textContent.includes(%q))(document.querySelector(%q))`, text, selector))
}

// awaitTimeline waits until the timeline panel has made all its calls.
func (p tab) awaitTimeline() {
	p.Helper()
	p.await(`document.querySelector("#tally").textContent !== "Loading…"`)
}

func (p tab) showReader(user string) {
	p.Helper()
	p.fill("#reader", user)
	p.click("#reader-form button")
	p.awaitTimeline()
}

func (p tab) showLeftOut(on bool) {
	p.Helper()
	if evaluate[bool](p, `document.querySelector("#unsampled").checked`) != on {
		p.click("#unsampled")
	}
	p.awaitTimeline()
}

// travel goes Back or Forward.
func (p tab) travel(entries int) {
	p.Helper()
	evaluate[bool](p, fmt.Sprintf(`new Promise(done => { addEventListener("popstate", () => done(true), {once: true}); history.go(%d) })`, entries))
}

// explain returns the answer's text.
func (p tab) explain(user, author, id string) string {
	p.Helper()
	p.fill("#explain-reader", user)
	p.fill("#explain-author", author)
	p.fill("#explain-id", id)
	p.click("#explain-form button")
	p.await(`document.querySelector("#answer .verdict") !== null`)
	p.awaitTimeline()
	return p.texts("#answer")[0]
}
