package table

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/fanline/fanline/loadtest/chart"
	"github.com/fanline/fanline/loadtest/page"
)

func (f Figure) reading(values []float64) string {
	return strings.TrimSpace(page.Significant(Median(values)) + " " + f.Unit)
}

func headings() []string {
	return []string{"Measure", "Fanline", "Against", "Result (range)", "Target", "Holds"}
}

func (f Figure) cells() []string {
	unit, scores := strings.TrimRight(" "+f.Unit, " "), f.scores()
	var against, outcome, target, holds string
	switch f.Relation {
	case Ratio:
		unit = "×"
	case Speedup:
		unit = "× as fast"
	case Excess:
		unit += " more"
	}
	if f.Relation != "" {
		against = f.Against + ": " + f.reading(f.Baseline)
	}
	if outcome = page.Significant(Median(scores)) + unit; len(scores) > 1 {
		outcome += fmt.Sprintf(" (%s to %s)", page.Significant(slices.Min(scores)), page.Significant(slices.Max(scores)))
	}
	if f.AtLeast != nil {
		target = "≥ " + humanize.Ftoa(*f.AtLeast) + unit
	} else if f.AtMost != nil {
		target = "≤ " + humanize.Ftoa(*f.AtMost) + unit
	}
	if target != "" {
		if holds = "NO"; f.Holds() {
			holds = "yes"
		}
	}
	return []string{f.Label, f.reading(f.Fanline), against, outcome, target, holds}
}

// Print writes a row for a terminal.
func (r Row) Print(out io.Writer) error {
	fmt.Fprintf(out, "\n%s: %s\n%s\n", r.Name, r.Work, r.Data)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  "+strings.Join(headings(), "\t"))
	for _, f := range r.Figures {
		fmt.Fprintln(w, "  "+strings.Join(f.cells(), "\t"))
	}
	return w.Flush()
}

func (r Row) machine() string {
	h := r.Hardware
	return fmt.Sprintf("%d cores (%s), %s of memory, %s/%s, %s", h.Cores, h.CPU, humanize.IBytes(h.MemoryBytes), h.OS, h.Arch, r.Build.Go)
}

func machines(rows []Row) []string {
	var all []string
	for _, r := range rows {
		all = append(all, r.machine())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// published is the tables that a page already has.
type published struct {
	names    []string
	lines    [2]map[string]string // of the figures and of the descriptions, by row
	machines []string
	picture  bool
}

func readPublished(block string) published {
	p, part := published{lines: [2]map[string]string{{}, {}}}, 0
	for line := range strings.Lines(block) {
		if rest, ok := strings.CutPrefix(line, "| `"); ok {
			name, _, _ := strings.Cut(rest, "`")
			if p.lines[part][name] += line; !slices.Contains(p.names, name) {
				p.names = append(p.names, name)
			}
		} else if rest, ok := strings.CutPrefix(line, "Measured on "); ok {
			p.machines = strings.Split(strings.TrimSuffix(rest, ".\n"), "; and on ")
		} else if strings.HasPrefix(line, "| Row | Work |") {
			part = 1
		}
		p.picture = p.picture || strings.HasPrefix(line, "![")
	}
	return p
}

// keepsAny reports whether the page has a row that is not among these.
func (p published) keepsAny(rows []Row) bool {
	return slices.ContainsFunc(p.names, func(name string) bool {
		return !slices.ContainsFunc(rows, func(r Row) bool { return r.Name == name })
	})
}

// markdown writes the rows in place of the page's rows of the same names, or after them.
func markdown(rows []Row, picture string, p published) string {
	var b strings.Builder
	line := func(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	if picture != "" {
		fmt.Fprintf(&b, "![Fanline beside its baselines](%s)\n\n", picture)
	}
	on := machines(rows)
	if p.keepsAny(rows) {
		on = slices.Compact(slices.Sorted(slices.Values(append(on, p.machines...))))
	}
	fmt.Fprintf(&b, "Measured on %s.\n\n", strings.Join(on, "; and on "))
	for _, r := range rows {
		if p.lines[0][r.Name] = ""; !slices.Contains(p.names, r.Name) {
			p.names = append(p.names, r.Name)
		}
		for _, f := range r.Figures {
			p.lines[0][r.Name] += line(append([]string{"`" + r.Name + "`"}, f.cells()...)...)
		}
		measured := fmt.Sprintf("%s at %.7s", r.Date, r.Build.Commit)
		if r.Build.Modified {
			measured += " with changes"
		}
		if len(r.Figures) > 0 {
			measured += fmt.Sprintf("; runs: %d", len(r.Figures[0].Fanline))
		}
		if r.Scale != 1 {
			measured += fmt.Sprintf("; **scale %g**", r.Scale)
		}
		p.lines[1][r.Name] = line("`"+r.Name+"`", r.Work, r.Data, measured)
	}
	for part, heading := range []string{
		line(append([]string{"Row"}, headings()...)...) + "|---|---|---|---|---|---|---|\n",
		"\n| Row | Work | Data | Measured |\n|---|---|---|---|\n",
	} {
		b.WriteString(heading)
		for _, name := range p.names {
			b.WriteString(p.lines[part][name])
		}
	}
	return b.String()
}

func charts(rows []Row) (all []chart.Chart) {
	for _, r := range rows {
		for _, f := range r.Figures {
			if f.Chart != "" && f.Relation != "" {
				all = append(all, chart.Bars{Title: f.Chart, Bars: []chart.Bar{
					{Label: "Fanline", Value: Median(f.Fanline), Text: f.reading(f.Fanline)},
					{Label: f.Against, Value: Median(f.Baseline), Text: f.reading(f.Baseline)},
				}})
			}
		}
	}
	return all
}

const (
	opening = "<!-- results: written by make bench -->\n"
	closing = "<!-- end of results -->"
)

// Publish writes the rows between the markers of a Markdown page, and their chart beside it under the same name.
// The page keeps its other rows, and in that case its chart, which only all rows together can redraw.
func Publish(rows []Row, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, opened := strings.Cut(string(text), opening)
	block, after, closed := strings.Cut(rest, closing)
	if !opened || !closed {
		return fmt.Errorf("%s needs the lines %q and %q", path, strings.TrimSpace(opening), closing)
	}
	if len(rows) == 0 {
		return errors.New("there are no results to publish")
	}
	p, picture := readPublished(block), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))+".svg"
	switch all := charts(rows); {
	case p.picture && p.keepsAny(rows):
	case len(all) == 0:
		picture = ""
	default:
		svg, err := chart.SVG(2, all, machines(rows)...)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), picture), svg, 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(before+opening+markdown(rows, picture, p)+closing+after), 0o644)
}
