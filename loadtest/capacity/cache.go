package capacity

import (
	"cmp"
	"math"
	"strings"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/internal/cachesize"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/loadtest/cost"
)

// A cache holds what was asked for within some window of time, which is as long as fills it (Che's approximation). Time is
// counted here in posts made.

// demand is count things of a size. Each has readers who ask one process for it at a rate, and a change voids it at another.
type demand struct {
	count, bytes, readers, rate, voided float64
	// A thing is only age old. Over that time it had on average earlier readers, of whom the share others are not the one asking.
	age, earlier, others float64
}

// serve returns the misses of some demands in one unit of time, and the bytes that they hold in a cache.
func serve(demands []demand, room, uptime float64) (misses, held float64) {
	try := func(window float64) {
		misses, held = 0, 0
		for _, d := range demands {
			span := min(window, cmp.Or(d.age, window))
			asked, readers := -math.Expm1(-d.rate*span), d.readers
			if d.age > 0 {
				readers += (d.earlier - d.readers) * span / d.age
			}
			if requests := d.readers * d.rate; requests > 0 {
				cold := (1 - asked) * math.Exp(-readers*d.others*asked)
				misses += d.count * requests * (cold + (1-cold)*d.voided/(d.voided+requests))
			}
			held -= d.count * d.bytes * math.Expm1(-readers*asked)
		}
	}
	try(uptime)
	for low, high, fits := 1e-3, uptime, held <= room; !fits && high > 1.02*low; {
		if try(math.Sqrt(low * high)); held > room {
			high = math.Sqrt(low * high)
		} else {
			low = math.Sqrt(low * high)
		}
	}
	return misses, min(held, room)
}

// WithCaches adds to traffic what some processes miss, each with room bytes for package timeline's caches.
func (p *Population) WithCaches(t Traffic, s cost.Settings, w Workload, c *Costs, processes, room float64) Traffic {
	const ages, listMembers = 20, 50
	history, active := max(2, t.Stored.Posts), t.Readers*w.Active
	rate := func(perSecond float64) float64 { return perSecond / t.Posts / active / processes }
	pages := rate(w.Reads + w.ListReads + w.TopicReads)
	// wanted is how many readers have a post of each class on their first page, at ages that rise by equal ratios.
	age := func(step int) float64 { return math.Pow(history+1, float64(step)/ages) - 1 }
	wanted, beyond := make([][ages]float64, len(p.Authors)), make([][ages]float64, len(p.Authors))
	for i, r := range p.Readers {
		depth := min(history, (1.25*float64(w.PageSize)+2)/t.inflow[i])
		last := min(ages-1, int(ages*math.Log(depth+1)/math.Log(history+1)))
		n, part := r.Count*w.Active*s.Keep(r.Follows)*c.Reach.Value, (depth-age(last))/(age(last+1)-age(last))
		for j, chance := range r.Chance {
			wanted[j][last], beyond[j][last] = wanted[j][last]+n*chance*part, beyond[j][last]+n*chance
		}
	}
	var posts, accounts, feeds, pulled []demand
	var requests float64
	id := strings.Repeat("x", int(p.IDBytes))
	post := domain.Post{PostKey: domain.PostKey{Author: id, ID: id}, Text: strings.Repeat("x", int(t.Stored.TextBytes))}
	postBytes := float64(cachesize.PostBytes(post.PostKey, &post))
	for j, a := range p.Authors {
		for step, deeper := ages-1, 0.0; step >= 0; step-- {
			wanted[j][step], deeper = wanted[j][step]+deeper, deeper+beyond[j][step]
		}
		posting, shownTo, exposure := a.Share/a.Count, active/p.Users*(1-t.Empty/max(t.Pages, 1)), 0.0 // a reader's own account is read too
		for step, readers := range wanted[j] {
			from, to := age(step), age(step+1)
			// A repost brings its original, which is taken to be missed as often.
			d := demand{count: a.Share * (to - from) * (1 + c.RepostShare.Value), bytes: postBytes, readers: readers, rate: pages}
			d.age, d.earlier, d.others = (from+to)/2, (exposure+readers*(to-from)/2)/((from+to)/2), 1-1/max(1, a.Followers)
			posts, requests = append(posts, d), requests+d.count*readers*pages
			shownTo, exposure = shownTo+readers*(math.Exp(-posting*from)-math.Exp(-posting*to)), exposure+readers*(to-from)
		}
		accounts = append(accounts, demand{count: a.Count, bytes: float64(cachesize.AccountBytes(len(id))), readers: shownTo, rate: pages, others: 1 - 1/(a.Followers+1)})
		feeds = append(feeds, demand{count: a.Count, bytes: 6000, readers: active * listMembers * a.Followers / p.Follows, rate: rate(w.ListReads), voided: posting, others: 1})
		if s.Strategy(a.Followers) == fanout.Pull {
			feeds = append(feeds, demand{count: a.Count, bytes: 23_000, readers: a.Followers * w.Active, rate: rate(t.Pages), voided: posting, others: 1})
			pulled = []demand{{count: active, bytes: 350, readers: 1, rate: rate(t.Pages)}} // which of them each reader follows
		}
	}
	percents := [...]float64{cachesize.PostPercent, cachesize.AccountPercent, cachesize.FeedPercent, cachesize.PulledPercent}
	for i, demands := range [][]demand{posts, accounts, feeds, pulled} {
		misses, held := serve(demands, room*percents[i]/100, t.Posts*cmp.Or(w.Uptime, 30*secondsPerDay))
		if t.Misses, t.Cached = t.Misses+misses*t.Posts*processes, t.Cached+held; i == 0 && requests > 0 {
			t.Hits = 1 - misses/requests
		}
	}
	t.Misses += min(t.Refreshes, t.Posts*processes) // a refresh may be the first to ask for a new post
	return t
}
