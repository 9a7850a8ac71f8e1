// Package sampling decides which posts a heavy follower keeps, and keeps each window truthful about that. It owns the
// keep rule, and the whole protocol by which a window's probability falls and rises.
package sampling

import (
	"github.com/cespare/xxhash/v2"

	"github.com/fanline/fanline/internal/domain"
)

// MaxFavorites is how many of a reader's favorites are exempt from sampling: those with the smallest ids.
const MaxFavorites = 200

// KeepProbability is min(limit/follows, 1). A limit of 0 is lossless.
func KeepProbability(limit, follows int64) float64 {
	if limit <= 0 || follows <= limit {
		return 1
	}
	return float64(limit) / float64(follows)
}

// Draw is hash(reader, author, id) scaled to [0, 1): the top 53 bits of the XXH64 of the three ids joined by NUL.
// Stored timelines depend on it, so it must never change.
func Draw(reader string, post domain.PostKey) float64 {
	var h xxhash.Digest
	h.Reset()
	for _, part := range [...]string{reader, "\x00", post.Author, "\x00", post.ID} {
		_, _ = h.WriteString(part) // never fails
	}
	return float64(h.Sum64()>>11) / (1 << 53)
}

// Keeps is the sampling rule. What it keeps at one probability it keeps at every higher one.
func Keeps(reader string, post domain.PostKey, p float64) bool {
	return p >= 1 || Draw(reader, post) < p
}

// KeepsEntry reports whether a reader keeps an entry at probability p. A reply to the reader is always kept, and
// so is a direct post, which only its audience is shown.
func KeepsEntry(reader string, e domain.FeedEntry, p float64) bool {
	return e.Answers == reader || e.Direct || Keeps(reader, e.PostKey, p)
}
