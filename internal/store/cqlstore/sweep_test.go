package cqlstore

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited a minute until %s", what)
		}
	}
}

// sweep reports whether the store held a lease, and what it offered.
func sweep(t *testing.T, s *Store, failure error) (held bool, offered []store.Pending, backlog store.Backlog) {
	backlog, err := s.Sweep(t.Context(), 1000, func(pending []store.Pending) error {
		held, offered = true, pending
		return failure
	})
	if !errors.Is(err, failure) {
		ok(t, err)
	}
	return held, offered, backlog
}

func begin(t *testing.T, s *Store, n int) (records []*domain.Record) {
	for range n {
		records = append(records, &domain.Record{Changes: []domain.Change{{Account: &domain.Account{ID: "a"}}}})
	}
	ok(t, s.Begin(t.Context(), store.Changes, records))
	return records
}

func TestProcessesShareOneKeyspace(t *testing.T) {
	t.Parallel()
	o := unmigrated(t)
	o.GroupRate = 20
	first, second := migrateAndOpen(t, o), migrateAndOpen(t, o)

	t.Run("a notice is heard once, also one that lands late", func(t *testing.T) {
		var heard []string
		place := store.LogPlace{}
		follow := func() {
			var err error
			place, err = second.Follow(t.Context(), store.CacheTopic, place, func(n domain.Notice) { heard = append(heard, n.Accounts...) })
			ok(t, err)
		}
		if follow(); !place.Gap {
			t.Fatal("the first place has no gap")
		}
		place.At = place.At.Add(MaxSkew) // as if the follower's clock were ahead
		ok(t, first.Announce(t.Context(), store.CacheTopic, domain.Notice{Accounts: []string{"a"}}))
		ok(t, first.Announce(t.Context(), store.ReaderTopic, domain.Notice{Accounts: []string{"other topic"}}))
		follow()
		if follow(); place.Gap || !slices.Equal(heard, []string{"a"}) {
			t.Fatalf("heard %v, with gap %v", heard, place.Gap)
		}
		place.At = place.At.Add(-noticesKept)
		if follow(); !place.Gap {
			t.Fatal("a place that the log does not reach has no gap")
		}
	})

	t.Run("one sweeps, and loses its lease when it cannot offer", func(t *testing.T) {
		record := begin(t, first, 1)[0]
		sweep(t, first, nil)
		if held, _, backlog := sweep(t, second, nil); held || backlog.Pending != 1 {
			t.Fatalf("the other process holds a lease (%v), or has a wrong backlog: %+v", held, backlog)
		}
		eventually(t, "the lease passes on", func() bool {
			sweep(t, first, errors.New("no queue"))
			_, offered, _ := sweep(t, second, nil)
			return len(offered) == 1
		})
		ok(t, first.Finish(t.Context(), store.Changes, record))
	})

	t.Run("the shards grow, and the slowest group holds the watermark", func(t *testing.T) {
		var records []*domain.Record
		eventually(t, "a record is in a third group", func() bool {
			_, err := first.Watermark(t.Context())
			ok(t, err)
			records = append(records, begin(t, first, 30)...)
			sweep(t, first, nil)
			sweep(t, second, nil)
			return first.placeOf(store.Changes, records[len(records)-1].ID).shard >= 2*groupShards
		})
		last := records[len(records)-1]
		for _, r := range records[:len(records)-1] {
			ok(t, first.Finish(t.Context(), store.Changes, r))
		}
		reaches := func(mark domain.Micros, pending int) func() bool {
			return func() bool {
				sweep(t, first, nil)
				_, _, backlog := sweep(t, second, nil)
				got, err := second.Watermark(t.Context())
				if ok(t, err); pending > 0 && got > mark {
					t.Fatal("the watermark passed an unfinished record")
				}
				return got >= mark && backlog.Pending == pending
			}
		}
		eventually(t, "the watermark waits for the last record", reaches(last.ID.Time-1, 1))
		ok(t, first.Finish(t.Context(), store.Changes, last))
		eventually(t, "the watermark passes it", reaches(last.ID.Time, 0))
		finished, _, err := second.Finished(t.Context(), records[0].ID, last.ID.Time, 10_000)
		if ok(t, err); len(finished) != len(records) {
			t.Fatalf("the change feed has %d of %d records", len(finished), len(records))
		}
	})
}
