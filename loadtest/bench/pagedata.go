package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/loadtest/bench/pgfeed"
	"github.com/fanline/fanline/loadtest/page"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// audience is readers who follow the same number of authors.
type audience struct {
	follows int
	readers []string
}

// pageData is the data of the rows that read pages. Of each reader's follows, 2% are muted, 1% blocked and 1% block the
// reader; 2% of the posts are deleted.
type pageData struct {
	pgfeed.Data
	dir            string
	authors, posts int
	audiences      []audience
}

func (l *pageData) String() string {
	text := fmt.Sprintf("%s posts by %s authors", page.Count(l.posts), page.Count(l.authors))
	for _, a := range l.audiences {
		text += fmt.Sprintf("; %s readers with %s follows", page.Count(len(a.readers)), page.Count(a.follows))
	}
	return text
}

// seed makes up the data, and stores it through the API.
func (l *pageData) seed(ctx context.Context, r remote) error {
	posts := l.posts
	authors, random := ids("author", l.authors), rand.New(rand.NewPCG(1, 2))
	for _, a := range l.audiences {
		for _, reader := range a.readers {
			for i, at := range random.Perm(len(authors))[:a.follows] {
				pair := pgfeed.Pair{From: reader, To: authors[at]}
				l.Follows = append(l.Follows, pair)
				switch i % 100 {
				case 0, 1:
					l.Mutes = append(l.Mutes, pair)
				case 2:
					l.Blocks = append(l.Blocks, pair)
				case 3:
					l.Blocks = append(l.Blocks, pgfeed.Pair{From: pair.To, To: reader})
				}
			}
		}
	}
	err := r.follow(ctx, func(yield func(string, string) bool) {
		for i := 0; i < len(l.Follows) && yield(l.Follows[i].From, l.Follows[i].To); i++ {
		}
	})
	if err != nil {
		return err
	}
	l.Posts = make([]pgfeed.Post, posts)
	start := time.Now().Add(-time.Duration(posts) * time.Second)
	for i := range l.Posts {
		l.Posts[i] = pgfeed.Post{
			Author: authors[random.IntN(len(authors))], ID: newPostID(), Text: postText,
			Time: start.Add(time.Duration(i) * time.Second).UnixMicro(), Deleted: i%50 == 7,
		}
	}
	const callers = 64
	return errors.Join(
		each(ctx, callers, posts, func(i int) error {
			p := l.Posts[i]
			_, err := r.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: p.Author, Id: p.ID, Text: p.Text, CreatedAt: timestamppb.New(time.UnixMicro(p.Time))})
			return err
		}),
		r.drain(ctx), // a post that is deleted before its fan-out leaves no row to filter
		each(ctx, callers, posts, func(i int) (err error) {
			if p := l.Posts[i]; p.Deleted {
				_, err = r.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: p.Author, Id: p.ID})
			}
			return err
		}),
		each(ctx, callers, len(l.Mutes), func(i int) error {
			_, err := r.Mute(ctx, &fanlinev1.RelationRequest{User: l.Mutes[i].From, Target: l.Mutes[i].To})
			return err
		}),
		each(ctx, callers, len(l.Blocks), func(i int) error {
			_, err := r.Block(ctx, &fanlinev1.RelationRequest{User: l.Blocks[i].From, Target: l.Blocks[i].To})
			return err
		}),
		r.drain(ctx))
}

// openPageData starts an embedded server on the data, which it seeds the first time.
func (b *bench) openPageData(ctx context.Context) (*node, *pageData, error) {
	if b.pageData == nil {
		dir, err := os.MkdirTemp(b.dir, "library")
		if err != nil {
			return nil, nil, err
		}
		l := &pageData{dir: dir, authors: b.size(10_000, 200), posts: b.size(100_000, 300)}
		l.audiences = []audience{{100, ids("light", b.size(1000, 4))}, {min(2000, l.authors), ids("heavy", b.size(200, 2))}}
		n, err := b.start(ctx, pushOnly(l.dir))
		if err != nil {
			return nil, nil, err
		}
		if err := errors.Join(l.seed(ctx, n.remote), n.pebble().Quiesce(ctx), n.close()); err != nil {
			return nil, nil, err
		}
		b.pageData = l
	}
	n, err := b.start(ctx, pushOnly(b.pageData.dir))
	return n, b.pageData, err
}
