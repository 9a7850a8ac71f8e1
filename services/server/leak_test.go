package server_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/model"
	"github.com/fanline/fanline/internal/testing/servertest"
	pb "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

var leakSeeds = flag.Uint64("leak.seeds", 1, "how many sets of facts the leak test makes on each deployment")

// postText finds what modelRun.write gives a post. Each state of each post has its own.
var postText = regexp.MustCompile(`text-\d+-\w+-end`)

// leakRun asks one server about random facts, as every viewer.
type leakRun struct {
	*modelRun
	*testing.T
	callers map[string]rawCaller
	// start is each reader's newerPageToken from before there were any facts.
	start map[string]string

	mu sync.Mutex
	// shown and leaked hold an example for each call and transport, such as "GetPost over REST".
	shown, leaked map[string]string
}

// newLeakRun makes the facts.
func newLeakRun(t *testing.T, node *servertest.Node, seed uint64) *leakRun {
	s := &scene{T: t, node: node}
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	t.Cleanup(web.CloseIdleConnections)
	r := &leakRun{modelRun: newModelRun(t.Context(), node, seed), T: t, start: map[string]string{}, shown: map[string]string{}, leaked: map[string]string{}}
	r.callers = map[string]rawCaller{
		"gRPC": grpcCaller{node, s.dial()},
		"REST": restCaller{node, web, parseRoutes(string(tried(os.ReadFile("../../proto/routes.yaml")).in(s)))},
	}
	for _, user := range r.users {
		r.start[user] = tried(node.Client.GetTimeline(r.ctx, &pb.GetTimelineRequest{User: user})).in(s).NewerPageToken
	}
	for r.step < 140 {
		if r.must(r.play()); r.step == 110 {
			r.must(r.erase())
		}
	}
	r.settle(t)
	return r
}

func (r *leakRun) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// questions returns what a viewer asks, by RPC. Streams and the badge are asked apart, by watchAll and countAll.
func (r *leakRun) questions(viewer string) map[string][]proto.Message {
	asks, answered, batch := map[string][]proto.Message{}, map[domain.PostKey]bool{}, &pb.BatchGetPostsRequest{Viewer: viewer}
	add := func(rpc string, request proto.Message) { asks[rpc] = append(asks[rpc], request) }
	for _, key := range r.keys {
		get := &pb.GetPostRequest{User: key.Author, Id: key.ID}
		if viewer != model.Stranger {
			get.Viewer = &viewer
		}
		add("GetPost", get)
		batch.Posts = append(batch.Posts, modelRef(&key))
		if post := r.facts.Posts[key]; post != nil && post.ReplyTo != nil {
			add("ListAncestors", &pb.ThreadRequest{User: key.Author, Id: key.ID, Viewer: viewer})
			answered[*post.ReplyTo] = true
		}
	}
	add("BatchGetPosts", batch)
	for key := range answered {
		add("ListReplies", &pb.ThreadRequest{User: key.Author, Id: key.ID, Viewer: viewer})
	}
	for i, author := range r.users {
		add("ListPosts", &pb.ListPostsRequest{User: author, Viewer: viewer, Direction: pb.Direction(1 + i%2)})
	}
	for _, direction := range []pb.Direction{pb.Direction_OLDER, pb.Direction_NEWER} {
		for _, topic := range r.topics() {
			add("ListTopicPosts", &pb.ListTopicPostsRequest{Topic: topic, Viewer: viewer, Direction: direction})
		}
		if viewer == model.Stranger {
			continue
		}
		for _, list := range modelListNames() {
			add("GetListTimeline", &pb.GetListTimelineRequest{User: viewer, List: list, Direction: direction})
		}
		add("GetTimeline", &pb.GetTimelineRequest{User: viewer, PageSize: 10, Direction: direction})
	}
	if viewer != model.Stranger {
		add("GetTimeline", &pb.GetTimelineRequest{User: viewer, Unsampled: true})
		add("GetTimeline", &pb.GetTimelineRequest{User: viewer, PageToken: r.start[viewer]})
		for _, key := range r.keys[len(r.keys)-3:] {
			add("ExplainTimeline", &pb.ExplainTimelineRequest{User: viewer, Author: key.Author, Id: key.ID})
		}
	}
	return asks
}

