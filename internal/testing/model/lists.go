package model

import (
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

// RepeatWindow is how many of the items above one it must not repeat.
const RepeatWindow = 80

// Timeline returns a reader's whole home timeline, newest first.
func (f Facts) Timeline(reader string, view View) []Item {
	favorites, exclusive := f.favorites(reader), f.exclusiveMembers(reader)
	underFollowedTopic := func(post *domain.Post) bool {
		return len(post.Topics) > 0 && slices.ContainsFunc(f.topics(post), func(topic string) bool { return f.followsTopic(reader, topic) })
	}
	kept := func(post *domain.Post) bool {
		return sampling.Keeps(reader, post.PostKey, view.Keep) || slices.Contains(favorites, post.Author) ||
			post.Visibility == domain.Direct || post.ReplyTo != nil && post.ReplyTo.Author == reader
	}
	var items []Item
	for _, item := range f.items(reader, view, withMutes, func(post *domain.Post) bool {
		return post.Author == reader || !exclusive[post.Author] && (f.follows(reader, post.Author) || underFollowedTopic(post))
	}) {
		switch post := item.Post; {
		case f.hidesRepost(reader, post):
		case item.Reason == Own, item.Reason == Follow && kept(post) && !f.toStranger(reader, post):
			items = append(items, item)
		case underFollowedTopic(post):
			item.Reason = Topic
			items = append(items, item)
		}
	}
	return view.withoutRepeats(items)
}

// List returns the timeline of one of a reader's lists, newest first, and whether there is such a list.
func (f Facts) List(reader, list string, view View) ([]Item, bool) {
	if !f.list(reader, list).Active() {
		return nil, false
	}
	return view.withoutRepeats(f.items(reader, view, withMutes, func(post *domain.Post) bool {
		return f.listed(reader, list, post.Author) && !f.hidesRepost(reader, post) &&
			(!f.toStranger(reader, post) || f.listed(reader, list, f.answers(reader, post)))
	})), true
}

// Topic returns a topic's posts, newest first.
func (f Facts) Topic(viewer, topic string, view View) []Item {
	items := f.items(viewer, view, withMutes, func(post *domain.Post) bool { return slices.Contains(f.topics(post), topic) })
	for i := range items {
		if items[i].Reason != Own {
			items[i].Reason = Topic
		}
	}
	return view.withoutRepeats(items)
}

// Profile returns an author's posts, newest first.
func (f Facts) Profile(viewer, author string, view View) []Item {
	return view.withoutRepeats(f.items(viewer, view, withoutMutes, func(post *domain.Post) bool { return post.Author == author }))
}

// Replies returns the posts that answer one directly, oldest first.
func (f Facts) Replies(viewer string, key domain.PostKey, view View) []Item {
	items := f.items(viewer, view, withoutMutes, func(post *domain.Post) bool { return post.ReplyTo != nil && *post.ReplyTo == key })
	slices.Reverse(items)
	return items
}

// Ancestors returns the posts above one, from the first of its conversation, and whether the viewer may ask for them.
func (f Facts) Ancestors(viewer string, key domain.PostKey, view View) (items []Item, found bool) {
	post := f.Posts[key]
	if _, shown := f.item(viewer, post, View{}, withoutMutes); !shown {
		return nil, false
	}
	for passed := map[domain.PostKey]bool{key: true}; post != nil && post.ReplyTo != nil && !passed[*post.ReplyTo]; {
		passed[*post.ReplyTo], post = true, f.Posts[*post.ReplyTo]
		if item, shown := f.item(viewer, post, view, withoutMutes); shown {
			items = append(items, item)
		}
	}
	slices.Reverse(items)
	return items, true
}

// items returns, newest first, the posts that belong in a list and pass the rules that all lists share.
func (f Facts) items(viewer string, view View, mutes bool, belongs func(*domain.Post) bool) (items []Item) {
	for _, post := range f.Posts {
		if !belongs(post) {
			continue
		}
		if item, shown := f.item(viewer, post, view, mutes); shown {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return domain.NewestFirst(a.Post.Entry(), b.Post.Entry()) })
	return items
}

// withoutRepeats leaves out each item that repeats one shortly above it, and names its reposter there.
func (v View) withoutRepeats(all []Item) (items []Item) {
	if v.WithRepeats {
		return all
	}
	for _, item := range all {
		above := items[max(len(items)-RepeatWindow, 0):]
		if at := slices.IndexFunc(above, func(i Item) bool { return i.Subject() == item.Subject() }); at < 0 {
			items = append(items, item)
		} else if !slices.Contains(above[at].RepostedBy, item.Post.Author) {
			above[at].RepostedBy = append(above[at].RepostedBy, item.RepostedBy...)
		}
	}
	return items
}

func (f Facts) hidesRepost(reader string, post *domain.Post) bool {
	return post.RepostOf != nil && f.relation(reader, domain.Follows, post.Author).HideReposts()
}

// toStranger reports whether a post answers someone who is neither the reader nor followed by them, and does not name
// the reader in its audience.
func (f Facts) toStranger(reader string, post *domain.Post) bool {
	to := f.answers(reader, post)
	return to != "" && to != reader && !f.follows(reader, to) && !slices.Contains(post.Audience, reader)
}

// favorites returns the follows that a reader has exempted from sampling.
func (f Facts) favorites(reader string) (ids []string) {
	for key, relation := range f.Relations {
		if key.User == reader && relation.Favorite() {
			ids = append(ids, key.Target)
		}
	}
	slices.Sort(ids)
	return ids[:min(len(ids), sampling.MaxFavorites)]
}

func (f Facts) exclusiveMembers(reader string) map[string]bool {
	members := map[string]bool{}
	for key, member := range f.Preferences {
		if list := f.list(reader, key.List); key.Kind == domain.ListMembers && key.User == reader && member.Active() && list.Active() && list.Exclusive {
			members[key.Name] = true
		}
	}
	return members
}
