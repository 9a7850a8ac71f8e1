// Package model is the definition of a timeline, written as plainly as possible: a function of the facts, with no
// window, cache, strategy or paging. The model tests and fanline verify compare the service with it, so it shares no
// code with package timeline.
package model

import (
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

// Facts is all that a timeline depends on.
type Facts struct {
	Posts     map[domain.PostKey]*domain.Post
	Accounts  map[string]domain.Account
	Relations map[domain.RelationKey]domain.RelationState
}

// New returns no facts.
func New() Facts {
	return Facts{map[domain.PostKey]*domain.Post{}, map[string]domain.Account{}, map[domain.RelationKey]domain.RelationState{}}
}

// Item is a post and, if it is shown with it, its original.
type Item struct{ Post, Original *domain.Post }

// View is how a reader asks for their timeline.
type View struct {
	Keep                           float64
	ExcludeReplies, ExcludeReposts bool
}

func (f Facts) relation(user string, kind domain.Kind, target string) domain.RelationState {
	return f.Relations[domain.RelationKey{Kind: kind, User: user, Target: target}]
}

// Available reports whether a reader may see a post when they ask for it.
func (f Facts) Available(reader string, post *domain.Post) bool {
	if post == nil || post.Deleted || post.Hidden || f.Accounts[reader].Gone() {
		return false
	}
	author := f.Accounts[post.Author]
	return !author.Hidden && !author.Gone() && !f.blocked(reader, post.Author) &&
		(!author.Private || post.Author == reader || f.relation(reader, domain.Follows, post.Author).Active())
}

func (f Facts) blocked(a, b string) bool {
	return f.relation(a, domain.Blocks, b).Active() || f.relation(b, domain.Blocks, a).Active()
}

func (f Facts) silenced(reader, other string) bool {
	return f.blocked(reader, other) || f.relation(reader, domain.Mutes, other).Active()
}

// answers returns the account that someone else's reply answers. A chain of an author's replies to their own posts
// answers what its first post does. It returns "" for the reader's own posts, and for those that answer nobody.
func (f Facts) answers(reader string, post *domain.Post) string {
	passed := map[*domain.Post]bool{}
	for post != nil && post.Author != reader && post.ReplyTo != nil && !passed[post] {
		if post.ReplyTo.Author != post.Author {
			return post.ReplyTo.Author
		}
		passed[post], post = true, f.Posts[*post.ReplyTo]
	}
	return ""
}

// welcome reports whether a post may be in a reader's timeline, as an item or as an original.
func (f Facts) welcome(reader string, post *domain.Post) bool {
	return f.Available(reader, post) && !f.silenced(reader, post.Author) && !f.silenced(reader, f.answers(reader, post))
}

// Timeline returns a reader's whole timeline, newest first.
func (f Facts) Timeline(reader string, view View) []Item {
	var favorites []string
	for key, relation := range f.Relations {
		if key.User == reader && relation.Favorite() {
			favorites = append(favorites, key.Target)
		}
	}
	slices.Sort(favorites)
	favorites = favorites[:min(len(favorites), sampling.MaxFavorites)]

	var posts []*domain.Post
	for _, post := range f.Posts {
		if post.Author == reader || f.relation(reader, domain.Follows, post.Author).Active() {
			posts = append(posts, post)
		}
	}
	slices.SortFunc(posts, func(a, b *domain.Post) int { return domain.NewestFirst(a.Entry(), b.Entry()) })

	var items []Item
	var originals []domain.PostKey
	for _, post := range posts {
		item, shown := f.item(reader, post, view)
		kept := post.Author == reader || sampling.Keeps(reader, post.PostKey, view.Keep) || slices.Contains(favorites, post.Author) ||
			post.ReplyTo != nil && post.ReplyTo.Author == reader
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

func (f Facts) item(reader string, post *domain.Post, view View) (Item, bool) {
	item := Item{Post: post}
	if ref := post.Original(); ref != nil && f.welcome(reader, f.Posts[*ref]) && f.Posts[*ref].RepostOf == nil {
		item.Original = f.Posts[*ref]
	}
	switch {
	case !f.welcome(reader, post):
		return item, false
	case post.RepostOf != nil:
		return item, item.Original != nil && !view.ExcludeReposts && !f.relation(reader, domain.Follows, post.Author).HideReposts()
	case post.ReplyTo != nil:
		to := f.answers(reader, post)
		return item, !view.ExcludeReplies && (to == "" || to == reader || f.relation(reader, domain.Follows, to).Active())
	}
	return item, true
}
