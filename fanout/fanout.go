// Package fanout is the outbox's handler of posts: it stores a post, and turns it into rows in its followers' timelines.
//
// Fan-out leaves out idle readers, applies sampling, and has no other filter.
// What must not be shown is decided when a page is read, so a delete, block
// or unfollow cannot race with a delivery.
package fanout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

// Store is what fan-out needs of a database.
type Store interface {
	store.ListReader
	store.Appender
	Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	UpdatePost(ctx context.Context, key domain.PostKey, update func(stored *domain.Post) *domain.Post) error
	CreatePost(ctx context.Context, key domain.PostKey, update func(stored *domain.Post) *domain.Post) error
	PurgePosts(ctx context.Context, entries []domain.Entry) error
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
	MarkPulled(ctx context.Context, author string) error
	Outdate(ctx context.Context, readers []string) error
}

// Config configures a Fanout.
type Config struct {
	PullThreshold int64
	// Writers is how many batches a lane has in flight, and BatchRows how many rows one carries at most.
	Writers, BatchRows int
	GiveWay            GiveWay
	// Changed tells every process's caches of posts that have been written, or may have been.
	Changed func(context.Context, domain.Notice) error
	// Stored tells this process's caches of a post that is in its feeds.
	Stored func(*domain.Post)
	// Entered starts telling every process that posts are in their feeds, and returns what waits for that.
	Entered func(context.Context, []*domain.Post) (wait func() error)
	// Baseline, if set, pushes every post in place of the pipeline. It is for load tests to measure against.
	Baseline Pusher

	Counts   *followcache.Cache
	Sampling *sampling.Policy
	Activity *activity.Tracker
	Clock    *domain.Clock
	Stats    *stats.Stats
}

// Pusher writes a post into all of its followers' timelines.
type Pusher interface {
	Push(ctx context.Context, post *domain.Post) error
}

// Fanout implements outbox.Handler. Its follow-ups need Run.
type Fanout struct {
	Config
	store        Store
	small, large *pipeline
	fetching     parallel.Slots // bounds the small posts that hold followers which no pipeline has taken yet
	histories    *parallel.Batcher[string]
}

// New returns a handler.
func New(config Config, s Store) *Fanout {
	f := &Fanout{Config: config, store: s, fetching: make(parallel.Slots, FetchingAtOnce)}
	f.small = newPipeline(s, f.Writers, f.BatchRows, f.Stats)
	// The large lane has fewer writers and smaller batches, so that it leaves the store room for everyone else.
	f.large = newPipeline(s, (f.Writers+1)/2, min(f.BatchRows/4, 4*pageSize), f.Stats)
	f.large.giveWay, f.large.small = f.GiveWay, f.small
	// Waiting for a pause in an import lets one pass over an author's followers cover many batches of their history.
	f.histories = parallel.NewBatcher(f.outdateFollowers, 300*time.Millisecond)
	return f
}

// Run writes rows until ctx ends.
func (f *Fanout) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	lanes.Go(func() { f.small.run(ctx) })
	lanes.Go(func() { f.large.run(ctx) })
	lanes.Wait()
}

// Apply implements outbox.Handler. It also gives a live post its row in its author's own timeline.
func (f *Fanout) Apply(ctx context.Context, steps []outbox.Step, history bool) error {
	var mu sync.Mutex
	var changed domain.Notice
	err := outbox.ApplyEach(ctx, steps, func(s outbox.Step) domain.PostKey { return s.Post.PostKey }, func(ctx context.Context, s outbox.Step) error {
		post, created, err := f.update(ctx, s.Post.PostKey, s.Create || s.Unstamped || history, func(stored *domain.Post) (next *domain.Post) {
			next, s.Result.Outcome = domain.MergePost(stored, s.Change, s.Origin)
			return next
		})
		if !created {
			mu.Lock()
			changed.Posts = append(changed.Posts, s.Post.PostKey)
			mu.Unlock()
		}
		if s.Result.Post = post; err != nil || history {
			return err
		}
		s.Result.Brief = &domain.Change{Post: post.WithoutContent()}
		return f.addOwnRow(ctx, post) // also for a repeat, whose first attempt may have died just here
	})
	return cmp.Or(err, f.Changed(ctx, changed))
}

