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
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/overload"
	"github.com/fanline/fanline/internal/telemetry/stats"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// The longest that a call may take, whatever deadline its caller sets.
const (
	callTimeout  = 30 * time.Second
	adminTimeout = 5 * time.Minute
)

// Interceptor returns what every call passes through, by gRPC or REST: the key check, a deadline, admission control,
// the translation of errors, and metrics. Health checks need no key. refused is store.Info's.
func Interceptor(keys Keys, refused func(error) bool, s *stats.Stats, log *slog.Logger) grpc.UnaryServerInterceptor {
	// An outage fails every call alike, and the metrics count them.
	logged := rate.NewLimiter(5, 20)
	admission := overload.NewAdmission()
	s.Counter("calls_refused_total", "Calls refused with 429 because the process is overloaded.", admission.Refused.Load)
	s.Gauge("calls_waiting", "Calls that are waiting for a processor.", func() float64 { return float64(admission.Waiting.Load()) })
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
		if strings.HasPrefix(info.FullMethod, "/grpc.health.") {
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
		if err := authorize(ctx, keys, need); err != nil {
			return nil, err
		}
		if need == AdminScope {
			timeout = adminTimeout
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		call := func() (err error) {
			if err = checkKnown(request); err == nil {
				reply, err = handler(ctx, request)
			}
			return err
		}
		switch info.FullMethod {
		case fanlinev1.FanlineService_GetStatus_FullMethodName, fanlinev1.AdminService_GetStats_FullMethodName:
			err = call() // an operator needs these most under overload
		default:
			err = admission.Admit(ctx, info.FullMethod, call)
		}
		if err == nil {
			return reply, nil
		}
		answer, told := Status(ctx, err)
		if !told && refused(err) {
			answer = statusOf(codes.Internal, "INTERNAL", "", "the database refused a statement; the server's log has the cause")
		}
		if !told && logged.Allow() {
			log.WarnContext(ctx, "a call failed", "method", method, "error", err)
		}
		return nil, answer.Err()
	}
}

func authorize(ctx context.Context, keys Keys, need Scope) error {
	scope, err := keys.Authenticate(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","))
	if err == nil && scope < need {
		return statusOf(codes.PermissionDenied, "SCOPE", "", fmt.Sprintf("this call needs a key with scope %v, and this one has %v", need, scope)).Err()
	}
	return err
}

// checkKnown refuses a request from a newer client, whose extra field would otherwise be ignored in silence.
func checkKnown(request any) error {
	if m, ok := request.(proto.Message); ok && len(m.ProtoReflect().GetUnknown()) > 0 {
		number, _, _ := protowire.ConsumeTag(m.ProtoReflect().GetUnknown())
		return domain.InvalidField("UNKNOWN_FIELD", fmt.Sprintf("field %d", number), "is not a field of this call")
	}
	return nil
}
