package server_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	"github.com/fanline/fanline/internal/testing/servertest"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

// modelRun plays a seeded list of operations on a server and on the plain facts. The list depends on the seed alone,
// so every configuration gets the same one.
type modelRun struct {
	ctx    context.Context
	node   *servertest.Node
	random *rand.Rand
	facts  model.Facts
	users  []string
	keys   []domain.PostKey // every post named so far
	step   int
}

func newModelRun(ctx context.Context, node *servertest.Node, seed uint64) *modelRun {
	r := &modelRun{ctx: ctx, node: node, random: rand.New(rand.NewPCG(seed, 1)), facts: model.New()}
	for i := range 9 {
		r.users = append(r.users, fmt.Sprintf("s%d/u%d", seed, i))
	}
	return r
}

func (r *modelRun) oneIn(n int) bool { return r.random.IntN(n) == 0 }

// user favours the first few accounts, so that some follow many and some have many followers.
func (r *modelRun) user() string {
	return r.users[min(r.random.IntN(len(r.users)), r.random.IntN(len(r.users)))]
}

func (r *modelRun) somePost() domain.PostKey {
	if len(r.keys) == 0 || r.oneIn(15) {
		return domain.PostKey{Author: r.user(), ID: "never"}
	}
	return r.keys[len(r.keys)-1-r.random.IntN(min(len(r.keys), 12))]
}

func (r *modelRun) gone(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return r.facts.Accounts[id].Gone() })
}

func modelRef(key *domain.PostKey) *pb.PostRef {
	if key == nil {
		return nil
	}
	return &pb.PostRef{Author: key.Author, Id: key.ID}
}

func (r *modelRun) play() error {
	r.step++
	switch n := r.random.IntN(100); {
	case n < 45:
		return r.post(r.oneIn(6))
	case n < 53:
		return r.revise()
	case n < 88:
		return r.relate()
	case n < 93:
		return r.flag()
	case n < 97:
		return r.importFollow()
	default:
		_, err := r.node.Client.Admin.Rebuild(r.ctx, &pb.RebuildRequest{Users: []string{r.user()}})
		return err
	}
}

// post dates its posts in the past, in coarse steps and some far back, so that times tie and rows land below horizons.
func (r *modelRun) post(history bool) error {
	at := time.Date(2026, 1, 1, 0, r.step/3, 0, 0, time.UTC)
	if r.oneIn(8) {
		at = at.Add(-time.Duration(r.random.IntN(40)) * time.Minute)
	}
	p := &domain.Post{PostKey: domain.PostKey{Author: r.users[r.random.IntN(len(r.users))], ID: fmt.Sprint(r.step)}, SortTime: domain.MicrosOf(at), Text: "first"}
	switch ref := r.somePost(); r.random.IntN(8) {
	case 0, 1:
		p.RepostOf, p.Text = &ref, ""
	case 2:
		p.ReplyTo = &ref
	case 4: // a chain of the author's own
		p.Author, p.ReplyTo = ref.Author, &ref
	case 3:
		p.QuoteOf = &ref
	}
	viaEvent := r.oneIn(4) || p.RepostOf != nil && cmp.Or(r.facts.Posts[*p.RepostOf], p).RepostOf != nil
	if r.gone(p.Author) {
		return nil
	}
	r.facts.Posts[p.PostKey], r.keys = p, append(r.keys, p.PostKey)
	batch := &pb.EventBatch{Events: []*pb.Event{{EventType: "PostCreated", Data: &pb.EventData{
		Author: p.Author, Id: p.ID, Text: &p.Text, CreatedAt: timestamppb.New(at),
		ReplyTo: modelRef(p.ReplyTo), RepostOf: modelRef(p.RepostOf), QuoteOf: modelRef(p.QuoteOf),
	}}}}
	var err error
	switch {
	case history:
		_, err = r.node.Client.Admin.ImportEvents(r.ctx, batch)
	case viaEvent:
		_, err = r.node.Client.ApplyEvents(r.ctx, batch)
	default:
		_, err = r.node.Client.CreatePost(r.ctx, &pb.CreatePostRequest{
			User: p.Author, Id: p.ID, Text: p.Text, CreatedAt: timestamppb.New(at),
			ReplyTo: modelRef(p.ReplyTo), RepostOf: modelRef(p.RepostOf), QuoteOf: modelRef(p.QuoteOf),
		})
	}
	return err
}

