package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fanline/fanline/loadtest/result"
)

var resultFiles = []string{result.FileName, "report.html", "chart.svg"}

// checkHoldsNoResult refuses an --out in which saving a result would replace something.
func checkHoldsNoResult(dir string) error {
	if _, err := os.Stat(dir); err == nil && !isDirectory(dir) {
		return fmt.Errorf("--out: %s is a file; name a new directory", dir)
	}
	for _, name := range resultFiles {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("--out: %s holds an earlier result (%s); name another directory, or remove that one", dir, name)
		}
	}
	return nil
}

// isResultFile reports a saved result under any name, or the report or chart beside one.
func isResultFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains(resultFiles, filepath.Base(path)) {
		path = filepath.Dir(path)
	}
	_, err := result.Read(path)
	return err == nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
