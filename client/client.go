// Package client calls a Fanline server over gRPC.
//
// A [Client] has every method of the API. Each call gets the API key, a deadline for each attempt, and jittered
// retries that are safe for writes too. Iterators walk the paged lists and the change feed, and a [Replica] keeps
// the newest state of what the feed reports.
package client

import (
	"crypto/tls"
	"fmt"
	"time"

	"google.golang.org/grpc"
	grpcbackoff "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// Options configure a [Client]. A zero field takes its default.
type Options struct {
	// APIKey is sent as a bearer token with every call.
	APIKey string
	// TLS encrypts the connection. If it is nil, the connection and the key are plain text. [Wrap] ignores it.
	TLS *tls.Config
	// Timeout bounds one attempt; 10 s by default. The caller's context bounds all attempts together.
	Timeout time.Duration
	// MaxAttempts counts the first attempt too, so 1 turns retries off; 6 by default.
	MaxAttempts int
	// Backoff is the first pause between attempts; 100 ms by default. It doubles up to MaxBackoff, 5 s by
	// default, and each pause varies by up to half. A server's retry hint is added to it.
	Backoff, MaxBackoff time.Duration
	// OverloadPatience is how long one call waits out an overloaded server before those refusals start to count
	// against MaxAttempts. Bulk jobs set it; by default every refusal counts.
	OverloadPatience time.Duration
	// OnRetry is called before each pause, with the full gRPC method name. It may be called concurrently.
	OnRetry func(method string, err error, pause time.Duration)
	// DialOptions are applied after the client's own, for tracing or a custom dialer. [Wrap] ignores them.
	DialOptions []grpc.DialOption
}

// Client is safe for concurrent use. Make one and share it.
type Client struct {
	fanlinev1.FanlineServiceClient
	// Admin has the operator's calls, with the same key, deadlines and retries.
	Admin fanlinev1.AdminServiceClient

	owned   *grpc.ClientConn
	options Options
}

// New returns a client of the server whose gRPC address is addr. It connects on the first call. If the host name
// has several addresses, calls are spread over them.
func New(addr string, o Options) (*Client, error) {
	transport := insecure.NewCredentials()
	if o.TLS != nil {
		transport = credentials.NewTLS(o.TLS)
	}
	// By default gRPC waits up to two minutes to reconnect, and fails every attempt made in the meantime.
	reconnect := grpcbackoff.DefaultConfig
	reconnect.BaseDelay, reconnect.MaxDelay = 50*time.Millisecond, 2*time.Second

	conn, err := grpc.NewClient(addr, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second}),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
	}, o.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("set up a connection to %q: %w", addr, err)
	}
	c := Wrap(conn, o)
	c.owned = conn
	return c, nil
}

// Wrap returns a client that calls through conn, which stays the caller's to close.
func Wrap(conn grpc.ClientConnInterface, o Options) *Client {
	retrying := newRetryingConn(conn, o)
	return &Client{
		FanlineServiceClient: fanlinev1.NewFanlineServiceClient(retrying),
		Admin:                fanlinev1.NewAdminServiceClient(retrying),
		options:              retrying.o,
	}
}

// Close closes the connection that [New] made.
func (c *Client) Close() error {
	if c.owned == nil {
		return nil
	}
	return c.owned.Close()
}
