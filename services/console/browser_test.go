package console_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/fanline/fanline/internal/testenv"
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

// newBrowser returns a function that runs a subtest in the browser's one tab, or skips the test.
func newBrowser(t *testing.T) func(name string, test func(tab)) {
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
