//go:build !faults

package failpoint

import "time"

// Pass marks a hand-off.
func Pass(Point) {}

// WallClock returns the machine's clock.
func WallClock() func() time.Time { return time.Now }
