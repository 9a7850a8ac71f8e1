package fanout

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

const (
	// pageSize is how many followers are fetched at a time.
	pageSize = SharedFrom
	// pagesInFlight bounds the pages of one range that are fetched but not yet stored.
	pagesInFlight = 8
	// FetchingAtOnce is how many small posts one process fetches followers for.
	FetchingAtOnce = 64
)

func followersOf(author string) store.List { return store.List{User: author, Kind: domain.Followers} }

func (f *Fanout) strategy(author string) Strategy {
	return Choose(f.Counts.Snapshot().Followers(author), f.PullThreshold)
}

// deliver takes a post to its followers.
//
// The post is in its author's feed by now, and only now are the followers read. A follow does the same the other way
// round, so at least one of the two sees the other.
func (f *Fanout) deliver(ctx context.Context, job *outbox.Job, post *domain.Post) error {
	age, delivered := func() time.Duration { return f.Clock.Now().Sub(job.ID.Time) }, &f.Stats.PostsPushed
	defer func() {
		took := age()
		job.Done = func() {
			delivered.Add(1)
			f.Stats.FanoutWhole.Observe(took)
		}
	}()
	if job.IsPart {
		return f.pushRange(ctx, job, post)
	}
	f.Stats.DeliveryLag.Observe(age().Seconds())
	switch strategy := f.strategy(post.Author); {
	case post.Visibility == domain.Direct:
		return f.pushDirect(ctx, post)
	case strategy == Pull:
		delivered = &f.Stats.PostsPulled
		return f.pull(ctx, post.Author)
	case f.Baseline != nil:
		return f.Baseline.Push(ctx, post)
	case strategy == Push:
		return f.pushSmall(ctx, job, post)
	}
	job.Split()
	return nil
}

// pull has readers merge an author's feed in from now on, for good, so that no later count can hide its new posts.
func (f *Fanout) pull(ctx context.Context, author string) error {
	if err := f.store.MarkPulled(ctx, author); err != nil {
		return fmt.Errorf("mark an author pulled: %w", err)
	}
	return f.Changed(ctx, domain.Notice{Pulled: []string{author}})
}

// pushDirect delivers to those of a post's audience who follow its author, whether they are idle or sampled or not.
func (f *Fanout) pushDirect(ctx context.Context, post *domain.Post) error {
	sent, follows := &page{began: time.Now()}, make([]bool, len(post.Audience))
	err := parallel.Each(ctx, 16, post.Audience, func(ctx context.Context, i int, reader string) error {
		relationships, err := f.store.Relationships(ctx, reader, []string{post.Author})
		follows[i] = err == nil && relationships[0].Follow.Active()
		return domain.Wrap("read an audience's relations", err)
	})
	var readers []string
	for i, reader := range post.Audience {
		if follows[i] {
			readers = append(readers, reader)
		}
	}
	if err == nil {
		err = f.small.submit(ctx, sent, post, readers)
	}
	if err != nil {
		return err
	}
	return sent.wait(ctx)
}

// pushSmall delivers to one page of followers. It splits the job if there are more, which the cached count may not know yet.
func (f *Fanout) pushSmall(ctx context.Context, job *outbox.Job, post *domain.Post) error {
	var sent *page
	err := f.fetching.Do(ctx, func() error {
		began := time.Now()
		members, err := f.store.Members(ctx, followersOf(post.Author), store.AllRanges, "", pageSize)
		if err == nil && len(members) < pageSize {
			sent, err = f.send(ctx, f.small, post, members, &page{began: began})
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case sent == nil:
		job.Split()
		return nil
	}
	return sent.wait(ctx)
}

// send hands those of a page of followers who are active and keep the post to a lane's pipeline.
func (f *Fanout) send(ctx context.Context, lane *pipeline, post *domain.Post, members []store.Member, p *page) (*page, error) {
	members, skipped := f.Activity.WithoutIdle(ctx, members)
	f.Stats.RowsSkipped.Add(int64(skipped))
	readers, dropped, err := f.Sampling.Sample(ctx, post.FeedEntry(), members)
	if err != nil {
		return nil, err
	}
	p.dropped = dropped
	return p, lane.submit(ctx, p, post, readers)
}

// pushRange delivers one range of a large post from its checkpoint. It fetches the next page while earlier
// ones are being written, so a slow write delays only its own batch. The checkpoint follows behind,
// past the pages that are stored with none missing before them.
func (f *Fanout) pushRange(ctx context.Context, job *outbox.Job, post *domain.Post) error {
	after, err := job.Checkpoint(ctx)
	if err != nil {
		return err
	}
	type sentPage struct {
		*page
		last string
	}
	sent := make(chan sentPage, pagesInFlight)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for p := range sent {
			if err := p.wait(ctx); err != nil {
				return err
			}
			failpoint.Pass(failpoint.PageWritten)
			if err := job.Save(ctx, []byte(p.last)); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error {
		defer close(sent)
		began, pages := time.Now(), 0
		for members, err := range store.Pages(ctx, f.store, followersOf(post.Author), job.Part, string(after), pageSize) {
			if err != nil {
				return err
			}
			pages++
			p, err := f.send(ctx, f.large, post, members, &page{began: began, huge: pages > hugeFrom})
			if err != nil {
				return err
			}
			select {
			case sent <- sentPage{p, members[len(members)-1].ID}:
			case <-ctx.Done():
				return ctx.Err()
			}
			began = time.Now()
		}
		return nil
	})
	return group.Wait()
}
