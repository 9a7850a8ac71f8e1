package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/loadtest/bench/table"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const batchSize = 100

// screen is 100 posts and 100 accounts that a viewer asks about, with the right answers as text.
type screen struct {
	viewer   string
	posts    []*fanlinev1.PostRef
	accounts []string

	wantPosts, wantUsers, wantRelations []string
}

func (d *feedData) screens() (screens []screen) {
	for _, viewer := range d.readers {
		s := screen{viewer: viewer, accounts: d.some(d.authors, batchSize)}
		blocked, muted := d.blocked(viewer), targets(d.Mutes, viewer)
		for _, at := range d.random.Perm(len(d.Posts))[:batchSize] {
			p, want := d.Posts[at], ""
			if !p.Deleted && !blocked[p.Author] {
				want = p.ID + p.Text
			}
			s.posts, s.wantPosts = append(s.posts, &fanlinev1.PostRef{Author: p.Author, Id: p.ID}), append(s.wantPosts, want)
		}
		follows := targets(d.Follows, viewer)
		for _, account := range s.accounts {
			s.wantUsers = append(s.wantUsers, account)
			s.wantRelations = append(s.wantRelations, relationText(&fanlinev1.Relation{
				Target: account, Following: follows[account], Muting: muted[account], Blocking: blocked[account],
			}))
		}
		screens = append(screens, s)
	}
	return screens
}

func postResultText(r *fanlinev1.PostResult) string {
	return r.GetPost().GetId() + r.GetPost().GetText()
}

func relationText(r *fanlinev1.Relation) string {
	blocked := r.GetBlocking() || r.GetBlockedBy()
	return fmt.Sprint(r.GetTarget(), r.GetFollowing() && !blocked, r.GetMuting(), blocked)
}

// batchKind is one thing to read, both in a batch and one at a time.
type batchKind[T any] struct {
	name  string
	batch func(s screen) ([]T, error)
	one   func(s screen, i int) (T, error)
	text  func(T) string
	want  func(s screen) []string
}

func (k batchKind[T]) contenders(p protocol, screens []screen) []contender {
	checked := func(name string, read func(screen) ([]T, error)) contender {
		return contender{p.label(name), func(i int) (time.Duration, error) {
			s := screens[i%len(screens)]
			var results []T
			took, err := p.time(func() (err error) {
				results, err = read(s)
				return err
			})
			if err == nil && !slices.EqualFunc(results, k.want(s), func(got T, want string) bool { return k.text(got) == want }) {
				err = fmt.Errorf("%s got the wrong results", s.viewer)
			}
			return took, err
		}}
	}
	return []contender{checked(k.name, k.batch), checked(k.name+" one by one", func(s screen) (results []T, err error) {
		results = make([]T, batchSize)
		for i := 0; i < batchSize && err == nil; i++ {
			results[i], err = k.one(s, i)
		}
		return results, err
	})}
}

// batchContenders returns each kind's batch, followed by its single calls.
func batchContenders(ctx context.Context, p protocol, screens []screen) []contender {
	return slices.Concat(batchKind[*fanlinev1.PostResult]{
		name: "100 posts", text: postResultText, want: func(s screen) []string { return s.wantPosts },
		batch: func(s screen) ([]*fanlinev1.PostResult, error) {
			reply, err := p.BatchGetPosts(ctx, &fanlinev1.BatchGetPostsRequest{Viewer: s.viewer, Posts: s.posts})
			return reply.GetResults(), err
		},
		one: func(s screen, i int) (*fanlinev1.PostResult, error) {
			post, err := p.GetPost(ctx, &fanlinev1.GetPostRequest{User: s.posts[i].GetAuthor(), Id: s.posts[i].GetId(), Viewer: &s.viewer})
			if status.Code(err) == codes.NotFound {
				err = nil
			}
			return &fanlinev1.PostResult{Post: post}, err
		},
	}.contenders(p, screens), batchKind[*fanlinev1.User]{
		name: "100 users", text: (*fanlinev1.User).GetId, want: func(s screen) []string { return s.wantUsers },
		batch: func(s screen) ([]*fanlinev1.User, error) {
			reply, err := p.BatchGetUsers(ctx, &fanlinev1.BatchGetUsersRequest{Users: s.accounts})
			return reply.GetResults(), err
		},
		one: func(s screen, i int) (*fanlinev1.User, error) {
			return p.GetUser(ctx, &fanlinev1.GetUserRequest{User: s.accounts[i]})
		},
	}.contenders(p, screens), batchKind[*fanlinev1.Relation]{
		name: "100 relations", text: relationText, want: func(s screen) []string { return s.wantRelations },
		batch: func(s screen) ([]*fanlinev1.Relation, error) {
			reply, err := p.BatchGetRelations(ctx, &fanlinev1.BatchGetRelationsRequest{User: s.viewer, Targets: s.accounts})
			return reply.GetResults(), err
		},
		one: func(s screen, i int) (*fanlinev1.Relation, error) {
			return p.GetRelation(ctx, &fanlinev1.GetRelationRequest{User: s.viewer, Target: s.accounts[i]})
		},
	}.contenders(p, screens))
}

func (b *bench) batch(ctx context.Context, s storage) (string, []table.Figure, error) {
	d := newFeedData(b.size(s.pick(20, 5), 2), b.size(s.pick(1000, 300), batchSize), b.size(s.pick(10_000, 600), 2*batchSize))
	_, protocols, err := b.serveData(ctx, s, current, "", d)
	if err != nil {
		return "", nil, err
	}
	screens := d.screens()
	contenders := slices.Concat(batchContenders(ctx, protocols[0], screens), batchContenders(ctx, protocols[1], screens))
	times, err := b.alternate(len(screens), 6*time.Second, contenders)
	var figures []table.Figure
	for sides := range slices.Chunk(contenders, 2) {
		figures = append(figures, times.faster(sides[0].name, "100 calls in turn", sides[1].name, 20))
	}
	return d.String(), figures, err
}
