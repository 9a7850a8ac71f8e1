// Package timeline is the read side: it turns stored rows, feeds and gathers into pages, decides from the facts
// what a reader may see, and keeps each stored window free of holes.
//
// A list of posts is a source of entries and some rules; see lists.go. Paging, refresh and visibility are the same for all.
// An entry is only a hint that a post may belong in a timeline. Every candidate, however it travelled, passes through the
// one function in visibility.go, which Explain calls too. Whatever cannot be checked is left out.
package timeline

import (
	"context"
	"log/slog"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/cachesize"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/internal/token"
)

// GatherFollows is the default for Config.GatherFollows.
const GatherFollows = 10_000

// Store is what the read side needs of a database.
type Store interface {
	store.AccountReader
	store.ListReader
	store.CountScanner
	store.Appender
	store.Notices
	store.PreferenceReader
	Posts(ctx context.Context, keys []domain.PostKey) ([]*domain.Post, error)
	Feeds(ctx context.Context, authors []string, span domain.Span, limit int) ([][]domain.FeedEntry, error)
	Entries(ctx context.Context, feeds []domain.Feed, span domain.Span, limit int) ([][]domain.Entry, error)
	EntriesAbove(ctx context.Context, feeds []domain.Feed, from domain.Entry, limit int) ([][]domain.Entry, error)
	Pulled(ctx context.Context) ([]string, error)
	Relationships(ctx context.Context, user string, others []string) ([]domain.Relationship, error)
	Window(ctx context.Context, reader string, span domain.Span, limit int) (store.Window, error)
	Header(ctx context.Context, reader string) (domain.Header, error)
	MergeHeader(ctx context.Context, reader string, h domain.Header) error
	Outdate(ctx context.Context, readers []string) error
	ExpireLate(ctx context.Context, reader string) error
	PurgeAccount(ctx context.Context, id string) error
	Reset(ctx context.Context, reader string) error
	Watermark(ctx context.Context) (domain.Micros, error)
	Info() store.Info
}

// Config configures a Service.
type Config struct {
	Length int // entries in a stored window
	// MaxGathers is how many reads may gather at once.
	MaxGathers int
	// GatherFollows is the number of follows above which a read gathers only own posts and favorites.
	GatherFollows int
	// CacheBytes bounds the caches of posts, accounts, feeds and preferences.
	CacheBytes uint64
	// Skew is how far apart the clocks of two processes may be.
	Skew time.Duration
	// Submit hands a rebuild that is too large for a read to the workers.
	Submit func(ctx context.Context, task domain.Task) error
	// Signal, if set, wakes the streams that watch some subjects, in every process.
	Signal   func(...domain.Subject)
	Counts   *followcache.Cache
	Sampling *sampling.Policy
	Activity *activity.Tracker
	Clock    *domain.Clock
	Stats    *stats.Stats
	Log      *slog.Logger
}

// Service builds pages.
type Service struct {
	config     Config
	store      Store
	shared     bool
	follower   follower
	cache      *factCache
	feeds      *feedCache
	pulled     *pulled
	choices    *otter.Cache[choicesKey, *choices]
	entered    *parallel.Batcher[domain.Subject]
	gathers    *admission
	tokens     token.Sealer[position]
	rebuilding singleflight.Group // by reader
	requested  *otter.Cache[string, rebuildRequest]
}

// New returns a service, which needs Run.
func New(config Config, st Store) *Service {
	s := &Service{
		config: config, store: st, shared: st.Info().Shared,
		gathers:   newAdmission(config.MaxGathers, config.Stats),
		tokens:    token.NewSealer[position](st.Info().Secret, "timeline"),
		requested: otter.Must(&otter.Options[string, rebuildRequest]{MaximumSize: 10_000}),
	}
	s.follower.refresher = parallel.NewRefresher(s.follow)
	var heard func() time.Time
	if s.shared {
		heard = s.follower.refresher.AsOf
	}
	s.cache, s.feeds = newFactCache(st, config.CacheBytes, heard), newFeedCache(st, config.CacheBytes*cachesize.FeedPercent/100, heard)
	s.pulled, s.choices = newPulled(st, config.CacheBytes*cachesize.PulledPercent/100), newChoices(config.CacheBytes*cachesize.ChoicePercent/100)
	s.entered = parallel.NewBatcher(s.announceEntries, 0)
	return s
}

// Keep returns the probability that a reader's next page will report, unless that read rebuilds the window.
func (s *Service) Keep(ctx context.Context, reader string) (float64, error) {
	header, err := s.store.Header(ctx, reader)
	return s.config.Sampling.Stated(reader, header), err
}
