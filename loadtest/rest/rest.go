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
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

const (
	maxReplyBytes = 64 << 20
	// maxConnections keeps a stalled server from using up the generator's files. Further requests queue, and their
	// wait is part of their latency.
	maxConnections = 512
)

// Conn implements grpc.ClientConnInterface for CreatePost, DeletePost, Follow, Unfollow, GetTimeline and GetStatus.
type Conn struct {
	base      string
	transport *http.Transport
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
	}}, nil
}

// Close closes the idle connections.
func (c *Conn) Close() { c.transport.CloseIdleConnections() }

// Invoke makes one call. Its errors are gRPC statuses.
func (c *Conn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	verb, path, body := route(method, request)
	message, ok := reply.(proto.Message)
	if verb == "" || !ok {
		return status.Errorf(codes.Unimplemented, "the load test has no REST route for %s", method)
	}
	r, err := http.NewRequestWithContext(ctx, verb, c.base+path, bytes.NewReader(body))
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	md, _ := metadata.FromOutgoingContext(ctx)
	r.Header["Authorization"] = md.Get("authorization")
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	code, text, err := c.exchange(r)
	switch {
	case err != nil && ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case err != nil:
		return status.Error(codes.Unavailable, err.Error())
	case code/100 != 2:
		return refusal(code, text)
	case len(text) == 0:
		return nil
	}
	if err := apijson.Unmarshal(text, message); err != nil {
		return status.Errorf(codes.Internal, "read the reply: %v", err)
	}
	return nil
}

// exchange follows no redirect, which could carry the key elsewhere.
func (c *Conn) exchange(r *http.Request) (int, []byte, error) {
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, text, err
}

// NewStream completes the interface; the API has no streaming call.
func (c *Conn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "REST has no streams")
}

// route returns no verb for a call that it does not know.
func route(method string, request any) (verb, path string, body []byte) {
	under := func(user string, rest string) string { return "/v1/users/" + segment(user) + rest }
	switch r := request.(type) {
	case *fanlinev1.CreatePostRequest:
		return http.MethodPost, under(r.GetUser(), "/posts"), apijson.Append(nil, r)
	case *fanlinev1.DeletePostRequest:
		return http.MethodDelete, under(r.GetUser(), "/posts/"+segment(r.GetId())), nil
	case *fanlinev1.FollowRequest:
		return http.MethodPut, under(r.GetUser(), "/follows/"+segment(r.GetTarget())), apijson.Append(nil, r)
	case *fanlinev1.RelationRequest:
		if method == fanlinev1.FanlineService_Unfollow_FullMethodName {
			return http.MethodDelete, under(r.GetUser(), "/follows/"+segment(r.GetTarget())), nil
		}
	case *fanlinev1.GetTimelineRequest:
		query := url.Values{"pageSize": {strconv.Itoa(int(r.GetPageSize()))}}
		if r.GetPageToken() != "" {
			query.Set("pageToken", r.GetPageToken())
		}
		return http.MethodGet, under(r.GetUser(), "/timeline?"+query.Encode()), nil
	case *fanlinev1.GetStatusRequest:
		return http.MethodGet, "/v1/status", nil
	}
	return "", "", nil
}

// segment escapes dots too, so that the ids "." and ".." stay ids.
func segment(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }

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
