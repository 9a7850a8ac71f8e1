package cqlstore

import (
	"context"
	"strconv"

	"github.com/gocql/gocql"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

func (s *Store) posts() documents[domain.Post] { return documents[domain.Post]{s, "posts"} }

// postID is a post's partition key.
func postID(k domain.PostKey) string {
	return strconv.Itoa(len(k.Author)) + ":" + k.Author + "/" + k.ID
}

// Posts implements store.Posts.
func (s *Store) Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = postID(key)
	}
	return s.posts().get(ctx, ids)
}

// UpdatePost implements store.Posts.
func (s *Store) UpdatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	return s.putPost(ctx, key, false, update)
}

// CreatePost implements store.Posts.
func (s *Store) CreatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	return s.putPost(ctx, key, true, update)
}

func (s *Store) putPost(ctx context.Context, key domain.PostKey, likelyNew bool, update func(*domain.Post) *domain.Post) error {
	post, err := s.posts().update(ctx, postID(key), likelyNew, update)
	if post == nil || err != nil {
		return err
	}
	return s.enterEverywhere(ctx, post) // an unchanged post too, whose first writer may have died before this step
}

func (s *Store) enterEverywhere(ctx context.Context, post *domain.Post) error {
	if entry, late := post.Late(); late {
		if err := s.enter(ctx, true, entry, post.SharedFeeds()); err != nil {
			return err
		}
	}
	return s.enter(ctx, false, post.FeedEntry(), post.SharedFeeds())
}

// inOrder names the table of feeds or timelines that is by time, or the one by arrival.
func inOrder(table string, byArrival bool) string {
	if byArrival {
		return "late_" + table
	}
	return table
}

// enter writes a shared feed's row last, once readers and the author's erasure can find the partition that it is in.
func (s *Store) enter(ctx context.Context, byArrival bool, e domain.FeedEntry, shared []domain.Feed) error {
	var direct any = gocql.UnsetValue
	if e.Direct {
		direct = true
	}
	var own partition
	own.add(len(e.Author)+len(e.ID), `INSERT INTO `+inOrder("feeds", byArrival)+` (author, sort_time, id, answers, direct) VALUES (?, ?, ?, ?, ?) USING TIMESTAMP 1`,
		e.Author, int64(e.Time), e.ID, e.Answers, direct)
	if len(shared) == 0 {
		return s.write(ctx, own)
	}
	pointers, entries, placed := s.place(shared, byArrival, e.Entry)
	if err := s.write(ctx, append(pointers, own)...); err != nil {
		return err
	}
	placed()
	return s.write(ctx, entries...)
}

// Feeds implements store.Posts.
func (s *Store) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	stmt := `SELECT sort_time, id, answers, direct FROM ` + inOrder("feeds", span.ByArrival) +
		` WHERE author = ? AND (sort_time, id) < (?, ?) AND (sort_time, id) > (?, '') LIMIT ?`
	return lookUp(ctx, authors, func(ctx context.Context, author string) (feed []domain.FeedEntry, err error) {
		before, id := span.BoundFor(author)
		if before <= span.After {
			return nil, nil
		}
		var e domain.FeedEntry
		e.Author = author
		err = rows(s.query(ctx, stmt, author, int64(before), id, int64(span.After+1), limit), func() error {
			feed = append(feed, e)
			return nil
		}, (*int64)(&e.Time), &e.ID, &e.Answers, &e.Direct)
		return feed, err
	})
}

// HasPosts implements store.Posts.
func (s *Store) HasPosts(ctx context.Context) (bool, error) {
	if s.hasPosts.Load() {
		return true, nil
	}
	var author string
	err := one(s.query(ctx, `SELECT author FROM feeds LIMIT 1`), &author)
	s.hasPosts.CompareAndSwap(false, author != "")
	return author != "", err
}

// ScanPosts implements store.Posts.
func (s *Store) ScanPosts(ctx context.Context, cursor []byte) ([]*domain.Post, []byte, error) {
	return s.posts().scan(ctx, cursor)
}

// PurgePosts implements store.Posts. The feed's row goes last, so that a repeat still finds the post.
func (s *Store) PurgePosts(ctx context.Context, entries []domain.Entry) error {
	return parallel.Each(ctx, readers, entries, func(ctx context.Context, _ int, e domain.Entry) error {
		if err := s.posts().remove(ctx, postID(e.PostKey)); err != nil {
			return err
		}
		return s.query(ctx, `DELETE FROM feeds WHERE author = ? AND sort_time = ? AND id = ?`, e.Author, int64(e.Time), e.ID).Exec()
	})
}

// MarkPulled implements store.Posts.
func (s *Store) MarkPulled(ctx context.Context, author string) error {
	return s.query(ctx, `INSERT INTO pulled (shard, author) VALUES (0, ?) USING TIMESTAMP 1`, author).Exec()
}

// Pulled implements store.Posts.
func (s *Store) Pulled(ctx context.Context) (authors []string, err error) {
	var author string
	err = rows(s.query(ctx, `SELECT author FROM pulled WHERE shard = 0`), func() error {
		authors = append(authors, author)
		return nil
	}, &author)
	return authors, err
}
