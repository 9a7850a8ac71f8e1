package server_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func embeddedScene(t *testing.T) *scene {
	all := newTaps()
	node := servertest.Embedded(t, storySettings(all))
	return &scene{t, node, all, "s-", node.Config}
}

func declaredMethods() (methods []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("fanline.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j := range file.Services().Get(i).Methods().Len() {
				methods = append(methods, file.Services().Get(i).Methods().Get(j))
			}
		}
		return true
	})
	return methods
}

// TestEveryRPCDeclaresAScopeAndRefusesLesserKeys finds the RPCs in the descriptors, so it covers a new one unchanged.
func TestEveryRPCDeclaresAScopeAndRefusesLesserKeys(t *testing.T) {
	s := embeddedScene(t)
	conn, routes := s.dial(), string(tried(os.ReadFile("../../proto/routes.yaml")).in(s))
	wantEqual(s, "methods are found", len(declaredMethods()) > 0, true)
	for _, method := range declaredMethods() {
		need := proto.GetExtension(method.Options(), fanlinev1.E_Scope).(fanlinev1.Scope)
		route := regexp.MustCompile(`selector: ` + string(method.FullName()) + `\s+(\w+): (\S+)`).FindStringSubmatch(routes)
		if need == fanlinev1.Scope_SCOPE_UNSPECIFIED || route == nil {
			t.Errorf("%s needs both option (scope) and a route in routes.yaml", method.FullName())
			continue
		}
		for scope, key := range []string{"", "read-key", "write-key"}[:need] {
			ctx, header, code, refusal := t.Context(), "", codes.Unauthenticated, "401 INVALID_API_KEY"
			if scope > 0 {
				header, code, refusal = "Bearer "+key, codes.PermissionDenied, fmt.Sprint(http.StatusForbidden, " SCOPE")
				ctx = metadata.AppendToOutgoingContext(ctx, "authorization", header)
			}
			name := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
			stream := tried(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, name)).in(s)
			_ = stream.SendMsg(new(emptypb.Empty)) // RecvMsg reports a failure
			wantEqual(s, name+" with key "+key, status.Code(stream.RecvMsg(new(emptypb.Empty))), code)
			path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(route[2], "x")
			s.refuses(strings.ToUpper(route[1])+" "+path, "", refusal, "Authorization", header)
		}
	}
}

func TestHealthWatchNeedsNoKey(t *testing.T) {
	s := embeddedScene(t)
	watch := tried(grpc_health_v1.NewHealthClient(s.dial()).Watch(t.Context(), new(grpc_health_v1.HealthCheckRequest))).in(s)
	wantEqual(s, "health", tried(watch.Recv()).in(s).GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
}
