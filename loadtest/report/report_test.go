package report

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanline/fanline/loadtest/latency"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// armWith has one run for each post-to-visible time, in milliseconds.
func armWith(name string, visible ...int64) result.Arm {
	a := result.Arm{Name: name}
	for _, ms := range visible {
		timing := result.NewTiming(latency.Histogram{Micros: []int64{ms * 1000}, Counts: []int64{100}})
		a.Runs = append(a.Runs, result.Run{Measurement: result.Measurement{Seconds: 10, Timings: result.Timings{scenario.PostVisible: timing}}})
	}
	return a
}

func resultOf(arms ...result.Arm) *result.Result {
	return &result.Result{Format: result.Format, Scenario: scenario.Default(), Arms: arms}
}

func text(t *testing.T, p page.Page) string {
	t.Helper()
	var out strings.Builder
	if err := p.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestTheAnswerSetsTheLastArmAgainstTheFirst(t *testing.T) {
	p := New(resultOf(armWith("old", 2000), armWith("between", 900), armWith("new", 50)))
	if got, want := p.Sections[0].Text[0], "P99 post-to-visible was 50.0 ms with new, against 2.00 s with old (-97.5%)."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoGainIsClaimedAgainstUnseenPosts(t *testing.T) {
	old := armWith("old", 2000)
	timing := old.Runs[0].Timings[scenario.PostVisible]
	timing.TimedOut = 5
	old.Runs[0].Timings[scenario.PostVisible] = timing
	if got := text(t, New(resultOf(old, armWith("new", 50)))); !strings.Contains(got, "≥2.00 s with old (unknown)") {
		t.Error(got)
	}
}

func TestDerivedFiguresThatDisagreeWithTheServerAreFlagged(t *testing.T) {
	r := resultOf(armWith("a", 1))
	r.Arms[0].Runs[0].Derived.Deviation = 0.2
	if got := text(t, New(r)); !strings.Contains(got, "do not rely on the derived figures") {
		t.Error(got)
	}
}

func TestCompareCallsAChangeOnlyBeyondTheSpread(t *testing.T) {
	for want, b := range map[string]result.Arm{
		"P99 100 ms (90.0 ms to 120 ms) 60.0 ms (50.0 ms to 70.0 ms) -40.0% better": armWith("a", 50, 70, 60),
		"-20.0% within spread": armWith("a", 80, 95, 70),
		"3× as high worse":     armWith("a", 300, 300, 300),
		"too few runs":         armWith("a", 10),
	} {
		p, err := Compare(resultOf(armWith("a", 100, 120, 90)), resultOf(b), "x", "y")
		if err != nil || !strings.Contains(text(t, p), want) {
			t.Errorf("%v; want %q in %s", err, want, text(t, p))
		}
	}
}

func TestCompareNamesWhatElseDiffers(t *testing.T) {
	a, b := resultOf(armWith("a", 1)), resultOf(armWith("a", 1))
	b.Hardware.Cores, b.Arms[0].Runs[0].Invalid = 64, []string{"sent late"}
	p, err := Compare(a, b, "x", "y")
	if got := text(t, p); err != nil || !strings.Contains(got, "differ in machine") || !strings.Contains(got, "B is invalid") {
		t.Errorf("%v: %s", err, got)
	}
	if _, err := Compare(resultOf(armWith("a", 1), armWith("b", 1)), resultOf(armWith("c", 1)), "x", "y"); err == nil {
		t.Error("results with no arm in common were compared")
	}
}

func TestASavedResultGivesTheSameSelfContainedReport(t *testing.T) {
	dir := t.TempDir()
	if err := FilesOf(resultOf(armWith("old", 2000, 2100), armWith("new", 50, 60))).Save(dir); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(filepath.Join(dir, "report.html"))
	r, readErr := result.Read(dir)
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	var again bytes.Buffer
	if err := New(r).WriteHTML(&again); err != nil || !bytes.Equal(saved, again.Bytes()) {
		t.Errorf("the report changed: %v", err)
	}
	for _, reference := range []string{"src=", "href=", "url(", "<script"} {
		if bytes.Contains(saved, []byte(reference)) {
			t.Errorf("the report has %s", reference)
		}
	}
}

func FuzzReportOfAnyAcceptedResult(f *testing.F) {
	searched := armWith("a", 5)
	searched.Runs[0].Saturation = &result.Saturation{Multiple: 1, Steps: []result.Step{{Measurement: searched.Runs[0].Measurement}}}
	for _, r := range []*result.Result{
		resultOf(armWith("a", 5), armWith("b", 1, 2)), resultOf(searched),
		resultOf(result.Arm{Runs: []result.Run{{Measurement: result.Measurement{Seconds: 1}}}}),
	} {
		var seed bytes.Buffer
		if err := r.Write(&seed); err != nil {
			f.Fatal(err)
		}
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := result.Decode(bytes.NewReader(data))
		if err != nil {
			return
		}
		if err := New(r).WriteHTML(io.Discard); err != nil {
			t.Fatal(err)
		}
		if _, err := Chart(r); err != nil {
			t.Fatal(err)
		}
		if _, err := Compare(r, r, "a", "b"); err != nil {
			t.Fatal(err)
		}
	})
}
