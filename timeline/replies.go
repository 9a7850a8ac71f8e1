package timeline

import (
	"context"

	"github.com/fanline/fanline/internal/domain"
)

// answers returns the account that each reply answers. A chain of an author's replies to their own posts answers what
// its first post does, and that is "" if the first post answers nobody or is not stored. A reply whose chain cannot be
// read becomes unread itself.
func (f *viewerFacts) answers(ctx context.Context, replies []*candidate) []string {
	accounts := make([]string, len(replies))
	var chained []int
	var starts []domain.PostKey
	for i, s := range replies {
		if accounts[i] = s.value.ReplyTo.Author; accounts[i] == s.value.Author {
			chained, starts = append(chained, i), append(starts, f.service.cache.furthest(*s.value.ReplyTo))
		}
	}
	for j, start := range f.loadPosts(ctx, starts) {
		reply := replies[chained[j]]
		accounts[chained[j]], reply.read = f.climb(ctx, *reply.value.ReplyTo, starts[j], start)
	}
	return accounts
}

// climb follows a chain from the post at, which is parent or above it. It remembers how far it came from each post that
// it passed, so that a long chain is walked once.
func (f *viewerFacts) climb(ctx context.Context, parent, at domain.PostKey, post candidate) (answers string, read bool) {
	passed := map[domain.PostKey]bool{parent: true}
	for post.value != nil && post.value.ReplyTo != nil {
		if post.value.ReplyTo.Author != at.Author {
			answers = post.value.ReplyTo.Author
			break
		}
		passed[at] = true
		above := f.service.cache.furthest(*post.value.ReplyTo)
		if passed[above] { // a circle, which events can make
			break
		}
		at, post = above, f.loadPosts(ctx, []domain.PostKey{above})[0]
	}
	for key := range passed {
		if key != at {
			f.service.cache.chains.Set(key, at)
		}
	}
	return answers, post.read
}

// furthest returns the highest post known in the chain that a post belongs to. What a post answers never changes, so
// neither can this be wrong.
func (f *factCache) furthest(key domain.PostKey) domain.PostKey {
	if above, found := f.chains.GetIfPresent(key); found {
		return above
	}
	return key
}
