package followcache_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/redisstate"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/testenv"
)

type world struct {
	testing.TB
	store   *pebblestore.Store
	version int64
}

func newWorld(t testing.TB) *world {
	s, err := pebblestore.Open(t.TempDir(), pebblestore.Options{TimelineLength: 1, CacheBytes: 1 << 20, Clock: feed.NewClock(time.Now), Log: slog.Default()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return &world{TB: t, store: s}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) cache(board followcache.Board, limit int64) *followcache.Cache {
	config := followcache.Config{FollowLimit: limit, LargeFrom: 3, Refresh: time.Hour, Shared: true, Log: slog.New(slog.DiscardHandler)}
	c, err := followcache.New(w.Context(), config, w.store, board)
	w.ok(err)
	return c
}

// befriend makes "hub" follow, and be followed by, the first n of 16 accounts.
func (w *world) befriend(n int) (keys []feed.RelationKey) {
	w.version++
	var relations []feed.Relation
	for i := range 16 {
		for _, key := range []feed.RelationKey{{User: "hub", Target: fmt.Sprint(i)}, {User: fmt.Sprint(i), Target: "hub"}} {
			key.Kind = feed.Follows
			link := feed.NewLink(feed.Follows, feed.Stamp{Version: w.version}, i < n, false, false)
			keys, relations = append(keys, key), append(relations, feed.Relation{RelationKey: key, Link: link})
		}
	}
	_, err := w.store.PutRelations(w.Context(), relations)
	w.ok(err)
	return keys
}

func (w *world) expect(c *followcache.Cache, keep float64, followers int64) {
	w.Helper()
	if s := c.Snapshot(); s.Keep("hub") != keep || s.Followers("hub") != followers || s.Keep("0") != 1 {
		w.Fatalf("hub keeps %v and has %d followers, want %v and %d", s.Keep("hub"), s.Followers("hub"), keep, followers)
	}
}

func redisBoard(t *testing.T) (*redis.Client, string, followcache.Board) {
	options, err := redis.ParseURL(testenv.Redis(t))
	if err != nil {
		t.Fatal(err)
	}
	client, prefix := redis.NewClient(options), "test:"+rand.Text()+":"
	t.Cleanup(func() { _, _ = redisstate.Drop(context.Background(), client, prefix), client.Close() })
	return client, prefix + "{counts}:", redisstate.NewCounts(client, prefix)
}

func TestSnapshotsFollowTheStoredTotalsOneRefreshBehind(t *testing.T) {
	test := func(t *testing.T, board followcache.Board) {
		w := newWorld(t)
		w.befriend(8)
		c := w.cache(board, 4)
		w.expect(c, 0.5, 8)
		w.ok(c.Recount(t.Context(), w.befriend(16)))
		w.expect(c, 0.5, 8)
		w.ok(c.Refresh(t.Context()))
		w.expect(c, 0.25, 16)

		w.ok(c.Recount(t.Context(), w.befriend(2)))
		for _, settled := range []float64{0.25, 0.25, 1} {
			w.ok(c.Refresh(t.Context()))
			w.expect(c, 1, 0)
			if got := c.Snapshot().SettledKeep("hub"); got != settled {
				t.Fatalf("the settled probability is %v, want %v", got, settled)
			}
		}
		w.expect(w.cache(board, 1), 0.5, 0) // a lower limit needs counts that the board did not hold
	}
	t.Run("embedded", func(t *testing.T) { test(t, followcache.NewLocalBoard()) })
	t.Run("redis", func(t *testing.T) {
		_, _, board := redisBoard(t)
		test(t, board)
	})
}

func TestRedisThatLostDataIsRefilled(t *testing.T) {
	client, tag, board := redisBoard(t)
	w := newWorld(t)
	w.befriend(8)
	c := w.cache(board, 4)
	for name, damage := range map[string]func() error{
		"emptied":       func() error { return client.Del(t.Context(), tag+"follows", tag+"followers", tag+"state").Err() },
		"a set evicted": func() error { return client.Del(t.Context(), tag+"follows").Err() },
		"restored from an older dump by another run": func() error {
			client.ZAdd(t.Context(), tag+"follows", redis.Z{Member: "hub", Score: 5}, redis.Z{Member: "0", Score: 99})
			client.HIncrBy(t.Context(), tag+"state", "size", 1)
			return client.HSet(t.Context(), tag+"state", "run", "0123").Err()
		},
	} {
		t.Log(name)
		w.ok(damage())
		w.ok(c.Refresh(t.Context()))
		w.expect(c, 0.5, 8)
	}
}

func TestWithoutRedisAProcessStartsAndKeepsItsSnapshot(t *testing.T) {
	client, _, board := redisBoard(t)
	w := newWorld(t)
	w.ok(client.Close())
	w.befriend(8)
	c := w.cache(board, 4)
	if c.Refresh(t.Context()) == nil {
		t.Fatal("a refresh succeeded without Redis")
	}
	w.expect(c, 0.5, 8)
}

func TestTheKeepDecisionAllocatesNothing(t *testing.T) {
	w := newWorld(t)
	w.befriend(8)
	c, post := w.cache(followcache.NewLocalBoard(), 4), feed.PostKey{Author: "author", ID: "post"}
	if n := testing.AllocsPerRun(100, func() { feed.Keeps("hub", post, c.Snapshot().Keep("hub")) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}
