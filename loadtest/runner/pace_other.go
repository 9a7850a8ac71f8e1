//go:build !linux

package runner

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/parallel"
)

func sleepUntil(ctx context.Context, due time.Time) error {
	parallel.Sleep(ctx, time.Until(due))
	return ctx.Err()
}
