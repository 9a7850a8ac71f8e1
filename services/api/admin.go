package api

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

type admin struct {
	fanlinev1.UnimplementedAdminServiceServer
	Backend
	readerTokens token.Sealer[[]byte]
}

func (a *admin) ImportFollows(ctx context.Context, r *fanlinev1.ImportFollowsRequest) (*fanlinev1.ImportFollowsResponse, error) {
	if err := domain.CheckLimit("edges", len(r.GetEdges()), domain.MaxEdges); err != nil {
		return nil, err
	}
	out := new(fanlinev1.ImportFollowsResponse)
	follows, valid := make([]domain.Relation, len(r.GetEdges())), make([]domain.Change, 0, len(r.GetEdges()))
	for i, edge := range r.GetEdges() {
		if cmp.Or(domain.CheckID("", edge.GetFollower()), domain.CheckID("", edge.GetFollowee())) != nil {
			at := fmt.Sprintf("edges[%d].", i)
			return nil, cmp.Or(domain.CheckID(at+"follower", edge.GetFollower()), domain.CheckID(at+"followee", edge.GetFollowee()))
		}
		if edge.GetFollower() == edge.GetFollowee() {
			out.SelfLoops++
			continue
		}
		// The zero stamp loses to every live change.
		follows[i].RelationKey = domain.RelationKey{Kind: domain.Follows, User: edge.GetFollower(), Target: edge.GetFollowee()}
		follows[i].RelationState = domain.NewRelationState(domain.Follows, domain.Stamp{}, true, false, false)
		valid = append(valid, domain.Change{Relation: &follows[i]})
	}
	results, err := a.Outbox.Import(ctx, valid)
	for _, result := range results {
		switch {
		case result.Outcome == domain.Applied:
			out.Added++
		case result.Relation.Active():
			out.Duplicates++
		default:
			out.Overridden++
		}
	}
	return out, err
}

func (a *admin) ImportEvents(ctx context.Context, r *fanlinev1.EventBatch) (*fanlinev1.EventResults, error) {
	return applyEvents(r, true, func(valid []domain.Change) ([]outbox.Result, error) { return a.Events.Import(ctx, valid) })
}

func (a *admin) Export(ctx context.Context, r *fanlinev1.ExportRequest) (*fanlinev1.EventPage, error) {
	if err := checkOptionalID("user", r.GetUser()); err != nil {
		return nil, err
	}
	page, err := a.Events.Export(ctx, r.GetUser(), r.GetPageToken())
	return &fanlinev1.EventPage{Events: eventsOf(page.Events), NextPageToken: page.Next}, err
}

func (a *admin) ListReaders(ctx context.Context, r *fanlinev1.ListReadersRequest) (*fanlinev1.UserList, error) {
	cursor, err := a.readerTokens.Open(r.GetPageToken())
	if err != nil {
		return nil, err
	}
	readers, cursor, err := store.ScanReaders(ctx, a.Readers, cursor)
	if err != nil || len(cursor) == 0 {
		return usersOf(readers, ""), err
	}
	next, err := a.readerTokens.Seal(cursor)
	return usersOf(readers, next), err
}

func (a *admin) Rebuild(ctx context.Context, r *fanlinev1.RebuildRequest) (*emptypb.Empty, error) {
	if r.GetAll() == (len(r.GetUsers()) > 0) {
		return nil, domain.InvalidField("INVALID_REBUILD", "users", "give either users or all")
	}
	err := domain.CheckLimit("users", len(r.GetUsers()), 1000)
	for i := 0; err == nil && i < len(r.GetUsers()); i++ {
		err = domain.CheckID(fmt.Sprintf("users[%d]", i), r.GetUsers()[i])
	}
	if err = cmp.Or(err, a.Outbox.Admit(true)); err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, a.Outbox.Submit(ctx, domain.Task{Rebuild: r.GetUsers(), RebuildAll: r.GetAll()})
}

func (a *admin) Verify(ctx context.Context, r *fanlinev1.VerifyRequest) (*fanlinev1.VerifyResponse, error) {
	depth, err := sizeOf("depth", r.GetDepth(), a.Settings.TimelineLength, 100_000)
	if err = cmp.Or(domain.CheckID("user", r.GetUser()), err); err != nil {
		return nil, err
	}
	report, err := a.Comparer.Verify(ctx, r.GetUser(), depth)
	refs := func(keys []domain.PostKey) (out []*fanlinev1.PostRef) {
		for _, key := range keys {
			out = append(out, refOf(&key))
		}
		return out
	}
	return &fanlinev1.VerifyResponse{
		Checked: int32(report.Checked), Missing: refs(report.Missing), Extra: refs(report.Extra), Misordered: refs(report.Misordered),
	}, err
}
