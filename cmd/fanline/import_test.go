package main

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
)

func TestImportSumsUpAnEdgeListAndWaitsForItsCounts(t *testing.T) {
	node := servertest.Embedded(t)
	file := writeTestFile(t, "follows.csv", "idol,fan\nb,a\nb,a\nb,c\nb,b\n")
	runOnNode(t, node, "", "import", file, "--columns", "fan,idol").
		prints(t, "read        4\nadded       2\nduplicates  1\nself-loops  1\n")
	if user, err := dialNode(t, node).GetUser(t.Context(), &fanlinev1.GetUserRequest{User: "b"}); user.GetFollowersCount() != 2 {
		t.Errorf("got %v, %v", user, err)
	}
	runOnNode(t, node, "follower,followee\na,b\n", "import", "-").prints(t, "added       0\nduplicates  1\n")
}

func TestImportFailsOnBadInputAndNamesTheLine(t *testing.T) {
	node := servertest.Embedded(t)
	events := `{"eventType":"Followed","updatedAt":"2026-03-01T10:15:00Z","data":{"user":"a","target":"b"}}` + "\n{oops}\n"
	runOnNode(t, node, events, "import", "-").fails(t, "standard input: line 2: the line is not JSON", "applied     1\n", "invalid     1\n")
	runOnNode(t, node, events, "import", "-", "--columns", "1,2").fails(t, "--columns is for edge lists")
	runOnNode(t, node, "follower,followee\na,b\nc,\n", "import", "-").fails(t, "line 3")
	runOnNode(t, node, "", "import", t.TempDir()).fails(t, "is a directory")
}

func TestAReadOfASilentPipeEndsWithItsContext(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	in, err := streams{in: silent}.open(ctx, "-")
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if _, err := io.ReadAll(in); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func (troubledServer) ImportFollows(_ context.Context, r *fanlinev1.ImportFollowsRequest) (*fanlinev1.ImportFollowsResponse, error) {
	return &fanlinev1.ImportFollowsResponse{Added: int64(len(r.GetEdges()))}, nil
}

func (troubledServer) GetStats(context.Context, *fanlinev1.GetStatsRequest) (*fanlinev1.Stats, error) {
	return &fanlinev1.Stats{Nodes: []*fanlinev1.NodeStats{{Role: "api"}}}, nil
}

func TestImportStopsWaitingForWorkThatDoesNotDrain(t *testing.T) {
	testenv.Slow(t)
	addr := troubledServer{pending: 5}.start(t)
	runRemote(t, addr, "k", "1,2\n", "import", "-", "--wait-timeout", "50ms").prints(t, "is stored", "pending after 50ms")
	runRemote(t, addr, "k", "1,2\n", "import", "-").prints(t, "is stored", "no worker is running")
}

func TestImportTakesTheAdviceThatItPrints(t *testing.T) {
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		states := writeTestFile(t, "follows.csv", "follower_id,followee_id,status,type\n1,2,accepted,web\n1,3,pending,app\n")
		runOnNode(t, node, "", "import", states, "--ignore", "type").fails(t, "Nothing was stored", "--where status=accepted")
		runOnNode(t, node, "", "import", states, "--ignore", "type", "--where", "status=accepted").prints(t, "added       1\n", "left out    1\n")
		blocks := writeTestFile(t, "blocks.csv", "account_id,target_account_id\n1,4\n")
		runOnNode(t, node, "", "import", blocks).fails(t, "--as blocks")
		runOnNode(t, node, "", "import", blocks, "--as", "blocks").prints(t, "added       1\n")
		const own = "Account address,Show boosts\nann@a.example,false\n"
		runOnNode(t, node, own, "import", "-").fails(t, "--user ID")
		runOnNode(t, node, own, "import", "-", "--user", "").fails(t, "--user")
		runOnNode(t, node, own, "import", "-", "--user", "1").prints(t, "added       1\n")
		for target, want := range map[string][2]bool{"2": {true, false}, "3": {}, "4": {false, true}, "ann@a.example": {true, false}} {
			r, err := node.Client.GetRelation(t.Context(), &fanlinev1.GetRelationRequest{User: "1", Target: target})
			if err != nil || [2]bool{r.GetFollowing(), r.GetBlocking()} != want {
				t.Errorf("%s: got %v, %v", target, r, err)
			}
		}
	})
}

