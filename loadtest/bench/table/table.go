// Package table holds benchmark results: it judges them, saves them, and writes them as text, Markdown and a chart.
package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fanline/fanline/loadtest/result"
)

// Row is one benchmark's results, all from one invocation.
type Row struct {
	Name     string          `json:"name"`
	Work     string          `json:"work"`
	Data     string          `json:"data"`
	Figures  []Figure        `json:"figures"`
	Scale    float64         `json:"scale"`
	Date     string          `json:"date"`
	Hardware result.Hardware `json:"hardware"`
	Build    result.Build    `json:"build"`
}

// Relation says how Fanline's value is set against the baseline's.
type Relation string

// The relations. With none, a target bounds Fanline's value itself.
const (
	Ratio   Relation = "ratio"   // Fanline over the baseline
	Speedup Relation = "speedup" // the baseline over Fanline, for times
	Excess  Relation = "excess"  // Fanline less the baseline
)

// Figure is one quantity, with a value for each run.
type Figure struct {
	Label    string    `json:"label"`
	Unit     string    `json:"unit"`
	Fanline  []float64 `json:"fanline"`
	Against  string    `json:"against,omitempty"`
	Baseline []float64 `json:"baseline,omitempty"`
	Relation Relation  `json:"relation,omitempty"`
	AtLeast  *float64  `json:"atLeast,omitempty"`
	AtMost   *float64  `json:"atMost,omitempty"`
	// Chart is the title of the figure's chart, if it has one.
	Chart string `json:"chart,omitempty"`
}

// Median returns the median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// scores returns what the target bounds, for each run. The two sides of a ratio are always from one run.
func (f Figure) scores() []float64 {
	scores := slices.Clone(f.Fanline)
	for i, v := range f.Fanline {
		switch f.Relation {
		case Ratio:
			scores[i] = v / f.Baseline[i]
		case Speedup:
			scores[i] = f.Baseline[i] / v
		case Excess:
			scores[i] = v - f.Baseline[i]
		}
	}
	return scores
}

// Holds reports whether the median run meets the target.
func (f Figure) Holds() bool {
	score := Median(f.scores())
	return (f.AtLeast == nil || score >= *f.AtLeast) && (f.AtMost == nil || score <= *f.AtMost)
}

// Load reads a results file.
func Load(path string) ([]Row, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rows []Row
	if err := json.Unmarshal(text, &rows); err != nil {
		return nil, fmt.Errorf("%s is not a results file: %w", path, err)
	}
	for _, row := range rows {
		for _, f := range row.Figures {
			if len(f.Fanline) == 0 || f.Relation != "" && len(f.Baseline) != len(f.Fanline) {
				return nil, fmt.Errorf("%s: %q in row %q lacks a value for some run", path, f.Label, row.Name)
			}
		}
	}
	return rows, nil
}

// Save puts a row into a results file, in place of any with its name. order lists the names as the file keeps them.
func Save(path string, row Row, order []string) error {
	rows, err := Load(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	rows = append(slices.DeleteFunc(rows, func(r Row) bool { return r.Name == row.Name }), row)
	slices.SortStableFunc(rows, func(a, b Row) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	text, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
