package client

import (
	"cmp"
	"context"
	"iter"
	"time"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// ChangesOptions say where [Client.Changes] starts and how it polls.
type ChangesOptions struct {
	// Token is the NextPageToken of the last page that was handled in full. Without one, the feed starts at the
	// oldest change retained.
	Token string
	// FromNow starts at the present instead, if there is no token.
	FromNow bool
	// PageSize is 100 by default and at most 1,000.
	PageSize int32
	// Poll is the pause after a page that has caught up; 1 s by default.
	Poll time.Duration
}

// Changes follows the change feed until ctx ends, a call fails or the loop breaks. Handle a page's events and then
// save its NextPageToken, to resume with nothing lost. Empty pages are yielded too: their tokens keep a quiet
// consumer's place from expiring. To stop at the present, break on a page that has CaughtUp set.
//
// Events come at least once and in no order; see [Supersedes] and [Replica].
func (c *Client) Changes(ctx context.Context, o ChangesOptions) iter.Seq2[*fanlinev1.ListEventsResponse, error] {
	return func(yield func(*fanlinev1.ListEventsResponse, error) bool) {
		for token := o.Token; ; {
			page, err := c.ListEvents(ctx, &fanlinev1.ListEventsRequest{
				PageToken: token, PageSize: o.PageSize, FromNow: o.FromNow && token == "",
			})
			token = page.GetNextPageToken()
			if !yield(page, err) || err != nil {
				return
			}
			if !page.GetCaughtUp() {
				continue
			}
			if err := sleep(ctx, cmp.Or(o.Poll, time.Second)); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}
