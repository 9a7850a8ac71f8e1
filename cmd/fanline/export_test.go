package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/api/apijson"
)

var exportedUsers = []string{"0", "007", "a/b", "did:plc:x", "読者", "q\"uote", "tab\there", "private", "hidden", "erased"}

// fillForExport makes every kind of fact through direct calls.
func fillForExport(t *testing.T, c *client.Client) {
	t.Helper()
	ctx, random, users := t.Context(), rand.New(rand.NewPCG(1, 1)), exportedUsers
	ok := func(_ proto.Message, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, user := range users {
		other := func(n int) *fanlinev1.RelationRequest {
			return &fanlinev1.RelationRequest{User: user, Target: users[(i+n)%len(users)]}
		}
		for n := 1; n <= 7; n++ {
			ok(c.Follow(ctx, &fanlinev1.FollowRequest{User: user, Target: other(n).GetTarget(), Favorite: n == 1, HideReposts: n == 2}))
		}
		ok(c.Unfollow(ctx, other(3)))
		ok(c.Mute(ctx, other(4)))
		ok(c.Block(ctx, other(5)))
		if i%2 == 0 {
			ok(c.Unmute(ctx, other(4)))
			ok(c.Unblock(ctx, other(5)))
		}
		ok(c.Mute(ctx, &fanlinev1.RelationRequest{User: user, Target: other(8).GetTarget(), ExpiresAt: timestamppb.New(time.Now().AddDate(1, 0, 0))}))
		for _, name := range []string{"kept", "dropped"} {
			ok(c.FollowTopic(ctx, &fanlinev1.TopicRequest{User: user, Topic: name}))
			ok(c.PutList(ctx, &fanlinev1.PutListRequest{User: user, List: name, Exclusive: i%3 == 0}))
			ok(c.AddListMember(ctx, &fanlinev1.ListMemberRequest{User: user, List: name, Target: other(6).GetTarget()}))
		}
		ok(c.UnfollowTopic(ctx, &fanlinev1.TopicRequest{User: user, Topic: "dropped"}))
		ok(c.DeleteList(ctx, &fanlinev1.DeleteListRequest{User: user, List: "dropped"}))
	}
	var posts []*fanlinev1.PostRef
	for i := range 150 {
		post := &fanlinev1.CreatePostRequest{User: users[random.IntN(len(users))], Id: fmt.Sprint(i), Text: "line\n\"two\" <&> \u2028"}
		switch earlier := func() *fanlinev1.PostRef { return posts[random.IntN(len(posts))] }; i % 7 {
		case 1:
			post.ReplyTo = earlier()
		case 2:
			post.RepostOf, post.Text = earlier(), ""
		case 3:
			post.QuoteOf = earlier()
		case 4:
			post.Attributes = "{\n  \"z\": 12345678901234567890,\n  \"a\": [1.0]\n}"
		case 5:
			post.CreatedAt = timestamppb.New(time.Now().AddDate(i%2*2-1, 0, 0))
		case 6:
			post.Visibility, post.Audience = fanlinev1.Visibility_FOLLOWERS+fanlinev1.Visibility(i%2), users[:2]
		case 0:
			post.Topics, post.Language = []string{"kept", "dropped"}[i%2:], "en-GB"
		}
		ok(c.CreatePost(ctx, post))
		if post.GetRepostOf() == nil {
			posts = append(posts, &fanlinev1.PostRef{Author: post.GetUser(), Id: post.GetId()})
		}
	}
	for i := 0; i+21 < len(posts); i += 21 {
		edited, hidden, deleted := posts[i], posts[i+7], posts[i+14]
		ok(c.UpdatePost(ctx, &fanlinev1.UpdatePostRequest{User: edited.GetAuthor(), Id: edited.GetId(), Text: new("edited"), Version: new(int64(1<<53 + 1))}))
		ok(c.UpdatePost(ctx, &fanlinev1.UpdatePostRequest{User: hidden.GetAuthor(), Id: hidden.GetId(), Hidden: new(true)}))
		ok(c.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: deleted.GetAuthor(), Id: deleted.GetId()}))
	}
	ok(c.CreatePost(ctx, &fanlinev1.CreatePostRequest{User: "0", Id: "retried", Text: "as first sent"}))
	ok(c.UpdatePost(ctx, &fanlinev1.UpdatePostRequest{User: "0", Id: "retried", Text: new("edited")}))
	ok(c.DeletePost(ctx, &fanlinev1.DeletePostRequest{User: "0", Id: "never arrived"}))
	ok(c.UpdateUser(ctx, &fanlinev1.UpdateUserRequest{User: "private", Private: new(true)}))
	ok(c.UpdateUser(ctx, &fanlinev1.UpdateUserRequest{User: "hidden", Hidden: new(true)}))
	ok(c.EraseUser(ctx, &fanlinev1.EraseUserRequest{User: "erased"}))
	ok(c.WaitDrained(ctx))
	page, err := c.GetTimeline(ctx, &fanlinev1.GetTimelineRequest{User: "0"})
	ok(page, err)
	ok(c.SetMarker(ctx, &fanlinev1.SetMarkerRequest{User: "0", Cursor: page.GetItems()[1].GetCursor()}))
	ok(c.SetMarker(ctx, &fanlinev1.SetMarkerRequest{User: "0", Cursor: page.GetItems()[3].GetCursor(), Rewind: true}))
}

