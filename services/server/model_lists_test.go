package server_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

// modelPaging is the part of a request that every list has.
type modelPaging struct {
	size        int32
	token, from string
	direction   pb.Direction
}

// modelList is one list of posts, as the model has it and as the server does.
type modelList struct {
	name  string
	view  model.View
	items func(model.View) (items []model.Item, found bool)
	page  func(modelPaging) (*pb.Page, error)
	// A thread is oldest first, and a chain is in the order of its answers whatever their dates.
	thread, chain bool
}

func randomView(random *rand.Rand) model.View {
	return model.View{
		Keep: 1, ExcludeReplies: random.IntN(4) == 0, ExcludeReposts: random.IntN(4) == 0,
		Languages: [][]string{nil, nil, nil, {"en"}, {"en-GB", "de"}}[random.IntN(5)],
	}
}

func (r *modelRun) home(reader string, v model.View, unsampled bool) modelList {
	return modelList{
		name: "the home timeline of " + reader, view: v,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.Timeline(reader, v), true },
		page: func(p modelPaging) (*pb.Page, error) {
			return r.node.Client.GetTimeline(r.ctx, &pb.GetTimelineRequest{
				User: reader, Unsampled: unsampled, ExcludeReplies: v.ExcludeReplies, ExcludeReposts: v.ExcludeReposts, Languages: v.Languages,
				PageSize: p.size, PageToken: p.token, From: p.from, Direction: p.direction,
			})
		},
	}
}

// otherLists picks one of each other kind of list. The first is a list of owner's, and the rest are as viewer sees them.
func (r *modelRun) otherLists(random *rand.Rand, viewer, owner string) []modelList {
	c, v := r.node.Client, randomView(random)
	list, topic, author := modelListNames()[random.IntN(4)/3], r.topics()[random.IntN(len(r.topics()))], r.users[random.IntN(len(r.users))]
	reply, parent := r.keys[0], r.keys[0]
	for _, i := range random.Perm(len(r.keys)) {
		if post := r.facts.Posts[r.keys[i]]; post != nil && post.ReplyTo != nil {
			reply, parent = post.PostKey, *post.ReplyTo
		}
	}
	threadView := model.View{Keep: 1, Languages: v.Languages}
	thread := func(key domain.PostKey, p modelPaging) *pb.ThreadRequest {
		return &pb.ThreadRequest{User: key.Author, Id: key.ID, Viewer: viewer, Languages: v.Languages, PageSize: p.size, PageToken: p.token, From: p.from, Direction: p.direction}
	}
	return []modelList{{
		name: fmt.Sprintf("the list %s of %s", list, owner), view: v,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.List(owner, list, v) },
		page: func(p modelPaging) (*pb.Page, error) {
			return c.GetListTimeline(r.ctx, &pb.GetListTimelineRequest{
				User: owner, List: list, ExcludeReplies: v.ExcludeReplies, ExcludeReposts: v.ExcludeReposts, Languages: v.Languages,
				PageSize: p.size, PageToken: p.token, From: p.from, Direction: p.direction,
			})
		},
	}, {
		name: fmt.Sprintf("the topic %s for %q", topic, viewer), view: v,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.Topic(viewer, topic, v), true },
		page: func(p modelPaging) (*pb.Page, error) {
			return c.ListTopicPosts(r.ctx, &pb.ListTopicPostsRequest{
				Topic: topic, Viewer: viewer, ExcludeReplies: v.ExcludeReplies, ExcludeReposts: v.ExcludeReposts, Languages: v.Languages,
				PageSize: p.size, PageToken: p.token, From: p.from, Direction: p.direction,
			})
		},
	}, {
		name: fmt.Sprintf("the profile of %s for %q", author, viewer), view: v,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.Profile(viewer, author, v), true },
		page: func(p modelPaging) (*pb.Page, error) {
			return c.ListPosts(r.ctx, &pb.ListPostsRequest{
				User: author, Viewer: viewer, ExcludeReplies: v.ExcludeReplies, ExcludeReposts: v.ExcludeReposts, Languages: v.Languages,
				PageSize: p.size, PageToken: p.token, From: p.from, Direction: p.direction,
			})
		},
	}, {
		name: fmt.Sprintf("the replies to %v for %q", parent, viewer), view: threadView, thread: true,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.Replies(viewer, parent, v), true },
		page:  func(p modelPaging) (*pb.Page, error) { return c.ListReplies(r.ctx, thread(parent, p)) },
	}, {
		name: fmt.Sprintf("the ancestors of %v for %q", reply, viewer), view: threadView, thread: true, chain: true,
		items: func(v model.View) ([]model.Item, bool) { return r.facts.Ancestors(viewer, reply, v) },
		page:  func(p modelPaging) (*pb.Page, error) { return c.ListAncestors(r.ctx, thread(reply, p)) },
	}}
}
