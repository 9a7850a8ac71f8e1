package server_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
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
	// mutesEnd is when the last of the short mutes does.
	mutesEnd time.Time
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

// anyOf picks one of some values.
func anyOf[T any](r *modelRun, values ...T) T { return values[r.random.IntN(len(values))] }

// sendEvents sends events in their order, live or as history. None may be invalid.
func (r *modelRun) sendEvents(history bool, events ...*pb.Event) error {
	send := r.node.Client.ApplyEvents
	if history {
		send = r.node.Client.Admin.ImportEvents
	}
	for _, e := range events {
		results, err := send(r.ctx, &pb.EventBatch{Events: []*pb.Event{e}})
		if err != nil {
			return err
		}
		if result := results.Results[0]; result.Outcome == pb.EventResult_INVALID {
			return fmt.Errorf("%v got %v", e, result)
		}
	}
	return nil
}

// sendInAnyOrder sends two events about one entity, with versions that make the second win.
func (r *modelRun) sendInAnyOrder(earlier, later *pb.Event) error {
	earlier.Version, later.Version = int64(2*r.step), int64(2*r.step+1)
	return r.sendEvents(r.oneIn(4), anyOf(r, []*pb.Event{earlier, later}, []*pb.Event{later, earlier}, []*pb.Event{later, earlier, later})...)
}

func (r *modelRun) play() error {
	r.step++
	switch n := r.random.IntN(120); {
	case n < 42:
		return r.post(r.oneIn(6))
	case n < 45:
		return r.overtakenPost()
	case n < 57:
		return r.revise()
	case n < 92:
		return r.relate()
	case n < 97:
		return r.flag()
	case n < 101:
		return r.importFollow()
	case n < 117:
		return r.prefer()
	default:
		_, err := r.node.Client.Admin.Rebuild(r.ctx, &pb.RebuildRequest{Users: []string{r.user()}})
		return err
	}
}

// shortMute outlasts a few operations, and has ended by the next check.
const shortMute = 100 * time.Millisecond

// settle waits until the server has done all its work and no mute is about to end.
func (r *modelRun) settle(t *testing.T) {
	r.node.Converge(t)
	time.Sleep(time.Until(r.mutesEnd.Add(200 * time.Millisecond))) // a cluster's clock is right to about 0.1 s
	r.facts.Now = domain.MicrosOf(time.Now())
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
	state, request := domain.NewRelationState(kind, domain.Stamp{}, active, favorite, hideReposts), &pb.RelationRequest{User: user, Target: target}
	if kind == domain.Mutes && active {
		if lasts := anyOf(r, 0, -time.Hour, time.Hour, shortMute, shortMute); lasts != 0 {
			ends := time.Now().Add(lasts)
			state.Expires, request.ExpiresAt = domain.MicrosOf(ends), timestamppb.New(ends)
			if lasts == shortMute {
				r.mutesEnd = ends
			}
		}
	}
	r.facts.Relations[domain.RelationKey{Kind: kind, User: user, Target: target}] = state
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
	maps.DeleteFunc(r.facts.Posts, func(key domain.PostKey, _ *domain.Post) bool { return key.Author == id })
	maps.DeleteFunc(r.facts.Preferences, func(key domain.PreferenceKey, _ domain.PreferenceState) bool { return key.User == id || key.Name == id })
	_, err := r.node.Client.EraseUser(r.ctx, &pb.EraseUserRequest{User: id})
	return err
}
