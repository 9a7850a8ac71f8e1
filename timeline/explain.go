package timeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/feed"
)

// explainPages is the most pages that Explain walks in one go.
const explainPages = 20

// judgeOne loads the facts of one post and judges it. It fails rather than answer without them.
func (l *lens) judgeOne(ctx context.Context, key feed.PostKey, r rules) (Item, Verdict, error) {
	one := l.loadPosts(ctx, []feed.PostKey{key})
	if one[0].value != nil {
		l.loadOriginals(ctx, one)
		if err := l.loadAround(ctx, one, r); err != nil {
			return Item{}, Verdict{}, err
		}
	}
	item, verdict := l.judge(&one[0], r)
	return item, verdict, l.failure
}

// Explain says why a post is or is not in a reader's timeline. It asks the judge, and then pages through the timeline
// as the reader would.
func (s *Service) Explain(ctx context.Context, reader string, key feed.PostKey) (Verdict, error) {
	s.facts.posts.forget(key)
	w, h := s.walkHome(ctx, reader, position{}, Query{Size: MaxPageSize})
	item, verdict, err := w.lens.judgeOne(ctx, key, w.rules)
	if err != nil || verdict.Outcome != Shown {
		return verdict, err
	}
	found, err := w.seek(ctx, item.Post.Entry())
	if err != nil || found.shown {
		return verdict, err
	}
	if _, verdict, err = w.lens.judgeOne(ctx, key, w.rules); err != nil {
		return verdict, err
	}
	switch {
	case verdict.Outcome == SampledOut:
		verdict.Detail += fmt.Sprintf(" and keeps a post that draws under %.4g; this one drew %.4g", w.rules.keep, feed.Draw(reader, key))
		return verdict, nil
	case verdict.Outcome != Shown:
		return verdict, nil
	case found.repeated:
		return Verdict{RepostHidden, fmt.Sprintf("the same original is among the %d items shown before it", repeatWindow)}, nil
	case h.degraded:
		return Verdict{}, errors.New("the timeline could not be read at quorum")
	case h.building:
		return Verdict{Pending, "the reader's timeline is being rebuilt"}, nil
	case h.truncated:
		return Verdict{Truncated, fmt.Sprintf("it is not in the stored timeline, and a read gathers from at most %d follows", s.config.GatherFollows)}, nil
	}
	return Verdict{Pending, "the post is stored, but its fan-out has not reached this reader; if that lasts, look for a failed job"}, nil
}

// sighting is what a walk down to one entry found.
type sighting struct {
	reached, shown, repeated bool
	above                    int // items
}

// seek says whether an entry is shown, or skipped as a repeat. That depends only on the items shortly above it, so for a
// deep entry it starts again just above, further each time, until it has passed enough of them.
func (w *walker) seek(ctx context.Context, target feed.Entry) (sighting, error) {
	w.rest = w.rest.Above(target.Time - 1)
	best, err := w.walkTo(ctx, target)
	if err != nil || best.reached {
		return best, err
	}
	top, shownAtTop := w.rest, w.shown
	from := top.Below(feed.Entry{Time: target.Time, PostKey: feed.PostKey{Author: target.Author, ID: target.ID + "\x01"}})
	for reach := time.Second; ; reach *= 8 {
		if w.rest, w.shown = from, nil; from == top {
			w.shown = shownAtTop
		}
		next, err := w.walkTo(ctx, target)
		if err != nil || !next.reached {
			return best, err
		}
		if best = next; from == top || best.above >= 2*repeatWindow {
			return best, nil
		}
		from = top.Through(target.Time.Add(reach))
	}
}

// walkTo gives up after explainPages.
func (w *walker) walkTo(ctx context.Context, target feed.Entry) (found sighting, err error) {
	w.repeated = func(key feed.PostKey) { found.repeated = found.repeated || key == target.PostKey }
	for pages := 0; pages < explainPages && w.rest.Holds(target) && w.lens.failure == nil; pages++ {
		items, err := w.fill(ctx, MaxPageSize)
		if err != nil {
			return found, err
		}
		found.shown = slices.ContainsFunc(items, func(item Item) bool { return item.Post.PostKey == target.PostKey })
		found.above += len(items)
	}
	found.reached = !w.rest.Holds(target)
	return found, w.lens.failure
}
