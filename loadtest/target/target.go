// Package target provides the servers that a load test drives: throwaway ones, which are child processes so that
// their CPU time is apart from the generator's, or a deployment that already runs.
package target

import (
	"context"
	"crypto/tls"
	"strconv"
	"time"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/result"
	"github.com/fanline/fanline/loadtest/scenario"
)

// Endpoint is how to reach a server.
type Endpoint struct {
	// GRPC is HOST:PORT, and REST a base URL.
	GRPC, REST string
	APIKey     string
	TLS        *tls.Config
	// Resident, set for a throwaway server, returns its process's memory, or 0 if that cannot be had.
	Resident func(context.Context) int64
}

// DialControl makes the client for what is not measured, which waits out an overloaded server.
func (e Endpoint) DialControl() (*client.Client, error) {
	return client.New(e.GRPC, client.Options{
		APIKey: e.APIKey, TLS: e.TLS, Timeout: 10 * time.Minute, MaxAttempts: 8, OverloadPatience: 30 * time.Minute,
	})
}

// Seeder puts the graph into a server that lacks it.
type Seeder func(context.Context, Endpoint) error

// Target provides one server at a time.
type Target interface {
	// Describe returns what is known without asking a server.
	Describe() result.Target
	// Start returns a server with the settings, which holds the graph and nothing of an earlier Start's load.
	Start(ctx context.Context, settings scenario.Server, seed Seeder) (*Server, error)
	// Close removes whatever was kept from one Start to the next.
	Close() error
}

// Server is a started target.
type Server struct {
	Endpoint
	// Partitions, set for a throwaway cluster, returns the partitions read and written so far, by table.
	Partitions func(context.Context) (reads, writes map[string]int64, err error)
	// Stop ends a throwaway server and removes its data. It fails if the server did not last until then.
	Stop func() (Remains, error)
}

// Remains is what a stopped server had.
type Remains struct {
	// Disk is the size that an embedded server's data had.
	Disk *result.Disk
	// Left says what could not be removed, which takes nothing from the measurements.
	Left error
}

// Existing is a deployment that already runs. It keeps its own settings and whatever the load leaves in it.
type Existing struct {
	endpoint Endpoint
	seeded   bool
}

// NewExisting returns the deployment at an endpoint.
func NewExisting(e Endpoint) *Existing { return &Existing{endpoint: e} }

// Describe implements Target.
func (*Existing) Describe() result.Target { return result.Target{Kind: "existing"} }

// Start seeds the deployment the first time, and ignores the settings.
func (e *Existing) Start(ctx context.Context, _ scenario.Server, seed Seeder) (*Server, error) {
	if !e.seeded {
		if err := seed(ctx, e.endpoint); err != nil {
			return nil, err
		}
		e.seeded = true
	}
	return &Server{Endpoint: e.endpoint, Stop: func() (Remains, error) { return Remains{}, nil }}, nil
}

// Close implements Target.
func (*Existing) Close() error { return nil }

// serveFlags has a short cache refresh, because each run waits one out.
func serveFlags(s scenario.Server) []string {
	flags := []string{"serve", "--http-addr=127.0.0.1:0", "--grpc-addr=127.0.0.1:0", "--cache-refresh=2s"}
	if s.Fanout == "classic" {
		flags = append(flags, "--fanout=classic")
	}
	add := func(flag string, value *int64) {
		if value != nil {
			flags = append(flags, flag+strconv.FormatInt(*value, 10))
		}
	}
	add("--follow-limit=", s.FollowLimit)
	add("--pull-threshold=", s.PullThreshold)
	add("--timeline-length=", s.TimelineLength)
	return flags
}
