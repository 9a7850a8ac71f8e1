package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// silenceLimit is three of the server's heartbeats.
const silenceLimit = 45 * time.Second

// Watch yields the items that arrive in a home timeline and those that are removed, until ctx ends. When the stream breaks,
// goes silent or its server stops, it resumes from the last event with no gap, so an item may come twice. It yields an error,
// and ends, when [Options.MaxAttempts] attempts in a row have failed or the request is refused.
func (c *Client) Watch(ctx context.Context, request *fanlinev1.WatchTimelineRequest) iter.Seq2[*fanlinev1.TimelineEvent, error] {
	return func(yield func(*fanlinev1.TimelineEvent, error) bool) {
		token, plan, stopped := request.GetPageToken(), newSchedule(ctx, c.options), false
		for !stopped {
			failure := c.receive(ctx, withToken(request, token), func(event *fanlinev1.TimelineEvent) bool {
				token, plan = event.GetId(), newSchedule(ctx, c.options)
				stopped = event.GetEvent() != nil && !yield(event, nil)
				return !stopped
			})
			if plan.last = failure; stopped {
				return
			}
			pause := plan.NextBackOff()
			if pause != backoff.Stop {
				select {
				case <-time.After(pause):
					continue
				case <-ctx.Done():
				}
			}
			if ctx.Err() != nil {
				failure = status.FromContextError(ctx.Err()).Err()
			}
			yield(nil, failure)
			return
		}
	}
}

// receive passes on one stream's events until each returns false, or returns why the stream ended.
func (c *Client) receive(ctx context.Context, request *fanlinev1.WatchTimelineRequest, each func(*fanlinev1.TimelineEvent) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(silenceLimit, cancel)
	defer silence.Stop()
	stream, err := c.WatchTimeline(ctx, request)
	for err == nil {
		var event *fanlinev1.TimelineEvent
		if event, err = stream.Recv(); err == nil {
			if silence.Stop(); !each(event) {
				return nil
			}
			silence.Reset(silenceLimit)
		}
	}
	if errors.Is(err, io.EOF) || !silence.Stop() {
		return status.Error(codes.Unavailable, "the stream ended, or went silent")
	}
	return err
}
