package api

import (
	"context"
	"runtime"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/overload"
)

// ServerOptions returns the options of the gRPC server that the API is registered with.
func ServerOptions(interceptor grpc.UnaryServerInterceptor) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.UnaryInterceptor(interceptor), grpc.StreamInterceptor(StreamInterceptor(interceptor)),
		grpc.MaxRecvMsgSize(domain.MaxRequestBytes), grpc.WaitForHandlers(true),
		grpc.NumStreamWorkers(uint32(8 * runtime.GOMAXPROCS(0))), // reused goroutines need not grow a stack for each call
		grpc.WriteBufferSize(256 << 10),                          // several pages in one system call
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(protocodec.Name)}),
		// A small flow-control window limits what a client can send before its request counts against the budget. gRPC
		// widens it to the request's size once the handler starts to read.
		grpc.StaticStreamWindowSize(64 << 10), grpc.StaticConnWindowSize(4 * domain.MaxRequestBytes),
	}
}

// Budgeted returns a registrar whose calls count against the overload.Budget of their connection. The server
// must have ServerOptions. An interceptor could not do this, as it runs after the request has arrived.
func Budgeted(server *grpc.Server) grpc.ServiceRegistrar {
	// gRPC's own pool would hold a megabyte for any reply over 32 KiB.
	return budgeted{server, mem.NewTieredBufferPool(minBuffer, 8<<10, 16<<10, 32<<10, 64<<10, overload.LargeReply)}
}

// minBuffer is above the size below which gRPC does not hand a buffer back.
const minBuffer = 2 << 10

type budgeted struct {
	server *grpc.Server
	pool   mem.BufferPool
}

func (b budgeted) RegisterService(desc *grpc.ServiceDesc, service any) {
	wrapped := *desc
	wrapped.Methods = slices.Clone(desc.Methods)
	for i, method := range desc.Methods {
		wrapped.Methods[i].Handler = b.wrap(method.Handler)
	}
	wrapped.Streams = slices.Clone(desc.Streams)
	for i, s := range desc.Streams {
		wrapped.Streams[i].Handler = func(service any, stream grpc.ServerStream) error {
			return s.Handler(service, budgetedStream{stream, b})
		}
	}
	b.server.RegisterService(&wrapped, service)
}

// budgetedStream counts each message as a reply, so a client that stops reading is cut off like any other.
type budgetedStream struct {
	grpc.ServerStream
	budgeted budgeted
}

func (s budgetedStream) SendMsg(message any) error {
	client, _ := peer.FromContext(s.Context())
	encoded, err := s.budgeted.encode(s.Context(), overload.ConnAt(client.LocalAddr), message.(proto.Message))
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(encoded)
}

func (b budgeted) wrap(handler grpc.MethodHandler) grpc.MethodHandler {
	return func(service any, ctx context.Context, decode func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
		client, _ := peer.FromContext(ctx)
		conn := overload.ConnAt(client.LocalAddr)
		reply, err := handler(service, ctx, func(request any) (err error) {
			conn.Receive(func() int {
				err = decode(request)
				return proto.Size(request.(proto.Message))
			})
			return err
		}, interceptor)
		if err != nil {
			return nil, err
		}
		return b.encode(ctx, conn, reply.(proto.Message))
	}
}

// encode returns a reply in a buffer that counts until gRPC frees it. That may be long after the handler has returned:
// the reply waits in the transport for as long as the client keeps its flow-control window shut.
func (b budgeted) encode(ctx context.Context, conn *overload.Conn, reply proto.Message) (mem.Buffer, error) {
	size := max(proto.Size(reply), minBuffer)
	transfer, err := conn.Send(size)
	if err != nil {
		return nil, Status(ctx, err).Err()
	}
	pool := replyPool{b.pool, transfer}
	if size > overload.LargeReply {
		pool.BufferPool = mem.NopBufferPool{}
	}
	data := pool.Get(size)
	if *data, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*data)[:0], reply); err != nil {
		transfer.Sent()
		return nil, statusOf(codes.Internal, "INTERNAL", "", "the reply could not be encoded: "+err.Error()).Err()
	}
	return mem.NewBuffer(data, pool), nil
}

// replyPool ends a transfer when its buffer comes back.
type replyPool struct {
	mem.BufferPool
	transfer *overload.Transfer
}

func (p replyPool) Put(data *[]byte) {
	p.transfer.Sent()
	p.BufferPool.Put(data)
}

// codec passes on the replies that are encoded already.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if encoded, ok := v.(mem.Buffer); ok {
		return mem.BufferSlice{encoded}, nil
	}
	return c.CodecV2.Marshal(v)
}
