package api

import (
	"runtime"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/internal/feed"
)

// ServerOptions returns the options of the gRPC server that the API is registered with.
func ServerOptions(interceptor grpc.UnaryServerInterceptor) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(interceptor), grpc.MaxRecvMsgSize(feed.MaxRequestBytes), grpc.WaitForHandlers(true),
		grpc.NumStreamWorkers(uint32(8 * runtime.GOMAXPROCS(0))), // their stacks stay grown
		grpc.WriteBufferSize(256 << 10),                          // several pages in one system call
	}
}
