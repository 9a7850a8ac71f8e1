package chart

import (
	"image/color"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const plotHeight vg.Length = 220

// Lines is a chart of series over two axes, with a legend below it.
type Lines struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// Series is one line. One with no name is left out of the legend.
type Series struct {
	Name   string
	Points []Point
	// Marked draws a dot on each point.
	Marked bool
}

// Point is left out if it is not finite, or not positive on a logarithmic axis.
type Point struct{ X, Y float64 }

// Axis is linear from zero unless Log is set.
type Axis struct {
	Label string
	Log   bool
	// Format writes a tick's value; as a plain number if nil.
	Format func(float64) string
	// Ticks replace the ones that would be chosen.
	Ticks []float64
}

// Heading implements Chart.
func (l Lines) Heading() string { return l.Title }

func (l Lines) height() vg.Length {
	height := plotHeight
	for _, s := range l.Series {
		if s.Name != "" {
			height += lineHeight
		}
	}
	return height
}

func (l Lines) draw(c draw.Canvas) error {
	p := plot.New()
	p.BackgroundColor = nil
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 0xdd}, color.Gray{Y: 0xdd}
	p.Add(grid)

	legendY := c.Max.Y - plotHeight - 4
	for i, s := range l.Series {
		stroke := draw.LineStyle{Color: hue(i), Width: 1.8}
		if i%3 == 2 {
			stroke.Dashes = []vg.Length{5, 3} // so that a series with the same values shows through
		}
		if s.Name != "" {
			c.StrokeLine2(draw.LineStyle{Color: hue(i), Width: 4, Dashes: stroke.Dashes}, c.Min.X, legendY-textSize*0.65, c.Min.X+18, legendY-textSize*0.65)
			write(c, style(), c.Min.X+24, legendY, c.Size().X-24, s.Name)
			legendY -= lineHeight
		}
		var points plotter.XYs
		for _, point := range s.Points {
			if l.X.holds(point.X) && l.Y.holds(point.Y) {
				points = append(points, plotter.XY(point))
			}
		}
		if len(points) == 0 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.LineStyle, dots.GlyphStyle = stroke, draw.GlyphStyle{Color: hue(i), Radius: 3, Shape: draw.CircleGlyph{}}
		p.Add(line)
		if s.Marked || len(points) == 1 {
			p.Add(dots)
		}
	}
	l.X.apply(&p.X)
	l.Y.apply(&p.Y)
	p.Draw(draw.Crop(c, 0, 0, c.Size().Y-plotHeight, 0))
	return nil
}

func (a Axis) holds(v float64) bool { return math.Abs(v) < 1e30 && (!a.Log || v > 1e-30) }

// apply sets up an axis whose range the data has set.
func (a Axis) apply(axis *plot.Axis) {
	axis.Label.Text = a.Label
	axis.Label.TextStyle.Font, axis.Tick.Label.Font = style().Font, style().Font
	axis.Color, axis.Tick.Color, axis.Padding = color.Gray{Y: 0x88}, color.Gray{Y: 0x88}, 0
	if axis.Min > axis.Max {
		axis.Min, axis.Max = 1, 1
	}
	ticks := a.Ticks
	switch {
	case a.Log:
		axis.Scale = plot.LogScale{}
		if ticks == nil {
			ticks = logTicks(axis.Min, axis.Max)
		}
	case ticks == nil:
		ticks = linearTicks(min(0, axis.Min), axis.Max)
	}
	axis.Min, axis.Max = min(axis.Min, slices.Min(ticks)), max(axis.Max, slices.Max(ticks))
	var marks plot.ConstantTicks
	for _, value := range ticks {
		label := humanize.Commaf(math.Round(value*1e6) / 1e6)
		if a.Format != nil {
			label = a.Format(value)
		}
		marks = append(marks, plot.Tick{Value: value, Label: label})
	}
	axis.Tick.Marker = marks
}

// linearTicks covers a range in at most about six round steps.
func linearTicks(low, high float64) []float64 {
	if high-low < 1e-9 {
		high = low + 1
	}
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6 {
			step *= factor
		}
	}
	var ticks []float64
	for n := math.Floor(low / step); n <= math.Ceil(high/step); n++ {
		ticks = append(ticks, n*step)
	}
	return ticks
}

// logTicks covers a range in powers of ten, with the 3s between them if it is short.
func logTicks(low, high float64) []float64 {
	factors := []float64{1}
	if high/low < 100 {
		factors = []float64{1, 3}
	}
	var ticks []float64
	for power := math.Floor(math.Log10(low)) - 1; ; power++ {
		for _, factor := range factors {
			tick := factor * math.Pow(10, power)
			if tick <= low {
				ticks = ticks[:0]
			}
			if ticks = append(ticks, tick); tick >= high && len(ticks) > 1 {
				return ticks
			}
		}
	}
}
