//go:build faults

package failpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Pass kills the process if the directory FANLINE_FAULTS_DIR holds a file named after the point. It removes the file
// first, so that one file kills one process once.
func Pass(point Point) {
	dir := os.Getenv("FANLINE_FAULTS_DIR")
	if dir == "" || os.Remove(filepath.Join(dir, string(point))) != nil {
		return
	}
	fmt.Fprintln(os.Stderr, "killed at", point)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Kill() == nil {
		select {}
	}
}

// WallClock returns a clock that is off by the duration in FANLINE_FAULTS_CLOCK, and by that in the file which
// FANLINE_FAULTS_CLOCK_STEP names, for as long as there is one.
func WallClock() func() time.Time {
	offset, _ := time.ParseDuration(os.Getenv("FANLINE_FAULTS_CLOCK"))
	return func() time.Time {
		text, _ := os.ReadFile(os.Getenv("FANLINE_FAULTS_CLOCK_STEP"))
		step, _ := time.ParseDuration(string(text))
		return time.Now().Add(offset + step)
	}
}
