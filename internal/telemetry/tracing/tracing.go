// Package tracing follows a change from the call that made it to the jobs that finish it, with OpenTelemetry.
//
// A call's span is stored in its outbox record as a W3C traceparent, so the trace survives the queue, a retry and a
// restart. Spans hold method names, codes and job ids. They never hold an error's text, which may name an account.
//
// A nil *Tracer is valid and traces nothing.
package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long a collector that is down can delay an exit.
const flushTimeout = 3 * time.Second

// Tracer sends spans to a collector, in batches, and drops those that its bounded queue cannot hold.
type Tracer struct {
	provider *sdk.TracerProvider
	spans    trace.Tracer
}

// FromEnvironment returns a tracer as the standard OTEL_* variables describe it, or nil if they name no endpoint.
func FromEnvironment(ctx context.Context, role, version string) (*Tracer, error) {
	if on, err := configured(); !on {
		return nil, err
	}
	process, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "fanline"), attribute.String("service.version", version), attribute.String("fanline.role", role),
	), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("set up the export of traces: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(process))
	return &Tracer{provider: provider, spans: provider.Tracer("fanline")}, nil
}

// configured checks what the exporter would pass over, only to send spans to its default address.
func configured() (bool, error) {
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	endpoint := setting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return false, nil
	}
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return false, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT, or its TRACES form, must be an http:// or https:// URL")
	}
	if setting("PROTOCOL") == "grpc" {
		return false, errors.New("traces are sent over HTTP: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port")
	}
	return true, nil
}

// Close sends the spans that are left.
func (t *Tracer) Close() error {
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return t.provider.Shutdown(ctx)
}
