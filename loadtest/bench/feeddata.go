package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/runner"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

const (
	followsEach = 100
	listID      = "list"
	topicCount  = 200
	threadSize  = 100
)

// feedData is the made-up facts of the rows about feeds. Its posts are of the past week, and 2% of them are deleted.
type feedData struct {
	pgfeed.Data
	followedTopics []pgfeed.Pair
	// readers follow only authors, who write neither replies nor topics.
	readers, authors []string
	random           *rand.Rand
	end              time.Time
}

// newFeedData makes the plain part: authors, their posts, and readers.
func newFeedData(readers, authors, posts int) *feedData {
	d := &feedData{readers: ids("reader", readers), authors: ids("author", authors), random: rand.New(rand.NewPCG(3, 4)), end: time.Now()}
	for _, reader := range d.readers {
		d.follow(reader, d.some(d.authors, followsEach))
	}
	d.write(d.authors, posts, func(*pgfeed.Post, int) {})
	return d
}

func (d *feedData) String() string {
	return fmt.Sprintf("%s posts; %d readers of plain pages, each following %d of %s authors",
		page.Count(len(d.Posts)), len(d.readers), followsEach, page.Count(len(d.authors)))
}

func (d *feedData) some(of []string, n int) []string {
	picked := make([]string, n)
	for i, at := range d.random.Perm(len(of))[:n] {
		picked[i] = of[at]
	}
	return picked
}

func (d *feedData) follow(reader string, authors []string) {
	for _, author := range authors {
		d.Follows = append(d.Follows, pgfeed.Pair{From: reader, To: author})
	}
	d.hide(reader, authors)
}

// hide has the reader mute two of the accounts, block one and be blocked by one.
func (d *feedData) hide(reader string, among []string) {
	a := d.some(among, 4)
	d.Mutes = append(d.Mutes, pgfeed.Pair{From: reader, To: a[0]}, pgfeed.Pair{From: reader, To: a[1]})
	d.Blocks = append(d.Blocks, pgfeed.Pair{From: reader, To: a[2]}, pgfeed.Pair{From: a[3], To: reader})
}

// write adds n posts, oldest first, which shape may change. The first authors write several times as much as the last.
func (d *feedData) write(authors []string, n int, shape func(p *pgfeed.Post, author int)) {
	const week = 7 * 24 * time.Hour
	step := week / time.Duration(n)
	for i := range n {
		author := int(math.Pow(d.random.Float64(), 1.5) * float64(len(authors)))
		// Microseconds within the second are the post's number, so that no two posts share a time.
		at := d.end.Add(step*time.Duration(i)-week-time.Minute).Truncate(time.Second).UnixMicro() + int64(len(d.Posts))
		p := pgfeed.Post{Author: authors[author], ID: id("post", len(d.Posts)), Text: postText, Time: at, Deleted: i%50 == 7}
		shape(&p, author)
		d.Posts = append(d.Posts, p)
	}
}

// addConversations adds talkers in circles of 50, most of whose posts answer a recent post of their circle and some that of
// a stranger, and readers who each follow two circles and 10 topics.
func (d *feedData) addConversations(readers, talkers []string, posts int) {
	circles := len(talkers) / (followsEach / 2)
	for _, reader := range readers {
		var follows []string
		for _, circle := range d.random.Perm(circles)[:2] {
			for i := range followsEach / 2 {
				follows = append(follows, talkers[circle+i*circles])
			}
		}
		d.follow(reader, follows)
		for _, topic := range d.some(ids("topic", topicCount)[10:], 10) {
			d.followedTopics = append(d.followedTopics, pgfeed.Pair{From: reader, To: topic})
		}
	}
	earlier := make([][]pgfeed.Post, circles)
	d.write(talkers, posts, func(p *pgfeed.Post, author int) {
		among := earlier[author%circles]
		if d.random.IntN(5) == 0 {
			among = earlier[d.random.IntN(circles)]
		}
		if len(among) > 0 && d.random.Float64() < 0.65 {
			if parent := among[len(among)-1-d.random.IntN(min(len(among), 100))]; parent.Author != p.Author {
				p.ParentAuthor, p.ParentID = parent.Author, parent.ID
			}
		}
		earlier[author%circles] = append(earlier[author%circles], *p)
	})
}

