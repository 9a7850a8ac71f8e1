// Package cachesize says how a process shares its memory among the caches of package timeline, and what their entries weigh.
// The planner sizes those caches by the same figures.
package cachesize

import "github.com/fanline/fanline/internal/domain"

// The caches' parts of the whole.
const (
	PostPercent    = 56
	AccountPercent = 14
	FeedPercent    = 20
	PulledPercent  = 5
	ChoicePercent  = 5
)

// AccountBytes is the memory of a cached account whose id has a length.
func AccountBytes(idLength int) int { return 330 + 2*idLength }

// PostBytes is the memory of a cached post, or of the knowledge that there is none.
func PostBytes(key domain.PostKey, p *domain.Post) int {
	n := 260 + len(key.Author) + len(key.ID)
	if p == nil {
		return n
	}
	for _, ref := range [...]*domain.PostKey{&p.PostKey, p.ReplyTo, p.RepostOf, p.QuoteOf} {
		if ref != nil {
			n += 48 + len(ref.Author) + len(ref.ID)
		}
	}
	return n + 270 + p.ContentBytes()*9/8 // the allocator rounds sizes up
}
