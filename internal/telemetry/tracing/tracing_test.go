package tracing_test

import (
	"bytes"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/telemetry/tracing"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// private is in every id and text that the tests send.
const private = "not-for-spans"

func setEnvironment(t *testing.T, pairs ...string) {
	for _, name := range []string{
		"EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_PROTOCOL", "EXPORTER_OTLP_TRACES_PROTOCOL",
		"SDK_DISABLED", "TRACES_EXPORTER",
	} {
		t.Setenv("OTEL_"+name, "")
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("OTEL_"+name, value)
	}
}

// collector is an OTLP endpoint.
type collector struct {
	mu       sync.Mutex
	received []byte
	traces   map[string][]*tracev1.Span
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorv1.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, body...)
	for _, process := range request.GetResourceSpans() {
		for _, scope := range process.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				id := hex.EncodeToString(span.GetTraceId())
				c.traces[id] = append(c.traces[id], span)
			}
		}
	}
}

func TestAWorkersSpanIsInTheCallersTrace(t *testing.T) {
	for name, start := range map[string]func(testing.TB, ...servertest.Option) *servertest.Node{"embedded": servertest.Embedded, "cluster": servertest.Cluster} {
		t.Run(name, func(t *testing.T) {
			spans := &collector{traces: map[string][]*tracev1.Span{}}
			endpoint := httptest.NewServer(spans)
			defer endpoint.Close()
			setEnvironment(t, "EXPORTER_OTLP_ENDPOINT="+endpoint.URL, "TRACES_SAMPLER=parentbased_always_off", "BSP_SCHEDULE_DELAY=10")
			tracer, err := tracing.FromEnvironment(t.Context(), "all", "test")
			if err != nil {
				t.Fatal(err)
			}
			n := start(t, func(c *server.Config) { c.Tracer = tracer })

			const caller = "00f067aa0ba902b7"
			byGRPC, byREST, refused := strings.Repeat("1", 32), strings.Repeat("2", 32), strings.Repeat("3", 32)
			sampled := func(trace string) string { return "00-" + trace + "-" + caller + "-01" }
			create := func(parent, id, text string) error {
				ctx := metadata.AppendToOutgoingContext(t.Context(), "traceparent", parent)
				_, err := n.Client.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: private, Id: private + id, Text: private + text})
				return err
			}
			// Only the first is traced: the second is not sampled, and the third names no trace.
			for _, parent := range []string{sampled(byGRPC), "00-" + strings.Repeat("4", 32) + "-" + caller + "-00", "malformed"} {
				if err := create(parent, parent, ""); err != nil {
					t.Fatal(err)
				}
			}
			if create(sampled(refused), "malformed", "other text") == nil {
				t.Fatal("a conflicting post was accepted")
			}
			postByREST(t, n, sampled(byREST))
			n.Drain(t)
			n.Stop(t)
			if err := tracer.Close(); err != nil {
				t.Fatal(err)
			}

			spans.mu.Lock()
			defer spans.mu.Unlock()
			for _, trace := range []string{byGRPC, byREST} {
				named := map[string]*tracev1.Span{}
				for _, span := range spans.traces[trace] {
					named[span.GetName()] = span
				}
				call, job := named["fanline.v1.FanlineService/CreatePost"], named["job small"]
				if hex.EncodeToString(call.GetParentSpanId()) != caller || !bytes.Equal(job.GetParentSpanId(), call.GetSpanId()) {
					t.Errorf("trace %s is not caller, call, job: %v", trace, named)
				}
			}
			if len(spans.traces) != 3 || len(spans.traces[refused]) == 0 {
				t.Errorf("want the three sampled traces, got %v", spans.traces)
			}
			if bytes.Contains(spans.received, []byte(private)) || bytes.Contains(spans.received, []byte(n.Key)) {
				t.Errorf("a span holds an id, a text or the key: %q", spans.received)
			}
		})
	}
}

func postByREST(t *testing.T, n *servertest.Node, parent string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+n.HTTPAddr+"/v1/users/"+private+"/posts",
		strings.NewReader(`{"text": "`+private+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+n.Key)
	request.Header.Set("traceparent", parent)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatal(response.Status)
	}
}

func TestTracingIsOffUnlessWellConfigured(t *testing.T) {
	endpoint := httptest.NewServer(http.NotFoundHandler())
	defer endpoint.Close()
	good := "EXPORTER_OTLP_ENDPOINT=" + endpoint.URL
	for _, c := range []struct {
		environment []string
		complaint   string
	}{
		{nil, ""},
		{[]string{good, "SDK_DISABLED=true"}, ""},
		{[]string{good, "TRACES_EXPORTER=none"}, ""},
		{[]string{good, "EXPORTER_OTLP_PROTOCOL=grpc"}, "http/protobuf"},
		{[]string{"EXPORTER_OTLP_TRACES_ENDPOINT=" + endpoint.Listener.Addr().String()}, "http:// or https://"},
	} {
		setEnvironment(t, c.environment...)
		tracer, err := tracing.FromEnvironment(t.Context(), "all", "test")
		if tracer != nil || (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%v: got %v, %v; want no tracer and the complaint %q", c.environment, tracer, err, c.complaint)
		}
	}
}

func TestAnUntracedCallStoresAndAllocatesNothing(t *testing.T) {
	ctx, records := t.Context(), []*domain.Record{{}}
	if allocations := testing.AllocsPerRun(100, func() { tracing.Mark(ctx, records) }); allocations != 0 || records[0].Trace != "" {
		t.Errorf("%v allocations, trace %q", allocations, records[0].Trace)
	}
}
