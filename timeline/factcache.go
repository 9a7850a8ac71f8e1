package timeline

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

// The caches' parts of Config.CacheBytes.
const (
	PostPercent    = 56
	AccountPercent = 14
	FeedPercent    = 20
	PulledPercent  = 5
	choicePercent  = 5
)

// factCache caches posts and accounts. Relations are not cached here: a block holds from its acknowledgement.
type factCache struct {
	posts    *cache[domain.PostKey, *domain.Post]
	accounts *cache[string, domain.Account]
	chains   *otter.Cache[domain.PostKey, domain.PostKey] // see furthest
}

func newFactCache(s Store, bytes uint64, heard func() time.Time) *factCache {
	return &factCache{
		posts: newCache(bytes*PostPercent/100, cacheSource[domain.PostKey, *domain.Post]{
			load: s.Posts, heard: heard, size: PostBytes, unannounced: func(p *domain.Post) bool { return p == nil },
		}),
		accounts: newCache(bytes*AccountPercent/100, cacheSource[string, domain.Account]{
			load: s.Accounts, heard: heard, size: func(id string, _ domain.Account) int { return AccountBytes(len(id)) },
		}),
		chains: otter.Must(&otter.Options[domain.PostKey, domain.PostKey]{MaximumSize: 100_000}),
	}
}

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

// Accounts returns accounts' flags as pages see them.
func (s *Service) Accounts(ctx context.Context, ids []string) ([]domain.Account, error) {
	s.view(ctx) // so that the cache holds
	found, accounts := make([]loaded[domain.Account], len(ids)), make([]domain.Account, len(ids))
	err := s.cache.accounts.fill(ctx, ids, nil, func(i int) *loaded[domain.Account] { return &found[i] })
	for i := range found {
		accounts[i] = found[i].value
	}
	return accounts, domain.Wrap("read accounts", err)
}
