package store

import (
	"context"
	"iter"
	"math"

	"github.com/fanline/fanline/internal/domain"
)

// ListReader is the part of Relations that reads lists.
type ListReader interface {
	Members(ctx context.Context, list List, part int, after string, limit int) ([]Member, error)
}

// CountScanner is the part of Relations that finds accounts by their counts.
type CountScanner interface {
	ScanCounted(ctx context.Context, atLeast domain.Count, cursor []byte) ([]string, []byte, error)
}

// Pages yields one range of a list a page at a time, from the member that follows after. No page is empty.
func Pages(ctx context.Context, r ListReader, list List, part int, after string, size int) iter.Seq2[[]Member, error] {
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

// ScanReaders pages, as Posts.ScanPosts does, through the accounts that follow anyone, and perhaps some that did.
func ScanReaders(ctx context.Context, r CountScanner, cursor []byte) (readers []string, next []byte, err error) {
	return r.ScanCounted(ctx, domain.Count{Follows: 1, Followers: math.MaxInt64}, cursor)
}
