package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// maxReplyBytes has room for the largest page: 100 items, each a post and its original of 64 KiB.
const maxReplyBytes = 32 << 20

// retryingConn adds the key, deadlines and retries to the calls of a connection.
type retryingConn struct {
	conn grpc.ClientConnInterface
	o    Options
}

func newRetryingConn(conn grpc.ClientConnInterface, o Options) *retryingConn {
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	o.MaxAttempts = cmp.Or(o.MaxAttempts, 6)
	o.Backoff = cmp.Or(o.Backoff, 100*time.Millisecond)
	o.MaxBackoff = max(o.Backoff, cmp.Or(o.MaxBackoff, 5*time.Second))
	return &retryingConn{conn: conn, o: o}
}

func (c *retryingConn) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	ctx = c.withKey(ctx)
	if create, ok := request.(*fanlinev1.CreatePostRequest); ok {
		request = withIdentity(create)
	}
	opts = append([]grpc.CallOption{grpc.MaxCallRecvMsgSize(maxReplyBytes)}, opts...)

	plan := newSchedule(ctx, c.o)
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		attempt, cancel := context.WithTimeout(ctx, c.o.Timeout)
		defer cancel()
		plan.last = c.conn.Invoke(attempt, method, request, reply, opts...)
		return struct{}{}, plan.last
	}, backoff.WithBackOff(plan), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, pause time.Duration) {
		if c.o.OnRetry != nil {
			c.o.OnRetry(method, err, pause)
		}
	}))
	if err != nil && ctx.Err() != nil && retryable(plan.last) {
		return status.FromContextError(ctx.Err()).Err()
	}
	return plan.last
}

// NewStream adds no deadline and no retry. [Client.Watch] resumes a stream.
func (c *retryingConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.conn.NewStream(c.withKey(ctx), desc, method, append([]grpc.CallOption{grpc.MaxCallRecvMsgSize(maxReplyBytes)}, opts...)...)
}

func (c *retryingConn) withKey(ctx context.Context) context.Context {
	if c.o.APIKey == "" {
		return ctx
	}
	// Set, not append: a handler may pass on metadata that holds its own caller's credentials.
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	md.Set("authorization", "Bearer "+c.o.APIKey)
	return metadata.NewOutgoingContext(ctx, md)
}

// withIdentity makes a create safe to repeat. The request id goes on a copy, so that a caller who sends one
// message twice gets two posts.
func withIdentity(request *fanlinev1.CreatePostRequest) *fanlinev1.CreatePostRequest {
	if request == nil || request.GetId() != "" || request.GetRequestId() != "" {
		return request
	}
	request = proto.CloneOf(request)
	request.RequestId = rand.Text()
	return request
}

func retryable(err error) bool {
	switch s := status.Convert(err); s.Code() {
	case codes.Unavailable, codes.Aborted, codes.DeadlineExceeded:
		return true
	case codes.ResourceExhausted:
		// gRPC itself refuses an oversized message with this code, and only its text tells the two apart.
		return !strings.Contains(s.Message(), "larger than max")
	default:
		return false
	}
}

// schedule decides, after each failed attempt of one call, whether and when to try again.
type schedule struct {
	backoff.ExponentialBackOff
	last error

	attemptsLeft int
	patientUntil time.Time
	deadline     time.Time // zero if the caller set none
}

func newSchedule(ctx context.Context, o Options) *schedule {
	deadline, _ := ctx.Deadline()
	return &schedule{
		ExponentialBackOff: backoff.ExponentialBackOff{
			InitialInterval: o.Backoff, MaxInterval: o.MaxBackoff, Multiplier: 2, RandomizationFactor: 0.5,
		},
		attemptsLeft: o.MaxAttempts,
		patientUntil: time.Now().Add(o.OverloadPatience),
		deadline:     deadline,
	}
}

func (s *schedule) NextBackOff() time.Duration {
	if !retryable(s.last) {
		return backoff.Stop
	}
	if status.Code(s.last) != codes.ResourceExhausted || !time.Now().Before(s.patientUntil) {
		s.attemptsLeft--
	}
	// Adding jitter to the hint keeps clients that were refused together from coming back together.
	pause := RetryDelay(s.last) + s.ExponentialBackOff.NextBackOff()
	if s.attemptsLeft <= 0 || !s.deadline.IsZero() && pause >= time.Until(s.deadline) {
		return backoff.Stop
	}
	return pause
}
