package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

// overREST carries the calls of cluster-calls to a node's REST API.
type overREST struct {
	grpc.ClientConnInterface // for NewStream, which nothing calls
	node                     *node
}

func (c overREST) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	verb, route, _ := strings.Cut(map[string]string{
		"GetTimeline": "GET users/{user}/timeline", "CountTimeline": "GET users/{user}/timeline/count", "ListPosts": "GET users/{user}/posts",
		"Follow": "PUT users/{user}/follows/{target}", "EraseUser": "DELETE users/{user}", "ListEvents": "GET events",
		"ImportFollows": "POST admin/import/follows", "Export": "GET admin/export", "Rebuild": "POST admin/rebuild",
	}[path.Base(method)], " ")
	body, err := protojson.Marshal(request.(proto.Message))
	if err != nil {
		return err
	}
	if verb != http.MethodPost {
		fields, query := map[string]any{}, url.Values{}
		if err := json.Unmarshal(body, &fields); err != nil {
			return err
		}
		for name, value := range fields {
			if filled := strings.Replace(route, "{"+name+"}", url.PathEscape(fmt.Sprint(value)), 1); filled != route {
				route = filled
			} else {
				query.Set(name, fmt.Sprint(value))
			}
		}
		route, body = route+"?"+query.Encode(), nil
	}
	r, err := http.NewRequestWithContext(ctx, verb, "http://"+c.node.server.HTTPAddr+"/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + c.node.key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%s: %s", response.Status, text)
	case err != nil || len(text) == 0:
		return err
	}
	return protojson.Unmarshal(text, reply.(proto.Message))
}

// call is one timed operation. If grows is false, its job is the same at both sizes.
type call struct {
	label   string
	grows   bool
	repeats int
	do      func(i int) error
}

// calls returns the operations on an account with size follows, followers and posts, in an order that ends by erasing it.
func calls(ctx context.Context, n *node, c *client.Client, user string, size int) ([]call, error) {
	// The refresh has the newest 20 items to find, and the deep page is the timeline's last full one.
	var refresh, deep, token string
	for p, err := range c.TimelinePages(ctx, &fanlinev1.GetTimelineRequest{User: user, PageSize: pageSize}) {
		if err != nil {
			return nil, err
		}
		if token == "" {
			refresh = p.GetNewerPageToken()
		}
		if len(p.GetItems()) == pageSize {
			deep = token
		}
		token = p.GetNextPageToken()
	}
	if err := n.postMany(ctx, ids("author", 20), 20); err != nil {
		return nil, err
	}
	atLeast := func(got, want int, err error) error {
		if err == nil && got < want {
			return fmt.Errorf("got %d of %d", got, want)
		}
		return err
	}
	timeline := func(user, token string, want int) error {
		p, err := c.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: user, PageSize: pageSize, PageToken: token})
		return atLeast(len(p.GetItems()), want, err)
	}
	return []call{
		{"The last page of a timeline", true, 9, func(int) error { return timeline(user, deep, pageSize) }},
		{"A refresh", false, 25, func(int) error { return timeline(user, refresh, 20) }},
		{"The badge", false, 25, func(int) error {
			count, err := c.CountTimeline(ctx, &fanlinev1.CountTimelineRequest{User: user, PageToken: refresh})
			return atLeast(int(count.GetCount()), 20, err)
		}},
		{"A page of a profile", false, 25, func(int) error {
			p, err := c.ListPosts(ctx, &fanlinev1.ListPostsRequest{User: user, Viewer: id("author", 0), PageSize: pageSize})
			return atLeast(len(p.GetItems()), pageSize, err)
		}},
		{"A follow, and the page after it", true, 5, func(i int) error {
			_, err := c.Follow(ctx, &fanlinev1.FollowRequest{User: id(user+"new", i), Target: user})
			return errors.Join(err, n.drain(ctx), timeline(id(user+"new", i), "", pageSize))
		}},
		{"An account's export", true, 3, func(int) error {
			events := 0
			for _, err := range c.Export(ctx, user) {
				if events++; err != nil {
					return err
				}
			}
			return atLeast(events, 2*size, nil)
		}},
		{"A rebuild, and the page after it", true, 3, func(int) error {
			_, err := c.Admin.Rebuild(ctx, &fanlinev1.RebuildRequest{Users: []string{user}})
			return errors.Join(err, n.drain(ctx), timeline(user, "", pageSize))
		}},
		{"The change feed", true, 3, func(int) error {
			for events, token := 0, ""; events < 2*size; {
				p, err := c.ListEvents(ctx, &fanlinev1.ListEventsRequest{PageToken: token, PageSize: 100})
				if events, token = events+len(p.GetEvents()), p.GetNextPageToken(); err != nil || p.GetCaughtUp() {
					return atLeast(events, 2*size, err)
				}
			}
			return nil
		}},
		{"An import", true, 3, func(i int) error {
			request := &fanlinev1.ImportFollowsRequest{}
			for follower, followee := range following(ids(fmt.Sprint(user, "imported", i), size/5), ids("author", size), 10) {
				request.Edges = append(request.Edges, &fanlinev1.Edge{Follower: follower, Followee: followee})
			}
			imported, err := c.Admin.ImportFollows(ctx, request)
			return errors.Join(atLeast(int(imported.GetAdded()), len(request.Edges), err), n.drain(ctx))
		}},
		{"An erasure", true, 1, func(int) error {
			u, err := c.EraseUser(ctx, &fanlinev1.EraseUserRequest{User: user})
			for began := time.Now(); err == nil && u.GetState() != fanlinev1.User_ERASED; time.Sleep(20 * time.Millisecond) {
				if time.Since(began) > waitLimit {
					return errors.New("it did not end")
				}
				u, err = n.GetUser(ctx, &fanlinev1.GetUserRequest{User: user})
			}
			return err
		}},
	}, nil
}

