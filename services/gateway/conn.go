package gateway

import (
	"bytes"
	"cmp"
	"context"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/internal/telemetry/tracing"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/api/apijson"
)

// conn is a gRPC connection that calls the handlers directly, through their interceptor, which saves encoding each
// page twice.
type conn struct {
	interceptor grpc.UnaryServerInterceptor
	calls       map[string]call // by full method name
	encoders    chan struct{}   // a semaphore for encoding large replies
}

// call answers one HTTP request. routed is a request message that holds only the ids of the path. A call writes its
// replies itself, since the generated handler would encode them before the client's budget could refuse them.
type call func(ctx context.Context, in *input, routed proto.Message) error

// RegisterService implements grpc.ServiceRegistrar.
func (c *conn) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		c.calls["/"+desc.ServiceName+"/"+m.MethodName] = func(ctx context.Context, in *input, routed proto.Message) error {
			answer, err := m.Handler(service, ctx, func(request any) error {
				return refusal(ctx, in.fill(request.(proto.Message), routed))
			}, c.interceptor)
			if err != nil {
				return err
			}
			return refusal(ctx, c.reply(in, answer.(proto.Message), func(body []byte) error {
				write(in.writer, http.StatusOK, body)
				return nil
			}))
		}
	}
	for _, s := range desc.Streams {
		info := &grpc.StreamServerInfo{FullMethod: "/" + desc.ServiceName + "/" + s.StreamName, IsServerStream: true}
		c.calls[info.FullMethod] = func(ctx context.Context, in *input, routed proto.Message) error {
			stream := &eventStream{ctx: ctx, conn: c, in: in, routed: routed}
			return stream.end(api.StreamInterceptor(c.interceptor)(service, stream, info, s.Handler))
		}
	}
}

// Invoke implements grpc.ClientConnInterface.
func (c *conn) Invoke(ctx context.Context, name string, routed, _ any, _ ...grpc.CallOption) error {
	in := ctx.Value(inputKey{}).(*input)
	ctx = metadata.NewIncomingContext(ctx, metadata.MD{"authorization": {in.header.Get("Authorization")}, tracing.Header: in.header["Traceparent"]})
	return c.calls[name](ctx, in, routed.(proto.Message))
}

// refusal turns an error from outside the interceptor into a status error. It keeps nil.
func refusal(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return api.Status(ctx, err).Err()
}

type inputKey struct{}

// input is an HTTP request before it is decoded, and where its reply goes.
type input struct {
	header http.Header
	query  string
	body   []byte
	path   map[string]string
	client *overload.Conn
	writer http.ResponseWriter
}

func (in *input) fill(request, routed proto.Message) error {
	if len(bytes.TrimSpace(in.body)) > 0 {
		if err := apijson.Unmarshal(in.body, request); err != nil {
			return err
		}
	}
	if err := apijson.UnmarshalQuery(in.query, request); err != nil {
		return err
	}
	message := request.ProtoReflect()
	for name, id := range in.path {
		if field := message.Descriptor().Fields().ByTextName(name); message.Has(field) && message.Get(field).String() != id {
			return domain.InvalidField("CONFLICTING_FIELD", name, "differs from the one in the path")
		}
	}
	proto.Merge(request, routed)
	// A browser reconnects to the same URL, so the header is the later of the two.
	if watch, ok := request.(*fanlinev1.WatchTimelineRequest); ok {
		watch.PageToken = cmp.Or(in.header.Get("Last-Event-ID"), watch.GetPageToken())
	}
	if create, ok := request.(*fanlinev1.CreatePostRequest); ok && in.header.Get("Idempotency-Key") != "" {
		if key := in.header.Get("Idempotency-Key"); create.GetRequestId() == "" {
			create.RequestId = key
		} else if create.GetRequestId() != key {
			return domain.InvalidField("CONFLICTING_FIELD", "requestId", "differs from the Idempotency-Key header")
		}
	}
	return nil
}
