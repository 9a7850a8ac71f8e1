package page

import (
	"strings"
	"testing"

	"github.com/fanline/fanline/loadtest/chart"
)

func TestUsersTextStaysTextInHTMLAndOnATerminal(t *testing.T) {
	const text = "<script>\"\x1b[2J"
	p := Page{Title: text, Subtitle: text, Status: text, Tone: text, Sections: []Section{{
		Title: text, Text: []string{text}, List: []string{text}, Note: text, Cards: []Card{{text, text, text}},
		Charts: []chart.Chart{chart.Bars{Title: text, Bars: []chart.Bar{{Label: text, Text: text}}}},
		Tables: []Table{{Title: text, Head: []string{text}, Rows: [][]string{{text, text}}}},
	}}}
	var html, terminal strings.Builder
	if err := p.WriteHTML(&html); err != nil || strings.Contains(html.String(), "<script") || !strings.Contains(html.String(), "<svg") {
		t.Errorf("%v in %s", err, &html)
	}
	if err := p.WriteText(&terminal); err != nil || strings.Contains(terminal.String(), "\x1b") {
		t.Errorf("%v in %q", err, &terminal)
	}
}

func TestTextAlignsColumnsAndLeavesOutDetail(t *testing.T) {
	p := Page{Title: "T", Status: "passed", Sections: []Section{
		{Tables: []Table{{Head: []string{"", "P99"}, Rows: [][]string{{"read", "412 µs"}, {"投稿する", "1 s"}}}}},
		{Text: []string{"small"}, Detail: true},
	}}
	const want = "T: passed\n\n             P99\nread      412 µs\n投稿する     1 s\n"
	var got strings.Builder
	if err := p.WriteText(&got); err != nil || got.String() != want {
		t.Errorf("got %q, %v", &got, err)
	}
}
