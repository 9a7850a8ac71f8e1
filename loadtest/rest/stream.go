package rest

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// NewStream carries WatchTimeline as server-sent events. As in gRPC, the caller must end ctx or receive until an error.
func (c *Conn) NewStream(ctx context.Context, _ *grpc.StreamDesc, method string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	return &eventStream{ctx: ctx, conn: c, method: method}, nil
}

// eventStream implements grpc.ClientStream.
type eventStream struct {
	ctx    context.Context
	conn   *Conn
	method string
	body   io.Closer
	lines  *bufio.Scanner
}

func (s *eventStream) Context() context.Context   { return s.ctx }
func (*eventStream) Header() (metadata.MD, error) { return metadata.MD{}, nil }
func (*eventStream) Trailer() metadata.MD         { return nil }
func (*eventStream) CloseSend() error             { return nil }

func (s *eventStream) SendMsg(request any) error {
	body, err := s.conn.send(s.ctx, s.conn.streams, s.method, request)
	if err != nil {
		return err
	}
	s.body, s.lines = body, bufio.NewScanner(body)
	s.lines.Buffer(nil, maxReplyBytes)
	return nil
}

func (s *eventStream) RecvMsg(reply any) error {
	event, ok := reply.(*fanlinev1.TimelineEvent)
	if !ok || s.lines == nil {
		return status.Error(codes.Internal, "only an open WatchTimeline stream can be received from")
	}
	err := s.next(event)
	if err != nil {
		s.body.Close()
	}
	return err
}

// next reads the lines up to a blank one. An event with no name is a heartbeat.
func (s *eventStream) next(event *fanlinev1.TimelineEvent) error {
	var name string
	var data []byte
	for s.lines.Scan() {
		if len(s.lines.Bytes()) == 0 {
			return fill(event, name, data)
		}
		switch field, value, _ := bytes.Cut(s.lines.Bytes(), []byte(": ")); string(field) {
		case "id":
			event.Id = string(value)
		case "event":
			name = string(value)
		case "data":
			data = append(data, value...)
		}
	}
	if err := s.lines.Err(); err != nil {
		return broken(s.ctx, err)
	}
	return io.EOF
}

func fill(event *fanlinev1.TimelineEvent, name string, data []byte) error {
	switch name {
	case "items":
		event.Event = &fanlinev1.TimelineEvent_Items{Items: &fanlinev1.Page{}}
		return Decode(data, event.GetItems())
	case "removed":
		event.Event = &fanlinev1.TimelineEvent_Removed{Removed: &fanlinev1.PostRef{}}
		return Decode(data, event.GetRemoved())
	case "error":
		return refusal(http.StatusOK, data)
	}
	return nil
}
