package timeline

import (
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

// SharedLifetime is how long a cluster node trusts a cached post or account, counted from before it was read. It
// leaves room for building the page within the promised 2 s.
const SharedLifetime = 1500 * time.Millisecond

// factCache caches posts and accounts. Relations are not cached here: a block holds from its acknowledgement.
type factCache struct {
	posts    *cache[domain.PostKey, *domain.Post]
	accounts *cache[string, domain.Account]
	chains   *otter.Cache[domain.PostKey, domain.PostKey] // see furthest
}

func newFactCache(s Store, bytes uint64) *factCache {
	var lifetime time.Duration
	if s.Info().Shared {
		lifetime = SharedLifetime
	}
	return &factCache{
		posts: newCache(s.Posts, lifetime, bytes*4/5, func(key domain.PostKey, p *domain.Post) int {
			if p == nil {
				return 200 + len(key.Author) + len(key.ID)
			}
			return 400 + 2*(len(key.Author)+len(key.ID)) + len(p.Text) + len(p.Attributes)
		}),
		chains:   otter.Must(&otter.Options[domain.PostKey, domain.PostKey]{MaximumSize: 100_000}),
		accounts: newCache(s.Accounts, lifetime, bytes/5, func(id string, _ domain.Account) int { return 200 + len(id) }),
	}
}

// cache is a read-through cache that cannot be poisoned by a load which a write overtakes. Each key has a generation,
// shared with other keys, that forget raises. An entry notes the generation from before its load and is good only
// while that stands.
type cache[K comparable, V any] struct {
	load        func(context.Context, []K) ([]V, error)
	lifetime    time.Duration // 0 when every write calls forget
	entries     *otter.Cache[K, cached[V]]
	seed        maphash.Seed
	generations [1 << 20]atomic.Uint32
}

type cached[V any] struct {
	value      V
	counter    *atomic.Uint32 // of its key's generations
	generation uint32
	loaded     time.Time
}

// loaded is a value, unless it could not be read.
type loaded[V any] struct {
	value V
	read  bool
}

func newCache[K comparable, V any](load func(context.Context, []K) ([]V, error), lifetime time.Duration, bytes uint64, size func(K, V) int) *cache[K, V] {
	return &cache[K, V]{load: load, lifetime: lifetime, seed: maphash.MakeSeed(), entries: otter.Must(&otter.Options[K, cached[V]]{
		MaximumWeight: bytes,
		Weigher:       func(key K, entry cached[V]) uint32 { return uint32(size(key, entry.value)) },
	})}
}

func (c *cache[K, V]) generation(key K) *atomic.Uint32 {
	return &c.generations[maphash.Comparable(c.seed, key)%uint64(len(c.generations))]
}

func (c *cache[K, V]) forget(key K) {
	c.generation(key).Add(1)
	c.entries.Invalidate(key)
}

// fill puts the value of each key where into says. Keys for which own says so are read from the store if other
// processes write to it. After an error, the keys that were not cached are left unread.
func (c *cache[K, V]) fill(ctx context.Context, keys []K, own func(K) bool, into func(i int) *loaded[V]) error {
	if len(keys) == 0 {
		return nil
	}
	now := time.Now()
	var missing []K
	var at []int
	var entries []cached[V]
	for i, key := range keys {
		entry, found := c.entries.GetIfPresent(key)
		if found && entry.generation == entry.counter.Load() && (c.lifetime == 0 || now.Sub(entry.loaded) < c.lifetime && !own(key)) {
			*into(i) = loaded[V]{entry.value, true}
			continue
		}
		counter := c.generation(key)
		missing, at = append(missing, key), append(at, i)
		entries = append(entries, cached[V]{counter: counter, generation: counter.Load(), loaded: now})
	}
	if len(missing) == 0 {
		return nil
	}
	values, err := c.load(ctx, missing)
	if err != nil {
		return err
	}
	for i, key := range missing {
		*into(at[i]), entries[i].value = loaded[V]{values[i], true}, values[i]
		c.entries.Set(key, entries[i])
	}
	return nil
}
