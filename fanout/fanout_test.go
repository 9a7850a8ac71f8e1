package fanout_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/sampling"
)

const alwaysPush = 0

func TestAPostIsPushedToItsAuthorAndPresentFollowers(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1", "u2")
		r.setFollows(false, false, "former")
		r.commit(post("p1"))
		r.wantRows("p1", author, "u1", "u2")
		r.wantRows("", "former", "stranger")
		r.wantReads("all")
	})
}

func TestAPostIsPulledFromTheThresholdOn(t *testing.T) {
	const threshold = 3
	withFanout(t, threshold, func(r *rig) {
		r.follow("u1")
		r.cache(domain.Count{User: author, Followers: threshold - 1})
		r.commit(post("pushed"))
		below := r.pulled()
		r.cache(domain.Count{User: author, Followers: threshold})
		r.commit(post("pulled"))
		if below || !r.pulled() {
			r.Errorf("the author is pulled below the threshold: %v, and at it: %v", below, r.pulled())
		}
		r.wantRows("pushed", "u1")
		r.wantRows("pulled pushed", author)
		r.wantReads("all")
	})
}

func TestALargeAccountsPostGoesStraightToItsRanges(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1")
		r.cache(domain.Count{User: author, Followers: fanout.SharedFrom})
		r.commit(post("p1"))
		r.wantRows("p1", "u1")
		r.wantReads("first page")
	})
}

func TestAnAccountLargerThanItsCachedCountIsSplitAndResumesFromItsCheckpoint(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		fans := numbered("fan", fanout.SharedFrom+5)
		r.follow(fans...)
		r.store.failLaterPage = true
		r.commit(post("p1"))
		r.pass(retried)
		r.wantReads("all", "first page", "later page", "later page")
		r.wantRows("p1", fans...)
	})
}

func TestAFailedWriteIsRepeatedAndLeavesOneRow(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1", "u2")
		r.store.failRowOf = "u2"
		r.commit(post("p1"))
		r.wantRows("", "u2")
		r.pass(retried)
		r.wantRows("p1", author, "u1", "u2")
	})
}

func TestRepeatsEditsAndDeletesAreNotFannedOut(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.commit(post("p1"))
		r.follow("u1")
		edit, deleted := post("p1"), post("p2")
		edit.Version, edit.Text, deleted.Deleted = 2, "edited", true
		for _, p := range []*domain.Post{post("p1"), edit, deleted, post("p2")} {
			r.commit(p)
		}
		r.wantRows("", "u1")
		r.wantReads("all")
	})
}

func TestATrimmedWindowHoldsEveryPostAboveItsHorizon(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1")
		for _, id := range numbered("p", 20*length) {
			r.commit(post(id))
		}
		w := r.window("u1", domain.Since(0))
		feeds, err := r.store.Feeds(r.Context(), []string{author}, domain.Since(w.Horizon), 1000)
		r.must(err)
		if w.Horizon == 0 || len(w.Entries) < length || !slices.Equal(w.Entries, domain.EntriesOf(feeds[0])) {
			r.Errorf("the window has %q above the horizon %v, and the feed has %d posts there", idsOf(w), w.Horizon, len(feeds[0]))
		}
	})
}

func TestAHeavyReaderGetsOnlyWhatSamplingKeepsUnlessTheAuthorIsAFavorite(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("light", "heavy")
		r.setFollows(true, true, "devoted")
		r.cache(domain.Count{User: "heavy", Follows: 2 * followLimit}, domain.Count{User: "devoted", Follows: 2 * followLimit})
		ids := numbered("p", length)
		for _, id := range ids {
			r.commit(post(id))
		}
		slices.Reverse(ids)
		r.wantRows(strings.Join(ids, " "), "light", "devoted")
		kept := slices.DeleteFunc(ids, func(id string) bool { return !sampling.Keeps("heavy", post(id).PostKey, 0.5) })
		if len(kept) == 0 || len(kept) == length {
			r.Fatalf("sampling keeps %q, which proves nothing", kept)
		}
		r.wantRows(strings.Join(kept, " "), "heavy")
	})
}

func TestABackdatedPostIsAlsoListedByItsArrival(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1")
		r.commit(post("fresh"))
		late := post("late")
		late.CreatedAt = domain.MicrosOf(time.Now().Add(-time.Hour))
		r.commit(late)
		r.wantRows("fresh late", "u1")
		if got := idsOf(r.window("u1", domain.ArrivedSince(0))); got != "late" {
			r.Errorf("the rows by arrival are %q", got)
		}
	})
}

func TestImportedPostsOutdateWindowsInPlaceOfWritingRows(t *testing.T) {
	withFanout(t, alwaysPush, func(r *rig) {
		r.follow("u1")
		_, err := r.box.Import(r.Context(), []domain.Change{{Post: post("p1")}, {Post: post("p2")}})
		r.must(err)
		r.pass(time.Second)
		r.wantRows("", author, "u1")
		for reader, want := range map[string]bool{author: true, "u1": true, "stranger": false} {
			if got := r.window(reader, domain.Since(0)).Outdated(); got != want {
				r.Errorf("the window of %s is outdated: %v", reader, got)
			}
		}
	})
}
