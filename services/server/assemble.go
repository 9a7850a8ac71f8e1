package server

import (
	"context"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/services/accounts"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/events"
	"github.com/fanline/fanline/services/live"
	"github.com/fanline/fanline/services/posts"
	"github.com/fanline/fanline/services/preferences"
	"github.com/fanline/fanline/services/relations"
	"github.com/fanline/fanline/services/verify"
	"github.com/fanline/fanline/timeline"
)

// assemble connects a process's parts. It returns what the API calls, and the loops that must run beside it.
func assemble(ctx context.Context, c Config, a adapters, clock *domain.Clock) (b api.Backend, loops []func(context.Context), err error) {
	info, measured := a.store.Info(), stats.New(string(c.Role))
	counts, err := followcache.New(ctx, followcache.Config{
		FollowLimit: c.FollowLimit, LargeFrom: fanout.LargeFrom(c.PullThreshold), Refresh: c.CacheRefresh, Shared: info.Shared, Log: c.Log,
	}, a.store, a.counts)
	if err != nil {
		return b, nil, err
	}
	measured.Gauge("cache_age_seconds", "The age of this process's snapshot of the cached counts.", func() float64 { return counts.Snapshot().Age().Seconds() })
	measured.Counter("store_queries_total", "Statements and batches sent to a CQL server.", info.Queries)
	policy := sampling.New(c.FollowLimit, counts, a.store)
	readers := activity.New(activity.Config{IdleAfter: c.IdleAfter, Skew: a.skew, Clock: clock}, a.store)

	a.outbox.MaxBacklog, a.outbox.MaxFailures, a.outbox.FirstBackoff = c.MaxBacklog, c.Tuning.MaxFailures, c.Tuning.FirstBackoff
	a.outbox.Clock, a.outbox.Stats, a.outbox.Tracer, a.outbox.Log = clock, measured, c.Tracer, c.Log
	box := outbox.New(a.outbox, a.store, a.queue)

	hub := live.NewHub(a.bus, c.Log)
	timelines := timeline.New(timeline.Config{
		Length: c.TimelineLength, MaxGathers: c.MaxGathers, GatherFollows: c.Tuning.GatherFollows, CacheBytes: uint64(a.factCacheBytes),
		Submit: box.Submit, Signal: hub.Signal, Counts: counts, Sampling: policy, Activity: readers, Skew: a.skew, Clock: clock, Stats: measured, Log: c.Log,
	}, a.store)

	a.fanout.PullThreshold, a.fanout.Activity, a.fanout.Changed = c.PullThreshold, readers, timelines.Changed
	a.fanout.Stored, a.fanout.Entered = timelines.Stored, timelines.Entered
	a.fanout.Counts, a.fanout.Sampling, a.fanout.Clock, a.fanout.Stats = counts, policy, clock, measured
	delivering := signalling{a.store, hub}
	if c.Baseline != nil {
		a.fanout.Baseline = c.Baseline(delivering, policy, measured)
	}
	fan, users := fanout.New(a.fanout, delivering), accounts.New(a.store, box, timelines.Changed)
	chosen := &preferences.Service{Store: a.store, Outbox: box, IsNewer: timelines.IsNewer, Signal: hub.Signal}
	streams := live.New(hub, timelines, c.MaxStreams)
	measured.Gauge("open_streams", "Live streams that this process holds open.", func() float64 { return float64(streams.Open()) })

	box.Handle(domain.PostFacts, fan)
	box.Handle(domain.RelationFacts, relations.NewHandler(a.store, timelines.Backfill, counts.Recount, hub.Signal))
	box.Handle(domain.AccountFacts, users)
	box.Handle(domain.PreferenceFacts, chosen)
	box.HandleTasks(domain.ErasureTasks, users.RunErasure)
	box.HandleTasks(domain.RebuildTasks, timelines.RunRebuild)

	b = api.Backend{
		Posts: posts.Service{Store: a.store, Outbox: box}, Relations: relations.New(a.store, box), Accounts: users, Events: events.New(a.store, box, chosen),
		Preferences: chosen, Streams: streams,
		Timelines: timelines, Comparer: verify.Comparer{Store: a.store, Timelines: timelines, Outbox: box, Length: c.TimelineLength},
		Outbox: box, Counts: counts, Readers: a.store, Info: info,
		Reporter: stats.Reporter{Stats: measured, StoreQueries: info.Queries, Board: a.nodes},
		Settings: api.Settings{
			Version: c.Version, FollowLimit: c.FollowLimit, PullThreshold: c.PullThreshold, TimelineLength: c.TimelineLength, CacheRefresh: c.CacheRefresh,
		},
	}
	if c.Role != RoleAPI {
		if b.Reporter.Fanout = "pipeline"; c.Baseline != nil {
			b.Reporter.Fanout = "classic"
		}
		loops = append(loops, box.Work, fan.Run, readers.Run)
	}
	return b, append(loops, counts.Run, timelines.Run, box.Relay, box.Sweep, b.Reporter.Run, hub.Run), nil
}

// signalling wakes the streams of the readers whom fan-out gives rows.
type signalling struct {
	fanout.Store
	hub *live.Hub
}

func (s signalling) Append(ctx context.Context, batch store.Batch) error {
	defer s.hub.Rows(batch)
	return s.Store.Append(ctx, batch)
}
