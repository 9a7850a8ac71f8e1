package server_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/testing/model"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

// modelLine and servedLine print an item alike, all but its repostedBy.
func modelLine(item model.Item) string {
	post := func(p *domain.Post) string {
		if p == nil {
			return "-"
		}
		return fmt.Sprint(p.Author, "/", p.ID, " ", p.Text, " ", modelVisibility(p), p.Audience, p.Topics, p.Language)
	}
	return fmt.Sprintf("%s of %s under %s, %s at %s", post(item.Post), post(item.Original), post(item.Parent), cmp.Or(item.Reason, "REASON_UNSPECIFIED"), item.Post.Entry().Cursor())
}

func servedLine(item *pb.Item) string {
	post := func(p *pb.Post) string {
		if p == nil {
			return "-"
		}
		return fmt.Sprint(p.Author, "/", p.Id, " ", p.Text, " ", p.Visibility, p.Audience, p.Topics, p.Language)
	}
	return fmt.Sprintf("%s of %s under %s, %s at %s", post(item.Post), post(item.Original), post(item.Parent), item.Reason, item.Cursor)
}

// compare pages through all of a list by its tokens, and then a few pages each way from a cursor or an end.
func (r *modelRun) compare(random *rand.Rand, l modelList) error {
	want, found := l.items(l.view)
	if !found {
		if _, err := l.page(modelPaging{}); status.Code(err) != codes.NotFound {
			return fmt.Errorf("it should not be found, and answers %w", err)
		}
		return nil
	}
	if l.thread {
		slices.Reverse(want)
	}
	// From here on every list is newest first.
	size := []int32{1 + int32(len(want)/8), 3 + random.Int32N(20), 100}[random.IntN(3)]
	got, pages, _, err := l.walk(modelPaging{size: size}, math.MaxInt)
	if err == nil {
		err = sameItems(got, want, pages == 1 && len(got) < int(size))
	}
	if err != nil {
		return fmt.Errorf("in pages of %d: %w", size, err)
	}
	for _, direction := range []pb.Direction{pb.Direction_OLDER, pb.Direction_NEWER} {
		var from *domain.Post
		switch dice := random.IntN(8); {
		case dice < 5 && len(want) > 0:
			from = want[random.IntN(len(want))].Post
		case dice < 7 && !l.chain: // perhaps deleted, or of another list
			from = r.facts.Posts[r.keys[random.IntN(len(r.keys))]]
		}
		p := modelPaging{size: 1 + random.Int32N(7), direction: direction}
		if err := l.compareFrom(from, p, want); err != nil {
			return fmt.Errorf("in pages of %d, %v from %+v: %w", p.size, direction, from, err)
		}
	}
	return nil
}

// compareFrom checks the pages that lead away from a post's cursor, or from an end of the list if from is nil.
func (l modelList) compareFrom(from *domain.Post, p modelPaging, want []model.Item) error {
	if from != nil {
		p.from = from.Entry().Cursor().String()
	}
	got, _, ended, err := l.walk(p, 2)
	if err != nil {
		return err
	}
	// Both are put in the order of the walk.
	want, order := slices.Clone(want), domain.NewestFirst
	if p.direction == pb.Direction_NEWER {
		slices.Reverse(want)
		slices.Reverse(got)
		order = domain.OldestFirst
	}
	at := slices.IndexFunc(want, func(item model.Item) bool { return item.Post == from })
	if want = want[at+1:]; at < 0 && from != nil {
		// A cursor that is not in this list may bring items of its own time from its other side.
		want = slices.DeleteFunc(want, func(item model.Item) bool {
			return order(item.Post.Entry(), from.Entry()) < 0 && (item.Post.SortTime != from.SortTime ||
				!slices.ContainsFunc(got, func(served *pb.Item) bool { return served.Cursor == item.Post.Entry().Cursor().String() }))
		})
	}
	far := l.farRepeats()
	got = slices.DeleteFunc(got, func(item *pb.Item) bool { return far[item.Cursor] })
	want = slices.DeleteFunc(want, func(item model.Item) bool { return far[item.Post.Entry().Cursor().String()] })
	if !ended {
		want = want[:min(len(want), len(got))]
	}
	return sameItems(got, want, false)
}

// farRepeats returns the cursors of the items that show one post, where those lie further apart than a page from a cursor
// looks. Such a page may choose among them otherwise than one that came down from the top.
func (l modelList) farRepeats() map[string]bool {
	view := l.view
	view.WithRepeats = true
	all, _ := l.items(view)
	first, last, far := map[domain.PostKey]int{}, map[domain.PostKey]int{}, map[string]bool{}
	for i, item := range all {
		first[item.Subject()], last[item.Subject()] = cmp.Or(first[item.Subject()], i+1), i+1
	}
	for _, item := range all {
		far[item.Post.Entry().Cursor().String()] = last[item.Subject()]-first[item.Subject()] >= model.RepeatWindow
	}
	return far
}

// walk follows a list's tokens for up to limit pages, and returns the items newest first.
func (l modelList) walk(p modelPaging, limit int) (items []*pb.Item, pages int, ended bool, err error) {
	upwards := p.direction == pb.Direction_NEWER || p.direction == pb.Direction_DIRECTION_UNSPECIFIED && l.thread
	for ; !ended && pages < limit; pages++ {
		page, err := l.page(p)
		if err != nil {
			return nil, pages, false, err
		}
		p.token, ended = page.NextPageToken, page.NextPageToken == ""
		// These lists are too short for a page to run out of its budget.
		if n := len(page.Items); page.Degraded || page.Truncated || page.KeepProbability != l.view.Keep || n > int(p.size) || n < int(p.size) && !ended {
			return nil, pages, false, fmt.Errorf("an unsound page: %v", page)
		}
		if l.thread {
			slices.Reverse(page.Items)
		}
		if upwards {
			items = append(page.Items, items...)
		} else {
			items = append(items, page.Items...)
		}
	}
	return items, pages, ended, nil
}

// sameItems compares served items with the model's. A page need name only the reposters within it, so all are required
// only where one page held the whole list.
func sameItems(got []*pb.Item, want []model.Item, whole bool) error {
	var gotLines, wantLines []string
	for _, item := range got {
		gotLines = append(gotLines, servedLine(item))
	}
	for _, item := range want {
		wantLines = append(wantLines, modelLine(item))
	}
	for i := range max(len(got), len(want)) {
		if i == len(got) || i == len(want) || gotLines[i] != wantLines[i] {
			return fmt.Errorf("from item %d it has\n  %s\nwant\n  %s", i, strings.Join(gotLines[i:min(i+3, len(got))], "\n  "), strings.Join(wantLines[i:min(i+3, len(want))], "\n  "))
		}
		named, allowed := got[i].RepostedBy, want[i].RepostedBy
		required := slices.DeleteFunc(slices.Clone(allowed), func(id string) bool {
			return !whole && !slices.Contains(named, id) && (id != want[i].Post.Author || want[i].Post.RepostOf == nil)
		})
		if !slices.Equal(named, required) {
			return fmt.Errorf("%s is reposted by %q, and stands for %q", gotLines[i], named, allowed)
		}
	}
	return nil
}
