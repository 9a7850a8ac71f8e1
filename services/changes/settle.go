package changes

import (
	"context"
	"slices"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// Settle implements fanout.Handler.
func (l *Log) Settle(ctx context.Context, record *feed.Record) (*feed.Post, error) {
	if record.Task != nil {
		return nil, l.runTask(ctx, record)
	}
	// The changes are stored by now. Either this read sees an erasure, or the erasure's scan sees them.
	erased, err := store.ErasedAmong(ctx, l.store, record.Changes)
	if err != nil {
		return nil, err
	}
	var keys []feed.PostKey
	var follows, late []feed.RelationKey
	for _, c := range record.Changes {
		switch account, gone := erased.Of(c); {
		case c.Post != nil:
			keys = append(keys, c.Post.PostKey)
		case c.Relation != nil:
			if gone {
				late = append(late, c.Relation.RelationKey)
			}
			if c.Relation.Kind == feed.Follows {
				follows = append(follows, c.Relation.RelationKey)
			}
		case account.State == feed.Erasing && !record.Done:
			if err := l.outbox.Submit(ctx, feed.Task{Erase: account.ID}); err != nil {
				return nil, err
			}
		}
	}
	owed, latePosts, err := l.postsOwed(ctx, record, keys, erased)
	if err != nil {
		return nil, err
	}
	if err := l.purgeLate(ctx, erased, latePosts, late); err != nil {
		return nil, err
	}
	if err := l.recounts.do(ctx, follows); err != nil || len(owed) == 0 {
		return nil, err
	}
	if !record.History {
		return l.rearrive(ctx, record, owed[0])
	}
	authors := make([]string, len(owed))
	for i, e := range owed {
		authors[i] = e.Author
	}
	return nil, l.histories.do(ctx, authors)
}

// rearrive makes the post of a job that was parked arrive with its retry, since refreshes have moved past the first time.
func (l *Log) rearrive(ctx context.Context, record *feed.Record, post *feed.Post) (*feed.Post, error) {
	if record.ID == record.Origin() {
		return post, nil
	}
	defer l.timelines.Changed(feed.Change{Post: post})
	err := l.store.UpdatePost(ctx, post.PostKey, func(stored *feed.Post) *feed.Post {
		if post = stored; stored != nil && stored.Rearrived < record.ID.Time {
			post = new(*stored)
			post.Rearrived = record.ID.Time
		}
		return post
	})
	if err != nil || post == nil {
		return nil, wrap("store a post", err)
	}
	return post, wrap("add a post to its author's timeline", store.AppendPost(ctx, l.store, post.Author, post))
}

// postsOwed returns the posts that this record was first to store or has brought back, which no other will deliver,
// and those that landed behind an erasure.
func (l *Log) postsOwed(ctx context.Context, record *feed.Record, keys []feed.PostKey, erased store.Erasures) (owed []*feed.Post, late []feed.Entry, err error) {
	if len(keys) == 0 {
		return nil, nil, nil
	}
	posts, err := l.store.Posts(ctx, keys)
	for _, post := range posts {
		switch {
		case post == nil:
		case erased[post.Author].Gone():
			late = append(late, post.Entry())
		case post.Deleted:
		case post.Origin == record.Origin(), record.Origin().Time <= post.Rearrived && post.Rearrived <= record.ID.Time:
			owed = append(owed, post)
		}
	}
	return owed, late, wrap("read posts", err)
}

// purgeLate removes writes that passed the check for erasure and then landed behind its scan.
func (l *Log) purgeLate(ctx context.Context, erased store.Erasures, posts []feed.Entry, relations []feed.RelationKey) error {
	if len(posts)+len(relations) == 0 {
		return nil
	}
	if err := l.purgePosts(ctx, posts); err != nil {
		return err
	}
	slices.SortFunc(relations, feed.RelationKey.Compare)
	if err := l.store.PurgeRelations(ctx, slices.Compact(relations)); err != nil {
		return wrap("purge relations", err)
	}
	for id, account := range erased {
		if account.State == feed.Erased {
			if err := l.store.PurgeAccount(ctx, id); err != nil {
				return wrap("purge an account", err)
			}
		}
	}
	return nil
}

// outdateFollowers makes imported posts by these authors appear: each window that should hold them is rebuilt when
// it is next read.
func (l *Log) outdateFollowers(ctx context.Context, authors []string) error {
	slices.Sort(authors)
	authors = slices.Compact(authors)
	if err := l.store.Raise(ctx, authors, store.StaleCounter); err != nil {
		return wrap("mark timelines outdated", err)
	}
	counts := l.counts.Snapshot()
	return wrap("mark timelines outdated", parallel.Each(ctx, 8, authors, func(ctx context.Context, _ int, author string) error {
		if fanout.Choose(counts.Followers(author), l.pullThreshold) == fanout.Pull {
			return l.store.MarkPulled(ctx, author)
		}
		for page, err := range store.Pages(ctx, l.store, store.List{User: author, Kind: feed.Followers}, store.AllRanges, "", 5000) {
			if err == nil {
				err = l.store.Raise(ctx, store.ActiveIDs(page), store.StaleCounter)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}
