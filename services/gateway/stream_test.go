package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/internal/telemetry/stats"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api"
)

// describeStreams declares test.Streams, whose Watch needs a write key and whose Unscoped declares no scope.
var describeStreams = sync.OnceValue(func() error {
	options, ref := new(descriptorpb.MethodOptions), new(".fanline.v1.UserRef")
	proto.SetExtension(options, fanlinev1.E_Scope, fanlinev1.Scope_WRITE)
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("streams.proto"), Package: new("test"), Dependency: []string{"fanline/v1/resources.proto"},
		Service: []*descriptorpb.ServiceDescriptorProto{{Name: new("Streams"), Method: []*descriptorpb.MethodDescriptorProto{
			{Name: new("Watch"), InputType: ref, OutputType: ref, ServerStreaming: new(true), Options: options},
			{Name: new("Unscoped"), InputType: ref, OutputType: ref, ServerStreaming: new(true)},
		}}},
	}, protoregistry.GlobalFiles)
	if err != nil {
		return err
	}
	return protoregistry.GlobalFiles.RegisterFile(file)
})

// watch takes the steps that its request lists.
func watch(_ any, stream grpc.ServerStream) error {
	request := new(fanlinev1.UserRef)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	if _, has := stream.Context().Deadline(); has {
		return errors.New("a stream was given a deadline")
	}
	for step := range strings.SplitSeq(request.GetId(), ",") {
		switch step {
		case "panic":
			panic("secret")
		case "fail":
			return errors.New("secret")
		case "refuse":
			return domain.InvalidField("INVALID_ID", "id", "is refused")
		case "wait":
			<-stream.Context().Done()
			return stream.Context().Err()
		}
		if err := stream.SendMsg(&fanlinev1.UserRef{Id: step}); err != nil {
			return err
		}
	}
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// openStream does what a generated client does.
func openStream(ctx context.Context, conn grpc.ClientConnInterface, method string, request *fanlinev1.UserRef) (grpc.ClientStream, error) {
	stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/test.Streams/"+method))
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return stream, stream.CloseSend()
}

type streamServer struct {
	rest  *httptest.Server
	conn  *grpc.ClientConn
	stats *stats.Stats
}

func serveStreams(t *testing.T) streamServer {
	if err := describeStreams(); err != nil {
		t.Fatal(err)
	}
	keys, measured, budget := api.Keys{}, stats.New("test"), new(overload.Budget)
	keys.Add(api.ReadScope, "read")
	keys.Add(api.WriteScope, "write")
	keys.Add(api.AdminScope, "admin")
	interceptor := api.Interceptor(keys, func(error) bool { return false }, measured, slog.New(slog.DiscardHandler))
	g, rpc := must(New(keys, interceptor)), grpc.NewServer(api.ServerOptions(interceptor)...)
	desc := &grpc.ServiceDesc{ServiceName: "test.Streams"}
	for _, name := range []string{"Watch", "Unscoped"} {
		desc.Streams = append(desc.Streams, grpc.StreamDesc{StreamName: name, Handler: watch, ServerStreams: true})
		// This is what protoc-gen-grpc-gateway generates for a server stream.
		must(0, g.mux.HandlePath("GET", "/v1/"+name, func(w http.ResponseWriter, r *http.Request, _ map[string]string) {
			ctx := runtime.NewServerMetadataContext(r.Context(), runtime.ServerMetadata{})
			_, out := runtime.MarshalerForRequest(g.mux, r)
			stream, err := openStream(ctx, g.conn, name, new(fanlinev1.UserRef))
			if err != nil {
				runtime.HTTPError(ctx, g.mux, out, w, r, err)
				return
			}
			runtime.ForwardResponseStream(ctx, g.mux, out, w, r, func() (proto.Message, error) {
				m := new(fanlinev1.UserRef)
				return m, stream.RecvMsg(m)
			})
		}))
	}
	g.RegisterService(desc, nil)
	api.Budgeted(rpc).RegisterService(desc, nil)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = rpc.Serve(budget.Listener(listener)) }()
	rest := httptest.NewUnstartedServer(g)
	rest.Listener = budget.Listener(rest.Listener)
	rest.Start()
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { _ = conn.Close(); rpc.Stop(); rest.Close() })
	return streamServer{rest, conn, measured}
}

