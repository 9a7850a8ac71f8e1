package runner

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// sleepUntil leaves the last stretch to the kernel. On Linux, Go's timers wake up to a millisecond late, which is
// more than a whole read takes and would be charged to the server.
func sleepUntil(ctx context.Context, due time.Time) error {
	const lastStretch = 2 * time.Millisecond
	if left := time.Until(due); left > lastStretch {
		if err := sleep(ctx, left-lastStretch); err != nil {
			return err
		}
	}
	for left := time.Until(due); left > 0; left = time.Until(due) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(left.Nanoseconds())), nil) // after a signal, the loop goes on
	}
	return ctx.Err()
}
