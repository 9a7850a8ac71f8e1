package timeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/timeline"
)

func TestARefreshShowsEachNewPostOnceAndACountAgreesButForOwnPosts(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("friend", "famous")
		r.push("friend", "p1")
		newer := r.want("p1")
		r.push("friend", "p2")
		r.pull("famous", "p3")
		r.push(reader, "p4")
		r.finishAll()
		if count, err := r.Count(r.Context(), reader, timeline.Query{Token: newer}); err != nil || count != (timeline.Count{Items: 2}) {
			r.Errorf("the count is %+v, %v", count, err)
		}
		r.wantFrom(r.wantFrom(newer, 1, "p4 p3 p2"), 1, "")
	})
}

func TestAPostThatWasOvertakenIsInTheNextRefresh(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("slow", "quick")
		slow := r.write("slow", "p1")
		r.push("quick", "p2")
		newer := r.want("p2")
		r.deliver(slow)
		r.finishAll()
		r.wantFrom(newer, 50, "p1")
	})
}

func TestABackdatedPostIsInTheNextRefreshAndSortsByItsDate(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		r.push("a", "fresh")
		r.finishAll()
		newer := r.want("fresh")
		r.push("a", "late", func(p *domain.Post) { p.CreatedAt = r.clock.Now().Add(-time.Hour) })
		r.finishAll()
		r.wantFrom(r.wantFrom(newer, 50, "late"), 50, "")
		r.want("fresh late")
	})
}

func TestARefreshFindsAPostThatIsDatedJustBeforeItsTokenAndHasLeftTheWindow(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		r.finishAll()
		newer := r.want("")
		for n := 1; n <= length+2; n++ { // each is too little behind its arrival to be late
			r.push("a", fmt.Sprint("p", n), func(p *domain.Post) { p.CreatedAt = r.clock.Now().Add(-domain.LateAfter + time.Second) })
		}
		r.must(r.store.MergeHeader(r.Context(), reader, domain.Header{Horizon: r.page(50, "").Items[length].Post.SortTime}))
		r.finishAll()
		r.wantFrom(newer, 50, countdown(length+2))
	})
}

func TestWhatADegradedPageLeftOutIsInTheNextRefresh(t *testing.T) {
	withTimelines(t, func(r *rig) {
		r.follow("a")
		newer := r.want("")
		r.push("a", "p1")
		r.finishAll()
		r.store.accountsDown = true
		degraded := r.page(50, newer)
		if !degraded.Degraded || len(degraded.Items) > 0 {
			r.Fatalf("without accounts the page is %+v", degraded)
		}
		r.store.accountsDown = false
		r.wantFrom(degraded.Newer, 50, "p1")
	})
}
