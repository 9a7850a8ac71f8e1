package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/bench/table"
	"github.com/fanline/fanline/loadtest/page"
	"github.com/fanline/fanline/loadtest/runner"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// longFeed is a topic, or the replies to root, with a post for each second. Post 0 is the newest.
type longFeed struct {
	name string
	root pgfeed.Post
	end  time.Time
	size int
}

func (f *longFeed) post(i int) pgfeed.Post {
	p := pgfeed.Post{
		Author: id("crowd", i*7919%50_000), ID: id(f.name, i), Text: postText, Time: f.end.Add(-time.Duration(i) * time.Second).UnixMicro(),
		ParentAuthor: f.root.Author, ParentID: f.root.ID,
	}
	if f.root.ID == "" {
		p.Topic = f.name
	}
	return p
}

// load stores size posts, or as many as it can before the limit.
func (f *longFeed) load(ctx context.Context, r remote, size int, limit time.Duration) error {
	const batch = 250
	// A batch is numbered only once it is sure to be sent, so that the posts have no gap.
	var next atomic.Int64
	end := time.Now().Add(limit)
	err := until(ctx, 4, func(i int) bool { return i*batch >= size || i > 0 && time.Now().After(end) }, func(int) error {
		var events []*fanlinev1.Event
		for i := int(next.Add(batch)) - batch; len(events) < batch && i < size; i++ {
			events = append(events, postEvent(f.post(i)))
		}
		return runner.Apply(ctx, r.Client, events)
	})
	f.size = min(size, int(next.Load()))
	return errors.Join(err, r.drain(ctx))
}

// reads has each viewer read the page at the newest end, or else at the oldest.
func (f *longFeed) reads(viewers []string, newest bool) (reads []feedRead) {
	first, direction := 0, fanlinev1.Direction_OLDER
	if !newest {
		first, direction = max(0, f.size-pageSize), fanlinev1.Direction_NEWER
	}
	var want []item
	for i := first; i < min(first+pageSize, f.size); i++ {
		want = append(want, item{id(f.name, i), f.root.ID})
	}
	if f.root.ID != "" {
		slices.Reverse(want)
	}
	for _, viewer := range viewers {
		if f.root.ID == "" {
			reads = append(reads, topicRead(viewer, f.name, direction, want))
		} else {
			reads = append(reads, threadRead(viewer, f.root, pageSize, direction, want))
		}
	}
	return reads
}

func (b *bench) largeFeeds(ctx context.Context, s storage) (string, []table.Figure, error) {
	members, owners := b.size(1000, 100), b.size(s.pick(10, 2), 1)
	d := newFeedData(max(2*owners, b.size(s.pick(100, 10), 2)), members*s.pick(2, 1), b.size(s.pick(30_000, 2000), 300))
	for i := range owners {
		d.addList(d.readers[i], d.some(d.authors, members))
		d.addList(d.readers[owners+i], d.some(d.authors, members/10))
	}
	_, protocols, err := b.serveData(ctx, s, current, "", d)
	if err != nil {
		return "", nil, err
	}
	type sizes struct {
		name         string
		whole, tenth []feedRead
		growth       float64
	}
	kinds := []sizes{{"A list of " + page.Count(members), d.listReads(d.readers[:owners]), d.listReads(d.readers[owners : 2*owners]), 10}}
	data, r, limit := d.String(), protocols[0].remote, waitLimit
	if s == clustered {
		limit = b.span(20 * time.Second)
	}
	for _, long := range []struct {
		what string
		size int
	}{{"thread", b.size(100_000, 600)}, {"topic", b.size(1_000_000, 600)}} {
		b.progress("loading the %s", long.what)
		whole, tenth := &longFeed{name: "whole-" + long.what, end: d.end}, &longFeed{name: "tenth-" + long.what, end: d.end}
		if long.what == "thread" {
			for _, f := range []*longFeed{whole, tenth} {
				f.root = pgfeed.Post{Author: id(f.name+" host", 0), ID: "root", Text: postText, Time: f.post(long.size).Time}
				err = errors.Join(err, r.apply(ctx, []*fanlinev1.Event{postEvent(f.root)}))
			}
		}
		err = errors.Join(err, whole.load(ctx, r, long.size, limit))
		if err = errors.Join(err, tenth.load(ctx, r, whole.size/10, waitLimit)); err != nil {
			return "", nil, err
		}
		if data += fmt.Sprintf("; a %s of %s posts", long.what, page.Count(whole.size)); whole.size < long.size {
			data += fmt.Sprintf(", which is what loaded in %v of the %s wanted", limit, page.Count(long.size))
		}
		kinds = append(kinds,
			sizes{"The large " + long.what + "'s newest page", whole.reads(d.readers, true), tenth.reads(d.readers, true), 1.5},
			sizes{"The large " + long.what + "'s oldest page", whole.reads(d.readers, false), tenth.reads(d.readers, false), 1.5})
	}
	var contenders []contender
	for _, p := range protocols {
		contenders = append(contenders, p.reading(ctx, plainPage, d.homeReads(d.readers)))
		for _, kind := range kinds {
			contenders = append(contenders, p.reading(ctx, kind.name, kind.whole), p.reading(ctx, kind.name+" at a tenth", kind.tenth))
		}
	}
	b.progress("reading")
	times, err := b.alternate(len(d.readers), 8*time.Second, contenders)
	var figures []table.Figure
	for _, kind := range kinds {
		for _, p := range protocols {
			figures = append(figures, times.slower(p.label(kind.name), "a plain home page", p.label(plainPage), 10),
				times.slower(p.label(kind.name), "a tenth of the size", p.label(kind.name+" at a tenth"), kind.growth))
		}
	}
	return data, figures, err
}
