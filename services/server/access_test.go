package server_test

import (
	"fmt"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func accessStories() []story {
	return []story{everyMethodNeedsAKeyOfItsScope, restChecksKeysAndScopes, healthMetricsAndReflectionNeedNoKey}
}

func (s *scene) dial() *grpc.ClientConn {
	conn := tried(grpc.NewClient(s.node.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))).in(s)
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

func everyMethodNeedsAKeyOfItsScope(s *scene) {
	const writes = " CreatePost UpdatePost DeletePost Follow Unfollow Mute Unmute Block Unblock UpdateUser EraseUser ApplyEvents " +
		"SetMarker PutList DeleteList AddListMember RemoveListMember FollowTopic UnfollowTopic "
	conn := s.dial()
	for i, service := range []grpc.ServiceDesc{fanlinev1.FanlineService_ServiceDesc, fanlinev1.AdminService_ServiceDesc} {
		for _, method := range service.Methods {
			code := func(key string) codes.Code {
				ctx := metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+key)
				return status.Code(conn.Invoke(ctx, "/"+service.ServiceName+"/"+method.MethodName, new(emptypb.Empty), new(emptypb.Empty)))
			}
			admin := i == 1 && method.MethodName != "GetStats"
			write := strings.Contains(writes, " "+method.MethodName+" ")
			wantEqual(s, method.MethodName+" with a wrong key", code("wrong"), codes.Unauthenticated)
			wantEqual(s, method.MethodName+" denies a read key", code("read-key") == codes.PermissionDenied, admin || write)
			wantEqual(s, method.MethodName+" denies a write key", code("write-key") == codes.PermissionDenied, admin)
		}
	}
}

func restChecksKeysAndScopes(s *scene) {
	for _, header := range []string{"", "Bearer", "Bearer wrong", "Basic " + s.node.Key, s.node.Key} {
		reply := s.refuses("POST /v1/users/~a/posts?bad", `not JSON`, "401 INVALID_API_KEY", "Authorization", header)
		wantEqual(s, "the challenge", reply.header.Get("WWW-Authenticate"), "Bearer")
	}
	s.refuses("POST /v1/users/~a/posts", `{"id":"p1"}`, "403 SCOPE", "Authorization", "Bearer read-key")
	s.refuses("GET /v1/admin/export", "", "403 SCOPE", "Authorization", "Bearer write-key")
	s.ok("POST /v1/users/~a/posts", `{"id":"p2"}`, "Authorization", "bearer write-key")
	s.ok("GET /v1/users/~a/timeline", "", "Authorization", "Bearer read-key")
	s.sees("a", "p2")
}

func healthMetricsAndReflectionNeedNoKey(s *scene) {
	s.post("a", "p1")
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		wantEqual(s, path+" names an account", strings.Contains(s.ok("GET "+path, "", "Authorization", ""), s.id("a")), false)
	}
	conn := s.dial()
	for _, service := range []string{"", "fanline.v1.FanlineService"} {
		health := tried(grpc_health_v1.NewHealthClient(conn).Check(s.Context(), &grpc_health_v1.HealthCheckRequest{Service: service})).in(s)
		wantEqual(s, "health", health.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
	}
	stream := tried(grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(s.Context())).in(s)
	wantEqual(s, "asking", stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "fanline.v1.FanlineService"},
	}), nil)
	s.contains(fmt.Sprintf("%s", tried(stream.Recv()).in(s).GetFileDescriptorResponse().GetFileDescriptorProto()), "GetTimeline")
}

func shutdownLetsRunningCallsFinish(s *scene) {
	s.start()
	storing, storingToo := s.gate(atUpdatePost, "a"), s.gate(atUpdatePost, "b")
	byREST, byGRPC, stopped := s.begin("POST /v1/users/~a/posts", `{"id":"p1"}`), make(chan error, 1), make(chan struct{})
	go func() {
		byGRPC <- tried(s.node.Client.CreatePost(s.Context(), &fanlinev1.CreatePostRequest{User: s.id("b"), Id: "p2"})).err
	}()
	storing.reached()
	storingToo.reached()
	go func() { s.node.Stop(s); close(stopped) }()
	s.eventually("new connections are refused", func() bool {
		conn, err := net.Dial("tcp", s.node.HTTPAddr)
		return err != nil || conn.Close() != nil
	})
	storing.open()
	storingToo.open()
	byREST()
	wantEqual(s, "the gRPC call", <-byGRPC, nil)
	<-stopped
	s.start()
	s.sees("a", "p1")
	s.sees("b", "p2")
}
