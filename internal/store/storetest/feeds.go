package storetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

const hour = domain.Micros(time.Hour / time.Microsecond)

func (f fixture) store(posts ...*domain.Post) {
	f.ok(parallel.Each(f.Context(), 8, posts, func(ctx context.Context, _ int, post *domain.Post) error {
		return f.s.UpdatePost(ctx, post.PostKey, func(*domain.Post) *domain.Post { return post })
	}))
}

func (f fixture) entries(feed domain.Feed, span domain.Span, limit int) []domain.Entry {
	return must(f.s.Entries(f.Context(), []domain.Feed{feed}, span, limit))(f)[0]
}

func sharedFeedsPageBothWays(f fixture) {
	random, parent := rand.New(rand.NewPCG(3, 4)), domain.PostKey{Author: f.id("root"), ID: "p"}
	var posts []*domain.Post
	var all []domain.Entry
	// Quiet and busy hours in turn, with few distinct times, so that most entries tie.
	for at, n := range []int{3, 40, 0, 25, 2, 30, 1} {
		for i := range n {
			post := &domain.Post{
				PostKey:  domain.PostKey{Author: f.id(fmt.Sprint("a", i%3)), ID: fmt.Sprint(at, "/", i)},
				SortTime: domain.Micros(at+1)*hour + []domain.Micros{0, 5, hour - 1}[random.IntN(3)], Topics: []string{f.id("go")}, ReplyTo: &parent,
			}
			posts, all = append(posts, post), append(all, post.Entry())
		}
	}
	f.store(posts...)
	f.store(&domain.Post{PostKey: domain.PostKey{Author: f.id("b"), ID: "p"}, SortTime: hour, Topics: []string{f.id("gopher")}})
	slices.SortFunc(all, domain.NewestFirst)
	own := slices.DeleteFunc(slices.Clone(all), func(e domain.Entry) bool { return e.Author != f.id("a1") })
	for feed, held := range map[domain.Feed][]domain.Entry{{Kind: domain.TopicFeed, Name: f.id("go")}: all, parent.Replies(): all, {Name: f.id("a1")}: own} {
		equal(f, "all of a feed", f.entries(feed, domain.Since(0), 200), held)
		for range 12 {
			from, limit := all[random.IntN(len(all))], 1+random.IntN(35)
			span := domain.Since(domain.Micros(random.IntN(3)) * 2 * hour).Below(from)
			below := slices.DeleteFunc(slices.Clone(held), func(e domain.Entry) bool { return !span.Holds(e) })
			equal(f, fmt.Sprint(feed, " in ", span), f.entries(feed, span, limit), below[:min(limit, len(below))])

			above := slices.DeleteFunc(slices.Clone(held), func(e domain.Entry) bool { return domain.NewestFirst(e, from) >= 0 })
			slices.Reverse(above)
			equal(f, fmt.Sprint(feed, " above ", from), must(f.s.EntriesAbove(f.Context(), []domain.Feed{feed}, from, limit))(f)[0], above[:min(limit, len(above))])
		}
	}
}

func erasureEmptiesSharedFeeds(f fixture) {
	topic := domain.Feed{Kind: domain.TopicFeed, Name: f.id("go")}
	var kept, keptByArrival []domain.Entry
	for i := range domain.Micros(40) {
		post := &domain.Post{
			PostKey: domain.PostKey{Author: f.id(fmt.Sprint("a", i%2)), ID: fmt.Sprint(i)}, SortTime: 100 - i,
			Topics: []string{topic.Name}, Origin: domain.RecordID{Time: hour - 1 - i},
		}
		if f.store(post); i%2 == 1 {
			kept, keptByArrival = append(kept, post.Entry()), append(keptByArrival, domain.Entry{PostKey: post.PostKey, Time: post.Origin.Time})
		}
	}
	for range 2 {
		f.ok(f.s.PurgeAccount(f.Context(), f.id("a0")))
	}
	equal(f, "the topic", f.entries(topic, domain.Since(0), 99), kept)
	equal(f, "the topic by arrival", f.entries(topic, domain.ArrivedSince(0), 99), keptByArrival)
}
