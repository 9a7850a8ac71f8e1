package tracing

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	otelcodes "go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/internal/domain"
)

// Header is the HTTP header, and the gRPC metadata key, that names a caller's span.
const Header = "traceparent"

// Intercept puts a span around each call but health checks. A nil tracer returns next itself.
func (t *Tracer) Intercept(next grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	if t == nil {
		return next
	}
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if strings.HasPrefix(info.FullMethod, "/grpc.health.") {
			return next(ctx, request, info, handler)
		}
		if parents := metadata.ValueFromIncomingContext(ctx, Header); len(parents) == 1 {
			ctx = under(ctx, parents[0])
		}
		ctx, span := t.spans.Start(ctx, info.FullMethod[1:], trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		reply, err := next(ctx, request, info, handler)
		code := status.Code(err)
		span.SetAttributes(attribute.Int("rpc.grpc.status_code", int(code)))
		if code == codes.Internal || code == codes.Unavailable || code == codes.DeadlineExceeded {
			span.SetStatus(otelcodes.Error, code.String())
		}
		return reply, err
	}
}

// Mark stores the running call's span in its records, if the call is sampled.
func Mark(ctx context.Context, records []*domain.Record) {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for _, record := range records {
		record.Trace = carrier[Header]
	}
}

// Job runs one attempt at a record's work, in a span under the call that marked it, if one did. part is the range of
// followers in the large lane.
func (t *Tracer) Job(ctx context.Context, record *domain.Record, lane domain.Lane, part int, attempt func(context.Context) error) error {
	if t == nil || record.Trace == "" {
		return attempt(ctx)
	}
	ctx, span := t.spans.Start(under(ctx, record.Trace), "job "+lane.String(), trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("fanline.job.id", record.ID.String()), attribute.Int("fanline.job.failures", record.Failures)))
	defer span.End()
	if lane == domain.LargeLane {
		span.SetAttributes(attribute.Int("fanline.job.range", part))
	}
	err := attempt(ctx)
	if err != nil {
		span.SetStatus(otelcodes.Error, "the attempt failed")
	}
	return err
}

// under continues the trace that parent names. A malformed one is ignored.
func under(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: parent})
}
