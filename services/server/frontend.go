package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/proto/openapi"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/console"
	"github.com/fanline/fanline/services/gateway"
)

// drainTimeout is how long running calls get to finish at shutdown.
const drainTimeout = 10 * time.Second

// frontend is a process's two listeners.
type frontend struct {
	httpListener, grpcListener net.Listener
	http                       *http.Server
	grpc                       *grpc.Server
	health                     *health.Server
	stopPings                  context.CancelFunc
	budget                     overload.Budget
	failed                     chan error
	// calls is held for reading by each HTTP call, so that close can wait for those that it had to cut off.
	calls   sync.RWMutex
	serving sync.WaitGroup
}

// listen takes the ports first, so that a clash is reported before a long start.
func listen(c Config) (f *frontend, err error) {
	f = &frontend{failed: make(chan error, 2)}
	if f.httpListener, err = net.Listen("tcp", c.HTTPAddr); err != nil {
		return nil, fmt.Errorf("--http-addr: %w", err)
	}
	if f.grpcListener, err = net.Listen("tcp", c.GRPCAddr); err != nil {
		return nil, errors.Join(fmt.Errorf("--grpc-addr: %w", err), f.httpListener.Close())
	}
	f.httpListener, f.grpcListener = f.budget.Listener(f.httpListener), f.budget.Listener(f.grpcListener)
	return f, nil
}

func (f *frontend) serve(c Config, keys api.Keys, backend api.Backend, ping func(context.Context) error) error {
	measured := backend.Reporter.Stats
	measured.Gauge("transfer_bytes", "Bytes held for unsent replies and for requests that have partly arrived.", func() float64 { return float64(f.budget.Held.Load()) })
	measured.Counter("replies_refused_total", "Large replies refused with 429 because too many bytes were unsent.", f.budget.Refused.Load)
	measured.Counter("connections_cut_total", "Connections closed because a request or a reply stalled.", f.budget.Cut.Load)
	interceptor := c.Tracer.Intercept(api.Interceptor(keys, backend.Info.Refused, measured, c.Log))
	rest, err := gateway.New(keys, interceptor)
	if err != nil {
		return err
	}
	options := api.ServerOptions(interceptor)
	if c.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(c.TLS.Clone())))
	}
	f.grpc, f.health = grpc.NewServer(options...), health.NewServer()
	rpc := api.Budgeted(f.grpc)
	grpc_health_v1.RegisterHealthServer(rpc, f.health)
	reflection.Register(f.grpc)
	serveAPI := c.Role != RoleWorker
	if serveAPI {
		api.Register(backend, rpc, rest)
	}
	ready := &readiness{ping: ping, health: f.health, services: slices.AppendSeq([]string{""}, maps.Keys(f.grpc.GetServiceInfo()))}
	var pinging context.Context
	pinging, f.stopPings = context.WithCancel(context.Background())
	ready.check(pinging)
	f.serving.Go(func() { ready.run(pinging) })
	pages := operatorPages(backend, ready)
	if serveAPI {
		console.Register(pages, c.Suggestions)
		pages.HandleFunc("GET /openapi.json", openapi.Serve)
	}
	f.http = &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		TLSConfig: c.TLS.Clone(), ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug),
		// The API does not pass through a ServeMux, which would redirect a path whose id is "." or "..".
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !f.calls.TryRLock() {
				http.Error(w, "shutting down", http.StatusServiceUnavailable)
				return
			}
			defer f.calls.RUnlock()
			if serveAPI && strings.HasPrefix(r.URL.Path, "/v1/") {
				rest.ServeHTTP(w, r)
			} else {
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(overload.TransferTimeout)) // fails only on a closed connection
				pages.ServeHTTP(w, r)
			}
		}),
	}
	f.serving.Go(func() { f.failed <- f.grpc.Serve(f.grpcListener) })
	f.serving.Go(func() {
		if c.TLS != nil {
			f.failed <- f.http.ServeTLS(f.httpListener, "", "")
		} else {
			f.failed <- f.http.Serve(f.httpListener)
		}
	})
	return nil
}

// operatorPages serves what needs no key and shows no user data.
func operatorPages(backend api.Backend, ready *readiness) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(backend.Reporter.Stats.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /readyz", ready)
	return mux
}

func (f *frontend) close() {
	if f.http == nil {
		_, _ = f.httpListener.Close(), f.grpcListener.Close() // nothing was served
		return
	}
	f.health.Shutdown()
	f.stopPings()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, f.grpc.Stop)()
	f.serving.Go(f.grpc.GracefulStop)
	if f.http.Shutdown(ctx) != nil {
		_ = f.http.Close() // cuts off the calls that are left
	}
	f.serving.Wait()
	f.calls.Lock() // for good
}
