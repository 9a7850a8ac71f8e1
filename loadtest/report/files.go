package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/fanline/fanline/loadtest/hotshard"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/result"
)

// Files is what a run leaves behind.
type Files struct {
	Result func(io.Writer) error
	Page   page.Page
	Chart  func() ([]byte, error)
}

// FilesOf returns a scenario's files.
func FilesOf(r *result.Result) Files {
	return Files{r.Write, New(r), func() ([]byte, error) { return Chart(r) }}
}

// Save writes result.json, report.html and chart.svg into a directory, which it makes if need be.
func (f Files) Save(dir string) error {
	var data bytes.Buffer
	if err := f.Result(&data); err != nil {
		return fmt.Errorf("encode the result: %w", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	// First, so that a fault in drawing cannot lose a long run.
	if err := os.WriteFile(filepath.Join(dir, result.FileName), data.Bytes(), 0o644); err != nil {
		return err
	}
	if err := f.Page.SaveHTML(filepath.Join(dir, "report.html")); err != nil {
		return err
	}
	svg, err := f.Chart()
	if err != nil {
		return fmt.Errorf("draw the chart: %w", err)
	}
	return os.WriteFile(filepath.Join(dir, "chart.svg"), svg, 0o644)
}

var resultFiles = []string{result.FileName, "report.html", "chart.svg"}

// CheckHoldsNoResult refuses an --out in which saving a result would replace something.
func CheckHoldsNoResult(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("--out: %s is a file; name a new directory", dir)
	}
	for _, name := range resultFiles {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("--out: %s holds an earlier result (%s); name another directory, or remove that one", dir, name)
		}
	}
	return nil
}

// IsResultFile reports a saved result under any name, or the report or chart beside one.
func IsResultFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains(resultFiles, filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	_, err := result.Read(path)
	_, hotShardErr := hotshard.ReadAll([]string{path})
	return err == nil || hotShardErr == nil
}
