package model

import (
	"slices"
	"strings"

	"github.com/fanline/fanline/internal/domain"
)

// Available reports whether a viewer may see a post when they ask for it.
func (f Facts) Available(viewer string, post *domain.Post) bool {
	if post == nil || post.Deleted || post.Hidden || f.Accounts[viewer].Gone() {
		return false
	}
	switch author := f.Accounts[post.Author]; {
	case author.Hidden || author.Gone() || f.blocked(viewer, post.Author):
		return false
	case post.Author == viewer || slices.Contains(post.Audience, viewer):
		return true
	case post.Visibility == domain.Direct:
		return false
	case post.Visibility == domain.FollowersOnly || author.Private:
		return f.follows(viewer, post.Author)
	}
	return true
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

// The lists in which mutes apply, and the others.
const withMutes, withoutMutes = true, false

// welcome reports whether a post may be in a list, as an item or as an original.
func (f Facts) welcome(viewer string, post *domain.Post, mutes bool) bool {
	if !f.Available(viewer, post) {
		return false
	}
	to := f.answers(viewer, post)
	return !mutes || !f.mutes(viewer, post.Author) && !f.mutes(viewer, to) && !f.blocked(viewer, to)
}

// item returns a post as a viewer gets it, and whether the rules that all lists share let it through.
func (f Facts) item(viewer string, post *domain.Post, view View, mutes bool) (Item, bool) {
	item := Item{Post: post}
	if !f.welcome(viewer, post, mutes) || !inLanguage(post, view.Languages) {
		return item, false
	}
	if ref := post.Original(); ref != nil && f.welcome(viewer, f.Posts[*ref], mutes) && f.Posts[*ref].RepostOf == nil {
		item.Original = f.Posts[*ref]
	}
	if ref := post.ReplyTo; ref != nil && f.Available(viewer, f.Posts[*ref]) && (!mutes || !f.mutes(viewer, ref.Author)) {
		item.Parent = f.Posts[*ref]
	}
	if post.Author == viewer {
		item.Reason = Own
	} else if f.follows(viewer, post.Author) {
		item.Reason = Follow
	}
	if post.RepostOf == nil {
		return item, post.ReplyTo == nil || !view.ExcludeReplies
	}
	if f.follows(viewer, post.Author) {
		item.RepostedBy = []string{post.Author}
	}
	return item, item.Original != nil && !view.ExcludeReposts && inLanguage(item.Original, view.Languages)
}

func inLanguage(post *domain.Post, tags []string) bool {
	return len(tags) == 0 || post.Language == "" ||
		slices.ContainsFunc(tags, func(tag string) bool { return strings.HasPrefix(post.Language+"-", tag+"-") })
}

// topics returns the topics that a post appears under: none, unless a stranger may see it.
func (f Facts) topics(post *domain.Post) []string {
	if _, public := f.item(Stranger, post, View{}, withoutMutes); !public {
		return nil
	}
	return post.Topics
}
