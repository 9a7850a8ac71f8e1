package timeline

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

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
	// entriesEvery is the least time between one worker's notices of new entries.
	entriesEvery = 40 * time.Millisecond
)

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
		s.feeds.forgetAll()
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
	for _, feed := range notice.Feeds {
		s.feeds.forgetSubject(feed)
	}
	for _, author := range notice.Pulled {
		s.feeds.forgetSubject(domain.Feed{Name: author}.Subject())
	}
	s.pulled.add(notice.Pulled)
}

// Stored tells this process's caches of a post that is in its feeds.
func (s *Service) Stored(post *domain.Post) {
	s.hear(domain.Notice{Posts: []domain.PostKey{post.PostKey}, Feeds: appendCachedFeeds(nil, post)})
}

// Entered starts telling every process's caches that posts are in their feeds, and returns what waits for that.
func (s *Service) Entered(ctx context.Context, posts []*domain.Post) (wait func() error) {
	var feeds []domain.Subject
	for _, post := range posts {
		feeds = appendCachedFeeds(feeds, post)
	}
	if !s.shared {
		return func() error { return s.Changed(ctx, domain.Notice{Feeds: feeds}) }
	}
	done := make(chan error, 1)
	go func() { done <- s.entered.Do(ctx, feeds) }()
	return func() error { return <-done }
}

// announceEntries pauses after its notice, so that the next covers all that have gathered meanwhile. The log of notices
// then grows with the number of workers, however busy an author or a topic is.
func (s *Service) announceEntries(ctx context.Context, feeds []domain.Subject) error {
	slices.Sort(feeds)
	err := s.Changed(ctx, domain.Notice{Feeds: slices.Compact(feeds)})
	if err == nil {
		parallel.Sleep(ctx, entriesEvery)
	}
	return err
}

// Changed tells every process's caches and streams of facts that have been written, or may have been.
func (s *Service) Changed(ctx context.Context, notice domain.Notice) error {
	subjects := slices.Clone(notice.Feeds)
	for _, author := range notice.Pulled {
		if subjects = append(subjects, domain.Feed{Name: author}.Subject()); !s.pulled.has(author) {
			subjects = append(subjects, domain.PulledSet())
		}
	}
	authors := make([]string, len(notice.Posts))
	for i, key := range notice.Posts {
		authors[i] = key.Author
	}
	slices.Sort(authors)
	authors = slices.Compact(authors)
	for _, id := range slices.Concat(authors, notice.Accounts) {
		subjects = append(subjects, domain.SubjectOf(domain.AuthorFacts, id))
	}
	if s.hear(notice); s.shared && len(subjects) > 0 {
		if err := s.announce(ctx, notice, authors); err != nil {
			return err
		}
	}
	if s.config.Signal != nil {
		s.config.Signal(subjects...)
	}
	return nil
}

// announce also marks the windows of the posts' authors. Other processes hear a moment later, and an author must see
// their own change at once on any of them.
func (s *Service) announce(ctx context.Context, notice domain.Notice, authors []string) error {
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
	for feeds := range slices.Chunk(notice.Feeds, 10*noticeKeys) {
		parts = append(parts, domain.Notice{Feeds: feeds})
	}
	for _, part := range parts {
		if err := s.store.Announce(ctx, store.CacheTopic, part); err != nil {
			return fmt.Errorf("announce a change: %w", err)
		}
	}
	return domain.Wrap("mark an author's timeline", parallel.Each(ctx, 32, authors, func(ctx context.Context, _ int, author string) error {
		return s.store.MergeHeader(ctx, author, domain.Header{Edited: s.config.Clock.Now()})
	}))
}

// editedLately reports whether a reader may have changed a post too recently for this process to have heard.
func (s *Service) editedLately(header domain.Header) bool {
	return header.Edited != 0 && s.config.Clock.Now().Sub(header.Edited) < SharedLifetime+s.config.Skew
}
