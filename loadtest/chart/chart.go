// Package chart draws line and bar charts as SVG, sized to stay legible on a phone.
package chart

import (
	"bytes"
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	width      vg.Length = 400
	margin     vg.Length = 10
	lineHeight vg.Length = 18
	textSize   vg.Length = 13
)

// Chart is a Lines or a Bars.
type Chart interface {
	// Heading returns the title.
	Heading() string
	height() vg.Length
	draw(c draw.Canvas) error
}

// SVG draws charts in a grid on white, above the lines of a caption, as one svg element that is also a complete file.
func SVG(columns int, charts []Chart, caption ...string) ([]byte, error) {
	if len(charts) == 0 || columns < 1 {
		return nil, fmt.Errorf("cannot draw %d charts in %d columns", len(charts), columns)
	}
	columns = min(columns, len(charts))
	var cell vg.Length
	for _, chart := range charts {
		cell = max(cell, chart.height()+lineHeight+3*margin)
	}
	rows := (len(charts) + columns - 1) / columns
	below := lineHeight * vg.Length(len(caption))
	canvas := vgsvg.New(width*vg.Length(columns), cell*vg.Length(rows)+below)
	whole := draw.New(canvas)
	fill(whole, color.White, whole.Rectangle)
	small := style()
	small.Font.Size, small.Color = textSize-2, color.Gray{Y: 0x55}
	for i, line := range caption {
		write(whole, small, margin, below-lineHeight*vg.Length(i), whole.Size().X-2*margin, line)
	}
	whole = draw.Crop(whole, 0, 0, below, 0)
	for i, chart := range charts {
		c := draw.Tiles{Rows: rows, Cols: columns}.At(whole, i%columns, i/columns)
		c = draw.Crop(c, margin, -margin, margin, -margin)
		title := style()
		title.Font.Size = textSize + 2
		write(c, title, c.Min.X, c.Max.Y, c.Size().X, chart.Heading())
		if err := chart.draw(draw.Crop(c, 0, 0, 0, -lineHeight-margin)); err != nil {
			return nil, fmt.Errorf("draw %q: %w", chart.Heading(), err)
		}
	}

	var out bytes.Buffer
	if _, err := canvas.WriteTo(&out); err != nil {
		return nil, err
	}
	svg := out.Bytes()[max(bytes.Index(out.Bytes(), []byte("<svg")), 0):]
	// Text was measured in Liberation Sans; these have the same widths.
	return bytes.ReplaceAll(svg, []byte("font-family:Liberation Sans"), []byte("font-family:Liberation Sans,Arial,Helvetica,sans-serif")), nil
}

// hue returns the colours of Okabe and Ito, which colour-blind readers can tell apart.
func hue(i int) color.Color {
	palette := [...]color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff}, {0x99, 0x99, 0x33, 0xff},
	}
	return palette[i%len(palette)]
}

// style is left-aligned text that hangs from its point.
func style() text.Style {
	return text.Style{
		Color: color.Gray{Y: 0x22}, Handler: plot.DefaultTextHandler, YAlign: text.YTop,
		Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: textSize},
	}
}

// write shortens text that is wider than room.
func write(c draw.Canvas, s text.Style, x, y, room vg.Length, words string) {
	const longest = 200
	kept := []rune(words)
	for kept = kept[:min(len(kept), longest)]; s.Width(words) > room && len(kept) > 0; {
		kept = kept[:len(kept)-1]
		words = string(kept) + "…"
	}
	c.FillText(s, vg.Point{X: x, Y: y}, words)
}

func fill(c draw.Canvas, with color.Color, r vg.Rectangle) {
	c.SetColor(with)
	c.Fill(r.Path())
}
