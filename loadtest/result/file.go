package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// FileName is the name of a result in its directory.
const FileName = "result.json"

const maxFileBytes = 512 << 20

// Write writes r as JSON.
func (r *Result) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Read reads a result.json, or the one in a directory. It has at least one arm, and each arm at least one run.
func Read(path string) (*Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the result: %w", err)
	}
	defer f.Close()
	r, err := Decode(io.LimitReader(f, maxFileBytes))
	if err != nil {
		return nil, fmt.Errorf("%s is not a result of fanline loadtest: %w", path, err)
	}
	return r, nil
}

// Decode reads what Write wrote, and checks it as Read does.
func Decode(from io.Reader) (*Result, error) {
	var r Result
	if err := json.NewDecoder(from).Decode(&r); err != nil {
		return nil, err
	}
	if r.Format != Format {
		return nil, fmt.Errorf("its format is %q, not %q", r.Format, Format)
	}
	if len(r.Arms) == 0 {
		return nil, errors.New("it has no arms")
	}
	for _, arm := range r.Arms {
		if err := arm.validate(); err != nil {
			return nil, fmt.Errorf("arm %q: %w", arm.Name, err)
		}
	}
	return &r, nil
}

func (a Arm) validate() error {
	if len(a.Runs) == 0 {
		return errors.New("it has no runs")
	}
	var errs []error
	for _, run := range a.Runs {
		errs = append(errs, run.validate())
		if run.Saturation != nil {
			for _, step := range run.Saturation.Steps {
				errs = append(errs, step.validate())
			}
		}
	}
	return errors.Join(errs...)
}

func (m Measurement) validate() error {
	if m.Seconds <= 0 {
		return errors.New("a run has no length")
	}
	for metric, timing := range m.Timings {
		if err := timing.Histogram.Validate(); err != nil {
			return fmt.Errorf("%q: %w", metric, err)
		}
	}
	return m.Generator.SendLag.Histogram.Validate()
}
