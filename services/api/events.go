package api

import (
	"cmp"
	"context"
	"strings"

	"github.com/fanline/fanline/internal/domain"
	"github.com/fanline/fanline/internal/outbox"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/preferences"
)

func (s *service) ApplyEvents(ctx context.Context, r *fanlinev1.EventBatch) (*fanlinev1.EventResults, error) {
	return applyEvents(r, false, func(valid []domain.Change) ([]outbox.Result, error) { return s.Events.Receive(ctx, valid) })
}

func applyEvents(r *fanlinev1.EventBatch, history bool, commit func([]domain.Change) ([]outbox.Result, error)) (*fanlinev1.EventResults, error) {
	if err := domain.CheckLimit("events", len(r.GetEvents()), domain.MaxEvents); err != nil {
		return nil, err
	}
	out := make([]*fanlinev1.EventResult, len(r.GetEvents()))
	var valid []domain.Change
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
		out[places[i]] = cmp.Or(out[places[i]], resultOf(valid[i], result))
	}
	return &fanlinev1.EventResults{Results: out}, nil
}

func resultOf(c domain.Change, r outbox.Result) *fanlinev1.EventResult {
	stale := func(reason string) *fanlinev1.EventResult {
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_STALE, Reason: reason}
	}
	switch {
	case r.Outcome == domain.Applied:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_APPLIED}
	case r.Outcome == domain.Duplicate:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_DUPLICATE}
	case r.Outcome == domain.RefsChanged:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_INVALID, Reason: "data: replyTo, repostOf and quoteOf differ from the stored post's, and never change"}
	case r.Outcome == domain.OverLimit:
		return &fanlinev1.EventResult{Outcome: fanlinev1.EventResult_INVALID, Reason: preferences.TooMany(c.Preference.Kind).Error()}
	case r.Account.Gone():
		return stale(domain.AccountErased(r.Account.ID).Error())
	case r.Post != nil && r.Post.Deleted:
		return stale("the post is deleted")
	}
	return stale("the stored state has a greater (version, updatedAt), or wins the tie")
}

func (s *service) ListEvents(ctx context.Context, r *fanlinev1.ListEventsRequest) (*fanlinev1.ListEventsResponse, error) {
	size, err := sizeOf("pageSize", r.GetPageSize(), 100, domain.MaxEvents)
	if err != nil {
		return nil, err
	}
	page, err := s.Events.Changes(ctx, r.GetPageToken(), r.GetFromNow(), size)
	return &fanlinev1.ListEventsResponse{Events: eventsOf(page.Events), NextPageToken: page.Next, CaughtUp: page.CaughtUp}, err
}
