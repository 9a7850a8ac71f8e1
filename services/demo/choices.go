package demo

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// listSize is how many members each of the list reader's lists has.
const listSize = 10

// seedChoices gives the list reader two lists of accounts that they follow, two topics and a timed mute.
func (n *Network) seedChoices(ctx context.Context) error {
	for i, list := range []*fanlinev1.PutListRequest{{User: listReader, List: "friends"}, {User: listReader, List: "news", Exclusive: true}} {
		if _, err := n.client.PutList(ctx, list); err != nil {
			return fmt.Errorf("make a list: %w", err)
		}
		for j := range listSize {
			if _, err := n.client.AddListMember(ctx, &fanlinev1.ListMemberRequest{User: listReader, List: list.GetList(), Target: member(i*listSize + j)}); err != nil {
				return fmt.Errorf("add a list's member: %w", err)
			}
		}
	}
	for _, topic := range []string{"baking", "cycling"} {
		if _, err := n.client.FollowTopic(ctx, &fanlinev1.TopicRequest{User: listReader, Topic: topic}); err != nil {
			return fmt.Errorf("follow a topic: %w", err)
		}
	}
	mute := &fanlinev1.RelationRequest{User: listReader, Target: noisyAccount, ExpiresAt: timestamppb.New(time.Now().Add(30 * time.Minute))}
	if _, err := n.client.Mute(ctx, mute); err != nil {
		return fmt.Errorf("mute an account for a time: %w", err)
	}
	return nil
}

// moveMarker has the list reader catch up, to a few posts below the top.
func (n *Network) moveMarker(ctx context.Context) error {
	page, err := n.client.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: listReader, PageSize: 3})
	if items := page.GetItems(); len(items) > 0 {
		_, err = n.client.SetMarker(ctx, &fanlinev1.SetMarkerRequest{User: listReader, Cursor: items[len(items)-1].GetCursor()})
	}
	if err != nil {
		return fmt.Errorf("move the marker: %w", err)
	}
	return nil
}
