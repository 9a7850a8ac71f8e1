package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/loadtest/graph"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// mix says who posts. It decides whether the cost of a post or that of a delivery weighs more, so both are measured.
type mix struct {
	name, label string
	author      func(g network, random *rand.Rand) graph.Account
}

func mixes() []mix {
	return []mix{
		{"even", "all post equally", func(g network, random *rand.Rand) graph.Account { return graph.Account(random.IntN(g.Accounts())) }},
		{"popular", "the followed post more", func(g network, random *rand.Rand) graph.Account {
			// An account is picked in proportion to its followers.
			at, _ := slices.BinarySearch(g.followersUpTo, 1+random.IntN(g.Edges()))
			return graph.Account(at)
		}},
	}
}

// burst is a run of posts.
type burst struct {
	network
	authors    []graph.Account
	deliveries int
}

// burst draws authors until their posts make so many deliveries. With one seed, a shorter burst starts a longer one.
func (m mix) burst(g network, seed, deliveries int) burst {
	b, random := burst{network: g}, rand.New(rand.NewPCG(uint64(seed), 0))
	for b.deliveries < deliveries {
		author := m.author(g, random)
		b.authors, b.deliveries = append(b.authors, author), b.deliveries+len(g.Followers(author))
	}
	return b
}

// send publishes the posts from so many callers, and returns their ids.
func (b burst) send(ctx context.Context, callers int, publish func(author string) (postID string, err error)) ([]string, error) {
	posts := make([]string, len(b.authors))
	return posts, each(ctx, callers, len(posts), func(i int) (err error) {
		posts[i], err = publish(b.ids[b.authors[i]])
		return err
	})
}

// sendTo posts through the API, and waits until every row is stored.
func (b burst) sendTo(ctx context.Context, r remote) (posts []string, err error) {
	err = r.writesRows(ctx, b.deliveries, func() (err error) {
		posts, err = b.send(ctx, postCallers, func(author string) (string, error) {
			post, err := r.post(ctx, author)
			return post.GetId(), err
		})
		if err != nil {
			return err
		}
		return r.drain(ctx)
	})
	return posts, err
}

const postCallers = 256

// check reads the timelines of 20 accounts. The top of each must be posts of the burst that were due to it.
func (b burst) check(ctx context.Context, posts []string, newest timelines) error {
	const sample = 20
	return each(ctx, 2, sample, func(i int) error {
		reader, due := graph.Account(i*b.Accounts()/sample), map[string]bool{}
		for j, author := range b.authors {
			if author == reader || b.Has(reader, author) {
				due[posts[j]] = true
			}
		}
		want := min(len(due), pageSize)
		if want == 0 {
			return nil
		}
		top, err := newest(ctx, b.ids[reader], want)
		if err == nil && (len(top) != want || slices.ContainsFunc(top, func(post string) bool { return !due[post] })) {
			return fmt.Errorf("the timeline of %s lacks posts that were due to it", b.ids[reader])
		}
		return err
	})
}

// history is the posts of the past week that fill the timelines before the clock starts, newest first.
type history struct {
	entries []domain.Entry
	length  int
}

// newHistory stores variety posts for each place in a timeline, so that timelines differ. Their authors have no
// followers, so nothing fans out.
func newHistory(ctx context.Context, r remote, length, variety int) (history, error) {
	l, now := history{make([]domain.Entry, length*variety), length}, time.Now()
	step := 7 * 24 * time.Hour / time.Duration(len(l.entries))
	err := each(ctx, 64, len(l.entries), func(i int) error {
		at := now.Add(-time.Hour - step*time.Duration(i) - rand.N(step/2))
		post, err := r.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: id("past", i), Id: newPostID(), Text: postText, CreatedAt: timestamppb.New(at)})
		l.entries[i] = domain.Entry{PostKey: domain.PostKey{Author: post.GetAuthor(), ID: post.GetId()}, Time: domain.MicrosOf(post.GetSortTime().AsTime())}
		return err
	})
	return l, errors.Join(err, r.drain(ctx))
}

// of returns the entries of one reader's timeline, as rising indexes into entries.
func (l history) of(reader int) []int32 {
	random, variety := rand.New(rand.NewPCG(uint64(reader), 1)), len(l.entries)/l.length
	share := make([]int32, l.length)
	for i := range share {
		share[i] = int32(i*variety + random.IntN(variety))
	}
	return share
}

// fill writes every reader's share straight into the store, so many readers at a time.
func (l history) fill(ctx context.Context, s store.Timelines, readers []string, atOnce int) error {
	return each(ctx, 2, (len(readers)+atOnce-1)/atOnce, func(i int) error {
		batch := store.Batch{Entries: l.entries}
		for r := i * atOnce; r < min((i+1)*atOnce, len(readers)); r++ {
			batch.Rows = append(batch.Rows, store.Rows{Reader: readers[r], Entries: l.of(r)})
		}
		return s.Append(ctx, batch)
	})
}
