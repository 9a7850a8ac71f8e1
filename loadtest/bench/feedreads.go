package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// item is what is checked of a page's item. parent is empty unless it is shown.
type item struct{ id, parent string }

// feedRead is one page to ask for, and what it must hold by the data alone.
type feedRead struct {
	ask  func(ctx context.Context, r remote) (*fanlinev1.Page, error)
	args []any // of the same read in SQL
	want []item
}

func (f feedRead) check(got []item) error {
	if len(got) == 0 || !slices.Equal(got, f.want) {
		return fmt.Errorf("the page for %v is wrong or empty: got %v, want %v", f.args, got, f.want)
	}
	return nil
}

// reading makes the reads in turn.
func (p protocol) reading(ctx context.Context, what string, reads []feedRead) contender {
	return contender{p.label(what), func(i int) (time.Duration, error) {
		read := reads[i%len(reads)]
		var page *fanlinev1.Page
		took, err := p.time(func() (err error) {
			page, err = read.ask(ctx, p.remote)
			return err
		})
		if err != nil {
			return 0, err
		}
		var got []item
		for _, it := range page.GetItems() {
			got = append(got, item{it.GetPost().GetId(), it.GetParent().GetId()})
		}
		return took, read.check(got)
	}}
}

// querying is reading for PostgreSQL.
func querying(ctx context.Context, pg *pgfeed.Server, q pgfeed.Query, reads []feedRead) contender {
	return contender{q.Name, func(i int) (time.Duration, error) {
		read, began := reads[i%len(reads)], time.Now()
		posts, err := pg.Items(ctx, q, read.args...)
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		var got []item
		for _, p := range posts {
			got = append(got, item{p.ID, p.ParentID})
		}
		return took, read.check(got)
	}}
}

// targets returns whom an account has a relation to.
func targets(pairs []pgfeed.Pair, from string) map[string]bool {
	set := map[string]bool{}
	for _, pair := range pairs {
		if pair.From == from {
			set[pair.To] = true
		}
	}
	return set
}

// blocked returns the accounts that have a block with the reader, in either direction.
func (d *feedData) blocked(reader string) map[string]bool {
	set := targets(d.Blocks, reader)
	for _, pair := range d.Blocks {
		if pair.To == reader {
			set[pair.From] = true
		}
	}
	return set
}

// hidden is blocked, with the accounts that the reader has muted.
func (d *feedData) hidden(reader string) map[string]bool {
	set := d.blocked(reader)
	for muted := range targets(d.Mutes, reader) {
		set[muted] = true
	}
	return set
}

// matching returns the items of the posts that pass and are not deleted, newest first.
func (d *feedData) matching(pass func(pgfeed.Post) bool) []item {
	var posts []pgfeed.Post
	deleted := map[string]bool{}
	for _, p := range d.Posts {
		if p.Deleted {
			deleted[p.ID] = true
		} else if pass(p) {
			posts = append(posts, p)
		}
	}
	slices.SortFunc(posts, func(a, b pgfeed.Post) int { return cmp.Compare(b.Time, a.Time) })
	items := make([]item, len(posts))
	for i, p := range posts {
		if items[i].id = p.ID; !deleted[p.ParentID] {
			items[i].parent = p.ParentID
		}
	}
	return items
}

func firstPage(items []item) []item { return slices.Clone(items[:min(len(items), pageSize)]) }

// timeline returns the first page of some authors' and topics' posts, by the rules of a home timeline or a list.
func (d *feedData) timeline(reader string, authors, topics map[string]bool) []item {
	follows, hidden := targets(d.Follows, reader), d.hidden(reader)
	return firstPage(d.matching(func(p pgfeed.Post) bool {
		answers := p.ParentAuthor
		return (authors[p.Author] || topics[p.Topic]) && !hidden[p.Author] && (answers == "" || (follows[answers] || authors[answers]) && !hidden[answers])
	}))
}

func (d *feedData) homeReads(readers []string) (reads []feedRead) {
	for _, reader := range readers {
		reads = append(reads, feedRead{
			func(ctx context.Context, r remote) (*fanlinev1.Page, error) { return r.page(ctx, reader) },
			[]any{reader}, d.timeline(reader, targets(d.Follows, reader), targets(d.followedTopics, reader)),
		})
	}
	return reads
}

func (d *feedData) listReads(owners []string) (reads []feedRead) {
	for _, owner := range owners {
		reads = append(reads, feedRead{func(ctx context.Context, r remote) (*fanlinev1.Page, error) {
			return r.GetListTimeline(ctx, &fanlinev1.GetListTimelineRequest{User: owner, List: listID, PageSize: pageSize})
		}, []any{owner}, d.timeline(owner, targets(d.Members, owner), nil)})
	}
	return reads
}

func topicRead(viewer, topic string, direction fanlinev1.Direction, want []item) feedRead {
	return feedRead{func(ctx context.Context, r remote) (*fanlinev1.Page, error) {
		return r.ListTopicPosts(ctx, &fanlinev1.ListTopicPostsRequest{Topic: topic, Viewer: viewer, PageSize: pageSize, Direction: direction})
	}, []any{viewer, topic}, want}
}

func threadRead(viewer string, root pgfeed.Post, size int32, direction fanlinev1.Direction, want []item) feedRead {
	return feedRead{func(ctx context.Context, r remote) (*fanlinev1.Page, error) {
		return r.ListReplies(ctx, &fanlinev1.ThreadRequest{User: root.Author, Id: root.ID, Viewer: viewer, PageSize: size, Direction: direction})
	}, []any{viewer, root.Author, root.ID}, want}
}

// topicReads has each reader read one of the busiest topics.
func (d *feedData) topicReads(busiest int) (reads []feedRead) {
	for i, viewer := range d.readers {
		topic, hidden := id("topic", i%busiest), d.hidden(viewer)
		want := firstPage(d.matching(func(p pgfeed.Post) bool { return p.Topic == topic && !hidden[p.Author] }))
		reads = append(reads, topicRead(viewer, topic, fanlinev1.Direction_OLDER, want))
	}
	return reads
}

// threadReads has each reader read one of the threads whole.
func (d *feedData) threadReads(roots []pgfeed.Post) (reads []feedRead) {
	for i, viewer := range d.readers {
		root, blocked := roots[i%len(roots)], d.blocked(viewer)
		want := d.matching(func(p pgfeed.Post) bool { return p.ParentID == root.ID && !blocked[p.Author] })
		slices.Reverse(want)
		reads = append(reads, threadRead(viewer, root, threadSize, fanlinev1.Direction_NEWER, want))
	}
	return reads
}
