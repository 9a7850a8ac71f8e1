package validation

import (
	"fmt"
	"slices"

	"github.com/fanline/fanline/loadtest/page"
)

// Passed reports whether every prediction is within its bound.
func (r *Report) Passed() bool { return !slices.ContainsFunc(r.Comparisons, Comparison.Missed) }

// Page sets the predictions beside the measurements.
func (r *Report) Page() page.Page {
	table := page.Table{Head: []string{"Figure", "Predicted", "Measured", "Error", "Bound"}}
	for _, c := range r.Comparisons {
		miss, bound := "no rate held", "none"
		if c.Predicted > 0 && c.Measured > 0 {
			miss = fmt.Sprintf("%+.1f%%", 100*c.Error())
		}
		if c.Bound > 0 {
			bound = fmt.Sprintf("%.0f%%", 100*c.Bound)
		}
		table.Add(c.Name, page.Count(c.Predicted), page.Count(c.Measured), miss, bound)
	}
	p := page.Page{
		Title: "The planner against a measured run", Status: "passed", Tone: page.Good,
		Subtitle: fmt.Sprintf("Embedded servers on Pebble, sharing %d cores of %s with the generator.", r.Hardware.Cores, r.Hardware.CPU),
		Sections: []page.Section{
			{Text: []string{"Calibrated on " + r.Workloads[0] + ".", "Predicted for " + r.Workloads[1] + "."}, Tables: []page.Table{table}},
			{List: r.Notes},
		},
	}
	if !r.Passed() {
		p.Status, p.Tone = "failed", page.Bad
	}
	return p
}
