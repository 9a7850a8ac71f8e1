// Package timeline is the read side: it turns stored rows, pulled feeds and gathers into pages, decides from the facts
// what a reader may see, and keeps each stored window free of holes.
//
// A row is only a hint that a post may belong in a timeline. Every candidate, however it travelled, passes through the
// one function in judge.go, which Explain calls too. Whatever cannot be checked is left out.
package timeline

import (
	"context"
	"log/slog"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/stats"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
)

// GatherFollows is the default for Config.GatherFollows.
const GatherFollows = 10_000

// Config configures a Service.
type Config struct {
	Length int // entries in a stored window
	// MaxGathers is how many reads may gather at once.
	MaxGathers int
	// GatherFollows is the number of follows above which a read gathers only own posts and favorites.
	GatherFollows int
	// CacheBytes bounds the cache of posts.
	CacheBytes uint64
	// Submit hands a rebuild that is too large for a read to the workers.
	Submit func(ctx context.Context, task feed.Task) error
	Stats  *stats.Stats
	Log    *slog.Logger
}

// Service builds pages.
type Service struct {
	config     Config
	store      store.Store
	counts     *followcache.Cache
	facts      *facts
	pulled     *pulled
	gathers    *admission
	tokens     token.Sealer[position]
	rebuilding singleflight.Group // by reader
	requested  memo[string, request]
}

// New returns a service.
func New(config Config, s store.Store, counts *followcache.Cache) *Service {
	return &Service{
		config: config, store: s, counts: counts,
		facts:     newFacts(s, config.CacheBytes),
		pulled:    newPulled(s),
		gathers:   newAdmission(config.MaxGathers, config.Stats),
		tokens:    token.NewSealer[position](s.Info().Secret, "timeline"),
		requested: otter.Must(&otter.Options[string, request]{MaximumSize: 10_000}),
	}
}

// Changed tells this process's caches that a post or account has been written, or may have been.
func (s *Service) Changed(change feed.Change) {
	switch {
	case change.Post != nil:
		s.facts.posts.forget(change.Post.PostKey)
	case change.Account != nil:
		s.facts.accounts.forget(change.Account.ID)
	}
}

// CatchUp makes this process's next read see every post that has been pulled so far.
func (s *Service) CatchUp() { s.pulled.expire() }

// Keep returns the probability that a reader's next page will report, unless that read rebuilds the window.
func (s *Service) Keep(ctx context.Context, reader string) (float64, error) {
	header, err := s.store.Header(ctx, reader)
	return s.keepOf(reader, header), err
}

// keepOf is the probability that a window really has: rows that were sampled at a lower one stay sparse until a rebuild.
func (s *Service) keepOf(reader string, header feed.Header) float64 {
	return min(s.counts.Snapshot().Keep(reader), header.Sampling.Probability())
}
