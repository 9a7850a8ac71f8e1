package server_test

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// decorator is what every planted bug starts from: the store that it wraps, and a place to remember things by account.
type decorator struct {
	store.Store
	memory *sync.Map
}

func plant[Bug interface {
	~struct{ decorator }
	store.Store
}](s store.Store) store.Store {
	return Bug{decorator{s, new(sync.Map)}}
}

func readingAPage(ctx context.Context) bool {
	method, _ := grpc.Method(ctx)
	return method == fanlinev1.FanlineService_GetTimeline_FullMethodName
}

// earlyBackfill gives a follow's backfill the feed as it was before the follow was stored.
type earlyBackfill struct{ decorator }

func (b earlyBackfill) PutRelations(ctx context.Context, relations []domain.Relation) ([]domain.RelationState, error) {
	feeds, err := b.Store.Feeds(ctx, []string{relations[0].Target}, domain.Since(0), storyLength+1)
	if err != nil {
		return nil, err
	}
	b.memory.Store(relations[0].Target, feeds)
	return b.Store.PutRelations(ctx, relations)
}

func (b earlyBackfill) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	if len(authors) == 1 {
		if feeds, found := b.memory.LoadAndDelete(authors[0]); found {
			return feeds.([][]domain.FeedEntry), nil
		}
	}
	return b.Store.Feeds(ctx, authors, span, limit)
}

// earlyFanout gives a post's fan-out the followers as they were before the post was stored.
type earlyFanout struct{ decorator }

func (b earlyFanout) UpdatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	list := store.List{User: key.Author, Kind: domain.Followers}
	followers, err := b.Store.Members(ctx, list, store.AllRanges, "", 100)
	if err != nil {
		return err
	}
	b.memory.LoadOrStore(list, followers)
	return b.Store.UpdatePost(ctx, key, update)
}

func (b earlyFanout) Members(ctx context.Context, list store.List, part int, after string, limit int) ([]store.Member, error) {
	if followers, found := b.memory.Load(list); found {
		return followers.([]store.Member), nil
	}
	return b.Store.Members(ctx, list, part, after, limit)
}

// oneSidedBlocks knows a block only from the side of the account that made it.
type oneSidedBlocks struct{ decorator }

func (b oneSidedBlocks) Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error) {
	found, err := b.Store.Relationships(ctx, user, others)
	found = slices.Clone(found)
	for i := range found {
		found[i].BlockedBy = domain.RelationState{}
	}
	return found, err
}

// horizonReadOnce reports, further down a window, the horizon that was read at its top.
type horizonReadOnce struct{ decorator }

func (b horizonReadOnce) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	w, err := b.Store.Window(ctx, reader, span, limit)
	if span == domain.Since(0) {
		b.memory.Store(reader, w.Horizon)
	} else if horizon, found := b.memory.Load(reader); found {
		w.Horizon = horizon.(domain.Micros)
	}
	return w, err
}

// lastHorizonWins reports the horizon that was written last, in place of the highest.
type lastHorizonWins struct{ decorator }

func (b lastHorizonWins) MergeHeader(ctx context.Context, reader string, h domain.Header) error {
	if h.Horizon != 0 {
		b.memory.Store(reader, h.Horizon)
	}
	return b.Store.MergeHeader(ctx, reader, h)
}

func (b lastHorizonWins) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	w, err := b.Store.Window(ctx, reader, span, limit)
	if horizon, found := b.memory.Load(reader); found {
		w.Horizon = horizon.(domain.Micros)
	}
	return w, err
}

// horizonNotStored loses the horizon of a backfill that found more than a window holds.
type horizonNotStored struct{ decorator }

func (b horizonNotStored) MergeHeader(ctx context.Context, reader string, h domain.Header) error {
	h.Horizon = 0
	return b.Store.MergeHeader(ctx, reader, h)
}

// watermarkIsNow lets the watermark pass unfinished changes.
type watermarkIsNow struct{ decorator }

func (watermarkIsNow) Watermark(context.Context) (domain.Micros, error) {
	return domain.MicrosOf(time.Now()), nil
}

// dropsNotReported hides from a page the probability at which its rows were sampled.
type dropsNotReported struct{ decorator }

func (b dropsNotReported) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	w, err := b.Store.Window(ctx, reader, span, limit)
	w.Sampling = domain.Sampling{}
	return w, err
}

// neverDueToRise tells a page that its reader follows too many for a rebuild to be worth it.
type neverDueToRise struct{ decorator }

