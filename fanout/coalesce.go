package fanout

import (
	"slices"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// coalesce turns shares, which hold total readers between them, into a batch with one row for each reader.
func coalesce(shares []share, total int) store.Batch {
	slices.SortStableFunc(shares, func(a, b share) int { return domain.NewestFirst(a.entry, b.entry) })
	var batch store.Batch
	if shares[0].entry == shares[len(shares)-1].entry {
		// Pages of one post name each reader once. If a job runs twice at once they may not, which writes a row twice.
		only := []int32{0}
		batch.Entries, batch.Rows = []domain.Entry{shares[0].entry}, make([]store.Rows, 0, total)
		for _, s := range shares {
			for _, reader := range s.readers {
				batch.Rows = append(batch.Rows, store.Rows{Reader: reader, Entries: only})
			}
		}
		return batch
	}

	// Count each reader's entries first, so that all the rows can share one array.
	rowOf := make(map[string]int32, total/4)
	rows, sizes := make([]int32, 0, total), make([]int32, 0, total/4)
	for _, s := range shares {
		for _, reader := range s.readers {
			row, seen := rowOf[reader]
			if !seen {
				row = int32(len(sizes))
				rowOf[reader], sizes = row, append(sizes, 0)
			}
			sizes[row]++
			rows = append(rows, row)
		}
	}
	batch.Rows = make([]store.Rows, len(sizes))
	indexes := make([]int32, total)
	for row, size := range sizes {
		batch.Rows[row].Entries, indexes = indexes[:0:size], indexes[size:]
	}
	for i, s := range shares {
		if i == 0 || s.entry != shares[i-1].entry {
			batch.Entries = append(batch.Entries, s.entry)
		}
		index := int32(len(batch.Entries) - 1)
		for j, reader := range s.readers {
			row := &batch.Rows[rows[j]]
			if n := len(row.Entries); n == 0 || row.Entries[n-1] != index {
				row.Reader, row.Entries = reader, append(row.Entries, index)
			}
		}
		rows = rows[len(s.readers):]
	}
	return batch
}
