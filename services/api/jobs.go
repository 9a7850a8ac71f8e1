package api

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/telemetry/stats"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func (a *admin) ListFailedJobs(ctx context.Context, _ *fanlinev1.ListFailedJobsRequest) (*fanlinev1.ListFailedJobsResponse, error) {
	records, err := a.Outbox.Parked(ctx, 1000)
	out := new(fanlinev1.ListFailedJobsResponse)
	for _, r := range records {
		out.Jobs = append(out.Jobs, &fanlinev1.FailedJob{
			Id: r.ID.String(), Summary: summaryOf(r), Reason: strings.ToValidUTF8(r.Reason, "?"), AcceptedAt: timestamp(r.Origin().Time),
		})
	}
	return out, err
}

func summaryOf(r *domain.Record) string {
	switch {
	case r.History:
		return fmt.Sprintf("import of %d changes", len(r.Changes))
	case r.Task == nil:
		event := eventOf(r.Changes[0])
		return event.GetEventType() + " " + event.GetEntityId()
	case r.Task.Erase != "":
		return fmt.Sprintf("erasure of %q", r.Task.Erase)
	case r.Task.RebuildAll:
		return "rebuild of all timelines"
	}
	return fmt.Sprintf("rebuild of %d timelines, the first of %q", len(r.Task.Rebuild), r.Task.Rebuild[0])
}

func (a *admin) RetryFailedJob(ctx context.Context, r *fanlinev1.RetryFailedJobRequest) (*emptypb.Empty, error) {
	id, err := domain.ParseRecordID(r.GetId())
	if err != nil {
		return nil, domain.InvalidField("INVALID_ID", "id", "is not a job's id")
	}
	return &emptypb.Empty{}, a.Outbox.Retry(ctx, id)
}

func (a *admin) GetStats(ctx context.Context, _ *fanlinev1.GetStatsRequest) (*fanlinev1.Stats, error) {
	reports, err := a.Reporter.Reports(ctx)
	out := &fanlinev1.Stats{
		Store: a.Info.Name, Version: a.Settings.Version,
		FollowLimit: a.Settings.FollowLimit, PullThreshold: a.Settings.PullThreshold,
		TimelineLength: int64(a.Settings.TimelineLength), CacheRefresh: durationpb.New(a.Settings.CacheRefresh),
	}
	histogram := func(h stats.Histogram) *fanlinev1.Histogram {
		return &fanlinev1.Histogram{Micros: h.Micros, Counts: h.Counts}
	}
	for _, r := range reports {
		out.Nodes = append(out.Nodes, &fanlinev1.NodeStats{
			Node: r.Node, Role: r.Role, Fanout: r.Fanout, ReportedAt: timestamp(r.At), RowsWritten: r.RowsWritten, RowsDropped: r.RowsDropped, RowsSkipped: r.RowsSkipped,
			PostsPushed: r.PostsPushed, PostsPulled: r.PostsPulled, Gathers: r.Gathers, CpuSeconds: r.CPUSeconds, StoreQueries: r.StoreQueries,
			FanoutPage: histogram(r.FanoutPage), FanoutWhole: histogram(r.FanoutWhole), TimelineRead: histogram(r.TimelineRead),
		})
	}
	return out, err
}
