package client

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

// TimelinePages walks a home timeline from the request's page token to its end. Each page says whether it is
// sampled, truncated or degraded; [Items] drops that and gives the items alone.
//
// Like every iterator here, it fetches a page only when the loop needs it, ends after yielding an error, and leaves
// the request unchanged.
func (c *Client) TimelinePages(ctx context.Context, request *fanlinev1.GetTimelineRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.GetTimeline)
}

// ProfilePages walks an account's own posts as the request's viewer may see them.
func (c *Client) ProfilePages(ctx context.Context, request *fanlinev1.ListPostsRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.ListPosts)
}

// ListPages walks the posts of a list's members.
func (c *Client) ListPages(ctx context.Context, request *fanlinev1.GetListTimelineRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.GetListTimeline)
}

// TopicPages walks a topic.
func (c *Client) TopicPages(ctx context.Context, request *fanlinev1.ListTopicPostsRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.ListTopicPosts)
}

// ReplyPages walks a post's replies, oldest first.
func (c *Client) ReplyPages(ctx context.Context, request *fanlinev1.ThreadRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.ListReplies)
}

// AncestorPages walks the posts above one in its conversation, oldest first.
func (c *Client) AncestorPages(ctx context.Context, request *fanlinev1.ThreadRequest) iter.Seq2[*fanlinev1.Page, error] {
	return postPages(ctx, request, c.ListAncestors)
}

type pagedRequest interface {
	proto.Message
	GetPageToken() string
}

func postPages[R pagedRequest](ctx context.Context, request R, call func(context.Context, R, ...grpc.CallOption) (*fanlinev1.Page, error)) iter.Seq2[*fanlinev1.Page, error] {
	return pages(request.GetPageToken(), func(token string) (*fanlinev1.Page, error) { return call(ctx, withToken(request, token)) })
}

// withToken returns a copy of a request, which may be nil, with another page token.
func withToken[R pagedRequest](request R, token string) R {
	next := request.ProtoReflect().Type().New()
	proto.Merge(next.Interface(), request)
	next.Set(next.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(token))
	return next.Interface().(R)
}

// Items yields the items of pages, in the pages' own order.
func Items(pages iter.Seq2[*fanlinev1.Page, error]) iter.Seq2[*fanlinev1.Item, error] {
	return flatten(pages, (*fanlinev1.Page).GetItems)
}

// Follows yields the accounts that user follows.
func (c *Client) Follows(ctx context.Context, user string) iter.Seq2[string, error] {
	return relations(ctx, c.ListFollows, user)
}

// Followers yields the accounts that follow user.
func (c *Client) Followers(ctx context.Context, user string) iter.Seq2[string, error] {
	return relations(ctx, c.ListFollowers, user)
}

// Mutes yields the accounts that user has muted.
func (c *Client) Mutes(ctx context.Context, user string) iter.Seq2[string, error] {
	return relations(ctx, c.ListMutes, user)
}

// Blocks yields the accounts that user has blocked.
func (c *Client) Blocks(ctx context.Context, user string) iter.Seq2[string, error] {
	return relations(ctx, c.ListBlocks, user)
}

// Members yields the members of one of a user's lists.
func (c *Client) Members(ctx context.Context, user, list string) iter.Seq2[string, error] {
	return flatten(pages("", func(token string) (*fanlinev1.UserList, error) {
		return c.ListListMembers(ctx, &fanlinev1.ListListMembersRequest{User: user, List: list, PageSize: largestPage, PageToken: token})
	}), userIDs)
}

// Readers yields the accounts that follow someone, in no order.
func (c *Client) Readers(ctx context.Context) iter.Seq2[string, error] {
	return flatten(pages("", func(token string) (*fanlinev1.UserList, error) {
		return c.Admin.ListReaders(ctx, &fanlinev1.ListReadersRequest{PageToken: token})
	}), userIDs)
}

// Export yields one account's facts as events, or all facts if user is empty.
func (c *Client) Export(ctx context.Context, user string) iter.Seq2[*fanlinev1.Event, error] {
	return flatten(pages("", func(token string) (*fanlinev1.EventPage, error) {
		return c.Admin.Export(ctx, &fanlinev1.ExportRequest{User: user, PageToken: token})
	}), (*fanlinev1.EventPage).GetEvents)
}

const largestPage = 1000

type listRelations func(context.Context, *fanlinev1.ListRelationsRequest, ...grpc.CallOption) (*fanlinev1.UserList, error)

func relations(ctx context.Context, list listRelations, user string) iter.Seq2[string, error] {
	return flatten(pages("", func(token string) (*fanlinev1.UserList, error) {
		return list(ctx, &fanlinev1.ListRelationsRequest{User: user, PageSize: largestPage, PageToken: token})
	}), userIDs)
}

func userIDs(list *fanlinev1.UserList) []string {
	ids := make([]string, len(list.GetUsers()))
	for i, user := range list.GetUsers() {
		ids[i] = user.GetId()
	}
	return ids
}

// pages follows page tokens. Only an empty token ends a list: a short or empty page does not.
func pages[P interface{ GetNextPageToken() string }](first string, fetch func(token string) (P, error)) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		for token := first; ; {
			page, err := fetch(token)
			token = page.GetNextPageToken()
			if !yield(page, err) || err != nil || token == "" {
				return
			}
		}
	}
}

func flatten[P, T any](pages iter.Seq2[P, error], elements func(P) []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, err := range pages {
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, element := range elements(page) {
				if !yield(element, nil) {
					return
				}
			}
		}
	}
}