// clusterCalls runs once. Each size has its own keyspace. The larger goes first, so a cold JVM can only overstate growth.
func (b *bench) clusterCalls(ctx context.Context) (string, []table.Figure, error) {
	small, s := b.size(100, pageSize), series{}
	var figures []table.Figure
	for _, size := range []int{10 * small, small} {
		b.progress("seeding %d", size)
		config, err := b.cluster(ctx)
		if err != nil {
			return "", nil, err
		}
		config.IdleAfter = server.Defaults().IdleAfter
		n, err := b.start(ctx, config)
		if err != nil {
			return "", nil, err
		}
		protocols, users, authors := []string{"gRPC", "REST"}, ids("user", 2), ids("author", size)
		if err := errors.Join(n.follow(ctx, following(users, authors, size)), n.postMany(ctx, append(authors, users...), size+2),
			n.postMany(ctx, users, 2*size), n.follow(ctx, following(authors, users, 2))); err != nil {
			return "", nil, err
		}
		for i, c := range []*client.Client{n.Client, client.Wrap(overREST{node: n}, client.Options{Timeout: waitLimit})} {
			all, err := calls(ctx, n, c, users[i], size)
			if err != nil {
				return "", nil, err
			}
			for _, call := range all {
				label := call.label + ", " + protocols[i]
				ms, err := medianMillis(call.repeats, call.do)
				if err != nil {
					return "", nil, fmt.Errorf("%s, at %d: %w", label, size, err)
				}
				b.progress("%s, at %d: %.1f ms", label, size, ms)
				if s.add(label, ms); size == small {
					f := table.Figure{Label: label, Unit: "ms", Fanline: s[label][:1], Against: "a tenth", Baseline: s[label][1:], Relation: table.Ratio, AtMost: new(2.0)}
					if call.grows {
						f.AtMost = new(12.0)
					}
					figures = append(figures, f)
				}
			}
		}
		if err := n.close(); err != nil {
			return "", nil, err
		}
	}
	return fmt.Sprintf("An account with %s each of follows, followers and posts, against one with %d; the import and the change feed have twice as many records",
		page.Count(10*small), small), figures, nil
}