// addTopics adds posts under topics, whose sizes fall off about as Zipf's law has it.
func (d *feedData) addTopics(authors []string, posts int) {
	d.write(authors, posts, func(p *pgfeed.Post, _ int) {
		p.Topic = id("topic", int(math.Pow(topicCount+1, d.random.Float64()))-1)
	})
}

// addThread adds a post with its replies, and returns it.
func (d *feedData) addThread(host string, repliers []string) pgfeed.Post {
	d.write([]string{host}, 1, func(*pgfeed.Post, int) {})
	root := d.Posts[len(d.Posts)-1]
	d.write(repliers, threadSize, func(p *pgfeed.Post, _ int) { p.ParentAuthor, p.ParentID = root.Author, root.ID })
	return root
}

func (d *feedData) addList(owner string, members []string) {
	for _, member := range members {
		d.Members = append(d.Members, pgfeed.Pair{From: owner, To: member})
	}
}

func postEvent(p pgfeed.Post) *fanlinev1.Event {
	data := &fanlinev1.EventData{Author: p.Author, Id: p.ID, Text: &p.Text, CreatedAt: timestamppb.New(time.UnixMicro(p.Time))}
	if p.ParentID != "" {
		data.ReplyTo = &fanlinev1.PostRef{Author: p.ParentAuthor, Id: p.ParentID}
	}
	if p.Topic != "" {
		data.Topics = []string{p.Topic}
	}
	return &fanlinev1.Event{EventType: client.PostCreated, Data: data}
}

// apply sends events from a few callers, and waits for their work.
func (r remote) apply(ctx context.Context, events []*fanlinev1.Event) error {
	parts := slices.Collect(slices.Chunk(events, 1000))
	return errors.Join(each(ctx, 4, len(parts), func(i int) error { return runner.Apply(ctx, r.Client, parts[i]) }), r.drain(ctx))
}

// store sends the data through the API. Deletes, mutes and blocks come last, so that pages have rows to filter.
func (d *feedData) store(ctx context.Context, r remote) error {
	var posts, rest []*fanlinev1.Event
	add := func(kind string, data *fanlinev1.EventData) {
		rest = append(rest, &fanlinev1.Event{EventType: kind, Data: data})
	}
	for _, p := range d.Posts {
		if posts = append(posts, postEvent(p)); p.Deleted {
			add(client.PostDeleted, &fanlinev1.EventData{Author: p.Author, Id: p.ID})
		}
	}
	for kind, pairs := range map[string][]pgfeed.Pair{client.Muted: d.Mutes, client.Blocked: d.Blocks} {
		for _, pair := range pairs {
			add(kind, &fanlinev1.EventData{User: pair.From, Target: pair.To})
		}
	}
	for i, pair := range d.Members {
		if i == 0 || d.Members[i-1].From != pair.From {
			add(client.ListUpdated, &fanlinev1.EventData{User: pair.From, List: listID})
		}
		add(client.ListMemberAdded, &fanlinev1.EventData{User: pair.From, List: listID, Target: pair.To})
	}
	for _, pair := range d.followedTopics {
		add(client.TopicFollowed, &fanlinev1.EventData{User: pair.From, Topic: pair.To})
	}
	return errors.Join(r.follow(ctx, func(yield func(string, string) bool) {
		for i := 0; i < len(d.Follows) && yield(d.Follows[i].From, d.Follows[i].To); i++ {
		}
	}), r.apply(ctx, posts), r.apply(ctx, rest))
}

// serveData starts a program with default settings on a store of its own, and fills that with the data.
func (b *bench) serveData(ctx context.Context, s storage, name, program string, data *feedData) (deployment, []protocol, error) {
	b.progress("seeding %s: %v", name, data)
	d, err := b.deployOn(ctx, s, name, program)
	if err != nil {
		return d, nil, err
	}
	p, err := b.serve(ctx, d)
	if err != nil {
		return d, nil, err
	}
	protocols, err := b.protocols(p)
	return d, protocols, errors.Join(err, data.store(ctx, p.remote))
}
