package server_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/fanline/fanline/internal/testing/servertest"
	pb "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

// rawCaller makes any call by its RPC's name, and returns all that came back as text, a refusal too.
type rawCaller interface {
	// call fills in reply, unless the answer is "not found". Any other refusal is an error.
	call(ctx context.Context, rpc string, request, reply proto.Message) (raw string, err error)
	// watch opens a stream, and returns a function that waits for its next event.
	watch(ctx context.Context, request *pb.WatchTimelineRequest) (next func() (id, raw string, err error), err error)
}

func newReply(rpc string) (proto.Message, error) {
	output := pb.File_fanline_v1_fanline_proto.Services().ByName("FanlineService").Methods().ByName(protoreflect.Name(rpc)).Output()
	kind, err := protoregistry.GlobalTypes.FindMessageByName(output.FullName())
	if err != nil {
		return nil, err
	}
	return kind.New().Interface(), nil
}

type grpcCaller struct {
	node *servertest.Node
	conn *grpc.ClientConn
}

func (c grpcCaller) call(ctx context.Context, rpc string, request, reply proto.Message) (string, error) {
	err := c.conn.Invoke(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+c.node.Key), "/fanline.v1.FanlineService/"+rpc, request, reply)
	if status.Code(err) == codes.NotFound {
		return status.Convert(err).Proto().String(), nil
	}
	return fmt.Sprint(reply), err
}

func (c grpcCaller) watch(ctx context.Context, request *pb.WatchTimelineRequest) (func() (string, string, error), error) {
	stream, err := c.node.Client.WatchTimeline(ctx, request)
	return func() (string, string, error) {
		event, err := stream.Recv()
		return event.GetId(), event.String(), err
	}, err
}

type restCaller struct {
	node   *servertest.Node
	client *http.Client
	routes map[string][2]string // the method and the path
}

func parseRoutes(file string) map[string][2]string {
	routes := map[string][2]string{}
	for _, route := range regexp.MustCompile(`selector: fanline.v1.FanlineService.(\w+)\s+(\w+): (\S+)`).FindAllStringSubmatch(file, -1) {
		routes[route[1]] = [2]string{strings.ToUpper(route[2]), route[3]}
	}
	return routes
}

// send returns the body of the answer, which ends with ctx at the latest.
func (c restCaller) send(ctx context.Context, rpc string, request proto.Message) (body io.ReadCloser, code int, err error) {
	method, path, query := c.routes[rpc][0], c.routes[rpc][1], url.Values{}
	var sent []byte
	if method == http.MethodPost {
		sent = apijson.Append(nil, request)
	} else {
		for field, value := range request.ProtoReflect().Range {
			switch place := "{" + string(field.Name()) + "}"; {
			case strings.Contains(path, place):
				path = strings.Replace(path, place, url.PathEscape(value.String()), 1)
			case field.Enum() != nil:
				query.Set(field.JSONName(), string(field.Enum().Values().ByNumber(value.Enum()).Name()))
			default:
				query.Set(field.JSONName(), value.String())
			}
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, "http://"+c.node.HTTPAddr+path+"?"+query.Encode(), bytes.NewReader(sent))
	if err != nil {
		return nil, 0, err
	}
	r.Header.Set("Authorization", "Bearer "+c.node.Key)
	response, err := c.client.Do(r)
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.StatusCode, nil
}

func (c restCaller) call(ctx context.Context, rpc string, request, reply proto.Message) (string, error) {
	body, code, err := c.send(ctx, rpc, request)
	if err != nil {
		return "", err
	}
	defer body.Close()
	raw, err := io.ReadAll(body)
	switch {
	case err != nil, code == http.StatusNotFound && !bytes.Contains(raw, []byte("NO_SUCH_CALL")):
		return string(raw), err
	case code != http.StatusOK:
		return "", fmt.Errorf("%d %s", code, raw)
	}
	return string(raw), apijson.Unmarshal(raw, reply)
}

func (c restCaller) watch(ctx context.Context, request *pb.WatchTimelineRequest) (func() (string, string, error), error) {
	body, code, err := c.send(ctx, "WatchTimeline", request)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = body.Close() })
	if code != http.StatusOK {
		return nil, fmt.Errorf("a stream is refused with %d", code)
	}
	lines := bufio.NewReader(body)
	return func() (id, raw string, err error) {
		for line := ""; err == nil && (line != "\n" || id == ""); raw += line {
			line, err = lines.ReadString('\n')
			if value, found := strings.CutPrefix(line, "id: "); found {
				id = strings.TrimSpace(value)
			}
		}
		return id, raw, err
	}, nil
}
