package sampling_test

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/cqlstore"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/timeline"
)

const (
	followLimit = 4
	length      = 500
)

// stepped is a real store that hands control back to the scheduler before each call that the protocol depends on.
type stepped struct {
	store.Store
	follows *int64 // the reader's count
	bug     string
}

type yieldKey struct{}

func pause(ctx context.Context) {
	if yield, scheduled := ctx.Value(yieldKey{}).(func(struct{}) bool); scheduled {
		yield(struct{}{})
	}
}

func (s stepped) Counts(_ context.Context, users []string) ([]domain.Count, error) {
	return []domain.Count{{User: users[0], Follows: *s.follows}}, nil
}

func (s stepped) ScanCounted(context.Context, domain.Count, []byte) ([]string, []byte, error) {
	return nil, nil, nil
}

func (s stepped) Header(ctx context.Context, reader string) (domain.Header, error) {
	pause(ctx)
	return s.Store.Header(ctx, reader)
}

func (s stepped) MergeHeader(ctx context.Context, reader string, h domain.Header) error {
	pause(ctx)
	if s.bug == "an epoch is whole as soon as it is opened" {
		h.Sampling.Whole = max(h.Sampling.Epochs[0].Number, h.Sampling.Epochs[1].Number)
	}
	return s.Store.MergeHeader(ctx, reader, h)
}

func (s stepped) Fence(ctx context.Context) (int64, error) {
	pause(ctx)
	return s.Store.Fence(ctx)
}

func (s stepped) RaiseFence(ctx context.Context) error {
	if pause(ctx); s.bug == "workers are not told of a rebuild" {
		return nil
	}
	return s.Store.RaiseFence(ctx)
}

func (s stepped) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	pause(ctx)
	return s.Store.Feeds(ctx, authors, span, limit)
}

func (s stepped) Append(ctx context.Context, batch store.Batch) error {
	pause(ctx)
	return s.Store.Append(ctx, batch)
}

// world is one reader, whose count keeps crossing the limit, and three processes with snapshots of their own.
type world struct {
	stepped
	reader    string
	member    store.Member
	posted    int
	delivered []domain.PostKey
}

func (w *world) deliver(ctx context.Context, sampler *sampling.Policy) error {
	w.posted++
	post := &domain.Post{PostKey: domain.PostKey{Author: w.reader + "-author", ID: fmt.Sprint(w.posted)}, SortTime: domain.Micros(w.posted)}
	if err := w.UpdatePost(ctx, post.PostKey, func(*domain.Post) *domain.Post { return post }); err != nil {
		return err
	}
	keeping, _, err := sampler.Sample(ctx, post.FeedEntry(), []store.Member{w.member})
	if err == nil && len(keeping) > 0 {
		err = store.AppendPost(ctx, w, w.reader, post)
	}
	w.delivered = append(w.delivered, post.PostKey)
	return err
}

// read fails if a page lacks a post that was delivered before it began, and that its probability keeps.
func (w *world) read(ctx context.Context, timelines *timeline.Service) error {
	owed := slices.Clone(w.delivered)
	page, err := timelines.Home(ctx, w.reader, timeline.Query{Size: length})
	for _, key := range owed {
		shown := slices.ContainsFunc(page.Items, func(item timeline.Item) bool { return item.Post.PostKey == key })
		if err == nil && !shown && sampling.Keeps(w.reader, key, page.Keep) {
			return fmt.Errorf("a page at probability %v lacks post %s", page.Keep, key.ID)
		}
	}
	return err
}

// play runs one seeded interleaving, and returns the first untruth.
func play(t *testing.T, real store.Store, seed uint64, bug string) (failure error) {
	ctx, random, board := t.Context(), rand.New(rand.NewPCG(seed, 0)), followcache.NewLocalBoard()
	w := &world{stepped: stepped{real, new(int64), bug}, reader: fmt.Sprint(bug, seed)}
	w.member = store.Member{ID: w.reader, RelationState: domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false)}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := w.PutRelations(ctx, []domain.Relation{{RelationKey: domain.RelationKey{Kind: domain.Follows, User: w.reader, Target: w.reader + "-author"}, RelationState: w.member.RelationState}})
	must(err)
	var actors []func() (struct{}, bool)
	actor := func(act func(context.Context) error) func() {
		step, stop := iter.Pull(func(yield func(struct{}) bool) {
			for failure == nil && yield(struct{}{}) {
				if err := act(context.WithValue(ctx, yieldKey{}, yield)); err != nil {
					failure = err
				}
			}
		})
		actors = append(actors, step)
		return stop
	}
	var caches []*followcache.Cache
	var following sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	defer following.Wait()
	defer stop()
	for range 3 {
		counts, err := followcache.New(ctx, followcache.Config{FollowLimit: followLimit, LargeFrom: 1000, Log: slog.Default()}, w, board)
		must(err)
		caches = append(caches, counts)
		sampler := sampling.New(followLimit, counts, w)
		clock := domain.NewClock(time.Now)
		timelines := timeline.New(timeline.Config{
			Length: length, MaxGathers: 9, GatherFollows: 99, CacheBytes: 1 << 20, Counts: counts, Sampling: sampler,
			Activity: activity.New(activity.Config{Clock: clock}, real), Clock: clock, Stats: stats.New(""), Log: slog.Default(),
		}, w.stepped)
		following.Go(func() { timelines.Run(ctx) })
		defer actor(func(ctx context.Context) error { return w.deliver(ctx, sampler) })()
		defer actor(func(ctx context.Context) error { return w.read(ctx, timelines) })()
	}
	for step := 0; step < 600 && failure == nil; step++ {
		switch roll := random.IntN(100); {
		case roll < 3:
			*w.follows = followLimit << random.IntN(3)
			must(board.Put(ctx, []domain.Count{{User: w.reader, Follows: *w.follows}}))
		case roll < 25: // the first process refreshes most often, and the last seldom
			must(caches[min(random.IntN(3), random.IntN(3), random.IntN(3))].Refresh(ctx))
		default:
			actors[random.IntN(len(actors))]()
		}
	}
	return failure
}

func embedded(t *testing.T) store.Store {
	s, err := pebblestore.Open(t.TempDir(), pebblestore.Options{TimelineLength: length, CacheBytes: 1 << 20, Clock: domain.NewClock(time.Now), Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAStatedProbabilityIsTrueUnderAnyInterleaving(t *testing.T) {
	t.Parallel()
	playAll := func(t *testing.T, s store.Store, seeds uint64) {
		for seed := range seeds {
			if err := play(t, s, seed, ""); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
	t.Run("embedded", func(t *testing.T) { playAll(t, embedded(t), 15) })
	t.Run("cluster", func(t *testing.T) {
		s, err := cqlstore.Open(t.Context(), cqlstore.Options{Connection: servertest.Keyspace(t).Database, TimelineLength: length, Clock: domain.NewClock(time.Now)})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		playAll(t, s, 2)
	})
}

func TestTheInterleavingsFindPlantedBugs(t *testing.T) {
	t.Parallel()
	s := embedded(t)
	for _, bug := range []string{"workers are not told of a rebuild", "an epoch is whole as soon as it is opened"} {
		found := false
		for seed := uint64(0); seed < 15 && !found; seed++ {
			found = play(t, s, seed, bug) != nil
		}
		if !found {
			t.Errorf("no interleaving shows that %s", bug)
		}
	}
}
