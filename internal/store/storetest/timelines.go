package storetest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
)

func windowHoldsRowsOnce(f fixture) {
	var all []domain.Entry
	for i := range Length - 2 {
		all = append(all, f.post(f.id(fmt.Sprint("a", i%2)), fmt.Sprint(i), domain.Micros(1+i/3)))
	}
	slices.SortFunc(all, domain.NewestFirst)
	reader, other := f.id("r"), f.id("r2")
	f.ok(f.s.Append(f.Context(), store.Batch{Entries: all, Rows: []store.Rows{
		{Reader: other, Entries: []int32{1}}, {Reader: reader, Entries: []int32{0, 2, 3, 5, 7}},
	}}))
	f.ok(f.s.Append(f.Context(), store.BatchFor(reader, all[1:7]...)))
	equal(f, "the other reader's", must(f.s.Window(f.Context(), other, domain.Since(0), 9))(f).Entries, all[1:2])
	for i, e := range all {
		equal(f, fmt.Sprint("below ", e), must(f.s.Window(f.Context(), reader, domain.Since(0).Below(e), 2))(f).Entries, all[i+1:min(i+3, len(all))])
	}
	equal(f, "later than 2", must(f.s.Window(f.Context(), reader, domain.Since(2), 9))(f).Entries, all[:2])
	f.ok(f.s.PurgeAccount(f.Context(), reader))
	equal(f, "purged", must(f.s.Window(f.Context(), reader, domain.Since(0), 9))(f), store.Window{})
}

// trimmedWindowIsComplete reads while writers and trims race: whatever was acknowledged is there or below the horizon.
func trimmedWindowIsComplete(f fixture) {
	all := make([]domain.Entry, 12*Length)
	f.ok(parallel.Each(f.Context(), 8, all, func(_ context.Context, i int, _ domain.Entry) error {
		all[i] = f.post(f.id("a"), fmt.Sprintf("%03d", i), domain.Micros(1+i/2))
		return nil
	}))
	reader := f.id("r")
	order, random := slices.Clone(all), rand.New(rand.NewPCG(3, 4))
	for near := range slices.Chunk(order, 15) {
		random.Shuffle(len(near), func(i, j int) { near[i], near[j] = near[j], near[i] })
	}
	f.ok(parallel.Each(f.Context(), 4, order, func(ctx context.Context, _ int, e domain.Entry) error {
		if err := f.s.Append(ctx, store.BatchFor(reader, e)); err != nil {
			return err
		}
		w, err := f.s.Window(ctx, reader, domain.Since(0).Through(e.Time), len(all))
		if err == nil && e.Time > w.Horizon && !slices.Contains(w.Entries, e) {
			return fmt.Errorf("%v is missing above the horizon %d", e, w.Horizon)
		}
		return err
	}))
	slices.Reverse(all)
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		w := must(f.s.Window(f.Context(), reader, domain.Since(0), len(all)))(f)
		equal(f, "rows above the horizon", w.Entries, slices.DeleteFunc(slices.Clone(all), func(e domain.Entry) bool { return e.Time <= w.Horizon }))
		equal(f, "no more is trimmed than a tie needs", len(w.Entries) >= Length-1, true)
		if len(w.Entries) <= 2*Length {
			return
		}
		if time.Since(began) > time.Minute {
			f.Fatalf("a window of length %d still has %d rows", Length, len(w.Entries))
		}
		f.ok(f.s.Append(f.Context(), store.BatchFor(reader, all[0]))) // trims may be by chance
	}
}

func headersMerge(f fixture) {
	reader := f.id("r")
	for _, h := range []domain.Header{
		{Horizon: 200, Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Number: 2, Keep: 0.5}}, Whole: 1}},
		{Horizon: 100, Built: 1, Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Keep: 0.1}, {Number: 1, Keep: 0.2}}}},
		{Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Number: 2, Keep: 0.25}}}},
		{Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Number: 2, Keep: 0.75}}}},
		{},
	} {
		f.ok(f.s.MergeHeader(f.Context(), reader, h))
	}
	for _, h := range []domain.Header{{Follows: 1, LastRead: 9, FedFrom: 4}, {LastRead: 8, FedFrom: 5, Rebuilt: 4, Edited: 3, Preferences: 2}} {
		f.ok(f.s.MergeHeader(f.Context(), reader, h))
		f.ok(f.s.Outdate(f.Context(), []string{reader, f.id("other")}))
	}
	want := domain.Header{Horizon: 200, Built: 1, Stale: 2, Follows: 1, Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Number: 2, Keep: 0.25}, {Number: 1, Keep: 0.2}}, Whole: 1}}
	want.LastRead, want.FedFrom, want.Rebuilt, want.Edited, want.Preferences = 9, 5, 4, 3, 2
	equal(f, "the header", must(f.s.Header(f.Context(), reader))(f), want)
	for _, span := range []domain.Span{domain.Since(0), domain.Since(0).Through(500)} {
		equal(f, "an empty window's header", must(f.s.Window(f.Context(), reader, span, 5))(f).Header, want)
	}
}

func resetLowersTheHorizon(f fixture) {
	reader, old, flood := f.id("r"), f.post(f.id("a"), "old", 10), f.post(f.id("b"), "flood", 300)
	f.ok(f.s.Append(f.Context(), store.BatchFor(reader, flood)))
	f.ok(f.s.MergeHeader(f.Context(), reader, domain.Header{Horizon: 200, Sampling: domain.Sampling{Epochs: [2]domain.Epoch{{Keep: 0.5}}}}))
	f.ok(f.s.Reset(f.Context(), reader))
	w := must(f.s.Window(f.Context(), reader, domain.Since(0), 9))(f)
	equal(f, "rows, horizon, outdated and probability", fmt.Sprint(len(w.Entries), w.Horizon, w.Outdated(), w.Sampling.Epochs[0].Keep), "0 0 true 0.5")
	f.ok(f.s.Append(f.Context(), store.BatchFor(reader, old)))
	f.ok(f.s.MergeHeader(f.Context(), reader, domain.Header{Horizon: 5, Resets: w.Resets, Built: w.Stale}))
	w = must(f.s.Window(f.Context(), reader, domain.Since(0), 9))(f)
	equal(f, "refilled", fmt.Sprint(w.Entries, w.Horizon, w.Outdated()), fmt.Sprint([]domain.Entry{old}, 5, false))
}

func fenceOnlyRises(f fixture) {
	before := must(f.s.Fence(f.Context()))(f)
	f.ok(f.s.RaiseFence(f.Context()))
	equal(f, "the fence rose", must(f.s.Fence(f.Context()))(f) > before, true)
}

func lastReadsOnlyRise(f fixture) {
	for _, at := range []domain.Micros{5, 900, 7} {
		f.ok(f.s.MarkRead(f.Context(), domain.LastRead{Reader: f.id("r"), At: at}))
		f.ok(f.s.RaiseIdleBefore(f.Context(), at))
	}
	equal(f, "the cutoff", f.s.IdleBefore(), 900)
	for _, want := range [][]domain.LastRead{{{Reader: f.id("r"), At: 900}}, nil} {
		reads, _, err := f.s.ScanReads(f.Context(), nil)
		f.ok(cmp.Or(err, f.s.PurgeAccount(f.Context(), f.id("r"))))
		equal(f, "the last reads", reads, want)
	}
}
