// Package api implements the gRPC services: it checks requests, converts between protobuf and the domain, and turns
// errors into statuses. No protobuf type gets past it.
package api

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/fanline/fanline/fanout"
	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/stats"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/audit"
	"github.com/fanline/fanline/services/changes"
	"github.com/fanline/fanline/services/events"
	"github.com/fanline/fanline/services/posts"
	"github.com/fanline/fanline/services/relations"
	"github.com/fanline/fanline/timeline"
)

// Backend is what the handlers call.
type Backend struct {
	Store     store.Store
	Log       *changes.Log
	Timelines *timeline.Service
	Outbox    *fanout.Outbox
	Counts    *followcache.Cache
	Reporter  stats.Reporter
	Settings  Settings
}

// Settings is what a node reports of its configuration.
type Settings struct {
	Version                    string
	FollowLimit, PullThreshold int64
	TimelineLength             int
	CacheRefresh               time.Duration
}

// Register adds both services to each registrar.
func Register(b Backend, registrars ...grpc.ServiceRegistrar) {
	outgoing := events.New(b.Store, b.Outbox.Clock)
	public := &service{
		posts: posts.Service{Store: b.Store, Log: b.Log}, relations: relations.New(b.Store, b.Log), events: outgoing,
		log: b.Log, timelines: b.Timelines, outbox: b.Outbox, counts: b.Counts,
	}
	operator := &admin{
		Backend: b, events: outgoing, auditor: audit.Auditor{Store: b.Store, Timelines: b.Timelines, Outbox: b.Outbox, Length: b.Settings.TimelineLength},
		readerTokens: token.NewSealer[[]byte](b.Store.Info().Secret, "readers"),
	}
	for _, r := range registrars {
		fanlinev1.RegisterFanlineServiceServer(r, public)
		fanlinev1.RegisterAdminServiceServer(r, operator)
	}
}

type service struct {
	fanlinev1.UnimplementedFanlineServiceServer
	posts     posts.Service
	relations *relations.Service
	events    *events.Service
	log       *changes.Log
	timelines *timeline.Service
	outbox    *fanout.Outbox
	counts    *followcache.Cache
}

func (s *service) GetStatus(ctx context.Context, _ *fanlinev1.GetStatusRequest) (*fanlinev1.Status, error) {
	status, err := s.outbox.Status(ctx)
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	// Whoever waits for the work to drain expects this node's next read to show it.
	s.timelines.CatchUp()
	return &fanlinev1.Status{
		PendingJobs: int64(status.Pending), FailedJobs: int64(status.Failed),
		OldestPendingAge: durationpb.New(status.Oldest), CacheAge: durationpb.New(s.counts.Snapshot().Age()),
	}, nil
}
