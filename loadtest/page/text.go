package page

import (
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
	"github.com/rivo/uniseg"
)

const textWidth = 100

// WriteText writes the page for a terminal.
func (p Page) WriteText(w io.Writer) error {
	head := p.Title
	if p.Status != "" {
		head += ": " + p.Status
	}
	blocks := []string{strings.TrimSpace(wrap(head) + "\n" + wrap(p.Subtitle))}
	for _, s := range p.Sections {
		if !s.Detail {
			blocks = append(blocks, s.blocks()...)
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n\n")+"\n")
	return err
}

func (s Section) blocks() []string {
	var blocks, lines []string
	for _, text := range s.Text {
		lines = append(lines, wrap(text))
	}
	for _, c := range s.Commands {
		lines = append(lines, wrap(c.Text), "  "+Printable(c.Line))
	}
	for _, item := range s.List {
		lines = append(lines, "- "+strings.ReplaceAll(wrap(item), "\n", "\n  "))
	}
	if len(lines) > 0 {
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	for _, table := range s.Tables {
		blocks = append(blocks, table.text())
	}
	if len(blocks) == 0 {
		return nil
	}
	if s.Note != "" {
		blocks = append(blocks, wrap(s.Note))
	}
	if s.Title != "" {
		blocks[0] = Printable(s.Title) + "\n" + blocks[0]
	}
	return blocks
}

func (t Table) text() string {
	rows := t.Rows
	if t.Head != nil {
		rows = append([][]string{t.Head}, rows...)
	}
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(Printable(cell)))
		}
	}
	var lines []string
	if t.Title != "" {
		lines = append(lines, Printable(t.Title))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cell = Printable(cell)
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if cells[i] = padding + cell; i == 0 || t.Prose {
				cells[i] = cell + padding
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
	return strings.Join(lines, "\n")
}

func wrap(text string) string { return wordwrap.WrapString(Printable(text), textWidth) }

// Printable escapes what a terminal would act on.
func Printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return out.String()
}
