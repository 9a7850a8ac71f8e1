package timeline

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// lateBatch is about how many late posts a refresh puts in order at a time.
const lateBatch = 500

// refresh is the source of what has arrived in a list since a refresh point.
//
// Nearly all of that sorts above the refresh point's floor, and is read from the top of the list. The rest is late, and is found
// in the same list by arrival, from the refresh point on. So a refresh reads little more than what is new, wherever that sorts.
type refresh struct {
	source
	facts *viewerFacts
	since *refreshPoint

	late   domain.Span    // by arrival; the batch is its newest part
	batch  []domain.Entry // by sort time
	left   domain.Span    // what the batch leaves of late
	loaded bool
}

func (r *refresh) next(ctx context.Context, span domain.Span, want int) (entries []domain.Entry, rest domain.Span, err error) {
	floor := r.since.floor()
	if span.After >= floor {
		return r.source.next(ctx, span, want)
	}
	if top := span.Above(floor); !top.Empty() {
		if entries, rest, err = r.source.next(ctx, top, want); err != nil || !rest.Empty() {
			return entries, span.Below(rest.Before), err
		}
	}
	if err := r.load(ctx); err != nil {
		return nil, span, err
	}
	below := slices.DeleteFunc(slices.Clone(r.batch), func(e domain.Entry) bool { return !span.Holds(e) })
	if entries = slices.Concat(entries, below); len(entries) <= want && r.left.Empty() {
		return entries, span.Through(0), nil
	}
	if entries = entries[:min(want, len(entries))]; len(entries) > 0 {
		return entries, span.Below(entries[len(entries)-1]), nil
	}
	r.late, r.loaded = r.left, false
	return nil, domain.Since(0).Through(floor), nil
}

// load reads the newest of the late posts that are left, and finds where they sort.
func (r *refresh) load(ctx context.Context) error {
	if r.loaded {
		return nil
	}
	var arrivals []domain.Entry
	for r.left = r.late; !r.left.Empty() && len(arrivals) < lateBatch; {
		more, left, err := r.source.next(ctx, r.left, min(8+3*len(arrivals), lateBatch-len(arrivals)))
		if err != nil {
			return err
		}
		arrivals, r.left = append(arrivals, more...), left
	}
	if r.late == domain.ArrivedSince(r.since.Watermark) {
		for _, key := range r.since.Waiting {
			arrivals = append(arrivals, domain.Entry{PostKey: key})
		}
	}
	r.batch, r.loaded = nil, true
	for _, s := range r.facts.loadListed(ctx, arrivals) {
		if s.value.SortTime <= r.since.floor() {
			r.batch = append(r.batch, s.value.Entry())
		}
	}
	r.batch = newest(r.batch, len(r.batch))
	return nil
}

// seenLately reports whether a refresh should leave out a repost, because its original is among the repeatWindow items
// below it. Those are the rest of the refresh, and then what the reader had seen before.
func (p *pager) seenLately(ctx context.Context, repost *domain.Post, original domain.Fingerprint) (bool, error) {
	at := p.at.Since.Seen.index(original)
	if at < 0 || p.lookingAhead {
		return at >= 0, nil
	}
	if p.ahead == nil {
		ahead := pager{source: new(*p.source.(*refresh)), request: p.request, rest: p.rest.Below(repost.Entry()), lookingAhead: true}
		items, err := ahead.fill(ctx, repeatWindow)
		if err != nil || !ahead.rest.Empty() {
			return false, err
		}
		p.ahead = items
	}
	between := 0
	for _, item := range p.ahead {
		if domain.NewestFirst(repost.Entry(), item.Post.Entry()) < 0 {
			between++
		}
	}
	return between+at < repeatWindow, nil
}
