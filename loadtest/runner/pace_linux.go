package runner

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fanline/fanline/internal/parallel"
)

// sleepUntil leaves the last stretch to the kernel. On Linux, Go's timers wake up to a millisecond late, which is
// more than a whole read takes and would be charged to the server.
func sleepUntil(ctx context.Context, due time.Time) error {
	const lastStretch = 2 * time.Millisecond
	if left := time.Until(due); left > lastStretch && !parallel.Sleep(ctx, left-lastStretch) {
		return ctx.Err()
	}
	for left := time.Until(due); left > 0; left = time.Until(due) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(left.Nanoseconds())), nil) // after a signal, the loop goes on
	}
	return ctx.Err()
}
