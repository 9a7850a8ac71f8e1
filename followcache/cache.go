// Package followcache keeps two counts in every process's memory: the follow counts of heavy followers, which decide
// sampling, and the follower counts of large accounts, which decide a post's strategy.
//
// The stored totals are the truth. Workers publish them as absolute values to a Board, which in a cluster is two Redis
// sorted sets, and each process swaps in a snapshot of the board at every refresh. A look-up takes no lock, allocates
// nothing and never reaches the database.
package followcache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Floors are the smallest counts that a board holds.
type Floors struct{ Follows, Followers int64 }

// covers reports whether a board with these floors holds all that one with need would.
func (f Floors) covers(need Floors) bool {
	return f.Follows <= need.Follows && f.Followers <= need.Followers
}

// Sets is a board's content.
type Sets struct {
	Follows, Followers map[string]int64
	Floors             Floors
	// Whole says that the board was filled from the stored totals and has lost nothing since.
	Whole bool
}

// Board is where processes share the counts.
type Board interface {
	Load(ctx context.Context) (Sets, error)
	// Put stores each count that reaches the board's floor and removes the others. It is safe to repeat.
	Put(ctx context.Context, counts []domain.Count) error
	// Fill lowers the floors to at most these, runs fill, and then marks the board whole, unless it lost data meanwhile.
	Fill(ctx context.Context, floors Floors, fill func() error) error
}

// Config configures a Cache.
type Config struct {
	FollowLimit int64 // 0 is lossless
	LargeFrom   int64 // the smallest follower count that changes a strategy
	Refresh     time.Duration
	// Shared says that other processes publish to the board too.
	Shared bool
	Log    *slog.Logger
}

// Totals is the stored counts.
type Totals interface {
	store.CountScanner
	Counts(ctx context.Context, users []string) ([]domain.Count, error)
	Recount(ctx context.Context, follows []domain.RelationKey, atLeast int64) ([]string, error)
}

// Cache holds the current snapshot.
type Cache struct {
	config  Config
	totals  Totals
	board   Board
	current atomic.Pointer[Snapshot]
	loading sync.Mutex
	floors  Floors
}

// New returns a cache with its first snapshot. If the board is out of reach that comes from the stored totals, so a
// process can start while Redis is down.
func New(ctx context.Context, config Config, totals Totals, board Board) (*Cache, error) {
	c := &Cache{config: config, totals: totals, board: board, floors: Floors{config.FollowLimit + 1, config.LargeFrom}}
	if config.FollowLimit == 0 {
		c.floors.Follows = 1 << 40
	}
	err := c.Refresh(ctx)
	if err == nil {
		return c, nil
	}
	config.Log.Warn("loading the counts from the database instead of their cache", "error", err)
	sets, err := c.refill(ctx, NewLocalBoard(), Sets{})
	if err != nil {
		return nil, fmt.Errorf("load the counts: %w", err)
	}
	c.swap(sets)
	return c, nil
}

// Snapshot returns the current counts.
func (c *Cache) Snapshot() *Snapshot { return c.current.Load() }

// Run refreshes the snapshot until ctx ends. After a failure the last snapshot serves on, and grows old.
func (c *Cache) Run(ctx context.Context) {
	for wait := c.config.Refresh; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = c.config.Refresh
		if err := c.Refresh(ctx); err != nil && ctx.Err() == nil {
			c.config.Log.Warn("the cached counts were not refreshed", "error", err, "age", c.Snapshot().Age().Round(time.Second))
			wait = min(wait, 5*time.Second)
		}
	}
}

// Refresh swaps in a new snapshot. A board that is not whole is refilled first: an emptied Redis must never read as
// "nobody is heavy".
func (c *Cache) Refresh(ctx context.Context) error {
	c.loading.Lock()
	defer c.loading.Unlock()
	sets, err := c.board.Load(ctx)
	if err == nil && (!sets.Whole || !sets.Floors.covers(c.floors)) {
		sets, err = c.refill(ctx, c.board, sets)
	}
	if err != nil {
		return err
	}
	c.swap(sets)
	return nil
}

func (c *Cache) swap(sets Sets) {
	next := &Snapshot{follows: sets.Follows, followers: sets.Followers, loaded: time.Now()}
	if last := c.current.Load(); last != nil {
		next.earlier = append([]map[string]int64{last.follows}, last.earlier[:min(len(last.earlier), snapshotsInUse-1)]...)
	}
	c.current.Store(next)
}

// refill publishes every stored total that belongs on the board, and corrects those that it had.
func (c *Cache) refill(ctx context.Context, board Board, had Sets) (Sets, error) {
	err := board.Fill(ctx, c.floors, func() error {
		lowered, err := board.Load(ctx)
		if err != nil {
			return err
		}
		var users []string
		for _, set := range []map[string]int64{had.Follows, had.Followers} {
			for user := range set {
				users = append(users, user)
			}
		}
		atLeast := domain.Count{Follows: lowered.Floors.Follows, Followers: lowered.Floors.Followers}
		for cursor, more := []byte(nil), true; more; more = len(cursor) > 0 {
			var page []string
			if page, cursor, err = c.totals.ScanCounted(ctx, atLeast, cursor); err != nil {
				return err
			}
			users = append(users, page...)
		}
		return c.publish(ctx, board, users)
	})
	if err != nil {
		return Sets{}, fmt.Errorf("refill the cached counts: %w", err)
	}
	sets, err := board.Load(ctx)
	if err == nil && !sets.Whole {
		err = errors.New("the cached counts were lost while they were being refilled")
	}
	return sets, err
}
