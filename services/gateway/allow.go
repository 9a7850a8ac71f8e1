package gateway

import (
	"context"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
)

// probeKey marks a request that only asks whether it has a route. Its value collects the methods that do.
type probeKey struct{}

// allowedMethods returns the Allow header of a 405. The mux does not list its routes, so it is asked about each method.
func allowedMethods(mux *runtime.ServeMux, w http.ResponseWriter, r *http.Request) string {
	var allowed []string
	for _, method := range [...]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		probe := r.WithContext(context.WithValue(r.Context(), probeKey{}, &allowed))
		probe.Method = method
		mux.ServeHTTP(w, probe)
	}
	return strings.Join(allowed, ", ")
}

// answerProbes keeps a probe from reaching its handler.
func answerProbes(next runtime.HandlerFunc) runtime.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request, params map[string]string) {
		if allowed, ok := r.Context().Value(probeKey{}).(*[]string); ok {
			*allowed = append(*allowed, r.Method)
			return
		}
		next(w, r, params)
	}
}
