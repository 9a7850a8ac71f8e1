package scenario

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxFileBytes = 64 << 10

//go:embed builtin/*.yaml
var builtin embed.FS

// Builtins returns the names of the built-in scenarios.
func Builtins() []string { return []string{"steady", "feeds", "celebrity", "long-tail", "saturate"} }

// Source returns the text of a built-in scenario, or else of the file at that path.
func Source(name string) ([]byte, error) {
	if slices.Contains(Builtins(), name) {
		return builtin.ReadFile("builtin/" + name + ".yaml")
	}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor a built-in scenario (%s)", name, strings.Join(Builtins(), ", "))
	} else if err != nil {
		return nil, fmt.Errorf("read the scenario: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the scenario: %w", err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over 64 KiB, too large for a scenario; pass an edge list with --graph", name)
	}
	return text, nil
}

// Load returns a built-in scenario, or else the one in the file at that path.
func Load(name string) (Scenario, error) {
	text, err := Source(name)
	if err != nil {
		return Scenario{}, err
	}
	s, err := Parse(text, strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	if err != nil {
		return Scenario{}, fmt.Errorf("scenario %s: %w", name, err)
	}
	return s, nil
}

// Parse reads YAML or JSON over the defaults. An unknown field is an error. The scenario gets the given name
// unless it has its own.
func Parse(text []byte, name string) (Scenario, error) {
	s := Default()
	s.Name = name
	if err := yaml.Load(text, &s, yaml.WithKnownFields()); err != nil {
		return Scenario{}, err
	}
	return s, s.Validate()
}
