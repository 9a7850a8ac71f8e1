package main

import (
	"context"
	"log/slog"
	"net"
	"net/http/httptest"
	"sync"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/internal/telemetry/stats"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/gateway"
)

// canned is the ceiling for pages: the real transports, key check and interceptor before a handler that does no work.
type canned struct {
	remote
	httpAddr string
}

type cannedService struct {
	fanlinev1.UnimplementedFanlineServiceServer
	page *fanlinev1.Page
}

func (s cannedService) GetTimeline(context.Context, *fanlinev1.GetTimelineRequest) (*fanlinev1.Page, error) {
	return s.page, nil
}

// startCanned serves a copy of a reader's real page until the row ends. It accepts the node's key.
func (b *bench) startCanned(ctx context.Context, n *node, reader string) (c canned, err error) {
	page, err := n.page(ctx, reader)
	if err != nil {
		return c, err
	}
	keys := api.Keys{}
	keys.Add(api.AdminScope, n.key)
	interceptor := api.Interceptor(keys, func(error) bool { return false }, stats.New("canned"), slog.Default())
	rest, err := gateway.New(keys, interceptor)
	if err != nil {
		return c, err
	}
	rpc := grpc.NewServer(api.ServerOptions(interceptor)...)
	fanlinev1.RegisterFanlineServiceServer(rpc, cannedService{page: page})
	fanlinev1.RegisterFanlineServiceServer(rest, cannedService{page: page})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return c, err
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = rpc.Serve(listener) }) // a failure shows in the calls
	web := httptest.NewServer(rest)
	b.rowCleanup.add(func() error {
		web.Close()
		rpc.Stop()
		serving.Wait()
		return nil
	})
	c.httpAddr = web.Listener.Addr().String()
	if c.remote, err = dial(listener.Addr().String(), n.key); err == nil {
		b.rowCleanup.add(c.Close)
	}
	return c, err
}
