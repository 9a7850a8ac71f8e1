package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/fanline/fanline/internal/domain"
)

// Posts implements store.Posts.
func (s *Store) Posts(_ context.Context, keys []domain.PostKey) (posts []*domain.Post, err error) {
	posts = make([]*domain.Post, len(keys))
	for i, key := range keys {
		if posts[i], err = getCBOR[domain.Post](s, postKey(key)); err != nil {
			return nil, err
		}
	}
	return posts, nil
}

// UpdatePost implements store.Posts.
func (s *Store) UpdatePost(_ context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	defer s.locks.lock(s.locks.index(key.Author, key.ID))()
	stored, err := getCBOR[domain.Post](s, postKey(key))
	if err != nil {
		return err
	}
	next := update(stored)
	if next == stored {
		return nil
	}
	return s.write(pebble.Sync, func(b *pebble.Batch) error {
		if stored == nil || stored.FeedEntry() != next.FeedEntry() {
			err = enter(b, feedSpace, next.FeedEntry())
		}
		if entry, late := next.Late(); late {
			err = errors.Join(err, enter(b, lateFeedSpace, entry))
		}
		return errors.Join(err, enterShared(b, next), setCBOR(b, postKey(key), next))
	})
}

// CreatePost implements store.Posts.
func (s *Store) CreatePost(ctx context.Context, key domain.PostKey, update func(*domain.Post) *domain.Post) error {
	return s.UpdatePost(ctx, key, update)
}

// enter adds an entry to a feed, and names the handle by which windows will hold it.
func enter(b *pebble.Batch, space byte, e domain.FeedEntry) error {
	value := e.Answers
	if e.Direct {
		value = "\x00" + value
	}
	return errors.Join(b.Set(feedKey(space, e.Author, e.Time, e.ID), []byte(value), nil), b.Set(handleOf(e.Entry).key(), postKey(e.PostKey)[1:], nil))
}

// Feeds implements store.Posts.
func (s *Store) Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error) {
	space, _ := spacesOf(span.ByArrival)
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{space}, UpperBound: []byte{space + 1}})
	if err != nil {
		return nil, err
	}
	feeds := make([][]domain.FeedEntry, len(authors))
	for i, author := range authors {
		at, id := span.BoundFor(author)
		if at <= span.After {
			continue
		}
		it.SetBounds(feedKey(space, author, span.After+1, ""), feedKey(space, author, at, id))
		for more := it.Last(); more && len(feeds[i]) < limit; more = it.Prev() {
			entry := feedRange{Feed: domain.Feed{Name: author}}.entry(it.Key()[len(author)+2:])
			answers, direct := bytes.CutPrefix(it.Value(), []byte{0})
			feeds[i] = append(feeds[i], domain.FeedEntry{Entry: entry, Answers: string(answers), Direct: direct})
		}
		if it.Error() != nil {
			break
		}
	}
	return feeds, errors.Join(it.Close(), ctx.Err())
}

// HasPosts implements store.Posts.
func (s *Store) HasPosts(context.Context) (found bool, err error) {
	err = s.walk([]byte{feedSpace}, []byte{feedSpace + 1}, func(_, _ []byte) (bool, error) {
		found = true
		return false, nil
	})
	return found, err
}

// ScanPosts implements store.Posts.
func (s *Store) ScanPosts(_ context.Context, cursor []byte) ([]*domain.Post, []byte, error) {
	return scan(s, postSpace, cursor, 100, func(_, value []byte) (post *domain.Post, keep bool, err error) {
		err = cbor.Unmarshal(value, &post)
		return post, true, err
	})
}

// PurgePosts implements store.Posts. Timeline rows hold only handles, which name nothing afterwards.
func (s *Store) PurgePosts(_ context.Context, entries []domain.Entry) error {
	return s.purge(feedSpace, entries)
}

func (s *Store) purge(space byte, entries []domain.Entry) error {
	err := s.write(pebble.Sync, func(b *pebble.Batch) (err error) {
		for _, e := range entries {
			for _, key := range [][]byte{postKey(e.PostKey), feedKey(space, e.Author, e.Time, e.ID), handleOf(e).key()} {
				err = errors.Join(err, b.Delete(key, nil))
			}
		}
		return err
	})
	for _, e := range entries {
		s.names.slot(handleOf(e)).Store(nil)
	}
	return err
}

// MarkPulled implements store.Posts. The write is durable with the end of the job that made it.
func (s *Store) MarkPulled(_ context.Context, author string) error {
	return s.write(pebble.NoSync, func(b *pebble.Batch) error { return b.Set(idKey(nil, pulledSpace, author), nil, nil) })
}

// Pulled implements store.Posts.
func (s *Store) Pulled(context.Context) ([]string, error) {
	authors, _, err := scan(s, pulledSpace, nil, math.MaxInt, func(key, _ []byte) (string, bool, error) { return string(key[1:]), true, nil })
	return authors, err
}
