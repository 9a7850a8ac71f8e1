// Package audit compares a served timeline with the one that package model computes from the stored facts.
package audit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/model"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/timeline"
)

// Auditor verifies timelines.
type Auditor struct {
	Store     store.Store
	Timelines *timeline.Service
	Outbox    *fanout.Outbox
}

// Report is how a served timeline differs from the facts.
type Report struct {
	Checked                    int
	Missing, Extra, Misordered []feed.PostKey
}

func (r Report) clean() bool { return len(r.Missing)+len(r.Extra)+len(r.Misordered) == 0 }

// Verify compares about the newest depth items of a reader's timeline, as far as it is not truncated. The facts can
// change under a comparison, so a difference is reported only if it is there again after the caches have had their time.
func (a Auditor) Verify(ctx context.Context, reader string, depth int) (Report, error) {
	first, err := a.compare(ctx, reader, depth)
	if err != nil || first.clean() {
		return first, err
	}
	if a.Store.Info().Shared {
		select {
		case <-ctx.Done():
			return first, ctx.Err()
		case <-time.After(timeline.SharedLifetime):
		}
	}
	second, err := a.compare(ctx, reader, depth)
	both := func(a, b []feed.PostKey) []feed.PostKey {
		earlier := make(map[feed.PostKey]bool, len(a))
		for _, key := range a {
			earlier[key] = true
		}
		return slices.DeleteFunc(b, func(key feed.PostKey) bool { return !earlier[key] })
	}
	return Report{second.Checked, both(first.Missing, second.Missing), both(first.Extra, second.Extra), both(first.Misordered, second.Misordered)}, err
}

func (a Auditor) compare(ctx context.Context, reader string, depth int) (Report, error) {
	began := a.Outbox.Clock.Now()
	status, err := a.Outbox.Status(ctx)
	if err != nil {
		return Report{}, err
	}
	a.Timelines.CatchUp()
	served, keep, whole, err := a.serve(ctx, reader, depth)
	if err != nil || !whole && len(served) == 0 {
		return Report{}, err
	}
	last := feed.Entry{Time: 1}
	if !whole {
		last = served[len(served)-1].Post.Entry()
	}
	facts, err := loadFacts(ctx, a.Store, reader, feed.Since(last.Time-1), keep)
	if err != nil {
		return Report{}, err
	}
	// A post whose fan-out may still be running need not be there yet.
	settled, shown, quoted := began.Add(-status.OldestChange), map[feed.PostKey]bool{}, map[feed.PostKey]bool{}
	for _, item := range served {
		shown[item.Post.PostKey] = true
		if item.Original != nil {
			quoted[item.Original.PostKey] = true
		}
	}
	for key, post := range facts.Posts {
		if post.Origin.Time >= settled && !shown[key] && !quoted[key] {
			delete(facts.Posts, key)
		}
	}
	expected := slices.DeleteFunc(facts.Timeline(reader, model.View{Keep: keep}), func(item model.Item) bool {
		return feed.NewestFirst(item.Post.Entry(), last) > 0 || item.Post.Origin.Time >= settled && !shown[item.Post.PostKey]
	})
	return difference(served, expected), nil
}

// serve pages through a timeline as its reader would, and says whether it reached the end.
func (a Auditor) serve(ctx context.Context, reader string, depth int) (items []timeline.Item, keep float64, whole bool, err error) {
	for query := (timeline.Query{}); len(items) < depth; {
		query.Size = min(timeline.MaxPageSize, depth-len(items))
		page, err := a.Timelines.Home(ctx, reader, query)
		switch {
		case err != nil:
			return nil, 0, false, err
		case page.Degraded:
			return nil, 0, false, errors.New("a page is degraded, so it cannot be verified")
		case page.Truncated:
			return items, keep, false, nil
		}
		items, keep, query.Token = append(items, page.Items...), page.Keep, page.Next
		if page.Next == "" {
			return items, keep, true, nil
		}
	}
	return items, keep, false, nil
}

func difference(served []timeline.Item, expected []model.Item) Report {
	report := Report{Checked: len(served)}
	places := make(map[feed.PostKey]int, len(expected))
	for i, item := range expected {
		places[item.Post.PostKey] = i
	}
	previous := -1
	for _, item := range served {
		key := item.Post.PostKey
		at, wanted := places[key]
		delete(places, key)
		switch {
		case !wanted:
			report.Extra = append(report.Extra, key)
			continue
		case at < previous:
			report.Misordered = append(report.Misordered, key)
		case item.Original != nil && expected[at].Original == nil:
			report.Extra = append(report.Extra, item.Original.PostKey)
		}
		previous = at
	}
	for _, item := range expected {
		if _, left := places[item.Post.PostKey]; left {
			report.Missing = append(report.Missing, item.Post.PostKey)
		}
	}
	return report
}
