// Package server wires a Fanline process together. It is the only package that chooses adapters.
package server

import (
	"context"
	"errors"
	"sync"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/stats"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/changes"
	"github.com/fanline/fanline/timeline"
)

// Server is a running process.
type Server struct {
	// HTTPAddr and GRPCAddr are the addresses that it listens on.
	HTTPAddr, GRPCAddr string
	// KeyFile is where it keeps the API key that it made, if it was given none.
	KeyFile string

	adapters adapters
	backend  api.Backend
	frontend *frontend
	stop     context.CancelFunc
	loops    sync.WaitGroup
}

// Start opens the store and begins to serve. ctx bounds only the start.
func Start(ctx context.Context, c Config) (_ *Server, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	keys, keyFile, err := loadKeys(c)
	if err != nil {
		return nil, err
	}
	s := &Server{KeyFile: keyFile, stop: func() {}}
	if s.frontend, err = listen(c); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	s.HTTPAddr, s.GRPCAddr = s.frontend.httpListener.Addr().String(), s.frontend.grpcListener.Addr().String()
	clock := feed.NewClock(c.Tuning.WallClock)
	if s.adapters, err = openAdapters(ctx, c, clock); err != nil {
		return nil, err
	}
	if s.backend, err = assemble(ctx, c, s.adapters, clock); err != nil {
		return nil, err
	}
	s.run(c)
	if c.Cluster == nil {
		if err := s.backend.Outbox.Recover(ctx, s.backend.Log); err != nil {
			return nil, err
		}
	}
	return s, s.frontend.serve(c, keys, s.backend)
}

func assemble(ctx context.Context, c Config, a adapters, clock *feed.Clock) (api.Backend, error) {
	info, measured := a.store.Info(), stats.New(string(c.Role))
	counts, err := followcache.New(ctx, followcache.Config{
		FollowLimit: c.FollowLimit, LargeFrom: fanout.LargeFrom(c.PullThreshold), Refresh: c.CacheRefresh, Shared: info.Shared, Log: c.Log,
	}, a.store, a.counts)
	if err != nil {
		return api.Backend{}, err
	}
	measured.Gauge("cache_age_seconds", "The age of this process's snapshot of the cached counts.", func() float64 { return counts.Snapshot().Age().Seconds() })
	measured.Counter("store_queries_total", "Statements and batches sent to a CQL server.", info.Queries)
	outbox := fanout.NewOutbox(fanout.OutboxConfig{
		MaxBacklog: c.MaxBacklog, SweepEvery: a.sweepEvery, Grace: a.grace, Clock: clock, Stats: measured, Log: c.Log,
	}, a.store, a.queue)
	postCache := c.CacheBytes * 4 / 5 // the accounts take a quarter as much
	if !info.Shared {
		postCache /= 4
	}
	timelines := timeline.New(timeline.Config{
		Length: c.TimelineLength, MaxGathers: c.MaxGathers, GatherFollows: c.Tuning.GatherFollows, CacheBytes: uint64(postCache),
		Submit: outbox.Submit, Stats: measured, Log: c.Log,
	}, a.store, counts)
	return api.Backend{
		Store: a.store, Timelines: timelines, Outbox: outbox, Counts: counts,
		Log:      changes.New(a.store, outbox, timelines, counts, c.PullThreshold),
		Reporter: stats.Reporter{Stats: measured, StoreQueries: info.Queries, Board: a.nodes},
		Settings: api.Settings{
			Version: c.Version, FollowLimit: c.FollowLimit, PullThreshold: c.PullThreshold, TimelineLength: c.TimelineLength, CacheRefresh: c.CacheRefresh,
		},
	}, nil
}

// run starts the background loops.
func (s *Server) run(c Config) {
	b := s.backend
	loops := []func(context.Context){b.Counts.Run, b.Outbox.Relay, b.Outbox.Sweep, b.Reporter.Run}
	if c.Role != RoleAPI {
		worker := fanout.NewWorker(fanout.WorkerConfig{
			PullThreshold: c.PullThreshold, Classic: c.Classic,
			MaxFailures: c.Tuning.MaxFailures, FirstBackoff: c.Tuning.FirstBackoff, Tracer: c.Tracer,
		}, b.Outbox, b.Store, b.Counts, b.Log)
		loops = append(loops, worker.Run, b.Log.Run)
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	for _, loop := range loops {
		s.loops.Go(func() { loop(ctx) })
	}
}

// RefreshCounts reloads the cached counts now, without waiting for the next refresh.
func (s *Server) RefreshCounts(ctx context.Context) error { return s.backend.Counts.Refresh(ctx) }

// Failed receives the error of a listener that has stopped by itself.
func (s *Server) Failed() <-chan error { return s.frontend.failed }

// Close lets running calls finish, stops the workers and closes the store. Unfinished work stays in the outbox.
func (s *Server) Close() error {
	s.frontend.close()
	s.stop()
	s.loops.Wait()
	if s.adapters.close == nil {
		return nil
	}
	return s.adapters.close()
}
