package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/fanline/fanline/internal/domain"
)

const (
	pingEvery   = 500 * time.Millisecond
	pingTimeout = 2 * time.Second
)

// readiness answers /readyz and gRPC's health service from the store's latest ping, so the two agree and probes, which
// need no key, cost the database nothing. It does not depend on Redis: posts are accepted and reads served without it.
type readiness struct {
	ping     func(context.Context) error
	health   *health.Server
	services []string
	problem  atomic.Pointer[string] // empty when ready
}

func (r *readiness) check(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	problem, status := "", grpc_health_v1.HealthCheckResponse_SERVING
	if err := r.ping(ctx); err != nil {
		problem, status = "the database is out of reach", grpc_health_v1.HealthCheckResponse_NOT_SERVING
		if known, ok := errors.AsType[*domain.Error](err); ok {
			problem = cmp.Or(known.Message, problem)
		}
	}
	r.problem.Store(&problem)
	for _, service := range r.services {
		r.health.SetServingStatus(service, status)
	}
}

// run checks again and again until ctx ends.
func (r *readiness) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingEvery):
			r.check(ctx)
		}
	}
}

func (r *readiness) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if problem := *r.problem.Load(); problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
