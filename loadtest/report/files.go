package report

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fanline/fanline/loadtest/result"
)

// Save writes result.json, report.html and chart.svg into a directory, which it makes if need be.
func Save(r *result.Result, dir string) error {
	var data bytes.Buffer
	if err := r.Write(&data); err != nil {
		return fmt.Errorf("encode the result: %w", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	// First, so that a fault in drawing cannot lose a long run.
	if err := os.WriteFile(filepath.Join(dir, result.FileName), data.Bytes(), 0o644); err != nil {
		return err
	}
	if err := New(r).SaveHTML(filepath.Join(dir, "report.html")); err != nil {
		return err
	}
	svg, err := Chart(r)
	if err != nil {
		return fmt.Errorf("draw the chart: %w", err)
	}
	return os.WriteFile(filepath.Join(dir, "chart.svg"), svg, 0o644)
}
