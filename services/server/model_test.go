package server_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/model"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	pb "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/server"
)

var (
	modelSeeds        = flag.Uint64("model.seeds", 2, "how many operation lists the model test plays on the embedded store")
	modelClusterSeeds = flag.Uint64("model.clusterSeeds", 1, "how many it plays on a cluster")
)

const modelLimit = 2

func tinySettings(pullThreshold int64) servertest.Option {
	return func(c *server.Config) {
		c.FollowLimit, c.TimelineLength, c.PullThreshold, c.Tuning.SplitAt = modelLimit, 6, pullThreshold, 6
	}
}

// compareSampled compares a home timeline at the probability that it reports, and returns that. A read that finds the
// window depleted has it rebuilt, which can raise the probability, and then the comparison starts again.
func (r *modelRun) compareSampled(t *testing.T, random *rand.Rand, reader string, follows int64) (keep float64, differs error) {
	for {
		first, err := r.node.Client.GetTimeline(r.ctx, &pb.GetTimelineRequest{User: reader, PageSize: 1})
		if err != nil {
			return 0, err
		}
		if keep > 0 && first.KeepProbability == keep {
			return keep, differs
		}
		// Rows may be sparser than the count says until the probability would double or reach 1.
		now, due := first.KeepProbability, sampling.KeepProbability(modelLimit, follows)
		if now < keep || now > due || now <= due/2 || due == 1 && now < 1 {
			return keep, fmt.Errorf("it keeps %v, with %d follows", now, follows)
		}
		keep, differs = now, r.compare(random, r.home(reader, model.View{Keep: now}, false))
		r.node.Drain(t)
	}
}

// check compares every settled home timeline and some of the other lists with the model, and returns the home timelines.
func (r *modelRun) check(t *testing.T) (map[string][]string, error) {
	r.settle(t)
	random, all := rand.New(rand.NewPCG(uint64(r.step), 2)), map[string][]string{}
	for _, reader := range r.users {
		var follows int64
		for key, state := range r.facts.Relations {
			if key.Kind == domain.Follows && key.User == reader && state.Active() {
				follows++
			}
		}
		user, err := r.node.Client.GetUser(r.ctx, &pb.GetUserRequest{User: reader})
		if err != nil || user.FollowsCount != follows {
			return nil, fmt.Errorf("%s follows %d, but is %v (%w)", reader, follows, user, err)
		}
		others := r.otherLists(random, []string{reader, reader, reader, model.Stranger}[random.IntN(4)], reader)
		for _, list := range []modelList{
			r.home(reader, randomView(random), true), others[random.IntN(len(others))], others[random.IntN(len(others))],
		} {
			if err := r.compare(random, list); err != nil {
				return nil, fmt.Errorf("step %d: %s with %+v: %w", r.step, list.name, list.view, err)
			}
		}
		keep, err := r.compareSampled(t, random, reader, follows)
		if err != nil {
			return nil, fmt.Errorf("step %d: the home timeline of %s at %v: %w", r.step, reader, keep, err)
		}
		var shown []domain.PostKey
		for _, item := range r.facts.Timeline(reader, model.View{Keep: keep}) {
			all[reader], shown = append(all[reader], modelLine(item)), append(shown, item.Post.PostKey)
		}
		found, err := r.node.Client.Admin.Verify(r.ctx, &pb.VerifyRequest{User: reader, Depth: 1 + random.Int32N(40)})
		if err != nil || len(found.Missing)+len(found.Extra)+len(found.Misordered) > 0 {
			return nil, fmt.Errorf("step %d: verify finds %v for %s (%w)", r.step, found, reader, err)
		}
		key := r.keys[random.IntN(len(r.keys))]
		why, err := r.node.Client.ExplainTimeline(r.ctx, &pb.ExplainTimelineRequest{User: reader, Author: key.Author, Id: key.ID})
		if err != nil || (why.Outcome == pb.Explanation_SHOWN) != slices.Contains(shown, key) || why.Outcome == pb.Explanation_PENDING {
			return nil, fmt.Errorf("step %d: %v is explained to %s as %v (%w)", r.step, key, reader, why, err)
		}
	}
	return all, nil
}

