package sampling

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/store"
)

// Store is what sampling needs of a database.
type Store interface {
	store.ListReader
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
	Counts(ctx context.Context, users []string) ([]domain.Count, error)
	Header(ctx context.Context, reader string) (domain.Header, error)
	MergeHeader(ctx context.Context, reader string, h domain.Header) error
	ExpireLate(ctx context.Context, reader string) error
	Fence(ctx context.Context) (int64, error)
	RaiseFence(ctx context.Context) error
}

// Policy is sampling at one follow limit, as one process applies it.
type Policy struct {
	limit  int64
	counts *followcache.Cache
	store  Store

	mu    sync.Mutex
	notes *notes
}

// New returns the policy for a follow limit. A limit of 0 is lossless.
func New(limit int64, counts *followcache.Cache, s Store) *Policy {
	return &Policy{limit: limit, counts: counts, store: s, notes: new(notes)}
}

// Target returns the probability that a reader's cached follow count calls for.
func (p *Policy) Target(reader string) float64 { return p.target(p.counts.Snapshot(), reader) }

func (p *Policy) target(counts *followcache.Snapshot, reader string) float64 {
	return KeepProbability(p.limit, counts.Follows(reader))
}

// Stated returns the probability that a page from a window reports, and filters at. Rows that were sampled at a lower
// one than the target stay sparse until a rebuild.
func (p *Policy) Stated(reader string, header domain.Header) float64 {
	return min(p.Target(reader), ofRows(header.Sampling))
}

// Favorites returns those of a reader's favorites that are exempt, sorted and never nil.
func (p *Policy) Favorites(ctx context.Context, reader string) ([]string, error) {
	favorites := []string{}
	for page, err := range store.Pages(ctx, p.store, store.List{User: reader, Kind: domain.Favorites}, store.AllRanges, "", 2*MaxFavorites) {
		if err != nil {
			return nil, fmt.Errorf("list favorites: %w", err)
		}
		ids := store.ActiveIDs(slices.DeleteFunc(slices.Clone(page), func(m store.Member) bool { return !m.Favorite() }))
		relationships, err := p.store.Relationships(ctx, reader, ids)
		if err != nil {
			return nil, fmt.Errorf("check favorites: %w", err)
		}
		for i, id := range ids {
			if relationships[i].Follow.Favorite() {
				favorites = append(favorites, id)
			}
		}
		if len(favorites) >= MaxFavorites {
			return favorites[:MaxFavorites], nil
		}
	}
	return favorites, nil
}
