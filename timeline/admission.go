package timeline

import (
	"context"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

// admission bounds the reads that gather at once, and those that wait to.
type admission struct {
	running chan struct{}
	// A deep page is refused after a short wait. A reader whose window must be rebuilt has nothing else to read, and
	// after an import all come at once, so they wait longer.
	pages, rebuilds line
	stats           *stats.Stats
}

type line struct {
	places   chan struct{}
	patience time.Duration
}

func newAdmission(limit int, s *stats.Stats) *admission {
	return &admission{
		running: make(chan struct{}, limit), stats: s,
		pages: line{make(chan struct{}, 16*limit), 500 * time.Millisecond}, rebuilds: line{make(chan struct{}, 8192), 25 * time.Second},
	}
}

func (a *admission) enter(ctx context.Context, in line) (leave func(), err error) {
	select {
	case in.places <- struct{}{}:
		defer func() { <-in.places }()
		select {
		case a.running <- struct{}{}:
			a.stats.Gathers.Add(1)
			return func() { <-a.running }, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(in.patience):
		}
	default:
	}
	a.stats.GathersRefused.Add(1)
	return nil, domain.Overload("GATHER_LIMIT", "too many reads are reaching past their stored timelines; retry later")
}
