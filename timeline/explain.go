package timeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

// explainPages is the most pages that Explain walks in one go.
const explainPages = 20

// Explain says why a post is or is not in a reader's timeline. It checks the post, and then pages through the timeline
// as the reader would.
func (s *Service) Explain(ctx context.Context, reader string, key domain.PostKey) (Verdict, error) {
	s.cache.posts.forget(key)
	p, _, err := s.home(ctx, reader, Query{Size: MaxPageSize, Inspect: true})
	if err != nil {
		return Verdict{}, err
	}
	items, verdicts, err := p.checkInHome(ctx, key)
	if err != nil {
		return Verdict{}, err
	}
	verdict := verdicts[0]
	if verdict.Outcome != Shown {
		return verdict, nil
	}
	found, err := p.seek(ctx, items[0].Post.Entry())
	if p.idle {
		verdict.Detail += "; the reader is idle, so their next read gathers it"
	}
	if err != nil || found.shown {
		return verdict, err
	}
	if _, verdicts, err = p.facts.checkAll(ctx, []domain.PostKey{key}, &p.rules); err != nil {
		return Verdict{}, err
	}
	switch verdict = verdicts[0]; {
	case verdict.Outcome == SampledOut:
		verdict.Detail += fmt.Sprintf(" and keeps a post that draws under %.4g; this one drew %.4g", p.rules.keep, sampling.Draw(reader, key))
		return verdict, nil
	case verdict.Outcome != Shown:
		return verdict, nil
	case found.repeated:
		return Verdict{RepostHidden, fmt.Sprintf("the same original is among the %d items shown before it", repeatWindow)}, nil
	case p.degraded:
		return Verdict{}, errors.New("the timeline could not be read at quorum")
	case p.building:
		return Verdict{Pending, "the reader's timeline is being rebuilt"}, nil
	case p.truncated:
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
func (p *pager) seek(ctx context.Context, target domain.Entry) (sighting, error) {
	p.rest = p.rest.Above(target.Time - 1)
	best, err := p.walkTo(ctx, target)
	if err != nil || best.reached {
		return best, err
	}
	top, shownAtTop := p.rest, p.shown
	from := top.Below(domain.Entry{Time: target.Time, PostKey: domain.PostKey{Author: target.Author, ID: target.ID + "\x01"}})
	for reach := time.Second; ; reach *= 8 {
		if p.rest, p.shown = from, nil; from == top {
			p.shown = shownAtTop
		}
		next, err := p.walkTo(ctx, target)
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
func (p *pager) walkTo(ctx context.Context, target domain.Entry) (found sighting, err error) {
	p.repeated = func(key domain.PostKey) { found.repeated = found.repeated || key == target.PostKey }
	for pages := 0; pages < explainPages && p.rest.Holds(target) && p.facts.failure == nil; pages++ {
		items, err := p.fill(ctx, MaxPageSize)
		if err != nil {
			return found, err
		}
		found.shown = slices.ContainsFunc(items, func(item Item) bool { return item.Post.PostKey == target.PostKey })
		found.above += len(items)
	}
	found.reached = !p.rest.Holds(target)
	return found, p.facts.failure
}
