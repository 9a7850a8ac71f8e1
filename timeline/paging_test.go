package timeline_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/timeline"
)

func TestPagesOfAnySizeJoinTheWindowPulledFeedsAndWhatWasTrimmed(t *testing.T) {
	withTimelines(t, func(r *rig) {
		const posts = 6 * length
		r.follow("famous")
		for n := 1; n <= posts; n++ {
			if id := fmt.Sprint("p", n); n%3 == 0 {
				r.pull("famous", id)
			} else {
				r.write("friend", id)
			}
		}
		r.pull("not followed", "other")
		r.follow("friend")
		if header, err := r.store.Header(r.Context(), reader); err != nil || header.Horizon == 0 {
			r.Fatalf("the window was not trimmed: %+v, %v", header, err)
		}
		for _, size := range []int{1, 2, length, length + 1, posts, timeline.MaxPageSize} {
			r.wantFrom("", size, countdown(posts))
		}
	})
}

func TestAPostThatIsBothPushedAndPulledIsShownOnce(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		r.push("a", "p1")
		r.pull("a", "p2")
		r.wantFrom("", 1, "p2 p1")
	})
}

func TestPostsOfOneMomentAreNeitherSkippedNorRepeatedBetweenPages(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a", "b")
		moment := r.clock.Now()
		for i, author := range []string{"a", "a", "b", "b"} {
			r.push(author, fmt.Sprint("p", i+1), func(p *domain.Post) { p.CreatedAt = moment })
		}
		r.wantFrom("", 1, countdown(4))
	})
}

func TestANewPostDoesNotShiftTheNextPage(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		r.push("a", "p1")
		r.push("a", "p2")
		next := r.page(1, "").Next
		r.push("a", "p3")
		r.wantFrom(next, 1, "p1")
	})
}

func TestAnOutdatedWindowIsRebuiltByItsNextRead(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		r.write("a", "p1")
		r.want("")
		r.must(r.store.Outdate(r.Context(), []string{reader}))
		r.want("p1")
		if w, err := r.store.Window(r.Context(), reader, domain.Since(0), length); err != nil || w.Outdated() || len(w.Entries) != 1 {
			r.Errorf("the stored window is %+v, %v", w, err)
		}
	})
}

func TestAReaderOfTooManyLeavesTheRebuildToTheWorkersAndAsksOnce(t *testing.T) {
	withTimelines(t, func(r *rig) {
		for n := range gatherFollows + 1 {
			r.follow(fmt.Sprint("a", n))
		}
		r.must(r.store.Outdate(r.Context(), []string{reader}))
		if first, second := r.page(10, ""), r.page(10, ""); !first.Building || !second.Building || len(r.tasks) != 1 {
			r.Errorf("the pages are building: %v, %v; the tasks are %+v", first.Building, second.Building, r.tasks)
		}
	})
}

func TestATokenOpensOnlyTheListThatIssuedIt(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.push(reader, "p1")
		r.push(reader, "p2")
		next := r.page(1, "").Next
		refusals := map[string]error{}
		_, refusals["another reader"] = r.Home(r.Context(), "other", timeline.Query{Size: 1, Token: next})
		_, refusals["a profile"] = r.Profile(r.Context(), reader, reader, timeline.Query{Size: 1, Token: next})
		_, refusals["cut short"] = r.Home(r.Context(), reader, timeline.Query{Size: 1, Token: next[:len(next)-4]})
		_, refusals["a count"] = r.Count(r.Context(), reader, timeline.Query{Token: next})
		for use, err := range refusals {
			if refusal, ok := errors.AsType[*domain.Error](err); !ok || refusal.Reason != "INVALID_PAGE_TOKEN" {
				r.Errorf("%s: %v", use, err)
			}
		}
		r.wantFrom(next, 1, "p1")
	})
}