// everyTimeline returns each item of the home timelines and lists, and each marker, as a line.
func everyTimeline(t *testing.T, c *client.Client) []string {
	t.Helper()
	var lines []string
	for _, user := range exportedUsers[:len(exportedUsers)-1] {
		for item, err := range client.Items(c.TimelinePages(t.Context(), &fanlinev1.GetTimelineRequest{User: user})) {
			if err != nil {
				t.Fatal(err)
			}
			lines = append(lines, string(apijson.Append([]byte(user+" "), item)))
		}
		list, badList := c.GetListTimeline(t.Context(), &fanlinev1.GetListTimelineRequest{User: user, List: "kept"})
		marker, badMarker := c.GetMarker(t.Context(), &fanlinev1.GetUserRequest{User: user})
		if badList != nil || badMarker != nil {
			t.Fatal(badList, badMarker)
		}
		for _, item := range list.GetItems() {
			lines = append(lines, string(apijson.Append([]byte(user+" list "), item)))
		}
		lines = append(lines, user+" marker "+marker.GetCursor())
	}
	return lines
}

func assertSameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s differ at line %d:\n%s\nwant\n%s", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) < 200 {
		t.Fatalf("%s have %d lines, want %d and at least 200", what, len(got), len(want))
	}
}

func TestExportThenImportReproducesEveryTimelineAndDeletion(t *testing.T) {
	source := servertest.Embedded(t)
	from := dialNode(t, source)
	fillForExport(t, from)
	file := filepath.Join(t.TempDir(), "facts.jsonl.gz")
	runOnNode(t, source, "", "export", "--out", file).prints(t, "Events exported")
	runOnNode(t, source, "", "import", file, "--dry-run").prints(t, "invalid     0\n")
	facts := func(t *testing.T, node *servertest.Node) []string {
		export := runOnNode(t, node, "", "export")
		export.prints(t, "PostDeleted", "Unfollowed", "Unmuted", "Unblocked", "UserErased", "ListUpdated", "ListDeleted", "ListMemberAdded",
			"ListMemberRemoved", "TopicFollowed", "TopicUnfollowed", "MarkerMoved", "expiresAt", "FOLLOWERS", "DIRECT", "audience", "en-GB")
		return slices.Sorted(strings.Lines(export.out))
	}

	servertest.Each(t, nil, func(t *testing.T, target *servertest.Node) {
		to := dialNode(t, target)
		runOnNode(t, target, "", "import", file).prints(t, "stale       0\ninvalid     0\n")
		assertSameLines(t, "the timelines", everyTimeline(t, to), everyTimeline(t, from))
		runOnNode(t, target, "", "import", file).prints(t, "applied     0\n")
		assertSameLines(t, "the exports", facts(t, target), facts(t, source))
		runOnNode(t, target, "", "verify", "--all").prints(t, "timelines that differ 0")

		retry := &fanlinev1.CreatePostRequest{User: "0", Id: "retried", Text: "as first sent"}
		if post, err := to.CreatePost(t.Context(), retry); err != nil || post.GetText() != "edited" {
			t.Errorf("a create that was retried after the move got %v, %v", post, err)
		}
		for _, late := range []*fanlinev1.CreatePostRequest{{User: "0", Id: "never arrived", Text: "t"}, {User: "erased", Text: "t"}} {
			if _, err := to.CreatePost(t.Context(), late); client.Reason(err) == "" {
				t.Errorf("%v was not refused: %v", late, err)
			}
		}
	})
}

func TestExportOfOneAccountHoldsNobodyElses(t *testing.T) {
	node := servertest.Embedded(t)
	runOnNode(t, node, "follower,followee\na,b\nc,a\n", "import", "-").prints(t)
	runOnNode(t, node, "", "export", "--user", "a").prints(t, `"user":"a","target":"b"`, "Events exported: 1\n")
	runOnNode(t, node, "", "export", "--user", "").fails(t, "--user is empty")
}

func (troubledServer) Export(_ context.Context, r *fanlinev1.ExportRequest) (*fanlinev1.EventPage, error) {
	if r.GetPageToken() != "" {
		return nil, status.Error(codes.Internal, "the second page failed")
	}
	event := &fanlinev1.Event{EventType: client.Followed, UpdatedAt: timestamppb.Now(), Data: &fanlinev1.EventData{User: "a", Target: "b"}}
	return &fanlinev1.EventPage{Events: []*fanlinev1.Event{event}, NextPageToken: "2"}, nil
}

func TestAFailedExportLeavesNothingThatLooksWhole(t *testing.T) {
	addr := troubledServer{}.start(t)
	file := writeTestFile(t, "facts.jsonl", "an earlier export")
	runRemote(t, addr, "k", "", "export", "--out", file).fails(t, "incomplete", "second page")
	kept, _ := os.ReadFile(file)
	if left, _ := os.ReadDir(filepath.Dir(file)); string(kept) != "an earlier export" || len(left) != 1 {
		t.Errorf("the file holds %q, among %v", kept, left)
	}

	piped := runRemote(t, addr, "k", "", "export")
	piped.fails(t, "incomplete")
	runOnNode(t, servertest.Embedded(t), piped.out, "import", "-").fails(t, "line 2", "cut off")
}