func (b neverDueToRise) Counts(ctx context.Context, users []string) ([]domain.Count, error) {
	if readingAPage(ctx) {
		return slices.Repeat([]domain.Count{{Follows: math.MaxInt32}}, len(users)), nil
	}
	return b.Store.Counts(ctx, users)
}

// slowWindows holds a page up until a process that refreshes its counts far too often has forgotten the older snapshots,
// which other processes would still be using. Snapshots live in memory, so no decorator can drop them directly.
type slowWindows struct{ decorator }

func (b slowWindows) Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error) {
	time.Sleep(500 * time.Millisecond)
	return b.Store.Window(ctx, reader, span, limit)
}

// timeRetiredAtOnce never looks again at time that it has swept, although a slow clock can still date a record there.
type timeRetiredAtOnce struct{ decorator }

func (b timeRetiredAtOnce) Pending(ctx context.Context, section store.Section, limit int) ([]store.Pending, error) {
	if section != store.Changes {
		return b.Store.Pending(ctx, section, limit)
	}
	kept, _ := b.memory.LoadOrStore("retired", new(atomic.Int64))
	retired, reached := kept.(*atomic.Int64), domain.MicrosOf(time.Now())
	pending, err := b.Store.Pending(ctx, section, limit)
	pending = slices.DeleteFunc(slices.Clone(pending), func(p store.Pending) bool { return int64(p.ID.Time) <= retired.Load() })
	if len(pending) > 0 {
		reached = min(reached, pending[0].ID.Time-1)
	}
	retired.Store(int64(reached))
	return pending, err
}

// finishedWhenSplit finishes a large post's record as soon as its work is split into ranges.
type finishedWhenSplit struct{ decorator }

func (b finishedWhenSplit) SaveCheckpoint(ctx context.Context, id domain.RecordID, part int, at domain.Checkpoint) error {
	record, err := b.Record(ctx, store.Changes, id)
	if err != nil || record == nil {
		return b.Store.SaveCheckpoint(ctx, id, part, at)
	}
	return b.Finish(ctx, store.Changes, record)
}

// requestForgotten keeps no hash of the call that created a post, so a retry is compared with the post's present text.
type requestForgotten struct{ decorator }

func (b requestForgotten) UpdatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	return b.Store.UpdatePost(ctx, key, func(stored *domain.Post) *domain.Post {
		next := update(stored)
		if next != stored {
			next.Request = ""
		}
		return next
	})
}

// randomIDs gives every created post a new id, whatever its idempotency key.
type randomIDs struct{ decorator }

func (b randomIDs) Begin(ctx context.Context, section store.Section, records []*domain.Record) error {
	for _, record := range records {
		for _, change := range record.Changes {
			if change.Create {
				change.Post.ID = rand.Text()
			}
		}
	}
	return b.Store.Begin(ctx, section, records)
}

// blindEdits writes a post without checking that it is still the one that was read.
type blindEdits struct{ decorator }

func (b blindEdits) UpdatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	read, err := b.Posts(ctx, []domain.PostKey{key})
	if err != nil {
		return err
	}
	return b.Store.UpdatePost(ctx, key, func(*domain.Post) *domain.Post { return update(read[0]) })
}

func neverErased(accounts []domain.Account, err error) ([]domain.Account, error) {
	accounts = slices.Clone(accounts)
	for i := range accounts {
		accounts[i].State = domain.Active
	}
	return accounts, err
}

// erasureHiddenFromPages shows an account to a page as if its erasure had not begun.
type erasureHiddenFromPages struct{ decorator }

func (b erasureHiddenFromPages) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	if readingAPage(ctx) {
		return neverErased(b.Store.Accounts(ctx, ids))
	}
	return b.Store.Accounts(ctx, ids)
}

// erasureHiddenFromJobs does the same to everything but pages, once the erasure's own task has been recorded.
type erasureHiddenFromJobs struct{ decorator }

func (b erasureHiddenFromJobs) Begin(ctx context.Context, section store.Section, records []*domain.Record) error {
	if section == store.Tasks {
		b.memory.Store("erasing", true)
	}
	return b.Store.Begin(ctx, section, records)
}

func (b erasureHiddenFromJobs) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	if _, erasing := b.memory.Load("erasing"); erasing && !readingAPage(ctx) {
		return neverErased(b.Store.Accounts(ctx, ids))
	}
	return b.Store.Accounts(ctx, ids)
}
