package timeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/fanline/fanline/internal/feed"
)

// explainPages is how many pages Explain walks from the top before it jumps to the post. Only a repeat of an item
// above it depends on that walk.
const explainPages = 20

// judgeOne loads the facts of one post and judges it. It fails rather than answer without them.
func (l *lens) judgeOne(ctx context.Context, key feed.PostKey, r rules) (Item, Verdict, error) {
	one := l.loadPosts(ctx, []feed.PostKey{key})
	if one[0].value != nil {
		l.loadOriginals(ctx, one)
		if err := l.loadAround(ctx, one, r.keep); err != nil {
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
	h := s.newHome(ctx, reader, false)
	w := s.newWalker(h, reader, position{}, Query{Size: MaxPageSize})
	w.rules.home = true
	item, verdict, err := w.lens.judgeOne(ctx, key, w.rules)
	if err != nil || verdict.Outcome != Shown {
		return verdict, err
	}
	shown, repeated, err := w.seek(ctx, item.Post.Entry())
	if err != nil || shown {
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
	case repeated:
		return Verdict{RepostHidden, fmt.Sprintf("the same original is among the %d items shown before it", repeatWindow)}, nil
	case h.degraded:
		return Verdict{}, errors.New("the timeline could not be read at quorum")
	case h.truncated:
		return Verdict{Truncated, fmt.Sprintf("it is not in the stored timeline, and a read gathers from at most %d follows", s.config.GatherFollows)}, nil
	}
	return Verdict{Pending, "the post is stored, but its fan-out has not reached this reader; if that lasts, look for a failed job"}, nil
}

// seek walks down to an entry and says whether it was shown, or skipped as a repeat.
func (w *walker) seek(ctx context.Context, target feed.Entry) (shown, repeated bool, err error) {
	w.repeated = func(key feed.PostKey) { repeated = repeated || key == target.PostKey }
	w.rest = w.rest.Above(target.Time - 1)
	for pages := 0; w.rest.Holds(target) && w.lens.failure == nil; pages++ {
		if pages == explainPages {
			w.rest = w.rest.Below(feed.Entry{Time: target.Time, PostKey: feed.PostKey{Author: target.Author, ID: target.ID + "\x01"}})
		}
		items, err := w.fill(ctx, MaxPageSize)
		if err != nil {
			return false, false, err
		}
		for _, item := range items {
			if item.Post.PostKey == target.PostKey {
				return true, false, nil
			}
		}
	}
	return false, repeated, w.lens.failure
}
