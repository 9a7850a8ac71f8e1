package api

import (
	"cmp"
	"context"
	"strings"

	"github.com/fanline/fanline/internal/feed"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/changes"
)

func (s *service) ApplyEvents(ctx context.Context, r *fanlinev1.EventBatch) (*fanlinev1.EventResults, error) {
	return applyEvents(r, false, func(valid []feed.Change) ([]changes.Result, error) { return s.log.Receive(ctx, valid) })
}

func applyEvents(r *fanlinev1.EventBatch, history bool, commit func([]feed.Change) ([]changes.Result, error)) (*fanlinev1.EventResults, error) {
	if err := feed.CheckLimit("events", len(r.GetEvents()), feed.MaxEvents); err != nil {
		return nil, err
	}
	out := make([]*fanlinev1.EventResult, len(r.GetEvents()))
	var valid []feed.Change
	var places []int
	for i, event := range r.GetEvents() {
		change, err := changeOf(event, history)
		applies := err == nil
		if !applies {
			out[i] = &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_INVALID, Reason: strings.ToValidUTF8(err.Error(), "?")}
			change, applies = hidingIn(event, history)
		}
		if applies {
			valid, places = append(valid, change), append(places, i)
		}
	}
	results, err := commit(valid)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		out[places[i]] = cmp.Or(out[places[i]], resultOf(result))
	}
	return &fanlinev1.EventResults{Results: out}, nil
}

func resultOf(r changes.Result) *fanlinev1.EventResult {
	stale := func(reason string) *fanlinev1.EventResult {
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_STALE, Reason: reason}
	}
	switch {
	case r.Outcome == feed.Applied:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_APPLIED}
	case r.Outcome == feed.Duplicate:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_DUPLICATE}
	case r.Outcome == feed.RefsChanged:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_INVALID, Reason: "data: replyTo, repostOf and quoteOf differ from the stored post's, and never change"}
	case r.Account.Gone():
		return stale(feed.AccountErased(r.Account.ID).Error())
	case r.Post != nil && r.Post.Deleted:
		return stale("the post is deleted")
	}
	return stale("the stored state has a greater (version, updatedAt), or wins the tie")
}

func (s *service) ListEvents(ctx context.Context, r *fanlinev1.ListEventsRequest) (*fanlinev1.ListEventsResponse, error) {
	size, err := sizeOf("pageSize", r.GetPageSize(), 100, feed.MaxEvents)
	if err != nil {
		return nil, err
	}
	page, err := s.events.Changes(ctx, r.GetPageToken(), r.GetFromNow(), size)
	return &fanlinev1.ListEventsResponse{Events: eventsOf(page.Events), NextPageToken: page.Next, CaughtUp: page.CaughtUp}, err
}
