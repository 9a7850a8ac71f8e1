package chart

import (
	"bytes"
	"encoding/xml"
	"math"
	"slices"
	"testing"
)

// texts parses an SVG and returns what it says.
func texts(t *testing.T, charts ...Chart) []string {
	t.Helper()
	svg, err := SVG(2, charts)
	if err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(svg, &parsed); err != nil || bytes.Contains(svg, []byte("NaN")) {
		t.Fatalf("%v in %s", err, svg)
	}
	return parsed.Texts
}

func TestLabelsStayText(t *testing.T) {
	const label = `</text><b a="&">`
	got := texts(t, Bars{Title: "T", Bars: []Bar{{label, 1, "1 s"}}}, Lines{Series: []Series{{Name: label + "2"}}})
	if !slices.Contains(got, label) || !slices.Contains(got, label+"2") {
		t.Errorf("%q", got)
	}
}

func TestEmptyFlatAndUnplottableSeriesStillDrawTheirAxes(t *testing.T) {
	for _, points := range [][]Point{nil, {{0, 0}}, {{1, 1}, {2, 1}}, {{1, math.NaN()}, {math.Inf(1), 1}, {3, -1}}} {
		for _, log := range []bool{false, true} {
			if got := texts(t, Lines{Y: Axis{Log: log}, Series: []Series{{Points: points}}}); len(got) < 4 {
				t.Errorf("%v: only %q", points, got)
			}
		}
	}
}

func TestTicksAreRoundAndCoverTheData(t *testing.T) {
	for _, c := range [][2][]float64{
		{linearTicks(0, 1730), {0, 500, 1000, 1500, 2000}},
		{logTicks(4, 25), {3, 10, 30}},
		{logTicks(2, 4000), {1, 10, 100, 1000, 10_000}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}
