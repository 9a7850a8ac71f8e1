package timeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
)

// home is the source of one request to a home timeline: the stored window merged with pulled feeds down to the
// horizon, and gathers below it.
type home struct {
	*Service
	reader    string
	unsampled bool
	view      view
	// since is the watermark that a refresh starts from.
	since feed.Micros

	probability float64 // 0 until the window has been read
	gatherAll   bool    // the window is too sparse for an unsampled view
	horizon     feed.Micros
	authors     []store.Member // those that a gather covers, once listed
	partial     bool           // they are only the reader and their favorites

	shortfalls
}

func (s *Service) newHome(ctx context.Context, reader string, unsampled bool) *home {
	view := s.pulled.view(ctx)
	return &home{Service: s, reader: reader, unsampled: unsampled, view: view, shortfalls: shortfalls{degraded: view.stale}}
}

func (h *home) keep() float64 { return h.probability }

func (h *home) next(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	if h.probability != 0 && (h.gatherAll || span.Above(h.horizon).Empty()) {
		return h.gather(ctx, span, want)
	}
	w, err := h.window(ctx, span, want)
	if err != nil {
		return nil, span, err
	}
	if h.probability == 0 {
		if w, err = h.open(ctx, w, span, want); err != nil || h.gatherAll {
			return nil, span, err
		}
	}
	h.horizon = w.Horizon
	covered := span.Above(w.Horizon)
	if len(w.Entries) == want {
		covered = covered.Above(w.Entries[want-1].Time - 1)
	}
	pulled, err := h.pulled.entries(ctx, h.view, h.reader, w, covered, want)
	if err != nil {
		return nil, span, err
	}
	entries := w.Entries
	if len(pulled) > 0 {
		entries = newest(append(pulled, entries...), want)
	}
	return entries, after(span, entries, want, w.Horizon), nil
}

func (h *home) window(ctx context.Context, span feed.Span, want int) (store.Window, error) {
	w, err := h.store.Window(ctx, h.reader, span, want)
	if err != nil {
		return w, fmt.Errorf("read a timeline: %w", err)
	}
	h.degraded = h.degraded || w.Degraded
	return w, nil
}

// open looks at the first window read, rebuilds it if that is due, and fixes the request's keep probability.
func (h *home) open(ctx context.Context, w store.Window, span feed.Span, want int) (store.Window, error) {
	have, settled := w.Sampling.Probability(), h.counts.Snapshot().SettledKeep(h.reader)
	sparse := settled > have && (settled >= 2*have || settled == 1)
	if w.Outdated() || sparse {
		err := h.renew(ctx)
		refusal, refused := errors.AsType[*feed.Error](err)
		if err != nil && (w.Outdated() || !refused || refusal.Kind != feed.Overloaded) { // sparse rows can wait
			return w, err
		}
		if w, err = h.window(ctx, span, want); err != nil {
			return w, err
		}
		h.truncated = w.Outdated() && h.partial
	}
	h.probability = h.keepOf(h.reader, w.Header)
	if h.unsampled && h.probability < 1 {
		h.probability, h.gatherAll = 1, true
	}
	return w, nil
}

// renew rebuilds the window now, or asks the workers to if the reader follows too many accounts for that.
func (h *home) renew(ctx context.Context) error {
	leave, err := h.gathers.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := h.listAuthors(ctx); err != nil {
		return err
	}
	if !h.partial {
		return h.Rebuild(ctx, h.reader)
	}
	if asked, found := h.submitted.GetIfPresent(h.reader); found && time.Since(asked) < time.Minute {
		return nil
	}
	if err := h.config.Submit(ctx, feed.Task{Rebuild: []string{h.reader}}); err != nil {
		return err
	}
	h.submitted.Set(h.reader, time.Now())
	return nil
}

func (h *home) gather(ctx context.Context, span feed.Span, want int) ([]feed.Entry, feed.Span, error) {
	// A refresh whose window still reaches back to its last page does not gather just for back-dated posts.
	if !h.gatherAll && h.horizon <= h.since {
		return nil, span.Through(0), nil
	}
	leave, err := h.gathers.enter(ctx)
	if err != nil {
		return nil, span, err
	}
	defer leave()
	if err := h.listAuthors(ctx); err != nil {
		return nil, span, err
	}
	h.truncated = h.truncated || h.partial
	g := gatherer{posts: h.store, reader: h.reader, keep: h.probability, span: span, want: want}
	if err := g.add(ctx, h.authors); err != nil {
		return nil, span, err
	}
	return g.top, after(span, g.top, want, 0), nil
}

// listAuthors finds whose feeds a read's gather covers.
func (h *home) listAuthors(ctx context.Context) error {
	if h.authors != nil {
		return nil
	}
	authors, limit := []store.Member{exempt(h.reader)}, h.config.GatherFollows
	if h.partial = h.counts.Snapshot().Follows(h.reader) > int64(limit); !h.partial {
		for page, err := range h.follows(ctx, h.reader) {
			if err != nil {
				return err
			}
			authors = append(authors, page...)
			if h.partial = len(authors)-1 > limit; h.partial {
				break
			}
		}
	}
	if h.partial {
		favorites, err := h.favorites(ctx, h.reader)
		if err != nil {
			return err
		}
		authors = authors[:1]
		for _, id := range favorites {
			authors = append(authors, exempt(id))
		}
	}
	h.authors = authors
	return nil
}

// newest sorts entries and returns the first n distinct ones.
func newest(entries []feed.Entry, n int) []feed.Entry {
	slices.SortFunc(entries, feed.NewestFirst)
	entries = slices.Compact(entries)
	return entries[:min(n, len(entries))]
}
