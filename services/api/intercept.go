package api

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/internal/telemetry/stats"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// The longest that a unary call may take, whatever deadline its caller sets.
const (
	callTimeout  = 30 * time.Second
	adminTimeout = 5 * time.Minute
)

// Interceptor returns what every call passes through, by gRPC or REST: the key check, a deadline, admission control,
// the translation of errors and panics, and metrics. StreamInterceptor puts streams through it too. Health checks and
// reflection skip all of it. refused reports whether an error means that the database rejected a statement.
func Interceptor(keys Keys, refused func(error) bool, s *stats.Stats, log *slog.Logger) grpc.UnaryServerInterceptor {
	// An outage fails every call with the same error, so only a few are logged. The metrics count them all.
	logged := rate.NewLimiter(5, 20)
	admission := overload.NewAdmission()
	s.Counter("calls_refused_total", "Calls refused with 429 because the process is overloaded.", admission.Refused.Load)
	s.Gauge("calls_waiting", "Calls that are waiting for a processor.", func() float64 { return float64(admission.Waiting.Load()) })
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
		if strings.HasPrefix(info.FullMethod, "/grpc.health.") || strings.HasPrefix(info.FullMethod, "/grpc.reflection.") {
			return handler(ctx, request)
		}
		began, method := time.Now(), info.FullMethod[strings.LastIndexByte(info.FullMethod, '/')+1:]
		defer func() {
			if cause := recover(); cause != nil {
				log.ErrorContext(ctx, "a call panicked", "method", method, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
				reply, err = nil, statusOf(codes.Internal, "INTERNAL", "", "an internal error occurred").Err()
			}
			s.Requests.WithLabelValues(method, status.Code(err).String()).Observe(time.Since(began).Seconds())
		}()
		need, timeout := scopeFor(info.FullMethod), callTimeout
		if err := keys.authorize(ctx, need); err != nil {
			return nil, err
		}
		if need == AdminScope {
			timeout = adminTimeout
		}
		_, streams := request.(grpc.ServerStream)
		if !streams {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		call := func() (err error) {
			if err = checkKnown(request); err == nil {
				reply, err = handler(ctx, request)
			}
			return err
		}
		switch {
		case info.FullMethod == fanlinev1.FanlineService_GetStatus_FullMethodName, info.FullMethod == fanlinev1.AdminService_GetStats_FullMethodName:
			err = call() // an operator needs these most under overload
		case streams: // only its opening is admitted: an open stream mostly waits, and must not hold a place meanwhile
			if err = admission.Admit(ctx, info.FullMethod, func() error { return nil }); err == nil {
				err = call()
			}
		default:
			err = admission.Admit(ctx, info.FullMethod, call)
		}
		if err == nil {
			return reply, nil
		}
		answer, told := translate(ctx, err)
		if !told && refused(err) {
			answer = statusOf(codes.Internal, "INTERNAL", "", "the database refused a statement; the server's log has the cause")
		}
		if !told && logged.Allow() {
			log.WarnContext(ctx, "a call failed", "method", method, "error", err)
		}
		return nil, answer.Err()
	}
}

// StreamInterceptor runs each stream as one call of a unary interceptor, with the stream in the request's place, so
// that no check is written twice.
func StreamInterceptor(unary grpc.UnaryServerInterceptor) grpc.StreamServerInterceptor {
	return func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		call := &grpc.UnaryServerInfo{Server: service, FullMethod: info.FullMethod}
		_, err := unary(stream.Context(), stream, call, func(ctx context.Context, _ any) (any, error) {
			if scopeFor(info.FullMethod) == 0 { // health and reflection, whose newer clients may send more fields
				return nil, handler(service, stream)
			}
			return nil, handler(service, checkedStream{stream, ctx})
		})
		return err
	}
}

// checkedStream gives a handler the interceptor's context, and checks each request as it arrives.
type checkedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s checkedStream) Context() context.Context { return s.ctx }

func (s checkedStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	return checkKnown(request)
}

// checkKnown refuses a request from a newer client, whose extra field would otherwise be ignored in silence.
func checkKnown(request any) error {
	if m, ok := request.(proto.Message); ok && len(m.ProtoReflect().GetUnknown()) > 0 {
		number, _, _ := protowire.ConsumeTag(m.ProtoReflect().GetUnknown())
		return domain.InvalidField("UNKNOWN_FIELD", fmt.Sprintf("field %d", number), "is not a field of this call")
	}
	return nil
}
