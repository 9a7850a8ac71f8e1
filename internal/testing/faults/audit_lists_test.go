//go:build linux

package faults

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/testing/model"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	// auditDepth is how many items of a list are compared. It reaches below a stored window.
	auditDepth = 2 * timelineLength
	// auditedThreads is how many posts have their replies compared.
	auditedThreads = 30
)

// auditLists compares with the model some users' home timelines and lists, every topic, and some posts' replies.
func (r *run) auditLists(ctx context.Context, facts model.Facts, users []string) error {
	view := model.View{Keep: 1}
	err := parallel.Each(ctx, 4, users, func(ctx context.Context, _ int, user string) error {
		err := r.auditList(ctx, "the timeline of "+user, facts.Timeline(user, view), r.api.TimelinePages(ctx, &fanlinev1.GetTimelineRequest{User: user, PageSize: 100}))
		if items, found := facts.List(user, ownList, view); found && err == nil {
			err = r.auditList(ctx, "the list of "+user, items, r.api.ListPages(ctx, &fanlinev1.GetListTimelineRequest{User: user, List: ownList, PageSize: 100}))
		}
		return err
	})
	for _, topic := range append(topics(), liveTopic) {
		pages := r.api.TopicPages(ctx, &fanlinev1.ListTopicPostsRequest{Topic: topic, PageSize: 100})
		err = cmp.Or(err, r.auditList(ctx, "the topic "+topic, facts.Topic(model.Stranger, topic, view), pages))
	}
	viewers := map[domain.PostKey]string{}
	for _, post := range facts.Posts {
		if post.ReplyTo != nil && len(viewers) < auditedThreads {
			viewers[*post.ReplyTo] = post.Author
		}
	}
	for key, viewer := range viewers {
		pages := r.api.ReplyPages(ctx, &fanlinev1.ThreadRequest{User: key.Author, Id: key.ID, Viewer: viewer})
		err = cmp.Or(err, r.auditList(ctx, fmt.Sprint("the replies to ", key), facts.Replies(viewer, key, view), pages))
	}
	return err
}

func (r *run) auditList(ctx context.Context, name string, items []model.Item, pages iter.Seq2[*fanlinev1.Page, error]) error {
	var want, got []string
	for _, item := range items {
		want = append(want, fmt.Sprintln(item.Post.Entry(), item.Post.Text, item.Original != nil, item.Parent != nil, cmp.Or(item.Reason, "REASON_UNSPECIFIED")))
	}
	if err := r.insist(ctx, func() error {
		got = nil
		for page, err := range pages {
			if page.GetDegraded() { // a starved database can cause that with every node up
				return status.Error(codes.Unavailable, "a page is degraded")
			}
			for _, item := range page.GetItems() {
				got = append(got, fmt.Sprintln(entryOf(item.GetPost()), item.GetPost().GetText(), item.GetOriginal() != nil, item.GetParent() != nil, item.GetReason()))
			}
			if err != nil || len(got) >= auditDepth {
				return err
			}
		}
		return nil
	}); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	want, got = append(want[:min(len(want), auditDepth)], "the end"), append(got[:min(len(got), auditDepth)], "the end")
	for i := range want {
		if got[i] != want[i] {
			return fmt.Errorf("item %d of %s is %q, and should be %q", i, name, got[i], want[i])
		}
	}
	return nil
}
