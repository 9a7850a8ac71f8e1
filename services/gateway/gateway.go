// Package gateway serves the REST API: grpc-gateway's routes, over the same methods and interceptor as gRPC, called in
// process.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	goruntime "runtime"
	"strconv"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api"
)

// Gateway is the handler of /v1/. Register the services with it before it serves.
type Gateway struct {
	*conn
	mux *runtime.ServeMux
}

// New returns a gateway.
func New(keys api.Keys, interceptor grpc.UnaryServerInterceptor) (*Gateway, error) {
	g := &Gateway{conn: &conn{interceptor: interceptor, calls: map[string]call{}, encoders: make(chan struct{}, goruntime.GOMAXPROCS(0))}}
	g.mux = runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, marshaler{new(runtime.JSONPb)}),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved), // an escaped / stays inside its id
		runtime.WithDisablePathLengthFallback(),
		runtime.WithDisableHTTPMethodOverride(),
		runtime.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithMiddlewares(answerProbes, readInput(keys)),
		runtime.WithErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
			if routing, ok := errors.AsType[*runtime.HTTPStatusError](err); ok {
				writeRefusal(w, routing.HTTPStatus, domain.InvalidField("INVALID_PATH", "path", "has a malformed escape"))
				return
			}
			writeStatus(w, runtime.HTTPStatusFromCode(status.Code(err)), status.Convert(err))
		}),
		runtime.WithRoutingErrorHandler(func(_ context.Context, mux *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, code int) {
			if r.Context().Value(probeKey{}) != nil {
				return
			}
			if code == http.StatusMethodNotAllowed {
				w.Header().Set("Allow", allowedMethods(mux, w, r))
			}
			writeRefusal(w, code, &domain.Error{Kind: domain.NotFound, Reason: "NO_SUCH_CALL",
				Message: fmt.Sprintf("there is no call %.16s %.300s; a / inside an id must be sent as %%2F", r.Method, r.URL.EscapedPath())})
		}),
	)
	return g, errors.Join(
		fanlinev1.RegisterFanlineServiceHandlerClient(context.Background(), g.mux, fanlinev1.NewFanlineServiceClient(g.conn)),
		fanlinev1.RegisterAdminServiceHandlerClient(context.Background(), g.mux, fanlinev1.NewAdminServiceClient(g.conn)))
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux unescapes RawPath, or Path if that is empty, which would unescape an id that holds a % twice.
	// EscapedPath must not replace a RawPath: if that has a bare é or |, it starts again from Path, where %2F is a /.
	r.URL.RawPath = cmp.Or(r.URL.RawPath, r.URL.EscapedPath())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	g.mux.ServeHTTP(w, r)
}

// readInput takes the body and the query away from the generated handlers, which ignore what they do not know and
// flatten errors to text, and leaves them for conn. No body is read without a key.
func readInput(keys api.Keys) runtime.Middleware {
	return func(next runtime.HandlerFunc) runtime.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request, params map[string]string) {
			in := &input{header: r.Header, query: r.URL.RawQuery, path: params, client: connOf(r), writer: w}
			if _, err := keys.Authenticate(r.Header.Get("Authorization")); err == nil && r.ContentLength != 0 {
				if r.ContentLength <= domain.MaxRequestBytes {
					in.client.Receive(func() int {
						in.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, domain.MaxRequestBytes))
						return len(in.body)
					})
				}
				if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || r.ContentLength > domain.MaxRequestBytes {
					writeRefusal(w, http.StatusBadRequest, domain.InvalidField("REQUEST_TOO_LARGE", "body", "is over the limit of 4 MiB for a request"))
					return
				}
				if err != nil {
					writeRefusal(w, http.StatusBadRequest, domain.InvalidField("INVALID_JSON", "body", "was cut off"))
					return
				}
			} else if err != nil {
				in.query = "" // the interceptor refuses the call, and counts it
			}
			r = r.WithContext(context.WithValue(r.Context(), inputKey{}, in))
			bare := *r.URL
			bare.RawQuery, r.URL, r.Body = "", &bare, http.NoBody
			next(written{w}, r, params)
		}
	}
}

func writeRefusal(w http.ResponseWriter, code int, cause *domain.Error) {
	writeStatus(w, code, api.Status(context.Background(), cause))
}

func writeStatus(w http.ResponseWriter, code int, s *status.Status) {
	for _, detail := range s.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(retry.GetRetryDelay().AsDuration().Seconds()))))
		}
	}
	if s.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	body, _ := protojson.Marshal(s.Proto()) // if this fails, the HTTP status is sent with no body
	write(w, code, append(body, '\n'))
}
