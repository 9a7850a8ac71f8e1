//go:build !faults

package failpoint

import "time"

// Pass marks a hand-off.
func Pass(Point) {}

// ClockOffset is how far this process's clock runs ahead of the system's.
func ClockOffset() time.Duration { return 0 }
