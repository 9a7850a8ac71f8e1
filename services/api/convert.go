package api

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/internal/domain"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/timeline"
)

func postKey(user, id string) (domain.PostKey, error) {
	return domain.PostKey{Author: user, ID: id}, cmp.Or(domain.CheckID("user", user), domain.CheckID("id", id))
}

func checkOptionalID(field, id string) error {
	if id == "" {
		return nil
	}
	return domain.CheckID(field, id)
}

func checkVersion(version int64) error {
	if version < 0 {
		return domain.InvalidField("INVALID_VERSION", "version", "must not be negative")
	}
	return nil
}

// sizeOf returns a page size or depth: usual if absent, and refused above limit.
func sizeOf(field string, asked int32, usual, limit int) (int, error) {
	if asked < 0 || int(asked) > limit {
		return 0, domain.InvalidField("INVALID_SIZE", field, fmt.Sprintf("is %d; it must be from 1 to %d", asked, limit))
	}
	return cmp.Or(int(asked), usual), nil
}

// microsOf returns 0 for an absent time. The last year is refused so that a later stamp can always be written.
func microsOf(field string, t *timestamppb.Timestamp) (domain.Micros, error) {
	if t == nil {
		return 0, nil
	}
	if at := t.AsTime(); !t.IsValid() || !at.After(time.UnixMicro(0)) || at.UnixMicro() == 0 || at.Year() > 9998 {
		return 0, domain.InvalidField("INVALID_TIME", field, "must be after 1970-01-01T00:00:00Z and before the year 9999")
	}
	return domain.MicrosOf(t.AsTime()), nil
}

func timestamp(m domain.Micros) *timestamppb.Timestamp {
	return setTimestamp(new(timestamppb.Timestamp), m)
}

func setTimestamp(t *timestamppb.Timestamp, m domain.Micros) *timestamppb.Timestamp {
	if m == 0 {
		return nil
	}
	t.Seconds, t.Nanos = int64(m/1e6), int32(m%1e6)*1000
	return t
}

// visibilityIn reads an absent visibility as public, which never widens a stored post.
func visibilityIn(v fanlinev1.Visibility) (domain.Visibility, error) {
	if v < 0 || v > fanlinev1.Visibility_DIRECT {
		return 0, domain.InvalidField("INVALID_VISIBILITY", "visibility", "must be PUBLIC, FOLLOWERS or DIRECT")
	}
	return domain.Visibility(max(v-fanlinev1.Visibility_PUBLIC, 0)), nil
}

func visibilityOf(v domain.Visibility) fanlinev1.Visibility {
	return fanlinev1.Visibility_PUBLIC + fanlinev1.Visibility(v)
}

func keyOf(ref *fanlinev1.PostRef) *domain.PostKey {
	if ref == nil {
		return nil
	}
	return &domain.PostKey{Author: ref.GetAuthor(), ID: ref.GetId()}
}

func refOf(key *domain.PostKey) *fanlinev1.PostRef {
	if key == nil {
		return nil
	}
	return &fanlinev1.PostRef{Author: key.Author, Id: key.ID}
}

func postOf(p *domain.Post) *fanlinev1.Post {
	if p == nil {
		return nil
	}
	return new(postBlock).fill(p)
}

// postBlock is a post message and its parts in one allocation.
type postBlock struct {
	post                      fanlinev1.Post
	created, sorted, modified timestamppb.Timestamp
}

func (b *postBlock) fill(p *domain.Post) *fanlinev1.Post {
	out := &b.post
	out.Author, out.Id, out.Text, out.Attributes, out.Hidden, out.Version = p.Author, p.ID, p.Text, p.Attributes, p.Hidden, p.Version
	out.CreatedAt, out.SortTime = setTimestamp(&b.created, p.CreatedAt), setTimestamp(&b.sorted, p.SortTime)
	out.UpdatedAt = setTimestamp(&b.modified, p.UpdatedAt)
	out.ReplyTo, out.RepostOf, out.QuoteOf = refOf(p.ReplyTo), refOf(p.RepostOf), refOf(p.QuoteOf)
	out.Visibility, out.Audience, out.Topics, out.Language = visibilityOf(p.Visibility), p.Audience, p.Topics, p.Language
	return out
}

func pageOf(page timeline.Page) *fanlinev1.Page {
	out := &fanlinev1.Page{
		Items: make([]*fanlinev1.Item, len(page.Items)), NextPageToken: page.Next, NewerPageToken: page.Newer,
		KeepProbability: page.Keep, Truncated: page.Truncated, Degraded: page.Degraded, Building: page.Building,
	}
	items, blocks := make([]fanlinev1.Item, len(page.Items)), make([]postBlock, len(page.Items))
	text := make([]byte, 0, len(items)*domain.CursorLength)
	for i := range page.Items {
		text = page.Items[i].Post.Entry().Cursor().Append(text)
	}
	cursors := string(text)
	for i, item := range page.Items {
		items[i].Post, items[i].Original = blocks[i].fill(item.Post), postOf(item.Original)
		if i > 0 && item.Parent == page.Items[i-1].Parent { // as all through a thread
			items[i].Parent = items[i-1].Parent
		} else {
			items[i].Parent = postOf(item.Parent)
		}
		items[i].Cursor, cursors = cursors[:domain.CursorLength], cursors[domain.CursorLength:]
		items[i].Reason, items[i].RepostedBy = fanlinev1.Item_Reason(item.Reason), item.RepostedBy
		out.Items[i] = &items[i]
	}
	return out
}

func usersOf(ids []string, next string) *fanlinev1.UserList {
	list := &fanlinev1.UserList{NextPageToken: next}
	for _, id := range ids {
		list.Users = append(list.Users, &fanlinev1.UserRef{Id: id})
	}
	return list
}
