package gateway

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"runtime"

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
	methods     map[string]method
	encoders    chan struct{} // a semaphore for encoding large replies
}

func newConn(interceptor grpc.UnaryServerInterceptor) *conn {
	return &conn{interceptor: interceptor, methods: map[string]method{}, encoders: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

type method struct {
	service any
	handler grpc.MethodHandler
}

// RegisterService implements grpc.ServiceRegistrar.
func (c *conn) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		c.methods["/"+desc.ServiceName+"/"+m.MethodName] = method{service, m.Handler}
	}
}

// Invoke implements grpc.ClientConnInterface. routed holds the ids of the path. It writes the reply itself, since
// the generated handler would encode it before it could be refused.
func (c *conn) Invoke(ctx context.Context, name string, routed, _ any, _ ...grpc.CallOption) error {
	in, m := ctx.Value(inputKey{}).(*input), c.methods[name]
	ctx = metadata.NewIncomingContext(ctx, metadata.MD{"authorization": {in.header.Get("Authorization")}, tracing.Header: in.header["Traceparent"]})
	answer, err := m.handler(m.service, ctx, func(request any) error {
		if err := in.fill(request.(proto.Message), routed.(proto.Message)); err != nil {
			s, _ := api.Status(ctx, err)
			return s.Err()
		}
		return nil
	}, c.interceptor)
	if err != nil {
		return err
	}
	if err := c.reply(in, answer.(proto.Message)); err != nil {
		s, _ := api.Status(ctx, err)
		return s.Err()
	}
	return nil
}

// NewStream implements grpc.ClientConnInterface.
func (c *conn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("the API has no streams")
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
	if create, ok := request.(*fanlinev1.CreatePostRequest); ok && in.header.Get("Idempotency-Key") != "" {
		if key := in.header.Get("Idempotency-Key"); create.GetRequestId() == "" {
			create.RequestId = key
		} else if create.GetRequestId() != key {
			return domain.InvalidField("CONFLICTING_FIELD", "requestId", "differs from the Idempotency-Key header")
		}
	}
	return nil
}
