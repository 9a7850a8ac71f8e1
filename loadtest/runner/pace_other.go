//go:build !linux

package runner

import (
	"context"
	"time"
)

func sleepUntil(ctx context.Context, due time.Time) error {
	if left := time.Until(due); left > 0 {
		return sleep(ctx, left)
	}
	return ctx.Err()
}