// playModel runs one operation list, checking as it goes. It ends with posts under steady counts, and returns the
// timelines then, which no setting may change.
func playModel(t *testing.T, node *servertest.Node, seed uint64) (*modelRun, map[string][]string, error) {
	r := newModelRun(t.Context(), node, seed)
	for r.step < 280 {
		err := r.play()
		switch {
		case err != nil:
		case r.step == 200:
			err = r.erase()
		case r.step%35 == 0:
			_, err = r.check(t)
		case r.step%4 == 0:
			node.Refresh(t) // whatever has drained so far
		}
		if err != nil {
			return r, nil, fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	node.Converge(t)
	if _, err := node.Client.Admin.Rebuild(r.ctx, &pb.RebuildRequest{Users: r.users}); err != nil {
		return r, nil, err
	}
	node.Converge(t)
	for r.step++; r.step < 320; r.step++ {
		if err := r.post(false); err != nil {
			return r, nil, err
		}
	}
	timelines, err := r.check(t)
	return r, timelines, err
}

// rebuiltFrom imports a run's exported facts into a new server, where every timeline has to be rebuilt.
func rebuiltFrom(t *testing.T, r *modelRun) (map[string][]string, error) {
	fresh := servertest.Embedded(t, tinySettings(0))
	for request, first := new(pb.ExportRequest), true; first || request.PageToken != ""; first = false {
		page, err := r.node.Client.Admin.Export(r.ctx, request)
		if err != nil {
			return nil, err
		}
		if _, err := fresh.Client.Admin.ImportEvents(r.ctx, &pb.EventBatch{Events: page.Events}); err != nil {
			return nil, err
		}
		request.PageToken = page.NextPageToken
	}
	r.node = fresh
	return r.check(t)
}

func sameAsPushed(t *testing.T, seed uint64, others map[string]*servertest.Node) {
	r, pushed, err := playModel(t, servertest.Embedded(t, tinySettings(0)), seed)
	if err != nil {
		t.Fatalf("pushed: %v", err)
	}
	for name, node := range others {
		var timelines map[string][]string
		if r, timelines, err = playModel(t, node, seed); err != nil || !reflect.DeepEqual(timelines, pushed) {
			t.Fatalf("%s: %v\n%q\npushed:\n%q", name, err, timelines, pushed)
		}
	}
	if rebuilt, err := rebuiltFrom(t, r); err != nil || !reflect.DeepEqual(rebuilt, pushed) {
		t.Fatalf("rebuilt: %v\n%q\npushed:\n%q", err, rebuilt, pushed)
	}
}

func TestPushedPulledAndRebuiltTimelinesEqualTheModel(t *testing.T) {
	t.Parallel()
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("embedded seed ", seed), func(t *testing.T) {
			t.Parallel()
			sameAsPushed(t, seed, map[string]*servertest.Node{
				"pulled": servertest.Embedded(t, tinySettings(1)), "mixed": servertest.Embedded(t, tinySettings(4)),
			})
		})
	}
	for seed := uint64(100); seed < 100+*modelClusterSeeds; seed++ {
		t.Run(fmt.Sprint("cluster seed ", seed), func(t *testing.T) {
			t.Parallel()
			sameAsPushed(t, seed, map[string]*servertest.Node{"mixed": servertest.Cluster(t, tinySettings(4))})
		})
	}
}

// buggy is a real store with one planted bug.
type buggy struct {
	store.Store
	bug        string
	firstFeeds *sync.Map
}

func (b buggy) Append(ctx context.Context, batch store.Batch) error {
	if b.bug == "the last follower of a batch is skipped" && len(batch.Rows) > 2 {
		batch.Rows = batch.Rows[:len(batch.Rows)-1]
	}
	return b.Store.Append(ctx, batch)
}

func (b buggy) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	w, err := b.Store.Window(ctx, reader, span, limit)
	switch b.bug {
	case "the horizon is ignored":
		w.Horizon = 0
	case "drops go unrecorded":
		w.Sampling = domain.Sampling{}
	case "history outdates no window":
		w.Built = w.Stale
	}
	return w, err
}

func (b buggy) Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error) {
	relationships, err := b.Store.Relationships(ctx, user, others)
	for i := range relationships {
		if b.bug == "a block hides one way only" {
			relationships[i].BlockedBy = domain.RelationState{}
		}
	}
	return relationships, err
}

func (b buggy) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	if b.bug == "favorites are sampled" && list.Kind == domain.Favorites {
		return nil, nil
	}
	return b.Store.Members(ctx, list, part, after, limit)
}

func (b buggy) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	feeds, err := b.Store.Feeds(ctx, authors, span, limit)
	if b.bug == "a pulled author's later posts go unannounced" && span == domain.Since(0) {
		pulled, _ := b.Pulled(ctx)
		for i := range feeds {
			if slices.Contains(pulled, authors[i]) {
				first, _ := b.firstFeeds.LoadOrStore(authors[i], feeds[i])
				feeds[i] = first.([]domain.FeedEntry)
			}
		}
	}
	return feeds, err
}

func (b buggy) Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error) {
	entries, err := b.Store.Entries(ctx, feeds, span, limit)
	for i := range entries {
		if b.bug == "a second reply is not indexed" && feeds[i].Kind == domain.RepliesFeed {
			entries[i] = entries[i][:min(len(entries[i]), 1)]
		}
		if b.bug == "a topic's posts of one time count as one" && feeds[i].Kind == domain.TopicFeed {
			entries[i] = slices.CompactFunc(entries[i], func(a, b domain.Entry) bool { return a.Time == b.Time })
		}
	}
	return entries, err
}

func (b buggy) PreferencesIn(ctx context.Context, group domain.PreferenceGroup) ([]domain.Preference, error) {
	preferences, err := b.Store.PreferencesIn(ctx, group)
	for i := range preferences {
		preferences[i].Exclusive = preferences[i].Exclusive && b.bug != "no list is exclusive"
	}
	return preferences, err
}

func TestTheModelTestFindsPlantedBugs(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for _, bug := range []string{
		"the last follower of a batch is skipped", "the horizon is ignored", "drops go unrecorded", "history outdates no window",
		"a block hides one way only", "favorites are sampled", "a pulled author's later posts go unannounced",
		"a second reply is not indexed", "a topic's posts of one time count as one", "no list is exclusive",
	} {
		t.Run(bug, func(t *testing.T) {
			t.Parallel()
			node := servertest.Embedded(t, tinySettings(5), func(c *server.Config) {
				c.Tuning.WrapStore = func(s store.Store) store.Store { return buggy{s, bug, new(sync.Map)} }
			})
			for seed := range uint64(20) {
				if _, _, err := playModel(t, node, seed); err != nil {
					t.Logf("found: %.100v", err)
					return
				}
			}
			t.Error("20 operation lists did not find it")
		})
	}
}
