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

// ClockOffset is the duration in FANLINE_FAULTS_CLOCK, or zero.
func ClockOffset() time.Duration {
	offset, _ := time.ParseDuration(os.Getenv("FANLINE_FAULTS_CLOCK"))
	return offset
}