// update reports whether the post was new. No cache trusts a post's absence for long, so only other writes need a notice.
func (f *Fanout) update(ctx context.Context, key domain.PostKey, likelyNew bool, change func(*domain.Post) *domain.Post) (post *domain.Post, created bool, err error) {
	put := f.store.UpdatePost
	if likelyNew {
		put = f.store.CreatePost
	}
	err = put(ctx, key, func(stored *domain.Post) *domain.Post {
		post, created = change(stored), stored == nil
		return post
	})
	if post != nil && err == nil {
		f.Stored(post)
	}
	return post, created && post != nil && err == nil, domain.Wrap("store a post", err)
}

func (f *Fanout) addOwnRow(ctx context.Context, post *domain.Post) error {
	if post.Deleted {
		return nil
	}
	failpoint.Pass(failpoint.PostStored)
	return domain.Wrap("add a post to its author's timeline", store.AppendPost(ctx, f.store, post.Author, post))
}

// FollowUp implements outbox.Handler. A record delivers the posts that it was first to store, or has brought back.
func (f *Fanout) FollowUp(ctx context.Context, job *outbox.Job, changes []domain.Change) (err error) {
	posts := []*domain.Post{changes[0].Post}
	if !job.Briefed {
		posts, err = f.stored(ctx, changes)
	}
	if posts = slices.DeleteFunc(posts, func(p *domain.Post) bool { return p == nil || p.Deleted }); err != nil {
		return err
	}
	if !job.IsPart {
		wait := f.Entered(ctx, posts)
		defer func() { err = cmp.Or(err, wait()) }()
	}
	posts = slices.DeleteFunc(posts, func(p *domain.Post) bool {
		return p.Origin != job.Origin() && (p.Rearrived < job.Origin().Time || p.Rearrived > job.ID.Time)
	})
	if len(posts) == 0 {
		return nil
	}
	if job.History {
		authors := make([]string, len(posts))
		for i, post := range posts {
			authors[i] = post.Author
		}
		return f.histories.Do(ctx, authors)
	}
	post := posts[0]
	if job.ID != job.Origin() { // refreshes moved past it while it was parked, so it arrives again with this retry
		post, err = f.rearrive(ctx, post.PostKey, job.ID.Time)
	}
	if err != nil || post == nil {
		return err
	}
	return f.deliver(ctx, job, post)
}

func (f *Fanout) rearrive(ctx context.Context, key domain.PostKey, at domain.Micros) (*domain.Post, error) {
	post, _, err := f.update(ctx, key, false, func(stored *domain.Post) *domain.Post {
		if stored != nil && stored.Rearrived < at {
			stored = new(*stored)
			stored.Rearrived = at
		}
		return stored
	})
	if err = cmp.Or(err, f.Changed(ctx, domain.Notice{Posts: []domain.PostKey{key}})); err != nil || post == nil {
		return nil, err
	}
	return post, cmp.Or(f.addOwnRow(ctx, post), f.Entered(ctx, []*domain.Post{post})())
}

// Purge implements outbox.Handler.
func (f *Fanout) Purge(ctx context.Context, changes []domain.Change) error {
	posts, err := f.stored(ctx, changes)
	if err != nil {
		return err
	}
	entries, keys := make([]domain.Entry, len(changes)), make([]domain.PostKey, len(changes))
	for i, c := range changes {
		entries[i] = cmp.Or(posts[i], c.Post).Entry() // a purge that was cut short may have left only the feed's entry
		keys[i] = c.Post.PostKey
	}
	return cmp.Or(domain.Wrap("purge posts", f.store.PurgePosts(ctx, entries)), f.Changed(ctx, domain.Notice{Posts: keys}))
}

func (f *Fanout) stored(ctx context.Context, changes []domain.Change) ([]*domain.Post, error) {
	keys := make([]domain.PostKey, len(changes))
	for i, c := range changes {
		keys[i] = c.Post.PostKey
	}
	posts, err := f.store.Posts(ctx, keys)
	return posts, domain.Wrap("read posts", err)
}