func (r *modelRun) revise() (err error) {
	p, how := r.facts.Posts[r.somePost()], r.random.IntN(3)
	switch {
	case p == nil || p.Deleted || r.gone(p.Author):
	case how == 0:
		p.Deleted = true
		_, err = r.node.Client.DeletePost(r.ctx, &pb.DeletePostRequest{User: p.Author, Id: p.ID})
	case how == 1 || p.RepostOf != nil:
		p.Hidden = !p.Hidden
		_, err = r.node.Client.UpdatePost(r.ctx, &pb.UpdatePostRequest{User: p.Author, Id: p.ID, Hidden: &p.Hidden})
	default:
		p.Text = fmt.Sprint("edited at ", r.step)
		_, err = r.node.Client.UpdatePost(r.ctx, &pb.UpdatePostRequest{User: p.Author, Id: p.ID, Text: &p.Text})
	}
	return err
}

func (r *modelRun) relate() (err error) {
	user, target, c := r.user(), r.users[r.random.IntN(len(r.users))], r.node.Client
	if r.oneIn(2) {
		user, target = target, user
	}
	kind := []domain.Kind{domain.Follows, domain.Follows, domain.Follows, domain.Follows, domain.Follows, domain.Mutes, domain.Blocks}[r.random.IntN(7)]
	// Follows come in tides, so that counts cross the limit and the threshold in both directions.
	active, favorite, hideReposts := r.oneIn(5) == (r.step/70%3 == 2), r.oneIn(6), r.oneIn(6)
	if kind != domain.Follows {
		active = r.oneIn(2)
	}
	if user == target || r.gone(user, target) {
		return nil
	}
	r.facts.Relations[domain.RelationKey{Kind: kind, User: user, Target: target}] = domain.NewRelationState(kind, domain.Stamp{}, active, favorite, hideReposts)
	request := &pb.RelationRequest{User: user, Target: target}
	switch {
	case kind == domain.Follows && active:
		_, err = c.Follow(r.ctx, &pb.FollowRequest{User: user, Target: target, Favorite: favorite, HideReposts: hideReposts})
	case kind == domain.Follows:
		_, err = c.Unfollow(r.ctx, request)
	case kind == domain.Mutes && active:
		_, err = c.Mute(r.ctx, request)
	case kind == domain.Mutes:
		_, err = c.Unmute(r.ctx, request)
	case active:
		_, err = c.Block(r.ctx, request)
	default:
		_, err = c.Unblock(r.ctx, request)
	}
	return err
}

func (r *modelRun) flag() error {
	account := domain.Account{ID: r.users[r.random.IntN(len(r.users))], Private: r.oneIn(2), Hidden: r.oneIn(6)}
	_, err := r.node.Client.UpdateUser(r.ctx, &pb.UpdateUserRequest{User: account.ID, Private: &account.Private, Hidden: &account.Hidden})
	if r.gone(account.ID) {
		return nil
	}
	r.facts.Accounts[account.ID] = account
	return err
}

func (r *modelRun) importFollow() error {
	key := domain.RelationKey{Kind: domain.Follows, User: r.users[r.random.IntN(len(r.users))], Target: r.users[r.random.IntN(len(r.users))]}
	if key.User != key.Target && !r.facts.Relations[key].Known() && !r.gone(key.User, key.Target) {
		r.facts.Relations[key] = domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false)
	}
	_, err := r.node.Client.Admin.ImportFollows(r.ctx, &pb.ImportFollowsRequest{Edges: []*pb.Edge{{Follower: key.User, Followee: key.Target}}})
	return err
}

func (r *modelRun) erase() error {
	id := r.users[3+r.random.IntN(len(r.users)-3)]
	r.facts.Accounts[id] = domain.Account{ID: id, State: domain.Erasing}
	for key := range r.facts.Relations {
		if key.User == id || key.Target == id {
			delete(r.facts.Relations, key)
		}
	}
	_, err := r.node.Client.EraseUser(r.ctx, &pb.EraseUserRequest{User: id})
	return err
}
