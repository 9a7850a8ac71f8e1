package timeline

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/cachesize"
	"github.com/fanline/fanline/internal/domain"
)

// factCache caches posts and accounts. Relations are not cached here: a block holds from its acknowledgement.
type factCache struct {
	posts    *cache[domain.PostKey, *domain.Post]
	accounts *cache[string, domain.Account]
	chains   *otter.Cache[domain.PostKey, domain.PostKey] // see furthest
}

func newFactCache(s Store, bytes uint64, heard func() time.Time) *factCache {
	return &factCache{
		posts: newCache(bytes*cachesize.PostPercent/100, cacheSource[domain.PostKey, *domain.Post]{
			load: s.Posts, heard: heard, size: cachesize.PostBytes, unannounced: func(p *domain.Post) bool { return p == nil },
		}),
		accounts: newCache(bytes*cachesize.AccountPercent/100, cacheSource[string, domain.Account]{
			load: s.Accounts, heard: heard, size: func(id string, _ domain.Account) int { return cachesize.AccountBytes(len(id)) },
		}),
		chains: otter.Must(&otter.Options[domain.PostKey, domain.PostKey]{MaximumSize: 100_000}),
	}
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
