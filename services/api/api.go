// Package api implements the gRPC services: it checks requests, converts between protobuf and the domain, and turns
// errors into statuses. No protobuf type gets past it.
package api

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/fanline/fanline/followcache"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/telemetry/stats"
	"github.com/fanline/fanline/internal/token"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/accounts"
	"github.com/fanline/fanline/services/events"
	"github.com/fanline/fanline/services/live"
	"github.com/fanline/fanline/services/posts"
	"github.com/fanline/fanline/services/preferences"
	"github.com/fanline/fanline/services/relations"
	"github.com/fanline/fanline/services/verify"
	"github.com/fanline/fanline/timeline"
)

// Backend is what the handlers call.
type Backend struct {
	Posts       posts.Service
	Relations   *relations.Service
	Accounts    *accounts.Service
	Events      *events.Service
	Preferences *preferences.Service
	Streams     *live.Service
	Timelines   *timeline.Service
	Comparer    verify.Comparer
	Outbox      *outbox.Outbox
	Counts      *followcache.Cache
	Readers     store.CountScanner
	Reporter    stats.Reporter
	Info        store.Info
	Settings    Settings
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
	public, operator := &service{Backend: b, memberTokens: token.NewSealer[string](b.Info.Secret, "members")}, &admin{Backend: b, readerTokens: token.NewSealer[[]byte](b.Info.Secret, "readers")}
	for _, r := range registrars {
		fanlinev1.RegisterFanlineServiceServer(r, public)
		fanlinev1.RegisterAdminServiceServer(r, operator)
	}
}

type service struct {
	fanlinev1.UnimplementedFanlineServiceServer
	Backend
	memberTokens token.Sealer[string]
}

func (s *service) GetStatus(ctx context.Context, _ *fanlinev1.GetStatusRequest) (*fanlinev1.Status, error) {
	status, err := s.Outbox.Status(ctx)
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	// Whoever waits for the work to drain expects this node's next read to show it.
	s.Timelines.CatchUp()
	return &fanlinev1.Status{
		PendingJobs: int64(status.Pending), FailedJobs: int64(status.Failed),
		OldestPendingAge: durationpb.New(status.Oldest), CacheAge: durationpb.New(s.Counts.Snapshot().Age()),
	}, nil
}
