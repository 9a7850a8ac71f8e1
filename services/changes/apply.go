package changes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

// step is one change on its way to the store.
type step struct {
	feed.Change
	origin feed.RecordID
	result *Result
}

// Apply implements fanout.Handler.
func (l *Log) Apply(ctx context.Context, record *feed.Record) error {
	if record.Task != nil {
		return nil
	}
	if record.History {
		select {
		case l.imports <- struct{}{}:
			defer func() { <-l.imports }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err := l.apply(ctx, []*feed.Record{record})
	return err
}

// apply stores the changes of records that are all live or all history, with everything that the caller's own next
// read depends on. Changes to one entity are applied in their order.
func (l *Log) apply(ctx context.Context, records []*feed.Record) ([]Result, error) {
	var all []feed.Change
	for _, r := range records {
		all = append(all, r.Changes...)
	}
	erased, err := store.ErasedAmong(ctx, l.store, all)
	if err != nil {
		return nil, err
	}
	results := make([]Result, 0, len(all))
	var relations []step
	documents := map[feed.PostKey][]step{} // an account is keyed as a post with no id
	for _, r := range records {
		for _, change := range r.Changes {
			results = append(results, Result{})
			s := step{change, r.Origin(), &results[len(results)-1]}
			switch account, gone := erased.Of(change); {
			case change.Account != nil:
				key := feed.PostKey{Author: change.Account.ID}
				documents[key] = append(documents[key], s)
			case gone:
				*s.result = Result{Outcome: feed.OfErased, Account: account}
			case change.Post != nil:
				documents[change.Post.PostKey] = append(documents[change.Post.PostKey], s)
			default:
				relations = append(relations, s)
			}
		}
	}
	history := records[0].History
	if len(relations) > 0 {
		if err := l.applyRelations(ctx, relations, history); err != nil {
			return nil, err
		}
	}
	return results, parallel.Each(ctx, atOnce, slices.Collect(maps.Values(documents)), func(ctx context.Context, _ int, steps []step) error {
		for _, s := range steps {
			if err := l.applyDocument(ctx, s, history); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Log) applyDocument(ctx context.Context, s step, history bool) (err error) {
	defer l.timelines.Changed(s.Change)
	if s.Account != nil {
		err = l.store.UpdateAccount(ctx, s.Account.ID, func(stored feed.Account) feed.Account {
			s.result.Account, s.result.Outcome = feed.MergeAccount(stored, *s.Account)
			return s.result.Account
		})
		return wrap("store an account", err)
	}
	err = l.store.UpdatePost(ctx, s.Post.PostKey, func(stored *feed.Post) *feed.Post {
		s.result.Post, s.result.Outcome = feed.MergePost(stored, s.Change, s.origin)
		return s.result.Post
	})
	if err != nil || history || s.result.Post.Deleted {
		return wrap("store a post", err)
	}
	failpoint.Pass(failpoint.PostStored)
	// Also for a repeat, whose first attempt may have died just here.
	return wrap("add a post to its author's timeline", store.AppendPost(ctx, l.store, s.Post.Author, s.result.Post))
}

func (l *Log) applyRelations(ctx context.Context, steps []step, history bool) error {
	winners := make([]feed.Relation, 0, len(steps))
	place, places := make(map[feed.RelationKey]int, len(steps)), make([]int, len(steps))
	for i, s := range steps {
		at, seen := place[s.Relation.RelationKey]
		if !seen {
			at, winners = len(winners), append(winners, *s.Relation)
			place[s.Relation.RelationKey] = at
		} else if s.Relation.Over(winners[at].Link) == feed.Applied {
			winners[at] = *s.Relation
		}
		places[i] = at
	}
	stored, err := l.store.PutRelations(ctx, winners)
	if err != nil {
		return wrap("store relations", err)
	}
	failpoint.Pass(failpoint.RelationStored)
	for i, s := range steps {
		link := &stored[places[i]]
		if s.result.Outcome = s.Relation.Over(*link); s.result.Outcome == feed.Applied {
			*link = s.Relation.Link
		}
		s.result.Link = *link
	}
	var follows, lifted []feed.Relation
	for i, r := range winners {
		switch {
		case r.Link != stored[i]:
		case r.Kind == feed.Follows && r.Active():
			follows = append(follows, r)
		case r.Kind != feed.Follows && !r.Active():
			lifted = append(lifted, r)
		}
	}
	restored, err := l.followsBehind(ctx, lifted)
	if err != nil {
		return err
	}
	follows = append(follows, restored...)
	if history {
		return l.outdate(ctx, follows)
	}
	return parallel.Each(ctx, atOnce, follows, func(ctx context.Context, _ int, follow feed.Relation) error {
		return l.timelines.Backfill(ctx, follow)
	})
}

// followsBehind returns the follows that undone mutes and blocks had silenced. A rebuild skips such accounts, so the
// follower's window may lack their posts.
func (l *Log) followsBehind(ctx context.Context, lifted []feed.Relation) ([]feed.Relation, error) {
	var follows []feed.Relation
	for _, r := range lifted {
		follows = append(follows, feed.Relation{RelationKey: feed.RelationKey{Kind: feed.Follows, User: r.User, Target: r.Target}})
		if r.Kind == feed.Blocks {
			follows = append(follows, feed.Relation{RelationKey: feed.RelationKey{Kind: feed.Follows, User: r.Target, Target: r.User}})
		}
	}
	err := l.readLinks(ctx, follows)
	return slices.DeleteFunc(follows, func(r feed.Relation) bool { return !r.Active() }), err
}

// readLinks fills in the stored state of each relation.
func (l *Log) readLinks(ctx context.Context, relations []feed.Relation) error {
	if len(relations) == 0 {
		return nil
	}
	return wrap("read relations", parallel.Each(ctx, atOnce, relations, func(ctx context.Context, i int, r feed.Relation) error {
		ties, err := l.store.Ties(ctx, r.User, []string{r.Target})
		if err == nil {
			relations[i].Link = *ties[0].Of(r.Kind)
		}
		return err
	}))
}

// outdate marks the windows that imported follows may leave with holes. A graph that is loaded before any post
// leaves none.
func (l *Log) outdate(ctx context.Context, follows []feed.Relation) error {
	if found, err := l.store.HasPosts(ctx); !found || err != nil {
		return wrap("look for posts", err)
	}
	readers := make([]string, len(follows))
	for i, follow := range follows {
		readers[i] = follow.User
	}
	slices.Sort(readers)
	return wrap("mark timelines outdated", l.store.Raise(ctx, slices.Compact(readers), store.StaleCounter))
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
