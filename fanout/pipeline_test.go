package fanout

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
)

// turnstile lets a test see each batch and decide when and how its write ends.
type turnstile struct {
	store.Timelines
	writes chan write
}

type write struct {
	rows map[string][]string
	end  chan error
}

func (s turnstile) Append(_ context.Context, b store.Batch) error {
	w := write{map[string][]string{}, make(chan error)}
	for _, r := range b.Rows {
		if _, twice := w.rows[r.Reader]; twice {
			return fmt.Errorf("%s has two rows", r.Reader)
		}
		for _, i := range r.Entries {
			w.rows[r.Reader] = append(w.rows[r.Reader], b.Entries[i].ID)
		}
	}
	s.writes <- w
	return <-w.end
}

func withPipeline(t *testing.T, writers, batchRows int, test func(writes chan write, send func(post int, readers ...string) *page)) {
	measured := stats.New("test")
	synctest.Test(t, func(t *testing.T) {
		s := turnstile{writes: make(chan write)}
		p := newPipeline(s, writers, batchRows, measured)
		go p.run(t.Context())
		test(s.writes, func(post int, readers ...string) *page {
			pg := &page{began: time.Now()}
			if err := p.submit(t.Context(), pg, &domain.Post{SortTime: domain.Micros(post), PostKey: domain.PostKey{ID: fmt.Sprint(post)}}, readers); err != nil {
				t.Error(err)
			}
			synctest.Wait()
			return pg
		})
	})
}

func TestAnIdlePipelineWritesAtOnceAndABusyOneCoalesces(t *testing.T) {
	withPipeline(t, 1, 100, func(writes chan write, send func(int, ...string) *page) {
		began := time.Now()
		send(1, "a")
		first := <-writes
		if waited := time.Since(began); waited != 0 { // the test's clock moves only when everything sleeps
			t.Errorf("an idle pipeline waited %v", waited)
		}
		send(3, "a", "b")
		send(2, "b", "c")
		last := send(3, "a") // a repeated job
		first.end <- nil
		second := <-writes
		if want := (map[string][]string{"a": {"3"}, "b": {"3", "2"}, "c": {"2"}}); !reflect.DeepEqual(second.rows, want) {
			t.Errorf("the second batch is %v, want %v", second.rows, want)
		}
		failure := errors.New("disk")
		second.end <- failure
		if err := last.wait(context.Background()); !errors.Is(err, failure) {
			t.Errorf("the page ended with %v", err)
		}
	})
}

func TestASlowWriteDoesNotHoldUpTheNextPage(t *testing.T) {
	withPipeline(t, 2, 2, func(writes chan write, send func(int, ...string) *page) {
		slowPage := send(1, "a", "b")
		slow := <-writes
		next := send(1, "c", "d")
		(<-writes).end <- nil
		if err := next.wait(context.Background()); err != nil {
			t.Error(err)
		}
		select {
		case <-slowPage.done:
			t.Error("a page ended before its write")
		default:
		}
		slow.end <- nil
	})
}

func TestTheFollowerCountPicksTheStrategy(t *testing.T) {
	for _, c := range []struct {
		followers, threshold int64
		want                 Strategy
	}{
		{9_999, 100_000, Push}, {10_000, 100_000, PushShared}, {99_999, 100_000, PushShared}, {100_000, 100_000, Pull},
		{20_000_000, 0, PushShared}, {4_999, 5_000, Push}, {5_000, 5_000, Pull},
	} {
		if got := Choose(c.followers, c.threshold); got != c.want || (got != Push) != (c.followers >= LargeFrom(c.threshold)) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAHugePostRestsOnlyWhileSmallPostsAreBeingWritten(t *testing.T) {
	small, large := newPipeline(nil, 1, 1, nil), newPipeline(nil, 1, 1, nil)
	large.giveWay, large.small = ByResting, small
	huge, ordinary := []share{{page: &page{huge: true}}}, []share{{page: &page{}}}
	synctest.Test(t, func(t *testing.T) {
		idle := large.shouldRest(huge)
		small.written.Store(&lastWrite{at: time.Now()})
		busy, notHuge := large.shouldRest(huge), large.shouldRest(ordinary)
		time.Sleep(recently)
		if later := large.shouldRest(huge); idle || !busy || notHuge || later {
			t.Errorf("it rests when idle: %v, busy: %v, not huge: %v, idle again: %v", idle, busy, notHuge, later)
		}
	})
}

// timedRows takes perRow for each row of a write, and notes the writes' sizes.
type timedRows struct {
	perRow time.Duration
	sizes  []int
}

func (s *timedRows) Append(_ context.Context, b store.Batch) error {
	s.sizes = append(s.sizes, len(b.Rows))
	time.Sleep(time.Duration(len(b.Rows)) * s.perRow)
	return nil
}

func TestALargePostTakesStepsThatSuitTheDatabaseWhileSmallPostsArrive(t *testing.T) {
	for _, c := range []struct {
		perRow                    time.Duration
		smallBatch, least, atMost int
	}{
		{50 * time.Microsecond, 0, 4000, 4000}, // no small post: all at once
		{50 * time.Microsecond, 5, 150, 200},   // 10 ms a step
		{2 * time.Microsecond, 5, 500, 4000},   // a quick database is not held back
		{time.Millisecond, 5, FirstStep, FirstStep},
		{time.Millisecond, 300, 300, 300}, // nor is the large lane starved
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &timedRows{perRow: c.perRow}
			small, large := newPipeline(nil, 1, 1, nil), newPipeline(s, 1, 1, nil)
			if large.giveWay, large.small = ByShortSteps, small; c.smallBatch > 0 {
				small.written.Store(&lastWrite{time.Now().Add(time.Hour), c.smallBatch, time.Millisecond})
			}
			err, total := large.write(t.Context(), store.Batch{Rows: make([]store.Rows, 4000)}), 0
			for _, n := range s.sizes {
				total += n
			}
			if largest := slices.Max(s.sizes); err != nil || total != 4000 || largest < c.least || largest > c.atMost {
				t.Errorf("%+v: steps of %v, error %v", c, s.sizes, err)
			}
		})
	}
}
