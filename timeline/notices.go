package timeline

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Cached facts live until a notice says that they have changed. A writer stores the fact, announces it in the database, and
// only then acknowledges; if it dies in between, the outbox repeats both. Redis plays no part. A process that falls behind
// the notices trusts a value only for SharedLifetime after it was read.
const (
	// ViewLifetime is how far behind the notices and the watermark a cluster node's read may be without waiting for them.
	ViewLifetime = 300 * time.Millisecond
	viewPatience = 2 * time.Second
	// noticeKeys keeps a notice under the size at which ScyllaDB warns of a cell.
	noticeKeys = 1000
)

// factCache caches posts and accounts. Relations are not cached here: a block holds from its acknowledgement.
type factCache struct {
	posts    *cache[domain.PostKey, *domain.Post]
	accounts *cache[string, domain.Account]
	chains   *otter.Cache[domain.PostKey, domain.PostKey] // see furthest
}

func newFactCache(s Store, bytes uint64, heard func() time.Time) *factCache {
	return &factCache{
		posts: newCache(bytes*4/5, cacheSource[domain.PostKey, *domain.Post]{
			load: s.Posts, heard: heard, size: postBytes, unannounced: func(p *domain.Post) bool { return p == nil },
		}),
		accounts: newCache(bytes/5, cacheSource[string, domain.Account]{
			load: s.Accounts, heard: heard, size: func(id string, _ domain.Account) int { return 330 + 2*len(id) },
		}),
		chains: otter.Must(&otter.Options[domain.PostKey, domain.PostKey]{MaximumSize: 100_000}),
	}
}

func postBytes(key domain.PostKey, p *domain.Post) int {
	n := 260 + len(key.Author) + len(key.ID)
	if p == nil {
		return n
	}
	for _, ref := range [...]*domain.PostKey{&p.PostKey, p.ReplyTo, p.RepostOf, p.QuoteOf} {
		if ref != nil {
			n += 48 + len(ref.Author) + len(ref.ID)
		}
	}
	return n + 200 + (len(p.Text)+len(p.Attributes))*9/8 // the allocator rounds sizes up
}

// follower keeps a process up with the others: the watermark, and then the notices, read in that order, so that every
// pulled post up to the watermark has been heard of.
type follower struct {
	refresher *parallel.Refresher
	place     store.LogPlace
	watermark atomic.Int64
	expired   atomic.Pointer[time.Time] // what was read before this is not reused
}

// Run follows the notices until ctx ends.
func (s *Service) Run(ctx context.Context) { s.follower.refresher.Run(ctx, time.Minute) }

func (s *Service) follow(ctx context.Context) error {
	watermark, err := s.store.Watermark(ctx)
	if err != nil {
		return err
	}
	place, err := s.store.Follow(ctx, store.CacheTopic, s.follower.place, s.hear)
	if err != nil {
		return err
	}
	if place.Gap {
		authors, err := s.store.Pulled(ctx)
		if err != nil {
			return err
		}
		s.pulled.add(authors)
		s.cache.posts.forgetAll()
		s.cache.accounts.forgetAll()
		s.pulled.recent.forgetAll()
	}
	s.follower.place = place
	s.follower.watermark.Store(int64(watermark))
	return nil
}

// view is what a read knows before it reads any entry.
type view struct {
	watermark domain.Micros
	stale     bool // it could not be brought up to date
}

func (s *Service) view(ctx context.Context) view {
	f := &s.follower
	if !s.shared { // the pulled authors need loading once, and every later change is heard as it is made
		loaded := f.refresher.Await(ctx, time.Time{}, time.Time{}, viewPatience)
		watermark, err := s.store.Watermark(ctx)
		return view{watermark, !loaded || err != nil}
	}
	now := time.Now()
	needed := now.Add(-ViewLifetime)
	if expired := f.expired.Load(); expired != nil && expired.After(needed) {
		needed = *expired
	}
	fresh := f.refresher.Await(ctx, needed, now.Add(-ViewLifetime*3/4), viewPatience)
	return view{domain.Micros(f.watermark.Load()), !fresh}
}

// CatchUp makes this process's next read see every notice that has been announced so far.
func (s *Service) CatchUp() { s.follower.expired.Store(new(time.Now())) }

func (s *Service) hear(notice domain.Notice) {
	for _, key := range notice.Posts {
		s.cache.posts.forget(key)
	}
	for _, id := range notice.Accounts {
		s.cache.accounts.forget(id)
	}
	s.pulled.add(notice.Pulled)
}

// Created tells this process's caches of a post that was not stored before.
func (s *Service) Created(key domain.PostKey) { s.cache.posts.forget(key) }

// Changed tells every process's caches of facts that have been written, or may have been. Others hear a moment later, so
// it also marks the windows of the posts' authors, who must see their own changes at once on any process.
func (s *Service) Changed(ctx context.Context, notice domain.Notice) error {
	if s.hear(notice); !s.shared {
		return nil
	}
	var parts []domain.Notice
	for keys := range slices.Chunk(notice.Posts, noticeKeys) {
		parts = append(parts, domain.Notice{Posts: keys})
	}
	for ids := range slices.Chunk(notice.Accounts, noticeKeys) {
		parts = append(parts, domain.Notice{Accounts: ids})
	}
	for ids := range slices.Chunk(notice.Pulled, noticeKeys) {
		parts = append(parts, domain.Notice{Pulled: ids})
	}
	for _, part := range parts {
		if err := s.store.Announce(ctx, store.CacheTopic, part); err != nil {
			return fmt.Errorf("announce a change: %w", err)
		}
	}
	authors := make([]string, len(notice.Posts))
	for i, key := range notice.Posts {
		authors[i] = key.Author
	}
	slices.Sort(authors)
	return domain.Wrap("mark an author's timeline", parallel.Each(ctx, 32, slices.Compact(authors), func(ctx context.Context, _ int, author string) error {
		return s.store.MergeHeader(ctx, author, domain.Header{Edited: s.config.Clock.Now()})
	}))
}

// editedLately reports whether a reader may have changed a post too recently for this process to have heard.
func (s *Service) editedLately(header domain.Header) bool {
	return header.Edited != 0 && s.config.Clock.Now().Sub(header.Edited) < SharedLifetime+s.config.Skew
}
