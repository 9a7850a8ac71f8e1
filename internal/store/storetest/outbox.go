package storetest

import (
	"fmt"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

func (f fixture) pending(section store.Section) []store.Pending {
	return must(f.s.Pending(f.Context(), section, 100))(f)
}

// awaitWatermark sweeps until the watermark reaches a time, and returns it.
func (f fixture) awaitWatermark(at domain.Micros) domain.Micros {
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		f.pending(store.Changes)
		if mark := must(f.s.Watermark(f.Context()))(f); mark >= at {
			return mark
		}
	}
	f.Fatal("the watermark is stuck")
	return 0
}

func recordHoldsWatermark(f fixture) {
	before := must(f.s.Watermark(f.Context()))(f)
	records := make([]*domain.Record, 12)
	var want []store.Pending
	for i := range records {
		records[i] = &domain.Record{Changes: []domain.Change{{Post: &domain.Post{PostKey: domain.PostKey{Author: "a", ID: fmt.Sprint(i)}, Text: "secret"}}}}
	}
	f.ok(f.s.Begin(f.Context(), store.Changes, records))
	for _, r := range records {
		want = append(want, store.PendingOf(r))
	}
	equal(f, "ids follow the watermark", records[0].ID.Time > before, true)
	equal(f, "pending", f.pending(store.Changes), want)
	equal(f, "quiet with records past the watermark", must(f.s.Quiet(f.Context(), before))(f), false)
	equal(f, "the record", must(f.s.Record(f.Context(), store.Changes, records[3].ID))(f), records[3])

	slow := *records[5]
	slow.Failures, slow.NotBefore = 1, 77
	f.ok(f.s.Postpone(f.Context(), store.Changes, &slow))
	f.ok(f.s.SaveCheckpoint(f.Context(), slow.ID, 0, domain.Checkpoint{Cursor: []byte("here")}))
	equal(f, "checkpoints", must(f.s.Checkpoints(f.Context(), slow.ID))(f), map[int]domain.Checkpoint{0: {Cursor: []byte("here")}})
	var finished []*domain.Record
	for _, r := range records {
		if finished = append(finished, r.Finished()); r.ID != slow.ID {
			f.ok(f.s.Finish(f.Context(), store.Changes, r))
		}
	}
	equal(f, "pending", f.pending(store.Changes), []store.Pending{store.PendingOf(&slow)})
	f.awaitWatermark(slow.ID.Time - 1)
	time.Sleep(100 * time.Millisecond)
	equal(f, "the held watermark", f.awaitWatermark(0), slow.ID.Time-1)

	f.ok(f.s.Finish(f.Context(), store.Changes, &slow))
	slow.Failures++
	f.ok(f.s.Postpone(f.Context(), store.Changes, &slow))
	equal(f, "pending after a late failure", f.pending(store.Changes), nil)
	mark := f.awaitWatermark(records[11].ID.Time)
	equal(f, "quiet", must(f.s.Quiet(f.Context(), mark))(f), true)
	var read []*domain.Record
	for from := (domain.RecordID{Time: before.Add(-time.Hour)}); from.Time <= mark; {
		page, next, err := f.s.Finished(f.Context(), from, mark, 5)
		f.ok(err)
		read, from = append(read, page...), next
	}
	equal(f, "the change feed", read, finished)
	equal(f, "what it keeps of the text", read[0].Changes[0].Post.Text, "")
}

func otherSectionsAreSeparate(f fixture) {
	for _, section := range []store.Section{store.Tasks, store.Parked} {
		r := &domain.Record{Task: &domain.Task{Erase: "u"}}
		f.ok(f.s.Begin(f.Context(), section, []*domain.Record{r}))
		equal(f, "changes", f.pending(store.Changes), nil)
		equal(f, "pending", append(f.pending(store.Tasks), f.pending(store.Parked)...), []store.Pending{store.PendingOf(r)})
		f.ok(f.s.Finish(f.Context(), section, r))
		equal(f, "pending afterwards", f.pending(section), nil)
		equal(f, "the record afterwards", must(f.s.Record(f.Context(), section, r.ID))(f), nil)
	}
}

func sweepOffersTheUnfinished(f fixture) {
	record := &domain.Record{Changes: []domain.Change{{Account: &domain.Account{ID: "a"}}, {Account: &domain.Account{ID: "b"}}}}
	f.ok(f.s.Begin(f.Context(), store.Changes, []*domain.Record{record}))
	var offered []store.Pending
	backlog := must(f.s.Sweep(f.Context(), 10, func(pending []store.Pending) error {
		offered = pending
		return nil
	}))(f)
	equal(f, "the offer", offered, []store.Pending{store.PendingOf(record)})
	equal(f, "the backlog", backlog, store.Backlog{AsOf: max(backlog.AsOf, 1), Pending: 1, Size: 2, Oldest: record.ID.Time, OldestChange: record.ID.Time})
	f.ok(f.s.Finish(f.Context(), store.Changes, record))
}
