package demo_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/demo"
	"github.com/fanline/fanline/services/server"
)

func TestEachSuggestionShowsWhatItPromises(t *testing.T) {
	const members = 300
	n := servertest.Embedded(t, func(c *server.Config) { c.FollowLimit = members / 6 })
	network := demo.New(n.Client, members)
	if err := network.Seed(t.Context(), func(context.Context) error { n.Refresh(t); return nil }); err != nil {
		t.Fatal(err)
	}
	n.Drain(t)
	wantKeep := map[string]float64{"heavy-reader": 0.25, "casual-reader": 1, "list-reader": 1, "celebrity": 1}
	for _, s := range demo.Suggestions() {
		page, err := n.Client.GetTimeline(t.Context(), &fanlinev1.GetTimelineRequest{User: s.User})
		if err != nil || len(page.GetItems()) == 0 || page.GetKeepProbability() != wantKeep[s.User] {
			t.Errorf("%s has %d items at probability %v: %v", s.User, len(page.GetItems()), page.GetKeepProbability(), err)
		}
		if s.ThreadID != "" {
			thread := &fanlinev1.ThreadRequest{User: s.ThreadAuthor, Id: s.ThreadID, Viewer: s.User}
			above, err := n.Client.ListAncestors(t.Context(), thread)
			below, err2 := n.Client.ListReplies(t.Context(), thread)
			if len(above.GetItems()) != 3 || len(below.GetItems()) != 2 {
				t.Errorf("the suggested thread has %v above and %v below: %v, %v", above, below, err, err2)
			}
		}
		if s.ID != "" {
			why, err := n.Client.ExplainTimeline(t.Context(), &fanlinev1.ExplainTimelineRequest{User: s.User, Author: s.Author, Id: s.ID})
			if why.GetOutcome() != fanlinev1.Explanation_MUTED {
				t.Errorf("the suggested post is %v: %v", why, err)
			}
		}
	}
	if star, err := n.Client.GetUser(t.Context(), &fanlinev1.GetUserRequest{User: "celebrity"}); star.GetFollowersCount() != members+3 {
		t.Errorf("the celebrity is %v: %v", star, err)
	}

	checkListReader(t, n)

	dropped := func() int64 {
		stats, err := n.Client.Admin.GetStats(t.Context(), &fanlinev1.GetStatsRequest{})
		if err != nil {
			t.Fatal(err)
		}
		return stats.GetNodes()[0].GetRowsDropped()
	}
	seeded := dropped()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- network.Run(ctx) }()
	for dropped() == seeded && ctx.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	if err := <-ended; err != nil || seeded == 0 || dropped() == seeded {
		t.Errorf("sampling dropped %d rows when seeded and %d when live: %v", seeded, dropped(), err)
	}
}

func checkListReader(t *testing.T, n *servertest.Node) {
	const user = "list-reader"
	home, err := n.Client.GetTimeline(t.Context(), &fanlinev1.GetTimelineRequest{User: user, PageSize: 100})
	if err != nil {
		t.Fatal(err)
	}
	marker, err := n.Client.GetMarker(t.Context(), &fanlinev1.GetUserRequest{User: user})
	if err != nil {
		t.Fatal(err)
	}
	for kind, is := range map[string]func(*fanlinev1.Item) bool{
		"post from a topic":        func(i *fanlinev1.Item) bool { return i.GetReason() == fanlinev1.Item_TOPIC },
		"reply with its parent":    func(i *fanlinev1.Item) bool { return i.GetParent() != nil },
		"repost":                   func(i *fanlinev1.Item) bool { return len(i.GetRepostedBy()) > 0 },
		"followers-only post":      func(i *fanlinev1.Item) bool { return i.GetPost().GetVisibility() == fanlinev1.Visibility_FOLLOWERS },
		"direct post":              func(i *fanlinev1.Item) bool { return i.GetPost().GetVisibility() == fanlinev1.Visibility_DIRECT },
		"post in another language": func(i *fanlinev1.Item) bool { return !slices.Contains([]string{"", "en"}, i.GetPost().GetLanguage()) },
		"post at the marker":       func(i *fanlinev1.Item) bool { return i.GetCursor() == marker.GetCursor() },
	} {
		if !slices.ContainsFunc(home.GetItems(), is) {
			t.Errorf("the home timeline has no %s", kind)
		}
	}
	news, err := n.Client.GetListTimeline(t.Context(), &fanlinev1.GetListTimelineRequest{User: user, List: "news"})
	if len(news.GetItems()) == 0 {
		t.Fatalf("the exclusive list is empty: %v", err)
	}
	post := news.GetItems()[0].GetPost()
	why, err := n.Client.ExplainTimeline(t.Context(), &fanlinev1.ExplainTimelineRequest{User: user, Author: post.GetAuthor(), Id: post.GetId()})
	if why.GetOutcome() != fanlinev1.Explanation_IN_EXCLUSIVE_LIST {
		t.Errorf("the exclusive list's post is %v: %v", why, err)
	}
}
