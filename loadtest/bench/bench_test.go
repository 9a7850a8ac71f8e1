package main

import (
	"context"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
)

func TestMain(m *testing.M) {
	serveIfChild()
	os.Exit(m.Run())
}

// Each row checks its own results by reading them back, so a row that ends has delivered what it timed.
func TestEmbeddedRowsRunAtATinyScale(t *testing.T) {
	testenv.Slow(t)
	for _, group := range []struct {
		needs string
		rows  []string
	}{
		{"", []string{"isolation", "pull", "rest", "keep", "tenfold", "feeds-large", "streams", "batch"}},
		{"redis-server", []string{"push", "sustained", "import"}},
		{"initdb", []string{"pages", "feeds"}},
	} {
		t.Run(strings.Join(group.rows, ","), func(t *testing.T) {
			if _, err := pgfeed.Programs(); err != nil && group.needs == "initdb" {
				testenv.Skip(t, err.Error())
			}
			if _, err := exec.LookPath(group.needs); err != nil && group.needs == "redis-server" {
				testenv.Skip(t, err.Error())
			}
			o := options{Only: group.rows, Runs: 1, Scale: 0.0001, Results: filepath.Join(t.TempDir(), "results.json")}
			if err := o.run(t.Context(), t.Output()); err != nil {
				t.Fatal(err)
			}
			rows, err := table.Load(o.Results)
			if err != nil || len(rows) != len(group.rows) {
				t.Fatalf("saved %d rows of %d: %v", len(rows), len(group.rows), err)
			}
			for i, row := range rows {
				if row.Name != group.rows[i] || len(row.Figures) == 0 {
					t.Errorf("row %d is %q with %d figures, want %q with some", i, row.Name, len(row.Figures), group.rows[i])
				}
			}
		})
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for want, o := range map[string]options{
		`no row "psuh"`: {Only: []string{"psuh"}, Runs: 1, Scale: 1},
		"--runs":        {Scale: 1},
		"--scale":       {Runs: 1, Scale: math.NaN()},
	} {
		if err := o.run(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestAMissingPostFailsTheCheck(t *testing.T) {
	last := id("fan", 999)
	newest := func(_ context.Context, reader string, _ int) ([]string, error) {
		if reader == last {
			return []string{"older"}, nil
		}
		return []string{"new"}, nil
	}
	if err := checkFans(t.Context(), newest, 1000, "new"); err == nil || !strings.Contains(err.Error(), last) {
		t.Errorf("got %v, want an error that names %s", err, last)
	}
}
