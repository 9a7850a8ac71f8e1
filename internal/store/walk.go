package store

import (
	"context"
	"iter"
)

// Pages yields one range of a list a page at a time, from the member that follows after. No page is empty.
func Pages(ctx context.Context, r Relations, list List, part int, after string, size int) iter.Seq2[[]Member, error] {
	return func(yield func([]Member, error) bool) {
		for {
			page, err := r.Members(ctx, list, part, after, size)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page) == 0 || !yield(page, nil) || len(page) < size {
				return
			}
			after = page[len(page)-1].ID
		}
	}
}

// ActiveIDs returns the ids of the members whose relation holds.
func ActiveIDs(members []Member) []string {
	ids := make([]string, 0, len(members))
	for _, m := range members {
		if m.Active() {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// Scan yields every page of one of the store's Scan methods.
func Scan[T any](ctx context.Context, scan func(context.Context, []byte) ([]T, []byte, error)) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var cursor []byte
		for {
			page, next, err := scan(ctx, cursor)
			if !yield(page, err) || err != nil || len(next) == 0 {
				return
			}
			cursor = next
		}
	}
}

// ScanReaders pages through the accounts that follow anyone, as Posts.ScanPosts does.
func ScanReaders(ctx context.Context, r Relations, cursor []byte) (readers []string, next []byte, err error) {
	counts, next, err := r.ScanCounts(ctx, cursor)
	for _, count := range counts {
		if count.Follows > 0 {
			readers = append(readers, count.User)
		}
	}
	return readers, next, err
}
