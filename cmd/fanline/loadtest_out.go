package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/report"
)

// resultDir is where a run's files go.
type resultDir struct {
	path  string
	named bool
}

// newResultDir makes the directory at once, so that a long run cannot end with nowhere to save it.
func newResultDir(flag string) (resultDir, error) {
	d := resultDir{path: flag, named: flag != ""}
	if !d.named {
		d.path = filepath.Join("loadtest-out", time.Now().Format("20060102-150405"))
	}
	if err := report.CheckHoldsNoResult(d.path); err != nil {
		return d, err
	}
	return d, domain.Wrap("--out", os.MkdirAll(d.path, 0o755))
}

func (d resultDir) removeIfUnused() {
	if !d.named {
		_ = os.Remove(d.path) // fails unless it is empty
	}
}

// publish prints a report, and saves it with its result and chart.
func (d resultDir) publish(out io.Writer, files report.Files) (err error) {
	printed := files.Page.WriteText(out)
	// Another run may have saved its result there meanwhile, and neither is to be lost.
	if report.CheckHoldsNoResult(d.path) != nil {
		if d.path, err = os.MkdirTemp(d.path, "run-"); err != nil {
			return errors.Join(printed, fmt.Errorf("--out: %w", err))
		}
	}
	if err := errors.Join(printed, files.Save(d.path)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\nWrote result.json, report.html and chart.svg to %s\n", d.path)
	return err
}
