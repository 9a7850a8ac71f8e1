package api

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/fanline/fanline/internal/domain"
)

// Status returns what the caller is told of an error.
func Status(ctx context.Context, err error) *status.Status {
	s, _ := translate(ctx, err)
	return s
}

// translate also reports whether the status tells the error's cause. If not, the error came from a driver or a store,
// and its text belongs only in the log.
func translate(ctx context.Context, err error) (s *status.Status, told bool) {
	known, ok := errors.AsType[*domain.Error](err)
	switch {
	case ok:
	case errors.Is(ctx.Err(), context.Canceled):
		return statusOf(codes.Canceled, "CANCELED", "", "the call was canceled; a write may still take effect"), true
	case ctx.Err() != nil:
		return statusOf(codes.DeadlineExceeded, "DEADLINE_EXCEEDED", "", "the call ran out of time; a write may still take effect"), true
	default:
		return statusOf(codes.Unavailable, "STORE_UNAVAILABLE", "", "the store is out of reach; a write may still take effect, and is safe to retry"), false
	}
	code := [...]codes.Code{
		domain.Invalid: codes.InvalidArgument, domain.NotFound: codes.NotFound, domain.Conflict: codes.AlreadyExists,
		domain.Refused: codes.FailedPrecondition, domain.Expired: codes.OutOfRange,
		domain.Overloaded: codes.ResourceExhausted, domain.Unavailable: codes.Unavailable,
	}[known.Kind]
	var more []protoadapt.MessageV1
	if known.RetryAfter > 0 {
		more = append(more, &errdetails.RetryInfo{RetryDelay: durationpb.New(known.RetryAfter)})
	}
	return statusOf(code, known.Reason, known.Field, known.Error(), more...), true
}

func statusOf(code codes.Code, reason, field, message string, more ...protoadapt.MessageV1) *status.Status {
	info := &errdetails.ErrorInfo{Reason: reason, Domain: "fanline"}
	if field != "" {
		info.Metadata = map[string]string{"field": strings.ToValidUTF8(field, "?")}
	}
	plain := status.New(code, strings.ToValidUTF8(message, "?"))
	if detailed, err := plain.WithDetails(append([]protoadapt.MessageV1{info}, more...)...); err == nil {
		return detailed
	}
	return plain
}
