package timeline

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// maxAncestors is how far up a conversation is followed.
const maxAncestors = 1000

// Replies returns a page of the posts that answer one, oldest first. Each stands by its own visibility, so the page tells
// nothing of a parent that the viewer may not see.
func (s *Service) Replies(ctx context.Context, key domain.PostKey, viewer string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, viewer, q, "replies", key.Author, key.ID, viewer)
	if err != nil {
		return Page{}, err
	}
	r.rules.excludeReposts = true // a reply is never one, and saying so spares the search for repeats
	page, err := r.pager(storedFeed{r, key.Replies()}).page(ctx)
	slices.Reverse(page.Items)
	return page, err
}

// Ancestors returns a page of the posts above one that viewer may see, the first of the conversation first. That is their
// order whatever their dates, so they are not paged as a source is.
func (s *Service) Ancestors(ctx context.Context, key domain.PostKey, viewer string, q Query) (Page, error) {
	r, err := s.newRequest(ctx, viewer, q, "ancestors", key.Author, key.ID, viewer)
	if err != nil {
		return Page{}, err
	}
	start, verdicts, err := r.facts.checkAll(ctx, []domain.PostKey{key}, &rules{keep: 1})
	if err != nil {
		return Page{}, err
	}
	if verdicts[0].Outcome != Shown {
		return Page{}, domain.PostNotFound(key)
	}
	chain := r.chainAbove(ctx, start[0].Post)
	if q.Newer {
		slices.Reverse(chain)
	}
	from := q.From.Post
	if r.at.Above != nil {
		from = r.at.Above.Fingerprint()
	}
	chain = chain[1+slices.IndexFunc(chain, func(k domain.PostKey) bool { return k.Fingerprint() == from }):]

	page, bytes := Page{Keep: 1, Truncated: r.truncated}, 0
	items, _, err := r.facts.checkAll(ctx, chain, &r.rules)
	items = slices.DeleteFunc(items, func(item Item) bool { return item.Post == nil })
	for ; len(items) > 0 && len(page.Items) < q.Size && bytes < pageBytes; items = items[1:] {
		page.Items, bytes = append(page.Items, items[0]), bytes+items[0].bytes()
	}
	if err == nil && len(items) > 0 {
		page.Next, err = r.tokens.Seal(position{Above: new(page.Items[len(page.Items)-1].Post.Entry())}, r.scope...)
	}
	if !q.Newer {
		slices.Reverse(page.Items)
	}
	return page, err
}

// chainAbove returns what a post answers, what that answers, and so on, past deleted and hidden posts.
func (r *request) chainAbove(ctx context.Context, post *domain.Post) (chain []domain.PostKey) {
	passed := map[domain.PostKey]bool{post.PostKey: true} // events can make a circle
	for post != nil && post.ReplyTo != nil && !passed[*post.ReplyTo] {
		if r.truncated = len(chain) == maxAncestors; r.truncated {
			break
		}
		chain, passed[*post.ReplyTo] = append(chain, *post.ReplyTo), true
		post = r.facts.loadPosts(ctx, chain[len(chain)-1:])[0].value
	}
	return chain
}
