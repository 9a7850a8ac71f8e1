package timeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fanline/fanline/internal/feed"
)

const (
	// repeatWindow is how many of the items shown before one it is checked against.
	repeatWindow = 80
	// A page is refilled until it has looked at about scanBudget candidates, and then ends short.
	scanBudget = 1000
	// A page also ends once its posts' text and attributes pass pageBytes.
	pageBytes = 1 << 20
)

// source yields a list's candidates.
type source interface {
	// next returns the newest candidates in span, at most want, and the part of span that they leave.
	next(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error)
	// keep is the probability at which the candidates so far are complete.
	keep() float64
}

// walker turns a source's candidates into items, from a position onwards.
type walker struct {
	source source
	lens   *lens
	rules  rules

	rest  feed.Span
	shown prints
	since *moment
	// newer, if set, collects what the next refresh must know. seenTo is how far the source has been read.
	newer  *moment
	seenTo feed.Span
	// maxBytes, if set, ends a page early. othersOnly leaves out the viewer's own items.
	maxBytes   int
	othersOnly bool
	// ahead is the rest of a refresh, once seenLately has had to look; lookingAhead marks the walker that does so.
	ahead        []Item
	lookingAhead bool
	// repeated, if set, hears of each post that is skipped as a repeat.
	repeated func(feed.PostKey)
}

// fill returns the next items, up to size. They are fewer only at the end, past a budget, when facts could not be
// read, or when going on needs a gather and none is admitted.
func (w *walker) fill(ctx context.Context, size int) ([]Item, error) {
	items := make([]Item, 0, size)
	want := size + size/4 + 2
	bytes := 0
	full := func() bool { return len(items) == size || w.maxBytes > 0 && bytes >= w.maxBytes }
	for scanned := 0; !full() && !w.rest.Empty() && scanned < scanBudget && w.lens.failure == nil; want = min(3*want, scanBudget/2) {
		entries, rest, err := w.source.next(ctx, w.rest, want)
		if refusal, ok := errors.AsType[*feed.Error](err); ok && refusal.Kind == feed.Overloaded && len(items) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		if scanned > 0 { // an author who is known to be left out costs no more of the budget
			entries = slices.DeleteFunc(slices.Clone(entries), func(e feed.Entry) bool { return w.excludes(e.Author) })
		}
		w.rules.keep, w.seenTo, scanned = w.source.keep(), rest, scanned+len(entries)
		candidates, err := w.load(ctx, entries)
		if err != nil {
			return nil, err
		}
		for i := range candidates {
			item, ok, err := w.admit(ctx, &candidates[i])
			if err != nil {
				return nil, err
			}
			if !ok {
				continue
			}
			if items, bytes = append(items, item), bytes+item.bytes(); full() && i < len(candidates)-1 {
				rest = w.rest.Below(item.Post.Entry())
				break
			}
		}
		w.rest = rest
	}
	return items, ctx.Err()
}

func (w *walker) excludes(author string) bool { return w.lens.excludes(author, w.rules) }

func (i Item) bytes() int {
	n := len(i.Post.Text) + len(i.Post.Attributes)
	if i.Original != nil {
		n += len(i.Original.Text) + len(i.Original.Attributes)
	}
	return n
}

// load returns the posts of entries that are stored and new to the reader, with the facts around them loaded.
func (w *walker) load(ctx context.Context, entries []feed.Entry) ([]subject, error) {
	listed := w.lens.loadListed(ctx, entries)
	if w.since != nil {
		listed = slices.DeleteFunc(listed, func(s subject) bool {
			arrival, arrived := s.arrival()
			had := arrived && w.since.had(s.value.PostKey, arrival)
			if had && w.newer != nil {
				w.newer.add(s.value.PostKey, arrival)
			}
			return had
		})
	}
	if err := w.lens.loadAround(ctx, listed, w.rules); err != nil {
		return nil, err
	}
	w.noteArrivals(listed)
	return listed, nil
}

// noteArrivals leaves out what the reader may not see: a cached flag that hides it may be older than the post.
func (w *walker) noteArrivals(listed []subject) {
	if w.newer == nil {
		return
	}
	for i := range listed {
		s := &listed[i]
		switch arrival, arrived := s.arrival(); {
		case !arrived && !s.value.Hidden && s.value.Arrival() > w.newer.Watermark.Add(-waitFor) && !w.excludes(s.value.Author):
			w.newer.wait(s.value.PostKey)
		case arrived && arrival > w.newer.Watermark:
			if _, verdict := w.lens.judge(s, w.rules); verdict.Outcome == Shown {
				w.newer.add(s.value.PostKey, arrival)
			}
		}
	}
}

func (w *walker) admit(ctx context.Context, s *subject) (Item, bool, error) {
	item, verdict := w.lens.judge(s, w.rules)
	if verdict.Outcome != Shown {
		return Item{}, false, nil
	}
	post := item.Post
	original := printOf(*cmp.Or(post.RepostOf, &post.PostKey))
	if w.shown.has(original) {
		if w.repeated != nil {
			w.repeated(post.PostKey)
		}
		return Item{}, false, nil
	}
	if w.since != nil && post.RepostOf != nil {
		if seen, err := w.seenLately(ctx, post, original); seen || err != nil {
			return Item{}, false, err
		}
	}
	if w.shown = w.shown.push(original, repeatWindow); w.newer != nil {
		w.newer.see(original[:])
	}
	return item, !w.othersOnly || post.Author != w.lens.viewer, nil
}

// finishNewer notes the arrivals that lie past what the page looked at, so that a refresh does not call them new.
func (w *walker) finishNewer(ctx context.Context) {
	for span := w.seenTo.Above(w.newer.Watermark); !span.Empty() && !w.newer.full(); {
		entries, rest, err := w.source.next(ctx, span, maxArrived)
		if err == nil {
			_, err = w.load(ctx, entries)
		}
		if err != nil {
			return // they will repeat, which is allowed
		}
		span = rest
	}
}
