package timeline

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// repeatWindow is how many of the items shown before one it is checked against.
	repeatWindow = 80
	// maxRepostedBy is how many of the accounts whose reposts an item stands for it names.
	maxRepostedBy = 10
)

// subjectOf returns the post that an item shows: its own, or the one that it reposts.
func subjectOf(post *domain.Post) domain.PostKey {
	if post.RepostOf != nil {
		return *post.RepostOf
	}
	return post.PostKey
}

func (i Item) original() domain.Fingerprint { return subjectOf(i.Post).Fingerprint() }

// standsFor returns the last of some items that shows the same post as a repeat, if it can name one more account.
func standsFor(items []Item, repeat *domain.Post) *Item {
	for i := len(items) - 1; i >= max(0, len(items)-repeatWindow) && repeat.RepostOf != nil; i-- {
		if subjectOf(items[i].Post) == *repeat.RepostOf && len(items[i].RepostedBy) < maxRepostedBy {
			return &items[i]
		}
	}
	return nil
}

// credit names a repeat's author on the item that stands for it.
func credit(items []Item, repeat Item) {
	if item := standsFor(items, repeat.Post); item != nil && len(repeat.RepostedBy) > 0 && !slices.Contains(item.RepostedBy, repeat.Post.Author) {
		item.RepostedBy = append(slices.Clip(item.RepostedBy), repeat.Post.Author)
	}
}

// withoutRepeats turns items that are oldest first into a stretch of a list.
func withoutRepeats(all []Item) []Item {
	items := make([]Item, 0, len(all))
	var shown fingerprints
	for _, item := range slices.Backward(all) {
		if shown.has(item.original()) {
			credit(items, item)
		} else {
			items, shown = append(items, item), shown.push(item.original(), repeatWindow)
		}
	}
	return items
}

// creditBelow credits the repeats among the candidates just below a full page, and reads on while they are all repeats.
// Looking a whole repeatWindow further would double the cost of every page that has a repost.
func (p *pager) creditBelow(ctx context.Context, items []Item, candidates []candidate, rest domain.Span) {
	goesOn := items[len(items)-1].Post.RepostOf != nil
	for round := 0; ; round++ {
		for i := range candidates {
			if goesOn = standsFor(items, candidates[i].value) != nil; goesOn {
				if repeat, verdict := p.facts.check(&candidates[i], &p.rules); verdict.Outcome == Shown {
					credit(items, repeat)
				}
			}
		}
		if !goesOn || rest.Empty() || round == 2 || p.at.Since != nil { // a refresh's source cannot be read ahead and put back
			return
		}
		entries, left, err := p.source.next(ctx, rest, maxRepostedBy)
		if err == nil {
			candidates, err = p.load(ctx, entries)
		}
		if rest, goesOn = left, false; err != nil {
			return // the page is whole without these names
		}
	}
}
