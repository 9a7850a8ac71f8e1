package demo_test

import (
	"context"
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
	wantKeep := map[string]float64{"heavy-reader": 0.25, "casual-reader": 1, "celebrity": 1}
	for _, s := range demo.Suggestions() {
		page, err := n.Client.GetTimeline(t.Context(), &fanlinev1.GetTimelineRequest{User: s.User})
		if err != nil || len(page.GetItems()) == 0 || page.GetKeepProbability() != wantKeep[s.User] {
			t.Errorf("%s has %d items at probability %v: %v", s.User, len(page.GetItems()), page.GetKeepProbability(), err)
		}
		if s.ID != "" {
			why, err := n.Client.ExplainTimeline(t.Context(), &fanlinev1.ExplainTimelineRequest{User: s.User, Author: s.Author, Id: s.ID})
			if why.GetOutcome() != fanlinev1.Explanation_MUTED {
				t.Errorf("the suggested post is %v: %v", why, err)
			}
		}
	}
	if star, err := n.Client.GetUser(t.Context(), &fanlinev1.GetUserRequest{User: "celebrity"}); star.GetFollowersCount() != members+2 {
		t.Errorf("the celebrity is %v: %v", star, err)
	}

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
