// Package model is the definition of a timeline, written as plainly as possible: a function of the facts, with no
// window, cache, strategy or paging. The model tests and fanline verify compare the service with it, so it shares no
// code with package timeline.
package model

import (
	"slices"

	"github.com/fanline/fanline/internal/feed"
)

// Facts is all that a timeline depends on.
type Facts struct {
	Posts    map[feed.PostKey]*feed.Post
	Accounts map[string]feed.Account
	Links    map[feed.RelationKey]feed.Link
}

// New returns no facts.
func New() Facts {
	return Facts{map[feed.PostKey]*feed.Post{}, map[string]feed.Account{}, map[feed.RelationKey]feed.Link{}}
}

// Item is a post and, if it is shown with it, its original.
type Item struct{ Post, Original *feed.Post }

// View is how a reader asks for their timeline.
type View struct {
	Keep                           float64
	ExcludeReplies, ExcludeReposts bool
}

func (f Facts) link(user string, kind feed.Kind, target string) feed.Link {
	return f.Links[feed.RelationKey{Kind: kind, User: user, Target: target}]
}

// Available reports whether a reader may see a post at all.
func (f Facts) Available(reader string, post *feed.Post) bool {
	if post == nil || post.Deleted || post.Hidden || f.Accounts[reader].Gone() {
		return false
	}
	author := f.Accounts[post.Author]
	return !author.Hidden && !author.Gone() &&
		!f.link(reader, feed.Mutes, post.Author).Active() &&
		!f.link(reader, feed.Blocks, post.Author).Active() &&
		!f.link(post.Author, feed.Blocks, reader).Active() &&
		(!author.Private || post.Author == reader || f.link(reader, feed.Follows, post.Author).Active())
}

// Timeline returns a reader's whole timeline, newest first.
func (f Facts) Timeline(reader string, view View) []Item {
	var favorites []string
	for key, link := range f.Links {
		if key.User == reader && link.Favorite() {
			favorites = append(favorites, key.Target)
		}
	}
	slices.Sort(favorites)
	favorites = favorites[:min(len(favorites), feed.MaxFavorites)]

	var posts []*feed.Post
	for _, post := range f.Posts {
		if post.Author == reader || f.link(reader, feed.Follows, post.Author).Active() {
			posts = append(posts, post)
		}
	}
	slices.SortFunc(posts, func(a, b *feed.Post) int { return feed.NewestFirst(a.Entry(), b.Entry()) })

	var items []Item
	var originals []feed.PostKey
	for _, post := range posts {
		item, shown := f.item(reader, post, view)
		kept := post.Author == reader || feed.Keeps(reader, post.PostKey, view.Keep) || slices.Contains(favorites, post.Author)
		original := post.PostKey
		if post.RepostOf != nil {
			original = *post.RepostOf
		}
		if shown && kept && !slices.Contains(originals[max(len(originals)-80, 0):], original) {
			items, originals = append(items, item), append(originals, original)
		}
	}
	return items
}

func (f Facts) item(reader string, post *feed.Post, view View) (Item, bool) {
	item := Item{Post: post}
	if ref := post.Original(); ref != nil && f.Available(reader, f.Posts[*ref]) && f.Posts[*ref].RepostOf == nil {
		item.Original = f.Posts[*ref]
	}
	switch {
	case !f.Available(reader, post):
		return item, false
	case post.RepostOf != nil:
		return item, item.Original != nil && !view.ExcludeReposts && !f.link(reader, feed.Follows, post.Author).HideReposts()
	case post.ReplyTo != nil:
		to := post.ReplyTo.Author
		wanted := f.link(reader, feed.Follows, to).Active() && !f.link(reader, feed.Mutes, to).Active() && !f.link(reader, feed.Blocks, to).Active()
		return item, !view.ExcludeReplies && (post.Author == reader || to == reader || to == post.Author || wanted)
	}
	return item, true
}
