package server_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// TestUnderLoad runs the stories that use up what a whole process has, one after the other.
func TestUnderLoad(t *testing.T) {
	onBothDeployments(t, func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Node) {
		all, pingError := newTaps(), new(atomic.Pointer[error])
		node := start(t, func(c *server.Config) {
			c.Tuning.WrapStore = func(s store.Store) store.Store { return pingedStore{all.wrapStore(s), pingError} }
		})
		for i, tell := range []story{stalledReadersHurtOnlyThemselves, partlySentRequestsAreAccountedFor, callsThatWaitAreBoundedAndDelayNoOthers} {
			t.Run(storyName(tell), func(t *testing.T) { tell(&scene{t, node, all, fmt.Sprint("s", i, "-"), node.Config}) })
		}
		t.Run("healthAgreesWithReadyz", func(t *testing.T) { healthAgreesWithReadyz(&scene{t, node, all, "h-", node.Config}, pingError) })
	})
}

// plainConn returns a connection with no retries and a small fixed window, and a context with the key.
func (s *scene) plainConn() (*grpc.ClientConn, context.Context) {
	conn := tried(grpc.NewClient(s.node.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))).in(s)
	s.Cleanup(func() { _ = conn.Close() })
	return conn, metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+s.node.Key)
}

// openRequest writes the start of an HTTP request, and reads nothing.
func (s *scene) openRequest(call, rest string) net.Conn {
	conn := tried(net.Dial("tcp", s.node.HTTPAddr)).in(s)
	s.Cleanup(func() { _ = conn.Close() })
	tried(fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: fanline\r\nAuthorization: Bearer %s\r\n%s", strings.ReplaceAll(call, "~", s.prefix), s.node.Key, rest)).in(s)
	return conn
}

func (s *scene) releasesEveryTransfer() {
	s.Helper()
	s.eventually("no bytes are held", func() bool { return s.gauge("transfer_bytes") == 0 })
}

func stalledReadersHurtOnlyThemselves(s *scene) {
	for i := range 15 {
		// JSON takes six bytes for each of these, so a page is more than the kernel's buffers hold.
		s.postWith("large", fmt.Sprint("p", i), `"text":"`+strings.Repeat(`\u0001`, 64_000)+`"`)
	}
	s.post("small", "p1")
	const largePage = "GET /v1/users/~large/timeline"
	stalled := s.openRequest(largePage, "\r\n")
	s.eventually("the REST reply is held", func() bool { return s.gauge("transfer_bytes") > 5<<20 })

	conn, ctx := s.plainConn()
	for range 300 {
		if stream, err := conn.NewStream(ctx, &grpc.StreamDesc{}, fanlinev1.FanlineService_GetTimeline_FullMethodName); err == nil {
			_ = stream.SendMsg(&fanlinev1.GetTimelineRequest{User: s.id("large")}) // fails if it was cut off already
		}
	}
	s.eventually("the budget is used up", func() bool { return s.gauge("replies_refused_total")+s.gauge("connections_cut_total") > 0 })
	wantEqual(s, "at most 160 MiB are held", s.gauge("transfer_bytes") <= 160<<20, true)
	s.sees("small", "p1")
	s.eventually("another client gets a large page", func() bool {
		reply := tried(s.send(largePage, "")).in(s)
		if reply.code != 200 {
			wantEqual(s, "the refusal", fmt.Sprint(reply.code, " ", reply.header.Get("Retry-After")), "429 1")
			s.contains(reply.body, "OVERLOADED")
		}
		return reply.code == 200
	})
	_, _ = conn.Close(), stalled.Close()
	s.releasesEveryTransfer()
}

func partlySentRequestsAreAccountedFor(s *scene) {
	rest := s.openRequest("POST /v1/events", "Content-Length: 4000000\r\n\r\n"+strings.Repeat(" ", 2<<20))
	s.eventually("the REST request is held", func() bool { return s.gauge("transfer_bytes") > 1<<20 })
	_ = rest.Close()
	s.releasesEveryTransfer()

	conn := tried(grpc.NewClient(s.node.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(_ context.Context, addr string) (net.Conn, error) {
			conn, err := net.Dial("tcp", addr)
			return &stoppingConn{Conn: conn, left: 2 << 20}, err
		}))).in(s)
	defer conn.Close()
	stream := tried(conn.NewStream(s.Context(), &grpc.StreamDesc{}, fanlinev1.FanlineService_CreatePost_FullMethodName)).in(s)
	wantEqual(s, "sending", stream.SendMsg(&fanlinev1.CreatePostRequest{Text: strings.Repeat("x", 3<<20)}), nil)
	s.eventually("the gRPC request is held", func() bool { return s.gauge("transfer_bytes") > 1<<20 })
	_ = conn.Close()
	s.releasesEveryTransfer()
}

// stoppingConn sends nothing after its first bytes.
type stoppingConn struct {
	net.Conn
	left int
}

func (c *stoppingConn) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func callsThatWaitAreBoundedAndDelayNoOthers(s *scene) {
	const bound, step = 4096, 256
	s.post("a", "p1")
	conn, ctx := s.plainConn()
	database := s.gate(atRelationships, "slow")
	var calls errgroup.Group
	for i := 1; i <= bound; i++ {
		calls.Go(func() error {
			_, err := fanlinev1.NewFanlineServiceClient(conn).GetRelation(ctx, &fanlinev1.GetRelationRequest{User: s.id("slow"), Target: s.id("a")})
			return err
		})
		if i%step == 0 {
			s.eventually("the calls reach the database", func() bool { return database.arrived.Load() >= int64(i) })
		}
	}
	const relation = "GET /v1/users/~slow/relations/~a"
	wantEqual(s, "Retry-After", s.refuses(relation, "", "429 OVERLOADED").header.Get("Retry-After"), "1")
	s.sees("a", "p1")
	database.open()
	wantEqual(s, "the calls that waited", calls.Wait(), nil)
	s.ok(relation, "")
}

// pingedStore's Ping returns what err points to, once that is set.
type pingedStore struct {
	store.Store
	err *atomic.Pointer[error]
}

func (s pingedStore) Ping(ctx context.Context) error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return s.Store.Ping(ctx)
}

func healthAgreesWithReadyz(s *scene, pingError *atomic.Pointer[error]) {
	health := grpc_health_v1.NewHealthClient(s.dial())
	request := &grpc_health_v1.HealthCheckRequest{Service: "fanline.v1.FanlineService"}
	watch := tried(health.Watch(s.Context(), request)).in(s)
	for _, step := range []struct {
		ping           error
		health, readyz string
	}{
		{nil, "SERVING", "200 ok\n"},
		{errors.New(driverText), "NOT_SERVING", "503 the database is out of reach\n"},
		{nil, "SERVING", "200 ok\n"},
		{fmt.Errorf("ping: %w", &domain.Error{Kind: domain.Unavailable, Message: "the clock is wrong"}), "NOT_SERVING", "503 the clock is wrong\n"},
	} {
		pingError.Store(&step.ping)
		wantEqual(s, "Watch", tried(watch.Recv()).in(s).GetStatus().String(), step.health)
		for _, asked := range []*grpc_health_v1.HealthCheckRequest{request, {}} {
			wantEqual(s, "Check", tried(health.Check(s.Context(), asked)).in(s).GetStatus().String(), step.health)
		}
		reply := tried(s.send("GET /readyz", "")).in(s)
		wantEqual(s, "/readyz", fmt.Sprint(reply.code, " ", reply.body), step.readyz)
	}
}
