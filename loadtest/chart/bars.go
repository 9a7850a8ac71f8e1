package chart

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	barThickness vg.Length = 12
	barPitch               = lineHeight + barThickness + 8
)

// Bars is a chart of horizontal bars from zero, on a linear scale.
type Bars struct {
	Title string
	Bars  []Bar
}

// Bar is one value, with Text as its reading. Bars are coloured in order, as the series of a Lines are.
type Bar struct {
	Label string
	Value float64
	Text  string
}

// Heading implements Chart.
func (b Bars) Heading() string { return b.Title }

func (b Bars) height() vg.Length { return barPitch * vg.Length(len(b.Bars)) }

func (b Bars) draw(c draw.Canvas) error {
	var longest float64
	for _, bar := range b.Bars {
		longest = max(longest, bar.Value)
	}
	reading := style()
	reading.XAlign = text.XRight
	for i, bar := range b.Bars {
		top := c.Max.Y - barPitch*vg.Length(i)
		slack := reading.Width(bar.Text) / 10 // a browser's font may be wider
		write(c, reading, c.Max.X-slack, top, c.Size().X/2, bar.Text)
		write(c, style(), c.Min.X, top, c.Size().X-reading.Width(bar.Text)-slack-margin, bar.Label)
		if bar.Value > 0 {
			length := max(1, c.Size().X*vg.Length(bar.Value/longest))
			fill(c, hue(i), vg.Rectangle{
				Min: vg.Point{X: c.Min.X, Y: top - lineHeight - barThickness}, Max: vg.Point{X: c.Min.X + length, Y: top - lineHeight},
			})
		}
	}
	return nil
}
