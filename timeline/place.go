package timeline

import (
	"context"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// items fills a page, newest first, from wherever the request starts: a token, a cursor, or an end of the list.
func (p *pager) items(ctx context.Context) (_ []Item, err error) {
	if p.query.Token == "" && (p.query.Newer || p.query.From != domain.Cursor{}) {
		if err := p.start(ctx); err != nil {
			return nil, err
		}
		defer func() { p.seenTo = domain.Since(0) }() // the top of the list has not been looked at
	}
	if p.above != nil {
		return p.fillAbove(ctx, p.query.Size)
	}
	return p.fill(ctx, p.query.Size)
}

// more reports whether the list goes on past the last page that was filled.
func (p *pager) more() bool { return p.above != nil || !p.rest.Empty() }

// start moves to the request's cursor. If its own entry is gone, the page takes in the whole of that microsecond, so that
// it may repeat an item but skips none.
func (p *pager) start(ctx context.Context) error {
	at, found, err := p.locate(ctx, p.query.From)
	if p.query.Newer || err != nil {
		p.above = &at
		return err
	}
	var own []domain.Entry
	if found {
		own = append(own, at)
	} else {
		at.Time++
	}
	// Whether an item is a repeat depends on those above it, which a token would have held.
	if p.rest = p.rest.Below(at); !p.rules.excludeReposts {
		before, _, err := p.rise(ctx, at, own, repeatWindow)
		for _, item := range before {
			p.shown = p.shown.push(item.original(), repeatWindow)
		}
		return err
	}
	return nil
}

// locate returns a cursor's entry, or else the place just below all entries of its time.
func (p *pager) locate(ctx context.Context, c domain.Cursor) (at domain.Entry, found bool, err error) {
	for span, want := domain.Since(c.Time-1).Through(c.Time), 16; c.Time > 0 && !span.Empty() && err == nil; want = min(4*want, 4096) {
		var entries []domain.Entry
		entries, span, err = p.source.next(ctx, span, want)
		if i := slices.IndexFunc(entries, func(e domain.Entry) bool { return e.Cursor() == c }); i >= 0 {
			return entries[i], true, nil
		}
	}
	return domain.Entry{Time: c.Time}, false, err
}

// IsNewer reports whether a cursor lies above another in a reader's timeline. Of two in one microsecond that cannot be
// placed, it says so too.
func (s *Service) IsNewer(ctx context.Context, reader string, c, than domain.Cursor) (bool, error) {
	if c.Time != than.Time || c == than {
		return c.Time > than.Time, nil
	}
	p, _, err := s.home(ctx, reader, Query{Inspect: true})
	if err != nil {
		return false, err
	}
	at, found, err := p.locate(ctx, c)
	if err != nil || !found {
		return true, err
	}
	other, _, err := p.locate(ctx, than)
	return domain.NewestFirst(at, other) < 0, err
}

// fillAbove returns the items directly above p.above, up to size, and moves that past them or clears it at the top.
func (p *pager) fillAbove(ctx context.Context, size int) ([]Item, error) {
	enough := size + 1
	if !p.rules.excludeReposts {
		enough = size + repeatWindow
	}
	items, reached, err := p.rise(ctx, *p.above, nil, enough)
	if p.othersOnly {
		items = slices.DeleteFunc(items, func(item Item) bool { return item.Reason == Own })
	}
	left, bytes := len(items), 0
	for ; left > 0 && len(items)-left < size && (p.maxBytes == 0 || bytes < p.maxBytes); left-- {
		bytes += items[left-1].bytes()
	}
	if p.rest, p.above = p.rest.Through(0), reached; left > 0 {
		p.above = new(items[left].Post.Entry())
	}
	return items[left:], err
}

// rise returns, newest first, the items among some entries and those above from, until it has enough or has used its
// budget. reached is how far it has looked, or nil at the top of the list.
func (p *pager) rise(ctx context.Context, from domain.Entry, entries []domain.Entry, enough int) (items []Item, reached *domain.Entry, err error) {
	var shown []Item // oldest first, and with their repeats
	reached = &from
	for scanned, want := 0, enough+enough/4; len(items) < enough && reached != nil && scanned < scanBudget && p.facts.failure == nil; {
		more, err := p.source.above(ctx, *reached, want)
		if err != nil {
			return nil, nil, err
		}
		if reached = nil; len(more) == want {
			reached = &more[want-1]
		}
		candidates, err := p.load(ctx, append(entries, more...))
		if err != nil {
			return nil, nil, err
		}
		for i := range candidates {
			if item, verdict := p.facts.check(&candidates[i], &p.rules); verdict.Outcome == Shown {
				shown = append(shown, item)
			}
		}
		items, entries, scanned, want = withoutRepeats(shown), nil, scanned+len(more), min(2*want, scanBudget/2)
	}
	return items, reached, p.failure(ctx)
}
