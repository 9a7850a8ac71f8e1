package capacity

import (
	"math"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/sampling"
)

// Settings are a server's.
type Settings struct {
	FollowLimit   int64 `json:"followLimit"`
	PullThreshold int64 `json:"pullThreshold"`
}

// History is what a deployment has stored, and how it is read.
type History struct {
	Posts                    float64
	TimelineLength, PageSize int
}

// Traffic is what a population does under some settings.
type Traffic struct {
	// For the mean post: its rows written and dropped, the rows of its busiest reader, and the chance of each strategy.
	Rows, Dropped, Hottest float64
	Shared, Pulled         float64
	// ListPages is the queries that read the mean post's followers.
	ListPages float64

	PulledAuthors, LargeAuthors, LargestPushed float64
	// Finding the pulled authors whom the mean reader follows takes PulledReads partitions, and PulledChecks rows.
	PulledReads, PulledChecks float64
	// Of the posts offered to the Sampled readers, they lose the share Lost. The heaviest loses MostLost.
	Readers, Sampled, Lost, MostLost float64

	// PageItems is the mean first page. RowsKept is all timelines' rows when just trimmed, FullRows those of full ones.
	PageItems, RowsKept, FullRows float64
}

// These mirror packages cqlstore and timeline.
const (
	listPage    = 2500
	listSplitAt = 5000
	listBuckets = 256
	listRanges  = 16
	maxIn       = 100
	groupRate   = 2000
	groupShards = 8
	fewAuthors  = 100
	followsPage = 2000
)

// Traffic applies the production rules for sampling and strategy to every reader and author.
func (p *Population) Traffic(s Settings, h History) Traffic {
	return p.traffic(p.readers(s.PullThreshold), s, h)
}

func (p *Population) traffic(all []readers, s Settings, h History) Traffic {
	var t Traffic
	for _, a := range p.authors {
		strategy := strategyOf(a.followers, s.PullThreshold)
		if strategy != fanout.Push {
			t.LargeAuthors += a.count
		}
		if strategy == fanout.Pull {
			t.Pulled, t.PulledAuthors = t.Pulled+a.share, t.PulledAuthors+a.count
			continue
		}
		if strategy == fanout.PushShared {
			t.Shared += a.share
		}
		pages := math.Floor(a.followers/listPage) + 1
		if a.followers > listSplitAt {
			pages = max(pages, listBuckets)
		}
		t.ListPages += a.share * pages
		t.LargestPushed = max(t.LargestPushed, a.followers)
	}

	var offered, length = 0.0, float64(h.TimelineLength)
	for _, r := range all {
		keep := sampling.KeepProbability(s.FollowLimit, int64(r.follows))
		t.Rows += r.count * r.pushed * keep
		t.Dropped += r.count * r.pushed * (1 - keep)
		t.Hottest = max(t.Hottest, r.pushed*keep+r.own)
		rows := h.Posts * (r.pushed*keep + r.own)
		if t.RowsKept += r.count * min(rows, length); rows > length {
			t.FullRows += r.count * length
		}
		if r.follows == 0 {
			continue
		}
		t.Readers += r.count
		checks, perRead := t.PulledAuthors, float64(maxIn)
		if checks > max(fewAuthors, r.follows/4) {
			checks, perRead = r.follows, followsPage
		}
		t.PulledChecks += r.count * checks
		t.PulledReads += r.count * math.Ceil(checks/perRead)
		t.PageItems += r.count * min(float64(h.PageSize), rows+h.Posts*r.pulled*keep)
		if keep < 1 {
			// Pulled posts are sampled too, as they are read.
			t.Sampled, t.MostLost = t.Sampled+r.count, max(t.MostLost, 1-keep)
			offered += r.count * (r.pushed + r.pulled)
			t.Lost += r.count * (r.pushed + r.pulled) * (1 - keep)
		}
	}
	t.PageItems /= t.Readers
	t.PulledChecks /= t.Readers
	t.PulledReads /= t.Readers
	if offered > 0 {
		t.Lost /= offered
	}
	return t
}

// withActive leaves out the rows of all but a share of readers. The idle keep the windows that they had, and the busiest
// reader and the largest account's followers may all be active, so those figures stand.
func (t Traffic) withActive(share float64) Traffic {
	t.Rows, t.Dropped = t.Rows*share, t.Dropped+t.Rows*(1-share)
	return t
}
