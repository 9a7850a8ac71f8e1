package cqlstore

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/fanline/fanline/internal/domain"
)

// Entries implements store.Posts.
func (s *Store) Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error) {
	return lookUp(ctx, feeds, func(ctx context.Context, feed domain.Feed) ([]domain.Entry, error) {
		switch {
		case span.Empty():
			return nil, nil
		case feed.Kind == domain.AuthorFeed:
			own, err := s.Feeds(ctx, []string{feed.Name}, span, limit)
			return domain.EntriesOf(slices.Concat(own...)), err
		}
		return s.readSharedFeed(ctx, sharedRead{
			feed: feedID(feed, span.ByArrival), limit: limit, order: domain.NewestFirst, from: span.After, to: span.Before.Time,
			slice: `(sort_time, author, id) < (?, ?, ?) AND (sort_time, author, id) > (?, '', '')`,
			args:  []any{int64(span.Before.Time), span.Before.Author, span.Before.ID, int64(span.After + 1)},
			parts: ` ORDER BY hour DESC`,
		})
	})
}

// EntriesAbove implements store.Posts.
func (s *Store) EntriesAbove(ctx context.Context, feeds []domain.Feed, from domain.Entry, limit int) ([][]domain.Entry, error) {
	return lookUp(ctx, feeds, func(ctx context.Context, feed domain.Feed) (entries []domain.Entry, err error) {
		if feed.Kind != domain.AuthorFeed {
			return s.readSharedFeed(ctx, sharedRead{
				feed: feedID(feed, false), limit: limit, order: domain.OldestFirst, from: from.Time, to: math.MaxInt64,
				slice: `(sort_time, author, id) > (?, ?, ?) ORDER BY sort_time ASC`, args: []any{int64(from.Time), from.Author, from.ID},
			})
		}
		at, id := domain.Span{Before: from}.BoundFor(feed.Name)
		e := domain.Entry{PostKey: domain.PostKey{Author: feed.Name}}
		q := s.query(ctx, `SELECT sort_time, id FROM feeds WHERE author = ? AND (sort_time, id) > (?, ?) ORDER BY sort_time ASC LIMIT ?`, feed.Name, int64(at), id, limit)
		err = rows(q, func() error {
			entries = append(entries, e)
			return nil
		}, (*int64)(&e.Time), &e.ID)
		return entries, err
	})
}

// sharedRead asks for the first entries of a shared feed in some order, all of which lie between two times.
type sharedRead struct {
	feed     []byte
	limit    int
	order    func(a, b domain.Entry) int
	from, to domain.Micros
	// slice, with args, selects and orders the rows of one partition. parts orders the directory.
	slice, parts string
	args         []any
}

var errEnough = errors.New("the later parts cannot hold a better entry")

// readSharedFeed reads the base, and then the parts in order, a few more hours at a time, until it has enough.
func (s *Store) readSharedFeed(ctx context.Context, r sharedRead) ([]domain.Entry, error) {
	best, split, err := s.readPart(ctx, r, part{hour: baseHour})
	if err != nil || len(best) > 0 && !split { // a slice with no rows brings no static column
		return best, err
	}
	var waiting []part
	readWaiting := func() error {
		found, err := lookUp(ctx, waiting, func(ctx context.Context, at part) ([]domain.Entry, error) {
			entries, _, err := s.readPart(ctx, r, at)
			return entries, err
		})
		best, waiting = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(append(found, best)...)), r.order)), nil
		best = best[:min(len(best), r.limit)]
		return err
	}
	var at part
	width := 1
	q := s.query(ctx, `SELECT hour, shard FROM feed_parts WHERE feed = ? AND hour >= ? AND hour <= ?`+r.parts, r.feed, int64(r.from/hourMicros), int64(r.to/hourMicros))
	err = rows(q.PageSize(2*maxParts), func() error {
		if len(waiting) >= width && waiting[len(waiting)-1].hour != at.hour {
			if err := readWaiting(); err != nil {
				return err
			}
			width = min(2*width, readers)
		}
		if len(best) == r.limit && r.order(domain.Entry{Time: best[r.limit-1].Time / hourMicros}, domain.Entry{Time: domain.Micros(at.hour)}) < 0 {
			return errEnough
		}
		waiting = append(waiting, at)
		return nil
	}, &at.hour, &at.shard)
	if err == nil || errors.Is(err, errEnough) {
		err = readWaiting()
	}
	return best, err
}

func (s *Store) readPart(ctx context.Context, r sharedRead, at part) (entries []domain.Entry, split bool, err error) {
	var e domain.Entry
	q := s.query(ctx, `SELECT sort_time, author, id, split FROM shared_feeds WHERE feed = ? AND hour = ? AND shard = ? AND `+r.slice+` LIMIT ?`,
		slices.Concat([]any{r.feed, at.hour, at.shard}, r.args, []any{r.limit})...)
	err = rows(q, func() error {
		entries = append(entries, e)
		return nil
	}, (*int64)(&e.Time), &e.Author, &e.ID, &split)
	return entries, split, err
}

// purgeEntered removes an author's entries from shared feeds, and then the notes of where they were.
func (s *Store) purgeEntered(ctx context.Context, author string) error {
	var e domain.Entry
	var feed []byte
	var at part
	return s.purgeRows(ctx, s.query(ctx, `SELECT id, feed, sort_time, hour, shard FROM entered WHERE author = ?`, author), func(p *partition) {
		p.add(len(feed)+len(author)+len(e.ID), `DELETE FROM shared_feeds WHERE feed = ? AND hour = ? AND shard = ? AND sort_time = ? AND author = ? AND id = ?`,
			slices.Clone(feed), at.hour, at.shard, int64(e.Time), author, e.ID)
	}, func(p *partition) { p.add(0, `DELETE FROM entered WHERE author = ?`, author) }, &e.ID, &feed, (*int64)(&e.Time), &at.hour, &at.shard)
}
