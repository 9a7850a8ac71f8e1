package gateway

import (
	"net"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/internal/overload"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

func connOf(r *http.Request) *overload.Conn {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return overload.ConnAt(local)
}

// reply passes an answer's JSON to send. It counts against the client's budget meanwhile, and is refused if over it.
func (c *conn) reply(in *input, answer proto.Message, send func([]byte) error) error {
	body, err := c.encode(in.client, answer)
	if err != nil {
		return err
	}
	transfer, err := in.client.Send(len(body))
	if err != nil {
		return err
	}
	defer transfer.Sent()
	return send(body)
}

func (c *conn) encode(client *overload.Conn, answer proto.Message) ([]byte, error) {
	size := estimateSize(answer)
	if size > overload.LargeReply {
		// Its JSON can be six times as large, and counts only once it exists. So a reply that cannot fit is refused before
		// the work is done, and few are encoded at once.
		waiting, err := client.Send(size)
		if err != nil {
			return nil, err
		}
		defer waiting.Sent()
		c.encoders <- struct{}{}
		defer func() { <-c.encoders }()
	}
	return append(apijson.Append(make([]byte, 0, size), answer), '\n'), nil
}

// estimateSize returns about the length of a reply's JSON. Pages are too frequent to walk twice with proto.Size.
func estimateSize(answer proto.Message) int {
	page, ok := answer.(*fanlinev1.Page)
	if !ok {
		return 256 + proto.Size(answer)
	}
	size := 2048
	for _, item := range page.GetItems() {
		for _, post := range [...]*fanlinev1.Post{item.GetPost(), item.GetOriginal(), item.GetParent()} {
			if post != nil {
				size += 480 + len(post.GetText()) + len(post.GetAttributes()) + 64*(len(post.GetAudience())+len(post.GetTopics()))
			}
		}
	}
	return size
}

func write(w http.ResponseWriter, code int, body []byte) {
	// A transfer's own deadline would miss the last bytes, which net/http sends after the handler has returned.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(overload.TransferTimeout)) // if this fails, so does the write
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(body) // the caller has gone
}

// marshaler leaves the generated handlers nothing to write. Its embedded decoder only ever sees an empty body.
type marshaler struct{ runtime.Marshaler }

func (marshaler) Marshal(any) ([]byte, error) { return nil, nil }

// written drops the generated handlers' empty write. The mux would log its failure for every client that has gone.
type written struct{ http.ResponseWriter }

func (w written) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return w.ResponseWriter.Write(p)
}

func (w written) Unwrap() http.ResponseWriter { return w.ResponseWriter }