func (s streamServer) get(t *testing.T, path, key string) *http.Response {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.rest.URL+path, nil))
	request.Header.Set("Authorization", "Bearer "+key)
	return must(s.rest.Client().Do(request))
}

func (s streamServer) receive(t *testing.T, method, key string, request *fanlinev1.UserRef) (ids string, err error) {
	stream, err := openStream(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+key), s.conn, method, request)
	for err == nil {
		m := new(fanlinev1.UserRef)
		err = stream.RecvMsg(m)
		ids += m.GetId()
	}
	if errors.Is(err, io.EOF) {
		return ids, nil
	}
	return ids, err
}

func TestStreamsPassTheChecksOfUnaryCalls(t *testing.T) {
	s := serveStreams(t)
	cases := []struct {
		method, key, steps, ids string
		code                    codes.Code
		http                    int
		body                    string
	}{
		{"Watch", "write", "a,b", "ab", codes.OK, 200, "data: {\"id\":\"a\"}\n\ndata: {\"id\":\"b\"}\n\n"},
		{"Watch", "", "a", "", codes.Unauthenticated, 401, "INVALID_API_KEY"},
		{"Watch", "read", "a", "", codes.PermissionDenied, 403, "SCOPE"},
		{"Unscoped", "admin", "a", "", codes.PermissionDenied, 403, "declares no scope"},
		{"Watch", "write", "refuse", "", codes.InvalidArgument, 400, "INVALID_ID"},
		{"Watch", "write", "fail", "", codes.Unavailable, 503, "STORE_UNAVAILABLE"},
		{"Watch", "write", "panic", "", codes.Internal, 500, "INTERNAL"},
		{"Watch", "write", "a,panic", "a", codes.Internal, 200, "\n\nevent: error\ndata: {"},
	}
	for _, c := range cases {
		ids, err := s.receive(t, c.method, c.key, &fanlinev1.UserRef{Id: c.steps})
		if ids != c.ids || status.Code(err) != c.code || strings.Contains(status.Convert(err).Message(), "secret") {
			t.Errorf("%+v by gRPC gave %q, %v", c, ids, err)
		}
		reply := s.get(t, "/v1/"+c.method+"?id="+c.steps, c.key)
		body := string(must(io.ReadAll(reply.Body)))
		_ = reply.Body.Close()
		events := reply.Header.Get("Content-Type") == "text/event-stream"
		if reply.StatusCode != c.http || events != (c.http == 200) || !strings.Contains(body, c.body) || strings.Contains(body, "secret") {
			t.Errorf("%+v by REST gave %d %v %q", c, reply.StatusCode, reply.Header, body)
		}
	}
	counted := 0
	for _, family := range must(s.stats.Registry.Gather()) {
		for _, metric := range family.GetMetric() {
			if labels := metric.String(); strings.Contains(labels, "Watch") || strings.Contains(labels, "Unscoped") {
				counted += int(metric.GetHistogram().GetSampleCount())
			}
		}
	}
	if counted != 2*len(cases) {
		t.Errorf("the metrics count %d of %d streams", counted, 2*len(cases))
	}
}

func TestAStreamRefusesAnUnknownField(t *testing.T) {
	s, request := serveStreams(t), &fanlinev1.UserRef{Id: "a"}
	request.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
	if _, err := s.receive(t, "Watch", "write", request); status.Code(err) != codes.InvalidArgument {
		t.Errorf("gRPC gave %v", err)
	}
	reply := s.get(t, "/v1/Watch?id=a&more=1", "write")
	if _ = reply.Body.Close(); reply.StatusCode != http.StatusBadRequest {
		t.Errorf("REST gave %d", reply.StatusCode)
	}
}

// Closing the server waits for the handler, so this hangs if the stream outlives its client.
func TestAnEventArrivesAtOnceAndTheStreamEndsWithItsClient(t *testing.T) {
	reply := serveStreams(t).get(t, "/v1/Watch?id=a,wait", "write")
	line, err := bufio.NewReader(reply.Body).ReadString('\n')
	if _ = reply.Body.Close(); line != "data: {\"id\":\"a\"}\n" {
		t.Errorf("got %q, %v", line, err)
	}
}
