package timeline

import (
	"context"
	"errors"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

const (
	// A page is refilled until it has looked at about scanBudget candidates, and then ends short.
	scanBudget = 1000
	// A page also ends once its posts' content passes pageBytes.
	pageBytes = 1 << 20
)

// pager turns a source's candidates into items, from a position onwards.
type pager struct {
	*request
	source source

	rest  domain.Span
	above *domain.Entry // set when the pages go towards the newer end
	shown fingerprints
	// newer, if set, collects what the next refresh must know. seenTo is how far the source has been read.
	newer  *refreshPoint
	seenTo domain.Span
	// maxBytes, if set, ends a page early. othersOnly leaves out the viewer's own items.
	maxBytes   int
	othersOnly bool
	// ahead is the rest of a refresh, once seenLately has had to look; lookingAhead marks the pager that does so.
	ahead        []Item
	lookingAhead bool
	// repeated, if set, hears of each post that is skipped as a repeat.
	repeated func(domain.PostKey)
}

// fill returns the next items, up to size. They are fewer only at the end, past a budget, when facts could not be
// read, or when going on needs a gather and none is admitted.
func (p *pager) fill(ctx context.Context, size int) ([]Item, error) {
	items := make([]Item, 0, size)
	want := size + size/4 + 2
	bytes := 0
	full := func() bool { return len(items) == size || p.maxBytes > 0 && bytes >= p.maxBytes }
	for scanned := 0; !full() && !p.rest.Empty() && scanned < scanBudget && p.facts.failure == nil; {
		entries, rest, err := p.source.next(ctx, p.rest, want)
		if refusal, ok := errors.AsType[*domain.Error](err); ok && refusal.Kind == domain.Overloaded && len(items) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		if len(entries) > 0 { // if these do not fill the page, many are being left out
			want = min(3*want, scanBudget/2)
		}
		if scanned > 0 { // an author who is known to be left out costs no more of the budget
			entries = slices.DeleteFunc(slices.Clone(entries), func(e domain.Entry) bool { return p.excludes(e.Author) })
		}
		p.seenTo, scanned = rest, scanned+len(entries)
		candidates, err := p.load(ctx, entries)
		if err != nil {
			return nil, err
		}
		for i := range candidates {
			item, ok, err := p.admit(ctx, &candidates[i], items)
			if err != nil {
				return nil, err
			}
			if !ok {
				continue
			}
			if items, bytes = append(items, item), bytes+item.bytes(); full() {
				if p.maxBytes > 0 {
					p.creditBelow(ctx, items, candidates[i+1:], rest)
				}
				if i < len(candidates)-1 {
					rest = p.rest.Below(item.Post.Entry())
				}
				break
			}
		}
		p.rest = rest
	}
	return items, p.failure(ctx)
}

// failure returns what fails a page. An outage only makes it degraded.
func (p *pager) failure(ctx context.Context) error {
	if failure := p.facts.failure; failure != nil && p.store.Info().Refused(failure) {
		return failure
	}
	return ctx.Err()
}

func (i Item) bytes() int {
	n := 0
	for _, post := range [...]*domain.Post{i.Post, i.Original, i.Parent} {
		if post != nil {
			n += post.ContentBytes()
		}
	}
	return n
}

// load returns the posts of entries that are stored and new to the reader, with the facts around them loaded.
func (p *pager) load(ctx context.Context, entries []domain.Entry) ([]candidate, error) {
	listed := p.facts.loadListed(ctx, entries)
	if p.at.Since != nil {
		listed = slices.DeleteFunc(listed, func(s candidate) bool {
			arrival, arrived := s.arrival()
			had := arrived && p.at.Since.had(s.value.PostKey, arrival)
			if had && p.newer != nil {
				p.newer.add(s.value.PostKey, arrival)
			}
			return had
		})
	}
	if err := p.facts.loadAround(ctx, listed, &p.rules); err != nil {
		return nil, err
	}
	p.noteArrivals(listed)
	return listed, nil
}

// noteArrivals leaves out what the reader may not see: a cached flag that hides it may be older than the post.
func (p *pager) noteArrivals(listed []candidate) {
	if p.newer == nil {
		return
	}
	for i := range listed {
		s := &listed[i]
		switch arrival, arrived := s.arrival(); {
		case !arrived && !s.value.Hidden && s.value.Arrival() > p.newer.Watermark.Add(-waitFor) && !p.excludes(s.value.Author):
			p.newer.wait(s.value.PostKey)
		case arrived && arrival > p.newer.Watermark:
			if _, verdict := p.facts.check(s, &p.rules); verdict.Outcome == Shown {
				p.newer.add(s.value.PostKey, arrival)
			}
		}
	}
}

func (p *pager) admit(ctx context.Context, s *candidate, above []Item) (Item, bool, error) {
	item, verdict := p.facts.check(s, &p.rules)
	if verdict.Outcome != Shown {
		return Item{}, false, nil
	}
	post := item.Post
	original := item.original()
	if p.shown.has(original) {
		if credit(above, item); p.repeated != nil {
			p.repeated(post.PostKey)
		}
		return Item{}, false, nil
	}
	if p.at.Since != nil && post.RepostOf != nil {
		if seen, err := p.seenLately(ctx, post, original); seen || err != nil {
			return Item{}, false, err
		}
	}
	if p.shown = p.shown.push(original, repeatWindow); p.newer != nil {
		p.newer.see(original[:])
	}
	return item, !p.othersOnly || post.Author != p.facts.viewer, nil
}

// finishNewer notes the arrivals that lie past what the page looked at, so that a refresh does not call them new.
func (p *pager) finishNewer(ctx context.Context) {
	for span := p.seenTo.Above(p.newer.Watermark); !span.Empty() && !p.newer.full(); {
		entries, rest, err := p.source.next(ctx, span, maxArrived)
		if err == nil {
			_, err = p.load(ctx, entries)
		}
		if err != nil {
			return // they will repeat, which is allowed
		}
		span = rest
	}
}
