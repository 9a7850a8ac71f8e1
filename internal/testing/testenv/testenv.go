// Package testenv gives tests the servers and data files that the environment
// names, and skips a test when what it needs is not there.
//
// Each skip is also appended to the file named by FANLINE_TEST_SKIPS, as a line
// of package, test and reason separated by tabs, so that `make test` can end by
// naming what did not run.
package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

const (
	scyllaVar = "FANLINE_TEST_SCYLLA"
	redisVar  = "FANLINE_TEST_REDIS"
	graphsVar = "FANLINE_GRAPHS"
	skipsVar  = "FANLINE_TEST_SKIPS"
)

// Scylla returns the host:port addresses of the CQL servers listed, with commas
// between them, in FANLINE_TEST_SCYLLA. It skips the test if there are none.
// A server that is named but down is not a reason to skip.
func Scylla(t testing.TB) []string {
	t.Helper()
	hosts := strings.Fields(strings.ReplaceAll(os.Getenv(scyllaVar), ",", " "))
	if len(hosts) == 0 {
		skip(t, "needs a CQL server: set "+scyllaVar)
	}
	return hosts
}

// Redis returns the URL in FANLINE_TEST_REDIS. It skips the test if there is
// none.
func Redis(t testing.TB) string {
	t.Helper()
	url := strings.TrimSpace(os.Getenv(redisVar))
	if url == "" {
		skip(t, "needs Redis: set "+redisVar)
	}
	return url
}

// Graph returns the path of the named file in the directory FANLINE_GRAPHS. It
// skips the test if there is no such file. Tests run in their package's
// directory, so FANLINE_GRAPHS should be absolute; `make test` makes it so.
func Graph(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv(graphsVar)
	if dir == "" {
		skip(t, fmt.Sprintf("needs the graph %s: set %s to its directory", name, graphsVar))
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		skip(t, fmt.Sprintf("needs the graph %s, which is not in %s", name, dir))
	} else if err != nil {
		t.Fatalf("find graph: %v", err)
	}
	return path
}

// Chromium returns the path of the chromium on PATH. It skips the test if there
// is none.
func Chromium(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		skip(t, "needs chromium on PATH")
	}
	return path
}

func skip(t testing.TB, reason string) {
	t.Helper()
	if path := os.Getenv(skipsVar); path != "" {
		line := fmt.Sprintf("%s\t%s\t%s\n", packageUnderTest(), t.Name(), reason)
		if err := appendLine(path, line); err != nil {
			t.Fatalf("record the skip in %s: %v", skipsVar, err)
		}
	}
	t.Skip(reason)
}

// appendLine makes one append-mode write, so that lines from test binaries
// running side by side do not interleave.
func appendLine(path, line string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line)
	return errors.Join(err, f.Close())
}

// packageUnderTest returns the test binary's package, relative to the module.
func packageUnderTest() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return filepath.Base(os.Args[0])
	}
	return strings.TrimPrefix(strings.TrimSuffix(info.Path, ".test"), info.Main.Path+"/")
}

// Skip skips a test for a reason of its own, and records that like the others.
func Skip(t testing.TB, reason string) {
	t.Helper()
	skip(t, reason)
}

// Slow skips, under -short, a test that takes seconds.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		skip(t, "is slow: run without -short")
	}
}
