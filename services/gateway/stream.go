package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/overload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// NewStream implements grpc.ClientConnInterface, for server streams only.
func (c *conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, name string, _ ...grpc.CallOption) (grpc.ClientStream, error) {
	if desc.ClientStreams {
		return nil, errors.New("REST cannot carry a stream of requests")
	}
	return clientStream{ctx, c, name}, nil
}

// clientStream is the generated handler's end of a stream. Sending the request runs the whole call, on the HTTP
// request's goroutine, so nothing is left to receive afterwards.
type clientStream struct {
	ctx  context.Context
	conn *conn
	name string
}

func (s clientStream) SendMsg(routed any) error   { return s.conn.Invoke(s.ctx, s.name, routed, nil) }
func (s clientStream) Context() context.Context   { return s.ctx }
func (clientStream) RecvMsg(any) error            { return io.EOF }
func (clientStream) CloseSend() error             { return nil }
func (clientStream) Header() (metadata.MD, error) { return nil, nil }
func (clientStream) Trailer() metadata.MD         { return nil }

// eventStream is the service's end of a stream. It writes each message as a server-sent event, and drops metadata.
type eventStream struct {
	ctx     context.Context
	conn    *conn
	in      *input
	routed  proto.Message
	started bool // the 200 has been sent
}

func (s *eventStream) Context() context.Context     { return s.ctx }
func (s *eventStream) RecvMsg(request any) error    { return s.in.fill(request.(proto.Message), s.routed) }
func (s *eventStream) SendHeader(metadata.MD) error { return s.write("") }
func (*eventStream) SetHeader(metadata.MD) error    { return nil }
func (*eventStream) SetTrailer(metadata.MD)         {}

func (s *eventStream) SendMsg(answer any) error {
	data, head := answer.(proto.Message), ""
	if e, ok := answer.(*fanlinev1.TimelineEvent); ok {
		switch head = "id: " + e.GetId() + "\n"; {
		case e.GetItems() != nil:
			data, head = e.GetItems(), "event: items\n"+head
		case e.GetRemoved() != nil:
			data, head = e.GetRemoved(), "event: removed\n"+head
		default: // with no data, a client keeps the id and dispatches nothing
			return s.write(": heartbeat\n%s\n", head)
		}
	}
	return s.conn.reply(s.in, data, func(line []byte) error { return s.write("%sdata: %s\n", head, line) })
}

// end returns the error of a call that has sent nothing, to be answered with its HTTP status. Once the 200 has gone,
// an error can only be the last event.
func (s *eventStream) end(err error) error {
	switch {
	case err == nil:
		_ = s.write("") // starts a stream that had no messages; a failure means that the client has gone
	case s.started:
		body, _ := protojson.Marshal(status.Convert(err).Proto())
		_ = s.write("event: error\ndata: %s\n\n", body)
	default:
		return err
	}
	// This deadline covers the last bytes, which net/http sends after the handler has returned.
	_ = http.NewResponseController(s.in.writer).SetWriteDeadline(time.Now().Add(overload.TransferTimeout))
	return nil
}

// write sends text at once. Its deadline is lifted afterwards, as a stream may be silent for any length of time.
func (s *eventStream) write(format string, args ...any) error {
	s.started = true
	s.in.writer.Header().Set("Content-Type", "text/event-stream")
	s.in.writer.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	control := http.NewResponseController(s.in.writer)
	_ = control.SetWriteDeadline(time.Now().Add(overload.TransferTimeout)) // if this fails, so does the write
	_, err := fmt.Fprintf(s.in.writer, format, args...)
	return errors.Join(err, control.Flush(), control.SetWriteDeadline(time.Time{}))
}
