package cqlstore

import (
	"context"
	"slices"
	"strconv"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
)

func (s *Store) posts() documents[domain.Post] { return documents[domain.Post]{s, "posts"} }

// postID is one column, so that a page's posts can be fetched with one IN.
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
	post, err := s.posts().update(ctx, postID(key), update)
	if post == nil || err != nil {
		return err
	}
	// Written for an unchanged post too, whose first writer may have died before this step.
	if entry, late := post.Late(); late {
		if err := s.enter(ctx, true, entry); err != nil {
			return err
		}
	}
	return s.enter(ctx, false, post.FeedEntry())
}

// inOrder names the table of feeds or timelines that is by time, or the one by arrival.
func inOrder(table string, byArrival bool) string {
	if byArrival {
		return "late_" + table
	}
	return table
}

func (s *Store) enter(ctx context.Context, byArrival bool, e domain.FeedEntry) error {
	return s.query(ctx, `INSERT INTO `+inOrder("feeds", byArrival)+` (author, sort_time, id, answers) VALUES (?, ?, ?, ?) USING TIMESTAMP 1`,
		e.Author, int64(e.Time), e.ID, e.Answers).Exec()
}

// Feeds implements store.Posts.
func (s *Store) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	return lookUp(ctx, authors, func(ctx context.Context, group []string, found map[string][]domain.FeedEntry) error {
		// The group is sorted, and its authors have one of three bounds: they sort before the span's, equal it or follow it.
		at, equal := slices.BinarySearch(group, span.Before.Author)
		past := at
		if equal {
			past++
		}
		for _, same := range [][]string{group[:at], group[at:past], group[past:]} {
			if len(same) == 0 {
				continue
			}
			before, id := span.BoundFor(same[0])
			if before <= span.After {
				continue
			}
			var e domain.FeedEntry
			q := s.query(ctx, `SELECT author, sort_time, id, answers FROM `+inOrder("feeds", span.ByArrival)+`
				WHERE author IN ? AND (sort_time, id) < (?, ?) AND (sort_time, id) > (?, '') PER PARTITION LIMIT ?`,
				same, int64(before), id, int64(span.After+1), limit)
			err := rows(q, func() error {
				found[e.Author] = append(found[e.Author], e)
				return nil
			}, &e.Author, (*int64)(&e.Time), &e.ID, &e.Answers)
			if err != nil {
				return err
			}
		}
		return nil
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
	var n int64
	if err := one(s.query(ctx, `SELECT posts FROM pulled WHERE shard = 0 AND author = ?`, author), &n); err != nil {
		return err
	}
	return s.query(ctx, `UPDATE pulled USING TIMESTAMP 1 SET posts = ? WHERE shard = 0 AND author = ?`, n+1, author).Exec()
}

// Pulled implements store.Posts.
func (s *Store) Pulled(ctx context.Context) (map[string]int64, error) {
	pulled := map[string]int64{}
	var author string
	var n int64
	return pulled, rows(s.query(ctx, `SELECT author, posts FROM pulled WHERE shard = 0`), func() error {
		pulled[author] = n
		return nil
	}, &author, &n)
}