// inspect notes the texts in a reply that are not the present text of a post that the viewer may see.
func (r *leakRun) inspect(call, viewer, raw string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range postText.FindAllString(raw, -1) {
		r.shown[call] = text
		if !slices.ContainsFunc(r.keys, func(key domain.PostKey) bool {
			post := r.facts.Posts[key]
			return post != nil && post.Text == text && r.facts.Available(viewer, post)
		}) {
			r.leaked[call] = fmt.Sprintf("%q was shown %s in %.2000s", viewer, text, raw)
		}
	}
}

// ask makes a call, and follows its pages to the end.
func (r *leakRun) ask(ctx context.Context, transport, viewer, rpc string, request proto.Message) error {
	for {
		reply, err := newReply(rpc)
		if err != nil {
			return err
		}
		raw, err := r.callers[transport].call(ctx, rpc, request, reply)
		if err != nil {
			return fmt.Errorf("%s over %s of %v: %w", rpc, transport, request, err)
		}
		r.inspect(rpc+" over "+transport, viewer, raw)
		page, _ := reply.(*pb.Page)
		if page.GetNextPageToken() == "" {
			return nil
		}
		m := request.ProtoReflect()
		m.Set(m.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(page.NextPageToken))
	}
}

func (r *leakRun) askAll() {
	r.must(parallel.Each(r.ctx, 4, append([]string{model.Stranger}, r.users...), func(ctx context.Context, _ int, viewer string) error {
		for transport := range r.callers {
			for rpc, requests := range r.questions(viewer) {
				for _, request := range requests {
					if err := r.ask(ctx, transport, viewer, rpc, request); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}))
}

// countAll checks the badge, which holds no text but would tell of a hidden post by counting it.
func (r *leakRun) countAll() {
	for _, reader := range r.users {
		others := slices.DeleteFunc(r.facts.Timeline(reader, model.View{Keep: 1}), func(item model.Item) bool { return item.Reason == model.Own })
		// Which of a post's repeats a refresh shows depends on which of them are imported history.
		arrived := slices.DeleteFunc(r.facts.Timeline(reader, model.View{Keep: 1, WithRepeats: true}), func(item model.Item) bool { return item.Reason == model.Own })
		for request, most := range map[*pb.CountTimelineRequest]int{
			{User: reader, Unsampled: true, From: domain.Cursor{Time: 1}.String()}: len(others),
			{User: reader, Unsampled: true, PageToken: r.start[reader]}:            len(arrived),
		} {
			for transport, caller := range r.callers {
				call, reply := "CountTimeline over "+transport, new(pb.CountTimelineResponse)
				raw, err := caller.call(r.ctx, "CountTimeline", request, reply)
				if r.must(err); reply.Count > 0 {
					r.shown[call] = raw
				}
				if int(reply.Count) > most {
					r.leaked[call] = fmt.Sprintf("%v got %s, and there are only %d", request, raw, most)
				}
			}
		}
	}
}

// watchAll has every reader's stream catch up from the start, and then stay open while more is posted. A stream has been
// read far enough when it brings its reader's own last post.
func (r *leakRun) watchAll() {
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Minute)
	defer cancel()
	type stream struct {
		call, reader string
		next         func() (id, raw string, err error)
	}
	var streams []stream
	for _, reader := range r.users {
		for transport, caller := range r.callers {
			next, err := caller.watch(ctx, &pb.WatchTimelineRequest{User: reader, PageToken: r.start[reader]})
			r.must(err)
			s := stream{"WatchTimeline over " + transport, reader, next}
			for id, raw := r.start[reader], ""; id == r.start[reader]; r.inspect(s.call, reader, raw) {
				id, raw, err = next()
				r.must(err)
			}
			streams = append(streams, s)
		}
	}
	for range 20 {
		r.step++
		r.must(r.post(false))
	}
	r.settle(r.T)
	for _, reader := range r.users {
		if !r.gone(reader) {
			_, err := r.node.Client.CreatePost(ctx, &pb.CreatePostRequest{User: reader, Id: "last", Text: lastWords, Visibility: pb.Visibility_DIRECT})
			r.must(err)
		}
	}
	for _, s := range streams {
		if account := r.facts.Accounts[s.reader]; account.Gone() || account.Hidden { // who cannot see their own posts
			continue
		}
		for raw, err := "", error(nil); !strings.Contains(raw, lastWords); r.inspect(s.call, s.reader, raw) {
			_, raw, err = s.next()
			r.must(err)
		}
	}
}

const lastWords = "the last post"

// run asks everything, and returns the calls that can show a post, over each transport.
func (r *leakRun) run() (calls []string) {
	r.askAll()
	r.countAll()
	r.watchAll()
	for _, rpc := range append(readsOfPosts(), "CountTimeline") {
		for transport := range r.callers {
			calls = append(calls, rpc+" over "+transport)
		}
	}
	return calls
}

// readsOfPosts finds, in the descriptors, the RPCs that need only a read key and whose reply can hold a post. So one
// that is added fails the leak test until it is asked, or exempted here.
func readsOfPosts() (rpcs []string) {
	exempt := map[protoreflect.Name]bool{
		"ListEvents": true, // the change feed is for the app's own servers, and has no viewer
	}
	for _, method := range declaredMethods() {
		if proto.GetExtension(method.Options(), pb.E_Scope) == pb.Scope_READ && !exempt[method.Name()] && holdsPost(method.Output(), nil) {
			rpcs = append(rpcs, string(method.Name()))
		}
	}
	return rpcs
}

func holdsPost(message protoreflect.MessageDescriptor, within []protoreflect.FullName) bool {
	if message == nil || slices.Contains(within, message.FullName()) {
		return false
	}
	for i := range message.Fields().Len() {
		if holdsPost(message.Fields().Get(i).Message(), append(within, message.FullName())) {
			return true
		}
	}
	return message.FullName() == "fanline.v1.Post" || message.FullName() == "fanline.v1.EventData"
}

func TestNoReadShowsWhatTheModelHides(t *testing.T) {
	onBothDeployments(t, func(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Node) {
		node, shown := start(t, tinySettings(3)), map[string]string{}
		var calls []string
		for seed := range *leakSeeds {
			r := newLeakRun(t, node, seed)
			calls = r.run()
			for call, leak := range r.leaked {
				t.Errorf("seed %d, %s: %s", seed, call, leak)
			}
			maps.Copy(shown, r.shown)
		}
		for _, call := range calls {
			if shown[call] == "" {
				t.Errorf("%s showed no post: ask it in leakRun.questions, or exempt it in readsOfPosts", call)
			}
		}
	})
}

// indiscreet is a real store that reads a followers-only post as a public one.
type indiscreet struct{ store.Store }

func (s indiscreet) Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error) {
	posts, err := s.Store.Posts(ctx, keys)
	for i, post := range posts {
		if post != nil && post.Visibility == domain.FollowersOnly {
			posts[i] = new(*post)
			posts[i].Visibility = domain.Public
		}
	}
	return posts, err
}

func TestTheLeakTestFindsPlantedLeaks(t *testing.T) {
	t.Parallel()
	t.Run("a store that forgets a visibility", func(t *testing.T) {
		r := newLeakRun(t, servertest.Embedded(t, tinySettings(3), func(c *server.Config) {
			c.Tuning.WrapStore = func(s store.Store) store.Store { return indiscreet{s} }
		}), 0)
		if r.askAll(); len(r.leaked) == 0 {
			t.Error("no leak was found")
		}
	})
	t.Run("a narrowing that is lost shows in every call", func(t *testing.T) {
		r := newLeakRun(t, servertest.Embedded(t, tinySettings(3)), 0)
		for _, post := range r.facts.Posts {
			post.Visibility = domain.Direct
		}
		for _, call := range r.run() {
			if r.leaked[call] == "" {
				t.Errorf("no leak was found in %s", call)
			}
		}
	})
}
