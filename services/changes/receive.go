package changes

import (
	"cmp"
	"context"

	"github.com/fanline/fanline/internal/feed"
)

// Receive is Commit for live events. One that has neither a version nor a time is stamped as a direct call would be,
// after the stored state and after the events before it in the call, so such events apply in the order of their arrival.
// The stamp is part of what is recorded, so a replay after a crash cannot overtake a later event.
func (l *Log) Receive(ctx context.Context, changes []feed.Change) ([]Result, error) {
	before, err := l.statesBefore(ctx, changes)
	if err != nil {
		return nil, err
	}
	repeats := make([]bool, len(changes))
	for i := range changes {
		repeats[i] = before.order(&changes[i], l.Now())
	}
	results, err := l.Commit(ctx, changes...)
	for i := range results {
		if repeats[i] && results[i].Outcome == feed.Applied {
			results[i].Outcome = feed.Duplicate
		}
	}
	return results, err
}

// states is what a call's events will be applied over, as far as ordering them needs it.
type states struct {
	posts    map[feed.PostKey]*feed.Post
	accounts map[string]feed.Account
	links    map[feed.RelationKey]feed.Link
}

// needsStamp leaves out a delete and an erasure, which win anyway, and a create, which must not.
func needsStamp(c feed.Change) bool {
	switch {
	case c.Post != nil:
		return c.Post.Stamp == feed.Stamp{} && !c.Post.Deleted && !c.Unstamped
	case c.Account != nil:
		return c.Account.Stamp == feed.Stamp{} && !c.Account.Gone()
	}
	return c.Relation.Stamp == feed.Stamp{}
}

func (l *Log) statesBefore(ctx context.Context, changes []feed.Change) (states, error) {
	var keys []feed.PostKey
	var ids []string
	var relations []feed.Relation
	for _, c := range changes {
		switch {
		case c.Relation != nil:
			relations = append(relations, *c.Relation)
		case !needsStamp(c):
		case c.Post != nil:
			keys = append(keys, c.Post.PostKey)
		default:
			ids = append(ids, c.Account.ID)
		}
	}
	s := states{map[feed.PostKey]*feed.Post{}, map[string]feed.Account{}, map[feed.RelationKey]feed.Link{}}
	posts, badPosts := l.store.Posts(ctx, keys)
	accounts, badAccounts := l.store.Accounts(ctx, ids)
	if err := cmp.Or(wrap("read posts", badPosts), wrap("read accounts", badAccounts), l.readLinks(ctx, relations)); err != nil {
		return s, err
	}
	for i, post := range posts {
		s.posts[keys[i]] = post
	}
	for _, account := range accounts {
		s.accounts[account.ID] = account
	}
	for _, r := range relations {
		s.links[r.RelationKey] = r.Link
	}
	return s, nil
}

// order stamps a change if it needs that, and then reports whether it only repeats the state before it.
func (s states) order(c *feed.Change, now feed.Micros) (repeat bool) {
	stamp := needsStamp(*c)
	switch {
	case c.Relation != nil:
		link := s.links[c.Relation.RelationKey]
		if c.Existed = link.Active(); stamp {
			c.Relation.Stamp, repeat = link.Next(nil, now), c.Relation.Flags == link.Flags
		}
		if c.Relation.Over(link) == feed.Applied {
			s.links[c.Relation.RelationKey] = c.Relation.Link
		}
	case c.Account != nil:
		account := s.accounts[c.Account.ID]
		if stamp {
			c.Account.Restamp(account.Next(nil, now))
		}
		merged, _ := feed.MergeAccount(account, *c.Account)
		s.accounts[c.Account.ID] = merged
		repeat = stamp && account.Stamp != feed.Stamp{} && merged.Private == account.Private && merged.Hidden == account.Hidden
	default:
		post, read := s.posts[c.Post.PostKey]
		if !read {
			return false
		}
		if stamp {
			c.Post.Restamp(cmp.Or(post, &feed.Post{}).NextStamp(nil, now))
		}
		merged, _ := feed.MergePost(post, *c, feed.RecordID{Time: now})
		s.posts[c.Post.PostKey] = merged
		repeat = stamp && post != nil && merged.Text == post.Text && merged.Attributes == post.Attributes && merged.Hidden == post.Hidden
	}
	return repeat
}
