package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATargetIsJudgedOnRatiosFromOneRun(t *testing.T) {
	// The runs give 10, 2 and 3. The two medians would give 5.
	f := Figure{Fanline: []float64{1, 5, 2}, Baseline: []float64{10, 10, 6}, Relation: Speedup, AtLeast: new(4.0)}
	if f.Holds() {
		t.Error("a median speed-up of 3 met a target of 4")
	}
	if f.AtLeast = new(3.0); !f.Holds() {
		t.Error("a median speed-up of 3 missed a target of 3")
	}
	if f.Relation, f.AtLeast, f.AtMost = Excess, nil, new(-6.0); f.Holds() {
		t.Error("a median excess of -5 met a bound of -6")
	}
}

func TestSavedRowsAreMergedAndPublishedInPlace(t *testing.T) {
	dir := t.TempDir()
	results, page := filepath.Join(dir, "results.json"), filepath.Join(dir, "speed.md")
	if err := os.WriteFile(page, []byte("above\n"+opening+"stale\n"+closing+"\nbelow\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, name := range []string{"second", "first", "second"} {
		f := Figure{
			Label: "Rate", Unit: "/s", Fanline: []float64{float64(1000 * (i + 1))}, Against: "Other", Baseline: []float64{1000},
			Relation: Ratio, AtLeast: new(2.5), Chart: "Rate",
		}
		if err := Save(results, Row{Name: name, Scale: 0.5, Figures: []Figure{f}}, []string{"first", "second"}); err != nil {
			t.Fatal(err)
		}
	}
	rows, err := Load(results)
	if err != nil {
		t.Fatal(err)
	}
	if err := Publish(rows, page); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(page)
	if err := Publish(rows[:1], page); err != nil {
		t.Fatal(err)
	}
	if again, _ := os.ReadFile(page); string(again) != string(text) {
		t.Errorf("publishing one row again changed the page:\n%s", again)
	}
	for _, want := range []string{
		"above\n", "\nbelow\n", "(speed.svg)", "scale 0.5",
		"| `first` | Rate | 2,000 /s | Other: 1,000 /s | 2× | ≥ 2.5× | NO |\n| `second` | Rate | 3,000 /s | Other: 1,000 /s | 3× | ≥ 2.5× | yes |\n\n",
	} {
		if !strings.Contains(string(text), want) || strings.Contains(string(text), "stale") {
			t.Errorf("the page lacks %q, or keeps its old table:\n%s", want, text)
		}
	}
	if svg, err := os.ReadFile(filepath.Join(dir, "speed.svg")); !strings.Contains(string(svg), "3,000 /s") {
		t.Errorf("the chart lacks a reading: %v", err)
	}
}
