// Package rest carries the calls that a load test measures over Fanline's REST API, behind gRPC's client
// interface, so that one generator drives both protocols.
package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/services/api/apijson"
)

const (
	maxReplyBytes = 64 << 20
	// maxConnections keeps a stalled server from using up the generator's files. Further requests queue, and their
	// wait is part of their latency.
	maxConnections = 512
)

// Conn implements grpc.ClientConnInterface for the calls that load tests and benchmarks measure.
type Conn struct {
	base      string
	transport *http.Transport
	// streams has no limit on connections, since each stream holds one for as long as it is open.
	streams *http.Transport
}

// New returns a connection to a base URL such as http://127.0.0.1:7070. Config may be nil.
func New(base string, config *tls.Config) (*Conn, error) {
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("%q is not a base URL such as http://127.0.0.1:7070", base)
	}
	return &Conn{base: strings.TrimSuffix(base, "/"), transport: &http.Transport{
		TLSClientConfig: config, DisableCompression: true,
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: 30 * time.Second,
	}, streams: &http.Transport{TLSClientConfig: config, DisableCompression: true, DisableKeepAlives: true}}, nil
}

// Close closes the idle connections.
func (c *Conn) Close() { c.transport.CloseIdleConnections() }

// Invoke makes one call. Its errors are gRPC statuses.
func (c *Conn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	text, err := c.Fetch(ctx, method, request)
	if err != nil {
		return err
	}
	return Decode(text, reply)
}

// Fetch makes one call, and returns the reply's JSON.
func (c *Conn) Fetch(ctx context.Context, method string, request any) ([]byte, error) {
	body, err := c.send(ctx, c.transport, method, request)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return readAll(ctx, body)
}

// Decode reads a reply's JSON into its message.
func Decode(text []byte, reply any) error {
	message, ok := reply.(proto.Message)
	if !ok {
		return status.Errorf(codes.Internal, "%T is not a message", reply)
	}
	if len(text) == 0 {
		return nil
	}
	if err := apijson.Unmarshal(text, message); err != nil {
		return status.Errorf(codes.Internal, "read the reply: %v", err)
	}
	return nil
}

// send returns the body of a successful response. It follows no redirect, which could carry the key elsewhere.
func (c *Conn) send(ctx context.Context, transport *http.Transport, method string, request any) (io.ReadCloser, error) {
	verb, path, body := route(method, request)
	if verb == "" {
		return nil, status.Errorf(codes.Unimplemented, "the load test has no REST route for %s", method)
	}
	r, err := http.NewRequestWithContext(ctx, verb, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	md, _ := metadata.FromOutgoingContext(ctx)
	r.Header["Authorization"] = md.Get("authorization")
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	response, err := transport.RoundTrip(r)
	if err != nil {
		return nil, broken(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, err := readAll(ctx, response.Body)
	if err != nil {
		return nil, err
	}
	return nil, refusal(response.StatusCode, text)
}

func readAll(ctx context.Context, body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
	if err != nil {
		return nil, broken(ctx, err)
	}
	return text, nil
}

// broken turns a failure of the connection into a status.
func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	return status.Error(codes.Unavailable, err.Error())
}

func refusal(httpStatus int, body []byte) error {
	var reply struct {
		Code    codes.Code
		Message string
	}
	if json.Unmarshal(body, &reply) == nil && reply.Code != codes.OK {
		return status.Error(reply.Code, reply.Message)
	}
	// Something in front of the server answered.
	code := codes.Unknown
	switch httpStatus {
	case http.StatusTooManyRequests:
		code = codes.ResourceExhausted
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		code = codes.Unavailable
	case http.StatusGatewayTimeout:
		code = codes.DeadlineExceeded
	}
	return status.Errorf(code, "HTTP status %d", httpStatus)
}
