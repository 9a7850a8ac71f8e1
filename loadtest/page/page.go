// Package page is a report of paragraphs, tables and charts, which it writes as terminal text or as one HTML file
// that opens offline. Every string is treated as plain text.
package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"strings"

	"github.com/fanline/fanline/loadtest/chart"
)

// Tone colours a page's status.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Page is a whole report. Its first section should be the answer.
type Page struct {
	Title, Subtitle string
	// Status is a word beside the title, if set.
	Status   string
	Tone     Tone
	Sections []Section
}

// Section shows what it has in the order of its fields.
type Section struct {
	Title    string
	Text     []string
	Commands []Command
	List     []string
	// Cards and Charts are left out of text.
	Cards  []Card
	Charts []chart.Chart
	Tables []Table
	// Note is small print.
	Note string
	// Detail leaves the whole section out of text.
	Detail bool
}

// Command is a line to paste into a shell, below a sentence that says what it is for. Text never wraps it.
type Command struct{ Text, Line string }

// Card is a headline figure.
type Card struct{ Label, Value, Note string }

// Table has a label first in each row. Its other columns are aligned right, unless they are Prose.
type Table struct {
	Title string
	Head  []string
	Rows  [][]string
	Prose bool
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

//go:embed page.html
var layout string

// WriteHTML writes the page with no script and no reference to any other file.
func (p Page) WriteHTML(w io.Writer) error {
	t, err := template.New("page").Funcs(template.FuncMap{
		"words": strings.Fields, // so that no line breaks at a flag's hyphens
		"svg": func(c chart.Chart) (template.HTML, error) {
			svg, err := chart.SVG(1, []chart.Chart{c})
			return template.HTML(svg), err // the chart has escaped its text
		},
	}).Parse(layout)
	if err != nil {
		return fmt.Errorf("read the page's layout: %w", err)
	}
	return t.Execute(w, p)
}

// SaveHTML writes the page to a file, which it leaves alone if the page cannot be drawn.
func (p Page) SaveHTML(path string) error {
	var html bytes.Buffer
	if err := p.WriteHTML(&html); err != nil {
		return fmt.Errorf("draw the page: %w", err)
	}
	return os.WriteFile(path, html.Bytes(), 0o644)
}
