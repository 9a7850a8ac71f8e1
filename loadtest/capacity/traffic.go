package capacity

import (
	"math"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/cost"
)

// Traffic is what a population does in a second of the peak, under some settings.
type Traffic struct {
	cost.Work
	Stored Stored
	// Hottest is the rows of the busiest timeline.
	Hottest, LargeAuthors, LargestPushed float64
	// Of the posts offered to the Heavy readers, who are sampled, they lose the share Lost. The heaviest loses MostLost.
	Readers, Heavy, Lost, MostLost float64
	// Hits is the share of posts that pages find in a cache, and Cached the bytes in one process's caches.
	Hits, Cached float64

	// inflow is the share of all posts that one reader of each class gets.
	inflow []float64
}

// Traffic applies the production rules for sampling and strategy to every class of readers and authors. WithCaches completes it.
func (p *Population) Traffic(s cost.Settings, w Workload, c *Costs) Traffic {
	posts, history := w.peak(w.PostsPerDay), w.PostsPerDay*w.Days
	t := Traffic{Work: cost.Work{Posts: posts, Entries: posts * w.TopicsPerPost, Follows: w.peak(w.FollowsPerDay)}}
	t.Stored = Stored{
		Follows: p.Follows, Accounts: p.Users, Posts: history, IDBytes: p.IDBytes, TextBytes: float64(w.TextBytes) * (1 - c.RepostShare.Value),
		Rows: 2 * history * w.TopicsPerPost, Changes: (w.PostsPerDay + w.FollowsPerDay) * min(w.Days, store.Retention.Hours()/24),
	}
	full := 1.25 * float64(w.TimelineLength) // between trims
	pushedShare, heavyFollowers := make([]float64, len(p.Authors)), make([]float64, len(p.Authors))
	for j, a := range p.Authors {
		switch s.Strategy(a.Followers) {
		case fanout.Pull:
			t.Pulled, t.LargeAuthors = t.Pulled+posts*a.Share, t.LargeAuthors+a.Count
			continue
		case fanout.PushShared:
			t.Shared, t.LargeAuthors = t.Shared+posts*a.Share, t.LargeAuthors+a.Count
		case fanout.Push:
		}
		pushedShare[j], t.LargestPushed = a.Share, max(t.LargestPushed, a.Followers)
		t.ListPages += posts * a.Share * cost.ListPages(a.Followers)
	}
	var offered, pageItems, delivered float64
	for _, r := range p.Readers {
		keep, pushed, all := s.Keep(r.Follows), 0.0, 0.0
		for j, chance := range r.Chance {
			heavyFollowers[j] += math.Ceil(1-keep) * r.Count * w.Active * chance
			pushed, all = pushed+chance*pushedShare[j]*c.Reach.Value, all+chance*p.Authors[j].Share*c.Reach.Value
		}
		// Idle readers get no rows, but keep the windows that they had.
		t.Rows, t.Dropped = t.Rows+posts*r.Count*pushed*keep*w.Active, t.Dropped+posts*r.Count*pushed*(1-keep*w.Active)
		rows := history * (pushed*keep + 1/p.Users)
		t.Stored.Rows += r.Count * rows * full / math.Hypot(rows, full) // the lesser of the two, but a class's windows fill at different times
		t.Hottest, t.inflow = max(t.Hottest, posts*pushed*keep), append(t.inflow, all*keep+1/p.Users)
		if r.Follows > 0 {
			t.Readers, delivered = t.Readers+r.Count, delivered+posts*r.Count*all*keep
			stored := history * (all*keep + 1/p.Users)
			pageItems, t.Empty = pageItems+r.Count*min(float64(w.PageSize), stored), t.Empty+r.Count*math.Exp(-stored)
		}
		if keep < 1 { // pulled posts are sampled too, as they are read
			t.Heavy, t.MostLost = t.Heavy+r.Count, max(t.MostLost, 1-keep)
			offered, t.Lost = offered+r.Count*all, t.Lost+r.Count*all*(1-keep)
		}
	}
	for j, share := range pushedShare {
		t.Sampled -= posts * share * math.Expm1(-heavyFollowers[j])
	}
	t.Lost /= max(offered, math.SmallestNonzeroFloat64)
	// A stream refreshes for each post that arrives, and its slow poll costs two refreshes a minute.
	t.Refreshes = w.Refreshes + w.Streams*(delivered/t.Readers+2.0/60)
	t.Items = w.Reads*pageItems/t.Readers + (w.ListReads+w.TopicReads)*float64(w.PageSize) + t.Refreshes
	t.Pages = w.Reads + w.ListReads + w.TopicReads + t.Refreshes
	t.Visits, t.Empty = min(t.Pages, t.Readers*w.Active/secondsPerDay), w.Reads*t.Empty/t.Readers
	return t
}
