// Package audit compares a served timeline with the one that package model computes from the stored facts.
package audit

import (
	"context"
	"errors"
	"fmt"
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
	Length    int // of a stored window
}

// Report is how a served timeline differs from the facts.
type Report struct {
	Checked                    int
	Missing, Extra, Misordered []feed.PostKey
}

func (r Report) clean() bool { return len(r.Missing)+len(r.Extra)+len(r.Misordered) == 0 }

// Verify compares about the newest depth items of a reader's timeline. One that is truncated must still hold what would
// fill half a window. The facts can change under a comparison, so a difference is reported only if it is there again
// after the caches have had their time.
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
	served, end, err := a.serve(ctx, reader, depth)
	if err != nil {
		return Report{}, err
	}
	last, keep := feed.Entry{Time: 1}, end.Keep
	switch {
	case end.Truncated:
		if last.Time, err = nthNewest(ctx, a.Store, reader, max(min(depth, a.Length/2), 1), keep); err != nil {
			return Report{}, fmt.Errorf("read the followed feeds: %w", err)
		}
		last.Time++ // a trim never splits the posts of one time
		served = slices.DeleteFunc(served, func(item timeline.Item) bool { return item.Post.SortTime < last.Time })
	case end.Next != "":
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
		if max(post.Origin.Time, post.Rearrived) >= settled && !shown[key] && !quoted[key] {
			facts.Posts[key] = &feed.Post{PostKey: key, Deleted: true, ReplyTo: post.ReplyTo}
		}
	}
	expected := slices.DeleteFunc(facts.Timeline(reader, model.View{Keep: keep}), func(item model.Item) bool {
		return feed.NewestFirst(item.Post.Entry(), last) > 0 || max(item.Post.Origin.Time, item.Post.Rearrived) >= settled && !shown[item.Post.PostKey]
	})
	return difference(served, expected), nil
}

// buildingWait is how long a comparison waits for a timeline that is being built, before it takes it as it is.
const buildingWait = time.Minute

// serve pages through a timeline as its reader would, and also returns the last page that it read.
func (a Auditor) serve(ctx context.Context, reader string, depth int) (items []timeline.Item, page timeline.Page, err error) {
	for began, query := time.Now(), (timeline.Query{}); len(items) < depth; {
		query.Size = min(timeline.MaxPageSize, depth-len(items))
		switch page, err = a.Timelines.Home(ctx, reader, query); {
		case err != nil:
			return nil, page, err
		case page.Degraded:
			return nil, page, errors.New("a page is degraded, so it cannot be verified")
		case page.Building && time.Since(began) < buildingWait:
			time.Sleep(100 * time.Millisecond)
			continue
		}
		if items, query.Token = append(items, page.Items...), page.Next; page.Next == "" || page.Truncated {
			break
		}
	}
	return items, page, nil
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
