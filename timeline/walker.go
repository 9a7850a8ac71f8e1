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
	// newer, if set, collects the posts that have arrived after its watermark. seenTo is how far that has come.
	newer  *moment
	seenTo feed.Span
	// repeated, if set, hears of each post that is skipped as a repeat.
	repeated func(feed.PostKey)
}

// fill returns the next items, up to size. They are fewer only at the end, past the budget, when facts could not be
// read, or when going on needs a gather and none is admitted.
func (w *walker) fill(ctx context.Context, size int) ([]Item, error) {
	items := make([]Item, 0, size)
	want := size + size/4 + 2
	for scanned := 0; len(items) < size && !w.rest.Empty() && scanned < scanBudget && w.lens.failure == nil; want = min(3*want, scanBudget/2) {
		entries, rest, err := w.source.next(ctx, w.rest, want)
		if refusal, ok := errors.AsType[*feed.Error](err); ok && refusal.Kind == feed.Overloaded && len(items) > 0 {
			break
		}
		if err != nil {
			return nil, err
		}
		w.rules.keep, w.seenTo, scanned = w.source.keep(), rest, scanned+len(entries)
		candidates, err := w.load(ctx, entries)
		if err != nil {
			return nil, err
		}
		for i := range candidates {
			item, ok := w.admit(&candidates[i])
			if !ok {
				continue
			}
			if items = append(items, item); len(items) == size && i < len(candidates)-1 {
				rest = w.rest.Below(item.Post.Entry())
				break
			}
		}
		w.rest = rest
	}
	return items, ctx.Err()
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
	if err := w.lens.loadAround(ctx, listed, w.rules.keep); err != nil {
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
		if arrival, arrived := s.arrival(); arrived && arrival > w.newer.Watermark {
			if _, verdict := w.lens.judge(s, w.rules); verdict.Outcome == Shown {
				w.newer.add(s.value.PostKey, arrival)
			}
		}
	}
}

func (w *walker) admit(s *subject) (Item, bool) {
	item, verdict := w.lens.judge(s, w.rules)
	if verdict.Outcome != Shown {
		return Item{}, false
	}
	post := item.Post
	original := printOf(*cmp.Or(post.RepostOf, &post.PostKey))
	if w.shown.has(original) {
		if w.repeated != nil {
			w.repeated(post.PostKey)
		}
		return Item{}, false
	}
	w.shown = w.shown.push(original, repeatWindow)
	return item, true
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
