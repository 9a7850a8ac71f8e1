package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/result"
)

func TestLoadtestNeverReplacesAnEarlierResult(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r, _, err := runLoadtest(t.Context(), t, smallScenario, io.Discard, "--duration=200ms", "--warmup=0s")
	if r == nil {
		t.Fatal(err)
	}
	saved := func(verdict result.Verdict) (path, text string) {
		var out strings.Builder
		r.Verdict = verdict
		if err := r.Write(&out); err != nil {
			t.Fatal(err)
		}
		return writeTestFile(t, result.FileName, out.String()), out.String()
	}
	earlier, text := saved(result.Passed)
	other, _ := saved(result.Failed)
	if err := (&loadtestReportCmd{Result: []string{earlier}, Out: filepath.Dir(earlier)}).Run(); err != nil {
		t.Errorf("drawing a result's report beside it: %v", err)
	}
	for _, args := range [][]string{
		{"--out", filepath.Dir(earlier)},
		{"--out", earlier},
		{"report", other, "--out", filepath.Dir(earlier)},
		{"compare", other, other, "--html", earlier},
	} {
		var parsed cli
		parser, err := newParser(&parsed)
		if err == nil {
			_, err = parser.Parse(append([]string{"loadtest"}, args...))
		}
		if err != nil {
			t.Fatal(err)
		}
		switch args[0] {
		case "report":
			err = parsed.Loadtest.Report.Run()
		case "compare":
			err = parsed.Loadtest.Compare.Run()
		default:
			err = parsed.Loadtest.Start.Run(t.Context(), streams{}, "a program that must not be started")
		}
		if err == nil || !strings.HasPrefix(err.Error(), args[len(args)-2]+": ") {
			t.Errorf("%q: got %v", args, err)
		}
	}
	if got, err := os.ReadFile(earlier); err != nil || string(got) != text {
		t.Errorf("the earlier result is now %q, %v", got, err)
	}
}
