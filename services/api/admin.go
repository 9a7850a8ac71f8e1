package api

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/fanline/fanline/internal/feed"
	"github.com/fanline/fanline/internal/store"
	"github.com/fanline/fanline/internal/token"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/audit"
	"github.com/fanline/fanline/services/changes"
	"github.com/fanline/fanline/services/events"
)

type admin struct {
	fanlinev1.UnimplementedAdminServiceServer
	Backend
	events       *events.Service
	auditor      audit.Auditor
	readerTokens token.Sealer[[]byte]
}

func (a *admin) ImportFollows(ctx context.Context, r *fanlinev1.ImportFollowsRequest) (*fanlinev1.ImportFollowsResponse, error) {
	if err := feed.CheckLimit("edges", len(r.GetEdges()), feed.MaxEdges); err != nil {
		return nil, err
	}
	out := new(fanlinev1.ImportFollowsResponse)
	follows, valid := make([]feed.Relation, len(r.GetEdges())), make([]feed.Change, 0, len(r.GetEdges()))
	for i, edge := range r.GetEdges() {
		if cmp.Or(feed.CheckID("", edge.GetFollower()), feed.CheckID("", edge.GetFollowee())) != nil {
			at := fmt.Sprintf("edges[%d].", i)
			return nil, cmp.Or(feed.CheckID(at+"follower", edge.GetFollower()), feed.CheckID(at+"followee", edge.GetFollowee()))
		}
		if edge.GetFollower() == edge.GetFollowee() {
			out.SelfLoops++
			continue
		}
		// The zero stamp loses to every live change.
		follows[i].RelationKey = feed.RelationKey{Kind: feed.Follows, User: edge.GetFollower(), Target: edge.GetFollowee()}
		follows[i].Link = feed.NewLink(feed.Follows, feed.Stamp{}, true, false, false)
		valid = append(valid, feed.Change{Relation: &follows[i]})
	}
	results, err := a.Log.Import(ctx, valid)
	for _, result := range results {
		switch {
		case result.Outcome == feed.Applied:
			out.Added++
		case result.Link.Active():
			out.Duplicates++
		default:
			out.Overridden++
		}
	}
	return out, err
}

func (a *admin) ImportEvents(ctx context.Context, r *fanlinev1.EventBatch) (*fanlinev1.EventResults, error) {
	return applyEvents(r, true, func(valid []feed.Change) ([]changes.Result, error) { return a.Log.Import(ctx, valid) })
}

func (a *admin) Export(ctx context.Context, r *fanlinev1.ExportRequest) (*fanlinev1.EventPage, error) {
	if err := checkOptionalID("user", r.GetUser()); err != nil {
		return nil, err
	}
	page, err := a.events.Export(ctx, r.GetUser(), r.GetPageToken())
	return &fanlinev1.EventPage{Events: eventsOf(page.Events), NextPageToken: page.Next}, err
}

func (a *admin) ListReaders(ctx context.Context, r *fanlinev1.ListReadersRequest) (*fanlinev1.UserList, error) {
	cursor, err := a.readerTokens.Open(r.GetPageToken())
	if err != nil {
		return nil, err
	}
	readers, cursor, err := store.ScanReaders(ctx, a.Store, cursor)
	if err != nil || len(cursor) == 0 {
		return usersOf(readers, ""), err
	}
	next, err := a.readerTokens.Seal(cursor)
	return usersOf(readers, next), err
}

func (a *admin) Rebuild(ctx context.Context, r *fanlinev1.RebuildRequest) (*emptypb.Empty, error) {
	if r.GetAll() == (len(r.GetUsers()) > 0) {
		return nil, feed.InvalidField("INVALID_REBUILD", "users", "give either users or all")
	}
	err := feed.CheckLimit("users", len(r.GetUsers()), 1000)
	for i := 0; err == nil && i < len(r.GetUsers()); i++ {
		err = feed.CheckID(fmt.Sprintf("users[%d]", i), r.GetUsers()[i])
	}
	if err != nil {
		return nil, err
	}
	return &emptypb.Empty{}, a.Log.Rebuild(ctx, r.GetUsers())
}

func (a *admin) Verify(ctx context.Context, r *fanlinev1.VerifyRequest) (*fanlinev1.VerifyResponse, error) {
	depth, err := sizeOf("depth", r.GetDepth(), a.Settings.TimelineLength, 100_000)
	if err = cmp.Or(feed.CheckID("user", r.GetUser()), err); err != nil {
		return nil, err
	}
	report, err := a.auditor.Verify(ctx, r.GetUser(), depth)
	refs := func(keys []feed.PostKey) (out []*fanlinev1.PostRef) {
		for _, key := range keys {
			out = append(out, refOf(&key))
		}
		return out
	}
	return &fanlinev1.VerifyResponse{
		Checked: int32(report.Checked), Missing: refs(report.Missing), Extra: refs(report.Extra), Misordered: refs(report.Misordered),
	}, err
}
