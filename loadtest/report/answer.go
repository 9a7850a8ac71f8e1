package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// answer says what the reader came to learn, which depends on the kind of scenario.
func answer(r *result.Result, arms []arm) page.Section {
	last := arms[len(arms)-1]
	switch {
	case last.Runs[0].Saturation != nil:
		return saturationAnswer(arms)
	case len(arms) == 1:
		return singleAnswer(last)
	case oneCelebrityPost(r, arms):
		return celebrityAnswer(r, arms)
	default:
		return armsAnswer(arms)
	}
}

func oneCelebrityPost(r *result.Result, arms []arm) bool {
	return r.Scenario.Load.CelebrityEvery == 0 && slices.Contains(shown(arms...), scenario.CelebrityVisible)
}

func singleAnswer(a arm) page.Section {
	run := a.Runs[0]
	errors, total := a.timings.Errors()
	sentence := fmt.Sprintf("At %s posts and %s reads a second for %s s", number(run.Offered.Posts), number(run.Offered.Reads), number(run.Seconds))
	if a.timings[scenario.PostVisible].Count > 0 {
		sentence += ", 99% of posts were visible within " + a.p99(scenario.PostVisible)
	}
	if a.timings[scenario.TimelineRead].Count > 0 {
		sentence += ", 99% of reads took up to " + a.p99(scenario.TimelineRead)
	}
	s := page.Section{Text: []string{fmt.Sprintf("%s, and %s of %s requests failed.", sentence, page.Count(errors), page.Count(total))}}
	for _, m := range []scenario.Metric{scenario.PostVisible, scenario.TimelineRead, scenario.PostAck, scenario.FanoutWhole} {
		if t := a.timings[m]; t.Count > 0 {
			s.Cards = append(s.Cards, page.Card{Label: m.Label() + " P99", Value: a.p99(m), Note: "median " + t.Format(0.5)})
		}
	}
	return s
}

func armsAnswer(arms []arm) page.Section {
	first, last := arms[0], arms[len(arms)-1]
	s := page.Section{Charts: headline(arms)}
	for _, m := range []scenario.Metric{scenario.PostVisible, scenario.FanoutWhole, scenario.FanoutPage, scenario.OrdinaryRead} {
		if first.timings[m].Count == 0 || last.timings[m].Count == 0 {
			continue
		}
		moved := p99Change(first, last, m)
		if len(s.Text) == 0 {
			s.Text = []string{fmt.Sprintf("P99 %s was %s with %s, against %s with %s (%s).", m.Label(), last.p99(m), last.Name, first.p99(m), first.Name, moved)}
		}
		s.Cards = append(s.Cards, page.Card{Label: m.Label() + " P99", Value: moved, Note: first.p99(m) + " to " + last.p99(m)})
	}
	return s
}

// p99Change makes no claim from a percentile that is only a bound.
func p99Change(from, to arm, m scenario.Metric) string {
	for _, a := range []arm{from, to} {
		if _, atLeast := a.timings[m].Quantile(0.99); atLeast || a.timings[m].Count == 0 {
			return "unknown"
		}
	}
	return change(from.p99Millis(m), to.p99Millis(m))
}

func celebrityAnswer(r *result.Result, arms []arm) page.Section {
	lead := fmt.Sprintf("A post to %s followers was visible after", page.Count(r.Graph.Followers.Max))
	var effects []string
	separator := " "
	for _, a := range arms {
		if t := a.timings[scenario.CelebrityVisible]; t.Count > 0 {
			lead += fmt.Sprintf("%s%s (%s)", separator, t.Format(0.5), a.Name)
			separator = " and "
		}
		effects = append(effects, fmt.Sprintf("Everyone else, %s: P99 read %s, P99 post-to-visible %s.",
			a.Name, a.p99(scenario.TimelineRead), a.p99(scenario.OrdinaryVisible)))
	}
	return page.Section{Text: append([]string{lead + "."}, effects...), Charts: celebrityHeadline(arms)}
}

func saturationAnswer(arms []arm) page.Section {
	var s page.Section
	for _, a := range arms {
		runs := slices.SortedFunc(slices.Values(a.Runs), func(x, y result.Run) int { return int(1e6 * (multiple(x) - multiple(y))) })
		run := runs[(len(runs)-1)/2]
		found, name := run.Saturation, ""
		if found == nil {
			continue
		}
		if len(arms) > 1 {
			name = " with " + a.Name
		}
		if found.Multiple == 0 {
			s.Text = append(s.Text, "No rate that was tried held the targets"+name+".", found.Limit)
			continue
		}
		bound := ""
		if found.AtLeast {
			bound = "at least "
		}
		sentence := fmt.Sprintf("The targets hold%s, with a flat backlog, up to %s%s posts, %s reads and %s follows a second",
			name, bound, number(found.Offered.Posts), number(found.Offered.Reads), number(found.Offered.Follows))
		if len(runs) > 1 {
			sentence += fmt.Sprintf(" (the median of %d searches, which found %s to %s times the starting load)",
				len(runs), number(multiple(runs[0])), number(multiple(runs[len(runs)-1])))
		}
		s.Text = append(s.Text, sentence+".", found.Limit)
		s.Cards = append(s.Cards,
			page.Card{Label: "posts a second", Value: number(found.Offered.Posts), Note: a.Name},
			page.Card{Label: "reads a second", Value: number(found.Offered.Reads), Note: "P99 " + run.Timings[scenario.TimelineRead].Format(0.99)},
			page.Card{Label: "rows a second", Value: number(rowsWritten(run) / run.Seconds), Note: "post-to-visible P99 " + run.Timings[scenario.PostVisible].Format(0.99)},
		)
	}
	return s
}

func multiple(r result.Run) float64 {
	if r.Saturation == nil {
		return 0
	}
	return r.Saturation.Multiple
}

// Chart returns the result's main charts as one SVG file.
func Chart(r *result.Result) ([]byte, error) {
	arms := armsOf(r)
	charts := answer(r, arms).Charts
	if arms[0].Runs[0].Saturation != nil {
		charts = searchSection(arms).Charts
	}
	if len(charts) == 0 {
		charts = curveSection(arms).Charts
	}
	if len(charts) == 0 {
		charts = timeSection(arms).Charts
	}
	verdict, _ := r.Evaluate()
	where, graph, _ := strings.Cut(setting(r), ". ")
	return chart.SVG(2, charts, where+".", graph, fmt.Sprintf("Scenario %s, %s. %s.", r.Scenario.Name, verdict, loadOf(r.Scenario)))
}
