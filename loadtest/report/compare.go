package report

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
)

// minRuns is the fewest runs on each side that tell a change from noise. With three, one comparison in ten of two
// equal systems has ranges that do not overlap.
const minRuns = 3

// Compare sets the arms of two results side by side: those of the same name, or the only one of each.
func Compare(a, b *result.Result, nameA, nameB string) (page.Page, error) {
	p := page.Page{Title: "Load tests compared", Subtitle: fmt.Sprintf("A is %s, at %s. B is %s, at %s.", nameA, commit(a.Build), nameB, commit(b.Build))}
	var tables []page.Table
	var tally tally
	list := differences(a, b)
	armsA, armsB := armsOf(a), armsOf(b)
	for _, left := range armsA {
		for _, right := range armsB {
			if left.Name == right.Name || len(armsA) == 1 && len(armsB) == 1 {
				tables = append(tables, compareArms(left, right, &tally))
				if left.Settings != right.Settings {
					list = append(list, fmt.Sprintf("The settings of %s differ. A: %s. B: %s.", left.Name, settingsOf(left.Settings), settingsOf(right.Settings)))
				}
			}
		}
	}
	if len(tables) == 0 {
		return p, errors.New("the two results have no arm of the same name")
	}
	if len(tables) < max(len(armsA), len(armsB)) {
		list = append(list, "Arms that only one result has are left out.")
	}
	lead := fmt.Sprintf("B is better in %d figures, worse in %d, and within the run-to-run spread in %d.", tally.better, tally.worse, tally.same)
	if tally.better+tally.worse+tally.same == 0 {
		lead = fmt.Sprintf("There are too few runs to tell a change from noise: make both results with --repeat %d or more.", minRuns)
	}
	p.Sections = []page.Section{
		{Text: []string{lead}, List: list},
		{Tables: tables, Note: "Each figure is the median run, with the lowest and highest in brackets. B is better or worse only if the two ranges do not overlap."},
	}
	return p, nil
}

type tally struct{ better, worse, same int }

// differences lists what, besides the server, could explain a change.
func differences(a, b *result.Result) []string {
	var list []string
	for i, r := range []*result.Result{a, b} {
		if verdict, findings := r.Evaluate(); verdict == result.Invalid || verdict == result.Wrong {
			list = append(list, fmt.Sprintf("%c is %s: %s.", 'A'+i, verdict, findings[0]))
		}
	}
	for _, d := range []struct {
		what string
		same bool
	}{
		{"machine", a.Hardware == b.Hardware},
		{"store or deployment", a.Target.Store == b.Target.Store && a.Target.Kind == b.Target.Kind && a.Target.Workers == b.Target.Workers},
		{"protocol", a.Target.Protocol == b.Target.Protocol},
		{"graph", a.Graph == b.Graph},
		{"seed", a.Scenario.Seed == b.Scenario.Seed},
		{"load", a.Scenario.Load == b.Scenario.Load && a.Scenario.History == b.Scenario.History && reflect.DeepEqual(a.Scenario.Saturate, b.Scenario.Saturate)},
		{"duration", a.Scenario.Duration == b.Scenario.Duration},
	} {
		if !d.same {
			list = append(list, "They differ in "+d.what+".")
		}
	}
	return list
}

type direction int

const (
	lowerIsBetter direction = iota
	higherIsBetter
	neither
)

func compareArms(a, b arm, tally *tally) page.Table {
	t := page.Table{Title: fmt.Sprintf("%s (runs: %d and %d)", a.Name, len(a.Runs), len(b.Runs)), Head: []string{"", "A", "B", "change", "B is"}}
	add := func(label string, format func(float64) string, good direction, figure func(result.Run) float64) {
		left, right := a.each(figure), b.each(figure)
		t.Add(label, spread(left, format), spread(right, format), change(median(left), median(right)), tally.classify(left, right, good))
	}
	if a.Runs[0].Saturation != nil && b.Runs[0].Saturation != nil {
		add("saturation, requests/s", number, higherIsBetter, func(r result.Run) float64 {
			if r.Saturation == nil {
				return 0
			}
			return r.Saturation.Offered.Posts + r.Saturation.Offered.Reads + r.Saturation.Offered.Follows
		})
		// The other figures are each at their own rate, so they do not compare.
		return t
	}
	for _, m := range shown(a, b) {
		if !slices.ContainsFunc(slices.Concat(a.Runs, b.Runs), func(r result.Run) bool { return r.Timings[m].Count == 0 }) {
			add(m.Label()+" P50", millis, lowerIsBetter, func(r result.Run) float64 { return r.Timings[m].P50 })
			add(m.Label()+" P99", millis, lowerIsBetter, func(r result.Run) float64 { return r.Timings[m].P99 })
		}
	}
	add("errors", number, lowerIsBetter, func(r result.Run) float64 {
		errors, _ := r.Timings.Errors()
		return float64(errors)
	})
	add("Fanline's CPU seconds", number, lowerIsBetter, func(r result.Run) float64 { return r.Server.CPUSeconds })
	add("rows written", number, neither, rowsWritten)
	add("rows dropped", number, neither, rowsDropped)
	add("rows skipped", number, neither, rowsSkipped)
	return t
}

func spread(sorted []float64, format func(float64) string) string {
	if len(sorted) == 1 {
		return format(sorted[0])
	}
	return fmt.Sprintf("%s (%s to %s)", format(median(sorted)), format(sorted[0]), format(sorted[len(sorted)-1]))
}

// classify compares two sorted sets of runs.
func (t *tally) classify(a, b []float64, good direction) string {
	lower, higher := b[len(b)-1] < a[0], b[0] > a[len(a)-1]
	switch {
	case good == neither || len(a) < minRuns || len(b) < minRuns:
		return ""
	case !lower && !higher:
		t.same++
		return "within spread"
	case lower == (good == lowerIsBetter):
		t.better++
		return "better"
	default:
		t.worse++
		return "worse"
	}
}
