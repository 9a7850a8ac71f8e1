package timeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/store/pebblestore"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/timeline"
)

const (
	reader        = "reader"
	length        = 5
	gatherFollows = 4
)

// rig is the read side of a cluster's process, on a real store and a fake clock. A test plays the write side itself, and
// writes timelines as post ids with spaces between them.
type rig struct {
	*testing.T
	*timeline.Service
	store *sharedStore
	clock *domain.Clock
	tasks []domain.Task
}

func withTimelines(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		clock, log := domain.NewClock(time.Now), slog.New(slog.DiscardHandler)
		s, err := pebblestore.Open("", pebblestore.Options{FS: vfs.NewMem(), TimelineLength: length, CacheBytes: 1 << 20, Clock: clock, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		r := &rig{T: t, store: &sharedStore{Store: s}, clock: clock}
		counts, err := followcache.New(t.Context(), followcache.Config{LargeFrom: 1000, Log: log}, s, followcache.NewLocalBoard())
		r.must(err)
		r.Service = timeline.New(timeline.Config{
			Length: length, MaxGathers: 4, GatherFollows: gatherFollows, CacheBytes: 1 << 20,
			Activity: activity.New(activity.Config{Clock: clock}, s), Clock: clock,
			Counts: counts, Sampling: sampling.New(0, counts, s), Stats: stats.New("test"), Log: log,
			Submit: func(_ context.Context, task domain.Task) error { r.tasks = append(r.tasks, task); return nil },
		}, r.store)
		go r.Service.Run(t.Context())
		r.finishAll()
		test(r)
	})
}

// sharedStore says that other processes write to it, and has a watermark that the test moves.
type sharedStore struct {
	store.Store
	mu           sync.Mutex
	watermark    atomic.Int64
	accountsDown bool
	notices      []domain.Notice
}

func (s *sharedStore) Info() store.Info {
	info := s.Store.Info()
	info.Shared = true
	return info
}

func (s *sharedStore) Watermark(context.Context) (domain.Micros, error) {
	return domain.Micros(s.watermark.Load()), nil
}

func (s *sharedStore) Announce(_ context.Context, _ store.Topic, notice domain.Notice) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notices = append(s.notices, notice)
	return nil
}

func (s *sharedStore) Follow(ctx context.Context, topic store.Topic, from store.LogPlace, hear func(domain.Notice)) (store.LogPlace, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.notices) > 0; s.notices = s.notices[1:] {
		hear(s.notices[0])
	}
	return s.Store.Follow(ctx, topic, from, hear)
}

func (s *sharedStore) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	if s.accountsDown {
		return nil, errors.New("no replica answers")
	}
	return s.Store.Accounts(ctx, ids)
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// finishAll moves the watermark past every post so far, and lets the promised 2 s pass.
func (r *rig) finishAll() {
	r.store.watermark.Store(int64(r.clock.Now()))
	time.Sleep(2 * time.Second)
}

func (r *rig) relate(user string, kind domain.Kind, target string, active bool) domain.Relation {
	relation := domain.Relation{
		RelationKey:   domain.RelationKey{Kind: kind, User: user, Target: target},
		RelationState: domain.NewRelationState(kind, domain.Stamp{UpdatedAt: r.clock.Now()}, active, false, false),
	}
	_, err := r.store.PutRelations(r.Context(), []domain.Relation{relation})
	r.must(err)
	return relation
}

func (r *rig) follow(authors ...string) {
	for _, author := range authors {
		r.must(r.Backfill(r.Context(), r.relate(reader, domain.Follows, author, true)))
	}
}

// write stores a post in its author's feed, and delivers it to nobody.
func (r *rig) write(author, id string, options ...func(*domain.Post)) *domain.Post {
	p := &domain.Post{PostKey: domain.PostKey{Author: author, ID: id}}
	for _, option := range options {
		option(p)
	}
	p, _ = domain.MergePost(nil, domain.Change{Post: p}, domain.RecordID{Time: r.clock.Now()})
	r.must(r.store.UpdatePost(r.Context(), p.PostKey, func(*domain.Post) *domain.Post { return p }))
	return p
}

func (r *rig) deliver(p *domain.Post) { r.must(store.AppendPost(r.Context(), r.store, reader, p)) }

func (r *rig) push(author, id string, options ...func(*domain.Post)) *domain.Post {
	p := r.write(author, id, options...)
	r.deliver(p)
	return p
}

func (r *rig) pull(author, id string) {
	r.write(author, id)
	r.must(r.store.MarkPulled(r.Context(), author))
	r.announce(domain.Notice{Pulled: []string{author}})
}

func (r *rig) editPost(p *domain.Post, edit func(*domain.Post)) {
	next := *p
	edit(&next)
	r.must(r.store.UpdatePost(r.Context(), p.PostKey, func(*domain.Post) *domain.Post { return &next }))
	r.announce(domain.Notice{Posts: []domain.PostKey{p.PostKey}})
}

func (r *rig) putAccount(account domain.Account) {
	r.must(r.store.UpdateAccount(r.Context(), account.ID, func(domain.Account) domain.Account { return account }))
	r.announce(domain.Notice{Accounts: []string{account.ID}})
}

// announce does so as another process would.
func (r *rig) announce(notice domain.Notice) {
	r.must(r.store.Announce(r.Context(), store.CacheTopic, notice))
}

func (r *rig) page(size int, token string) timeline.Page {
	r.Helper()
	page, err := r.Home(r.Context(), reader, timeline.Query{Size: size, Token: token})
	r.must(err)
	return page
}

// wantFrom reads from a token to the end, checks what it was shown, and returns the token of the next refresh.
func (r *rig) wantFrom(token string, size int, want string) (newer string) {
	r.Helper()
	pages := []timeline.Page{r.page(size, token)}
	for last := pages[0]; last.Next != "" && len(pages) < 100; pages = append(pages, last) {
		last = r.page(size, last.Next)
	}
	if got := shownIn(pages...); got != want {
		r.Fatalf("in pages of %d:\n got %q\nwant %q", size, got, want)
	}
	return pages[len(pages)-1].Newer
}

func (r *rig) want(ids string) (newer string) { r.Helper(); return r.wantFrom("", 50, ids) }

func shownIn(pages ...timeline.Page) string {
	var ids []string
	for _, page := range pages {
		for _, item := range page.Items {
			ids = append(ids, item.Post.ID)
		}
	}
	return strings.Join(ids, " ")
}

// countdown returns the timeline p<from> down to p1.
func countdown(from int) string {
	var ids []string
	for n := from; n > 0; n-- {
		ids = append(ids, fmt.Sprint("p", n))
	}
	return strings.Join(ids, " ")
}
