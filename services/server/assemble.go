package server

import (
	"context"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/activity"
	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/sampling"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/services/accounts"
	"github.com/fanline/fanline/services/api"
	"github.com/fanline/fanline/services/events"
	"github.com/fanline/fanline/services/posts"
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

	timelines := timeline.New(timeline.Config{
		Length: c.TimelineLength, MaxGathers: c.MaxGathers, GatherFollows: c.Tuning.GatherFollows, CacheBytes: uint64(a.factCacheBytes),
		Submit: box.Submit, Counts: counts, Sampling: policy, Activity: readers, Skew: a.skew, Clock: clock, Stats: measured, Log: c.Log,
	}, a.store)

	a.fanout.PullThreshold, a.fanout.Activity, a.fanout.Changed, a.fanout.Created = c.PullThreshold, readers, timelines.Changed, timelines.Created
	a.fanout.Counts, a.fanout.Sampling, a.fanout.Clock, a.fanout.Stats = counts, policy, clock, measured
	if c.Baseline != nil {
		a.fanout.Baseline = c.Baseline(a.store, policy, measured)
	}
	fan, users := fanout.New(a.fanout, a.store), accounts.New(a.store, box, timelines.Changed)

	box.Handle(domain.PostFacts, fan)
	box.Handle(domain.RelationFacts, relations.NewHandler(a.store, timelines.Backfill, counts.Recount))
	box.Handle(domain.AccountFacts, users)
	box.HandleTasks(domain.ErasureTasks, users.RunErasure)
	box.HandleTasks(domain.RebuildTasks, timelines.RunRebuild)

	b = api.Backend{
		Posts: posts.Service{Store: a.store, Outbox: box}, Relations: relations.New(a.store, box), Accounts: users, Events: events.New(a.store, box),
		Timelines: timelines, Comparer: verify.Comparer{Store: a.store, Timelines: timelines, Outbox: box, Length: c.TimelineLength},
		Outbox: box, Counts: counts, Readers: a.store, Info: info,
		Reporter: stats.Reporter{Stats: measured, StoreQueries: info.Queries, Board: a.nodes},
		Settings: api.Settings{
			Version: c.Version, FollowLimit: c.FollowLimit, PullThreshold: c.PullThreshold, TimelineLength: c.TimelineLength, CacheRefresh: c.CacheRefresh,
		},
	}
	if c.Role != RoleAPI {
		b.Reporter.Fanout = map[bool]string{false: "pipeline", true: "classic"}[c.Baseline != nil]
		loops = append(loops, box.Work, fan.Run, readers.Run)
	}
	return b, append(loops, counts.Run, timelines.Run, box.Relay, box.Sweep, b.Reporter.Run), nil
}