func TestADryRunNeedsNoServerOrKey(t *testing.T) {
	dryRun := func(stdin string, args ...string) remoteResult {
		return runRemote(t, "no address", "", stdin, append([]string{"import", "-", "--dry-run"}, args...)...)
	}
	dryRun("to,from,note\n2,1,\"a,b\"\n3,3,\"a,b\"\n4,1,c\n", "--as", "mutes", "--where", "note=a,b").
		prints(t, `column 2 ("from") mutes column 1 ("to")`, "read        3\nmutes       1\nself-loops  1\nleft out    1\n", `"1" mutes "2"`)
	const private = `{"eventType":"UserUpdated","data":{"user":"a","private":true}}` + "\n"
	dryRun(private).prints(t, "events      1\n", `"a" is updated, private`)
	dryRun(private+`{"eventType":"Liked"}`+"\n"+`{"eventType":"Muted","data":{"user":"a"}}`).fails(t, "line 2: eventType", "line 3: data.target", "2 of 3")
	dryRun(private, "--user", "a").fails(t, "--user is for edge lists")
	dryRun("1,2\n", "--as", "likes").fails(t, "--as")
}

func TestImportStoresATableOfPostsAndLosesToLiveChanges(t *testing.T) {
	file := writeTestFile(t, "statuses.csv", "id,account_id,created_at,text,visibility,in_reply_to_id,tags,language,deleted_at\n"+
		"1,a,2026-03-01 10:15:00.5+01,\"two\n{\"\"json\"\": 1}\",private,2,\"{go,csv}\",en-gb,\n"+
		"2,b,2026-03-01 09:00:00,first,public,,{},,\n3,b,2026-03-01 09:30:00,gone,public,,{},,2026-03-02\n")
	flags := []string{"import", file, "--as", "posts", "--visibility", "private=followers", "--where", "deleted_at="}
	runRemote(t, "no address", "", "", append(flags, "--dry-run")...).
		prints(t, "posts       2\n", `"a" posts "1" at 2026-03-01T09:15:00.5Z, followers, answering "2" by "b"`)
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		runOnNode(t, node, "", flags[:2:2]...).fails(t, "--as posts")
		runOnNode(t, node, "", flags[:4:4]...).fails(t, "--visibility private=followers")
		runOnNode(t, node, "", flags[:6:6]...).fails(t, "Nothing was stored", "--where deleted_at=")
		runOnNode(t, node, "", flags...).prints(t, "read        3\nleft out    1\napplied     2\n")
		post, err := node.Client.GetPost(t.Context(), &fanlinev1.GetPostRequest{User: "a", Id: "1", Viewer: new("a")})
		if err != nil || post.GetText() != "two\n{\"json\": 1}" || post.GetVisibility() != fanlinev1.Visibility_FOLLOWERS ||
			post.GetReplyTo().GetAuthor() != "b" || len(post.GetTopics()) != 2 || post.GetLanguage() != "en-GB" {
			t.Errorf("got %v, %v", post, err)
		}
		if _, err := node.Client.UpdatePost(t.Context(), &fanlinev1.UpdatePostRequest{User: "b", Id: "2", Text: new("edited")}); err != nil {
			t.Fatal(err)
		}
		runOnNode(t, node, "", flags...).prints(t, "applied     0\nduplicate   1\nstale       1\n")
	})
}

func TestPostsAreNeverReadAsFollows(t *testing.T) {
	dryRun := func(stdin string, args ...string) remoteResult {
		return runRemote(t, "no address", "", stdin, append([]string{"import", "-", "--dry-run"}, args...)...)
	}
	dryRun("id,author,created_at\n1,2,2026-03-01\n").fails(t, "--as posts")
	dryRun("id,user_id,target_id,created_at,body\n1,2,3,2026-03-01,hi\n").fails(t, "--as posts")
	dryRun("id,account_id,target_account_id,created_at\n1,2,3,2026-03-01\n").prints(t, `"2" follows "3"`)
	dryRun("1,2\n", "--visibility", "direct").fails(t, "--as posts")
}
