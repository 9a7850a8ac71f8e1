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
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/store/redisstate"
	"github.com/fanline/fanline/internal/testing/testenv"
)

type world struct {
	testing.TB
	store   *pebblestore.Store
	version int64
}

func newWorld(t testing.TB) *world {
	s, err := pebblestore.Open(t.TempDir(), pebblestore.Options{TimelineLength: 1, CacheBytes: 1 << 20, Clock: domain.NewClock(time.Now), Log: slog.Default()})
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
func (w *world) befriend(n int) (keys []domain.RelationKey) {
	w.version++
	var relations []domain.Relation
	for i := range 16 {
		for _, key := range []domain.RelationKey{{User: "hub", Target: fmt.Sprint(i)}, {User: fmt.Sprint(i), Target: "hub"}} {
			key.Kind = domain.Follows
			state := domain.NewRelationState(domain.Follows, domain.Stamp{Version: w.version}, i < n, false, false)
			keys, relations = append(keys, key), append(relations, domain.Relation{RelationKey: key, RelationState: state})
		}
	}
	_, err := w.store.PutRelations(w.Context(), relations)
	w.ok(err)
	return keys
}

func (w *world) expect(c *followcache.Cache, follows, followers int64) {
	w.Helper()
	if s := c.Snapshot(); s.Follows("hub") != follows || s.Followers("hub") != followers || s.Follows("0") != 0 {
		w.Fatalf("hub follows %d and has %d followers, want %d and %d", s.Follows("hub"), s.Followers("hub"), follows, followers)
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
		w.expect(c, 8, 8)
		w.ok(c.Recount(t.Context(), w.befriend(16)))
		w.expect(c, 8, 8)
		w.ok(c.Refresh(t.Context()))
		w.expect(c, 16, 16)

		w.ok(c.Recount(t.Context(), w.befriend(2)))
		for _, most := range []int64{16, 16, 0} {
			w.ok(c.Refresh(t.Context()))
			w.expect(c, 0, 0)
			if got, _ := c.Snapshot().MostFollows("hub"); got != most {
				t.Fatalf("the highest recent count is %v, want %v", got, most)
			}
		}
		w.expect(w.cache(board, 1), 2, 0) // a lower limit needs counts that the board did not hold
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
		w.expect(c, 8, 8)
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
	w.expect(c, 8, 8)
}

func TestTheKeepDecisionAllocatesNothing(t *testing.T) {
	w := newWorld(t)
	w.befriend(8)
	c, post := w.cache(followcache.NewLocalBoard(), 4), domain.PostKey{Author: "author", ID: "post"}
	if n := testing.AllocsPerRun(100, func() { sampling.Keeps("hub", post, sampling.KeepProbability(4, c.Snapshot().Follows("hub"))) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func TestALostWriteIsNoticedByARedisThatRefusesInfo(t *testing.T) {
	admin, _, _ := redisBoard(t)
	user, prefix := rand.Text(), "test:"+rand.Text()+":"
	w := newWorld(t)
	w.ok(admin.Do(t.Context(), "ACL", "SETUSER", user, "on", ">"+user, "~"+prefix+"*", "+@all", "-info").Err())
	options := *admin.Options()
	options.Username, options.Password = user, user
	client := redis.NewClient(&options)
	t.Cleanup(func() {
		_, _, _ = client.Close(), admin.Do(context.Background(), "ACL", "DELUSER", user), redisstate.Drop(context.Background(), admin, prefix)
	})
	w.befriend(8)
	c := w.cache(redisstate.NewCounts(client, prefix), 4)
	dumps := map[string]string{}
	for _, key := range admin.Keys(t.Context(), prefix+"*").Val() {
		dumps[key] = admin.Dump(t.Context(), key).Val()
	}
	w.ok(c.Recount(t.Context(), w.befriend(16)))
	for key, dump := range dumps {
		w.ok(admin.RestoreReplace(t.Context(), key, 0, dump).Err())
	}
	w.ok(c.Refresh(t.Context()))
	if w.expect(c, 16, 16); len(dumps) != 3 {
		t.Fatalf("the board had %d keys", len(dumps))
	}
}
