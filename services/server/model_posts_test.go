package server_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/domain"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

// topics are a run's own, since several runs may share a server.
func (r *modelRun) topics() []string { return []string{r.users[0] + "#a", r.users[0] + "#b"} }

// write gives a post a text that nothing else has, and new labels. Its visibility may narrow.
func (r *modelRun) write(p *domain.Post, draft string) {
	if p.RepostOf == nil {
		p.Text = fmt.Sprintf("text-%d-%s-end", r.step, draft)
	}
	topics := r.topics()
	p.Topics, p.Language = anyOf(r, nil, nil, nil, topics[:1], topics[1:], topics), anyOf(r, "", "", "en", "en-GB", "de", "enm")
	p.Audience = anyOf(r, nil, nil, []string{r.user()}, slices.Compact([]string{r.user(), r.user()}))
	if r.oneIn(4) {
		p.Visibility = max(p.Visibility, anyOf(r, domain.FollowersOnly, domain.Direct))
	}
}

func modelVisibility(p *domain.Post) pb.Visibility {
	return map[domain.Visibility]pb.Visibility{
		domain.Public: pb.Visibility_PUBLIC, domain.FollowersOnly: pb.Visibility_FOLLOWERS, domain.Direct: pb.Visibility_DIRECT,
	}[p.Visibility]
}

func modelEvent(kind string, p *domain.Post) *pb.Event {
	return &pb.Event{EventType: kind, Data: &pb.EventData{
		Author: p.Author, Id: p.ID, Text: new(p.Text), CreatedAt: timestamppb.New(p.SortTime.Time()),
		ReplyTo: modelRef(p.ReplyTo), RepostOf: modelRef(p.RepostOf), QuoteOf: modelRef(p.QuoteOf),
		Visibility: modelVisibility(p), Audience: p.Audience, Topics: p.Topics, Language: p.Language,
	}}
}

// newPost adds a post to the facts, or returns nil if it drew an erased author. Posts are dated in the past, in coarse steps
// and some far back, so that times tie and rows land below horizons.
func (r *modelRun) newPost() *domain.Post {
	at := time.Date(2026, 1, 1, 0, r.step/6, 0, 0, time.UTC)
	if r.oneIn(8) {
		at = at.Add(-time.Duration(r.random.IntN(20)) * time.Minute)
	}
	p := &domain.Post{PostKey: domain.PostKey{Author: anyOf(r, r.users...), ID: fmt.Sprint(r.step)}, SortTime: domain.MicrosOf(at)}
	switch ref := r.somePost(); r.random.IntN(9) {
	case 0, 1:
		p.RepostOf = &ref
	case 2:
		p.ReplyTo = &ref
	case 3:
		p.QuoteOf = &ref
	case 4: // a chain of the author's own
		p.Author, p.ReplyTo = ref.Author, &ref
	case 5: // one more answer to the same post, or one more repost of it
		if like := r.facts.Posts[ref]; like != nil {
			p.ReplyTo, p.RepostOf = like.ReplyTo, like.RepostOf
		}
	}
	if r.write(p, "first"); r.gone(p.Author) {
		return nil
	}
	r.facts.Posts[p.PostKey], r.keys = p, append(r.keys, p.PostKey)
	return p
}

func (r *modelRun) post(history bool) error {
	p := r.newPost()
	if p == nil {
		return nil
	}
	// A direct call refuses a repost of a repost, and an erased account's reposts may still be stored.
	if of := p.RepostOf; history || r.oneIn(4) || of != nil && cmp.Or(r.facts.Posts[*of], p).RepostOf != nil {
		return r.sendEvents(history, modelEvent(client.PostCreated, p))
	}
	_, err := r.node.Client.CreatePost(r.ctx, &pb.CreatePostRequest{
		User: p.Author, Id: p.ID, Text: p.Text, CreatedAt: timestamppb.New(p.SortTime.Time()),
		ReplyTo: modelRef(p.ReplyTo), RepostOf: modelRef(p.RepostOf), QuoteOf: modelRef(p.QuoteOf),
		Visibility: modelVisibility(p), Audience: p.Audience, Topics: p.Topics, Language: p.Language,
	})
	return err
}

// overtakenPost sends a new post and its edit in any order.
func (r *modelRun) overtakenPost() error {
	if p := r.newPost(); p != nil {
		return r.editByEvents(p, modelEvent(client.PostCreated, p))
	}
	return nil
}

// editByEvents sends an earlier state and an edit in any order. The edit may ask for a wider visibility, in vain.
func (r *modelRun) editByEvents(p *domain.Post, earlier *pb.Event) error {
	narrowest := p.Visibility
	p.Visibility = domain.Public
	r.write(p, "edit")
	later := modelEvent(client.PostUpdated, p)
	p.Visibility = max(p.Visibility, narrowest)
	return r.sendInAnyOrder(earlier, later)
}

func (r *modelRun) revise() (err error) {
	p, how := r.facts.Posts[r.somePost()], r.random.IntN(5)
	if len(r.keys) > 0 && r.oneIn(3) {
		p = r.facts.Posts[anyOf(r, r.keys...)]
	}
	switch {
	case p == nil || p.Deleted:
	case how == 0:
		p.Deleted = true
		_, err = r.node.Client.DeletePost(r.ctx, &pb.DeletePostRequest{User: p.Author, Id: p.ID})
	case how == 1:
		p.Hidden = !p.Hidden
		_, err = r.node.Client.UpdatePost(r.ctx, &pb.UpdatePostRequest{User: p.Author, Id: p.ID, Hidden: &p.Hidden})
	case how == 2:
		r.write(p, "overwritten")
		return r.editByEvents(p, modelEvent(client.PostUpdated, p))
	default:
		r.write(p, "edit")
		_, err = r.node.Client.UpdatePost(r.ctx, &pb.UpdatePostRequest{
			User: p.Author, Id: p.ID, Text: &p.Text, Visibility: modelVisibility(p), Language: &p.Language,
			Audience: p.Audience, ClearAudience: p.Audience == nil, Topics: p.Topics, ClearTopics: p.Topics == nil,
		})
	}
	return err
}
