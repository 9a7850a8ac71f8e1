package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// fault handles an API call in the server's place. It may pass the call on.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// proxy stands between the browser and the server. The console's own files always pass.
type proxy struct {
	URL   string
	fault atomic.Pointer[fault]
}

func newProxy(t *testing.T, addr string) *proxy {
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr})
	// The default handler logs each call that the browser cancels.
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := new(proxy)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := front.fault.Load(); f != nil && strings.HasPrefix(r.URL.Path, "/v1/") {
			(*f)(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	front.URL = listener.URL
	return front
}

// inject applies a fault until heal, or the end of the step.
func (front *proxy) inject(p tab, f fault) {
	front.fault.Store(&f)
	p.Cleanup(front.heal)
}

func (front *proxy) heal() { front.fault.Store(nil) }

func dropConnection(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// hang never answers, even after heal.
func hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

func answerWith(status int, body string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, body, status) }
}

// revokeKey has the server see a key that it does not know.
func revokeKey(w http.ResponseWriter, r *http.Request, server http.Handler) {
	r.Header.Set("Authorization", "Bearer revoked")
	server.ServeHTTP(w, r)
}

// only limits a fault to the calls whose URL holds the text.
func only(text string, f fault) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.RequestURI(), text) {
			f(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	}
}

// raiseFlag sets one of a page's flags in the server's reply.
func raiseFlag(flag string) fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("Accept-Encoding")
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		w.WriteHeader(reply.Code)
		_, _ = w.Write([]byte(strings.Replace(reply.Body.String(), `"`+flag+`":false`, `"`+flag+`":true`, 1))) // the browser has gone
	}
}

// shortenPages cuts every page short, as a byte budget does.
func shortenPages(w http.ResponseWriter, r *http.Request, server http.Handler) {
	query := r.URL.Query()
	query.Set("pageSize", "7")
	r.URL.RawQuery = query.Encode()
	server.ServeHTTP(w, r)
}
