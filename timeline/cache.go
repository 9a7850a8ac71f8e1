package timeline

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/fanline/fanline/internal/domain"
)

// SharedLifetime is how long a cluster node trusts a cached value after it last knew it to be right: since before it read
// the value, or before it last read the notices of changes. It leaves room for building the page within the promised 2 s.
const SharedLifetime = 1500 * time.Millisecond

// cache is a read-through cache that cannot be poisoned by a load which a write overtakes. Each key has a generation,
// shared with other keys, that forget raises. An entry notes the generation from before its load and is good only
// while that stands.
type cache[K comparable, V any] struct {
	cacheSource[K, V]
	entries     *otter.Cache[K, cached[V]]
	seed        maphash.Seed
	generations [1 << 20]atomic.Uint32
	epoch       atomic.Uint32 // added to every generation

	mu      sync.Mutex
	loading map[K]*flight[V]
}

// cacheSource is what a cache holds.
type cacheSource[K comparable, V any] struct {
	load func(context.Context, []K) ([]V, error)
	size func(K, V) int
	// heard returns the time up to which forget has been called for every write. It is nil if that is always so.
	heard func() time.Time
	// subject, if set, is what a key shares its generation by, so that forgetSubject can void it.
	subject func(K) domain.Subject
	// unannounced, if set, reports whether a value may be replaced without a call of forget.
	unannounced func(V) bool
}

type cached[V any] struct {
	value      V
	counter    *atomic.Uint32 // of its key's generations
	generation uint32
	loaded     time.Time
}

// flight is a load that other reads of the same key wait for, so that a cold process reads each key once.
type flight[V any] struct {
	cached[V]
	read bool
	done chan struct{}
}

// loaded is a value, unless it could not be read.
type loaded[V any] struct {
	value V
	read  bool
}

func newCache[K comparable, V any](bytes uint64, source cacheSource[K, V]) *cache[K, V] {
	return &cache[K, V]{cacheSource: source, seed: maphash.MakeSeed(), loading: map[K]*flight[V]{}, entries: otter.Must(&otter.Options[K, cached[V]]{
		MaximumWeight: bytes,
		Weigher:       func(key K, entry cached[V]) uint32 { return uint32(source.size(key, entry.value)) },
	})}
}

// begin returns the entry for a load of key that begins now.
func (c *cache[K, V]) begin(key K, now time.Time) cached[V] {
	counter := c.generation(key)
	return cached[V]{counter: counter, generation: counter.Load() + c.epoch.Load(), loaded: now}
}

func (c *cache[K, V]) generation(key K) *atomic.Uint32 {
	if c.subject != nil {
		return &c.generations[c.subject(key)%domain.Subject(len(c.generations))]
	}
	return &c.generations[maphash.Comparable(c.seed, key)%uint64(len(c.generations))]
}

func (c *cache[K, V]) forget(key K) {
	c.generation(key).Add(1)
	c.entries.Invalidate(key)
}

func (c *cache[K, V]) forgetSubject(s domain.Subject) {
	c.generations[s%domain.Subject(len(c.generations))].Add(1)
}

func (c *cache[K, V]) forgetAll() {
	c.epoch.Add(1)
	c.entries.InvalidateAll()
}

// fill puts the value of each key where into says. Keys for which latest, if set, says so are read from the store if other
// processes write to it. After an error, the keys that were not cached are left unread.
func (c *cache[K, V]) fill(ctx context.Context, keys []K, latest func(K) bool, into func(i int) *loaded[V]) error {
	if len(keys) == 0 {
		return nil
	}
	var now time.Time
	upToDate := c.heard == nil
	if !upToDate {
		now = time.Now()
		upToDate = now.Sub(c.heard()) < SharedLifetime
	}
	usable := func(key K, entry *cached[V]) bool {
		if entry.generation != entry.counter.Load()+c.epoch.Load() || c.heard != nil && latest != nil && latest(key) {
			return false
		}
		return c.heard == nil || upToDate && (c.unannounced == nil || !c.unannounced(entry.value)) || now.Sub(entry.loaded) < SharedLifetime
	}
	var missing []int
	for i, key := range keys {
		if entry, found := c.entries.GetIfPresent(key); found && usable(key, &entry) {
			*into(i) = loaded[V]{entry.value, true}
		} else {
			missing = append(missing, i)
		}
	}
	// A load that another read led may have failed for a reason of that read's own, so the second round joins none.
	for join := true; len(missing) > 0; join = false {
		flights, err := c.fly(ctx, keys, missing, now, func(key K, f *flight[V]) bool {
			return join && usable(key, &cached[V]{counter: f.counter, generation: f.generation, loaded: f.loaded})
		})
		if err != nil {
			return err
		}
		var failed []int
		for j, f := range flights {
			select {
			case <-f.done:
			case <-ctx.Done():
				return ctx.Err()
			}
			if *into(missing[j]) = (loaded[V]{f.value, f.read}); !f.read {
				failed = append(failed, missing[j])
			}
		}
		missing = failed
	}
	return nil
}

// fly returns a flight for each of the missing keys. It loads those for which it can join no other.
func (c *cache[K, V]) fly(ctx context.Context, keys []K, missing []int, now time.Time, joinable func(K, *flight[V]) bool) ([]*flight[V], error) {
	flights, done := make([]*flight[V], len(missing)), make(chan struct{})
	var own []*flight[V]
	var ownKeys []K
	c.mu.Lock()
	for j, i := range missing {
		if flights[j] = c.loading[keys[i]]; flights[j] == nil || !joinable(keys[i], flights[j]) {
			flights[j] = &flight[V]{cached: c.begin(keys[i], now), done: done}
			c.loading[keys[i]], own, ownKeys = flights[j], append(own, flights[j]), append(ownKeys, keys[i])
		}
	}
	c.mu.Unlock()
	if len(own) == 0 {
		return flights, nil
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, key := range ownKeys {
			delete(c.loading, key)
		}
		close(done)
	}()
	values, err := c.load(ctx, ownKeys)
	for j := 0; err == nil && j < len(own); j++ {
		own[j].value, own[j].read = values[j], true
		c.entries.Set(ownKeys[j], own[j].cached)
	}
	return flights, err
}
