// Command mutants proves that the tests of races need the protections that they are for. It builds the tests of
// services/server once, through go test's overlay so that no file changes, with a switch on each protection. Then
// it runs each race's test twice: it must pass with its protection, and fail without.
//
// Run it from the module's root, as make mutants does. Arguments name the mutants to run; the default is all.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const testedPackage = "./services/server"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	all := mutants()
	for _, name := range names {
		if !slices.ContainsFunc(all, func(m mutant) bool { return m.name == name }) {
			return fmt.Errorf("none is named %q", name)
		}
	}
	dir, err := os.MkdirTemp("", "fanline-mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(dir, all)
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, "server.test")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, testedPackage).CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, output)
	}
	var failures []error
	for _, m := range all {
		if len(names) > 0 && !slices.Contains(names, m.name) {
			continue
		}
		_, control := expect("PASS", binary, m.test, "")
		complaint, err := expect("FAIL", binary, m.test, m.name)
		if err = errors.Join(control, err); err != nil {
			fmt.Printf("MISSED  %s\n", m.name)
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		} else {
			fmt.Printf("caught  %s: %.160s\n", m.name, complaint)
		}
	}
	return errors.Join(failures...)
}

// expect runs a test with one mutant switched on, or none, and returns its first complaint. A skip or a panic is
// neither a PASS nor a FAIL.
func expect(verdict, binary, test, name string) (string, error) {
	command := exec.Command(binary, "-test.v", "-test.timeout=4m", "-test.run=^"+strings.ReplaceAll(test, "/", "$/^")+"$")
	command.Dir, command.Env = testedPackage, append(os.Environ(), switchVariable+"="+name)
	output, _ := command.CombinedOutput() // the verdict is in the output
	text := string(output)
	if !strings.Contains(text, "--- "+verdict+": "+test+" ") || strings.Contains(text, "\npanic: ") {
		return "", fmt.Errorf("want %s of %s, got:\n%s", verdict, test, text)
	}
	_, complaint, _ := strings.Cut(text, "_test.go:")
	complaint, _, _ = strings.Cut(complaint, "--- ")
	return strings.Join(strings.Fields(strings.TrimLeft(complaint, "0123456789:")), " "), nil
}
