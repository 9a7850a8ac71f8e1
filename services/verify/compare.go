// Package verify compares served timelines with the ones that package model computes from the stored facts. A Comparer
// does so for one reader inside the server, and Run has a server do so for many.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/testing/model"
	"github.com/fanline/fanline/timeline"
)

// Store is what a Comparer needs of a database.
type Store interface {
	store.AccountReader
	store.ListReader
	PreferencesIn(ctx context.Context, group domain.PreferenceGroup) ([]domain.Preference, error)
	Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error)
	Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error)
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
	Info() store.Info
}

// Comparer verifies timelines.
type Comparer struct {
	Store     Store
	Timelines *timeline.Service
	Outbox    *outbox.Outbox
	Length    int // of a stored window
}

// Comparison is how a served timeline differs from the facts.
type Comparison struct {
	Checked                    int
	Missing, Extra, Misordered []domain.PostKey
}

func (r Comparison) clean() bool { return len(r.Missing)+len(r.Extra)+len(r.Misordered) == 0 }

// Verify compares about the newest depth items of a reader's timeline. One that is truncated must still hold what would
// fill half a window. The facts can change under a comparison, so a difference is reported only if it is there again
// after the caches have had their time.
func (c Comparer) Verify(ctx context.Context, reader string, depth int) (Comparison, error) {
	first, err := c.compare(ctx, reader, depth)
	if err != nil || first.clean() {
		return first, err
	}
	if c.Store.Info().Shared && !parallel.Sleep(ctx, timeline.SharedLifetime) {
		return first, ctx.Err()
	}
	second, err := c.compare(ctx, reader, depth)
	both := func(a, b []domain.PostKey) []domain.PostKey {
		earlier := make(map[domain.PostKey]bool, len(a))
		for _, key := range a {
			earlier[key] = true
		}
		return slices.DeleteFunc(b, func(key domain.PostKey) bool { return !earlier[key] })
	}
	return Comparison{second.Checked, both(first.Missing, second.Missing), both(first.Extra, second.Extra), both(first.Misordered, second.Misordered)}, err
}

func (c Comparer) compare(ctx context.Context, reader string, depth int) (Comparison, error) {
	began := c.Outbox.Clock.Now()
	status, err := c.Outbox.Status(ctx)
	if err != nil {
		return Comparison{}, err
	}
	c.Timelines.CatchUp()
	served, end, err := c.serve(ctx, reader, depth)
	if err != nil {
		return Comparison{}, err
	}
	last, keep := domain.Entry{Time: 1}, end.Keep
	switch {
	case end.Truncated:
		if last.Time, err = nthNewest(ctx, c.Store, reader, max(min(depth, c.Length/2), 1), keep); err != nil {
			return Comparison{}, fmt.Errorf("read the followed feeds: %w", err)
		}
		last.Time++ // a trim never splits the posts of one time
		if n := len(served); n > 0 && end.Next != "" && served[n-1].Post.SortTime >= last.Time {
			last = served[n-1].Post.Entry() // followed topics filled the page before it got that far
		}
		served = slices.DeleteFunc(served, func(item timeline.Item) bool { return item.Post.SortTime < last.Time })
	case end.Next != "":
		last = served[len(served)-1].Post.Entry()
	}
	facts, err := loadFacts(ctx, c.Store, reader, domain.Since(last.Time-1), keep)
	if err != nil {
		return Comparison{}, err
	}
	facts.Now = began
	// A post whose fan-out may still be running need not be there yet.
	settled, shown, linked := began.Add(-status.OldestChange), map[domain.PostKey]bool{}, map[domain.PostKey]bool{}
	for _, item := range served {
		shown[item.Post.PostKey] = true
		for _, post := range [...]*domain.Post{item.Original, item.Parent} {
			if post != nil {
				linked[post.PostKey] = true
			}
		}
	}
	for key, post := range facts.Posts {
		if max(post.Origin.Time, post.Rearrived) >= settled && !shown[key] && !linked[key] {
			facts.Posts[key] = &domain.Post{PostKey: key, Deleted: true, ReplyTo: post.ReplyTo}
		}
	}
	expected := slices.DeleteFunc(facts.Timeline(reader, model.View{Keep: keep}), func(item model.Item) bool {
		return domain.NewestFirst(item.Post.Entry(), last) > 0 || max(item.Post.Origin.Time, item.Post.Rearrived) >= settled && !shown[item.Post.PostKey]
	})
	return differ(served, expected), nil
}

// buildingWait is how long a comparison waits for a timeline that is being built, before it takes it as it is.
const buildingWait = time.Minute

// serve pages through a timeline as its reader would, and also returns the last page that it read.
func (c Comparer) serve(ctx context.Context, reader string, depth int) (items []timeline.Item, page timeline.Page, err error) {
	for began, query := time.Now(), (timeline.Query{Inspect: true}); len(items) < depth; {
		query.Size = min(timeline.MaxPageSize, depth-len(items))
		switch page, err = c.Timelines.Home(ctx, reader, query); {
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

func differ(served []timeline.Item, expected []model.Item) Comparison {
	report := Comparison{Checked: len(served)}
	places := make(map[domain.PostKey]int, len(expected))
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
		case item.Parent != nil && expected[at].Parent == nil:
			report.Extra = append(report.Extra, item.Parent.PostKey)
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
