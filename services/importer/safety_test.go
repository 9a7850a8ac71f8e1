package importer_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"google.golang.org/grpc"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/importer/edgelist"
)

func assertNothingStored(t *testing.T, c *client.Client) {
	t.Helper()
	for event, err := range c.Export(t.Context(), "") {
		t.Fatalf("stored %v, %v", event, err)
	}
}

func relation(t *testing.T, c *client.Client, user, target string) *fanlinev1.Relation {
	t.Helper()
	r, err := c.GetRelation(t.Context(), &fanlinev1.GetRelationRequest{User: user, Target: target})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// pipe hides that a reader can seek.
func pipe(text string) io.Reader { return iotest.HalfReader(strings.NewReader(text)) }

func TestARefusedFileStoresNothing(t *testing.T) {
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		c := connect(t, node)
		for file, says := range map[string]string{
			"follower_id,followee_id,status\n" + strings.Repeat("1,2,accepted\n", 20_000) + "1,3,pending\n": "--where status=accepted",
			"from,to,type\n1,2,FOLLOWS\n1,3,BLOCKS\n":                                                       "--as blocks",
			"window.x = [ {\n  \"following\" : {\n":                                                         "JavaScript",
			"window.x = [\n" + follow("a", "b", 1) + "\n]\n":                                                "JavaScript",
		} {
			for _, r := range []io.Reader{strings.NewReader(file), pipe(file)} {
				got, err := importer.Import(t.Context(), c, r, importer.Options{})
				if err == nil || !strings.Contains(err.Error(), says) || got != (importer.Summary{}) {
					t.Errorf("%.40q: got %+v, %v", file, got, err)
				}
			}
		}
		assertNothingStored(t, c)
	})
}

func TestEveryKindOfRowIsStoredAsThatKindAndLosesToLiveChanges(t *testing.T) {
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		c := connect(t, node)
		for kind, undo := range map[edgelist.Kind]func(context.Context, *fanlinev1.RelationRequest, ...grpc.CallOption) (*fanlinev1.Relation, error){
			edgelist.Follows: c.Unfollow, edgelist.Mutes: c.Unmute, edgelist.Blocks: c.Unblock,
		} {
			user := string(kind)
			if _, err := undo(t.Context(), &fanlinev1.RelationRequest{User: user, Target: "undone"}); err != nil {
				t.Fatal(err)
			}
			file := "Account address,Show boosts\nann,true\nbob,false\nbob,false\nundone,false\nskipped,true\n" + user + ",false\n"
			got, err := importer.Import(t.Context(), c, pipe(file), importer.Options{Table: edgelist.Options{As: kind, User: user, Where: []string{"1!=skipped"}}})
			if err != nil {
				t.Fatal(err)
			}
			want := importer.FollowCounts{Layout: got.Follows.Layout, Read: 6, Added: 2, Duplicates: 1, SelfLoops: 1, Overridden: 1, LeftOut: 1}
			if *got.Follows != want {
				t.Errorf("%s: got %+v", kind, *got.Follows)
			}
			for target, held := range map[string]bool{"ann": true, "bob": true, "undone": false, "skipped": false} {
				r := relation(t, c, user, target)
				if r.GetFollowing() != (held && kind == edgelist.Follows) || r.GetMuting() != (held && kind == edgelist.Mutes) ||
					r.GetBlocking() != (held && kind == edgelist.Blocks) || r.GetHideReposts() != (r.GetFollowing() && target == "bob") {
					t.Errorf("%s %s: stored %v", kind, target, r)
				}
			}
		}
	})
}

// afterEachBatch calls do when the server has acknowledged a batch of events, one call at a time.
func afterEachBatch(do func(events []*fanlinev1.Event, sent time.Time)) grpc.DialOption {
	var mu sync.Mutex
	return grpc.WithUnaryInterceptor(func(ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		sent := time.Now()
		err := invoke(ctx, method, request, reply, cc, opts...)
		if batch, ok := request.(*fanlinev1.EventBatch); ok && err == nil {
			mu.Lock()
			defer mu.Unlock()
			do(batch.GetEvents(), sent)
		}
		return err
	})
}

func event(kind string, version int, data string) string {
	return fmt.Sprintf(`{"eventType":%q,"version":%d,"updatedAt":%q,"data":{%s}}`, kind, version, time.Now().UTC().Format(time.RFC3339), data)
}

func TestNothingShowsDuringAnImportThatTheFinishedImportHides(t *testing.T) {
	authors := []string{"private", "suspended", "erased", "deleted", "takenDown", "blocker", "exFriend"}
	var shows []string
	for _, author := range append(authors, "public") {
		shows = append(shows, event("PostCreated", 1, `"author":"`+author+`","id":"p","text":"x"`))
	}
	shows = append(shows, event("Followed", 1, `"user":"r","target":"exFriend","hideReposts":true`), event("Unblocked", 1, `"user":"blocker","target":"r"`))
	// Enough to fill a batch in every lane, which sends the lines above before those below are read.
	for i := range 4800 {
		shows = append(shows, event("Unmuted", 1, fmt.Sprintf(`"user":"u%d","target":"x"`, i%200)))
	}
	hides := []string{
		event("UserUpdated", 2, `"user":"private","private":true`), event("UserUpdated", 2, `"user":"suspended","hidden":true`),
		event("UserErased", 2, `"user":"erased"`), event("PostDeleted", 2, `"author":"deleted","id":"p"`),
		event("PostUpdated", 2, `"author":"takenDown","id":"p","text":"x","hidden":true`), event("Blocked", 2, `"user":"blocker","target":"r"`),
		event("UserUpdated", 2, `"user":"exFriend","private":true`), event("Unfollowed", 2, `"user":"r","target":"exFriend"`),
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(hides), func(i, j int) { hides[i], hides[j] = hides[j], hides[i] })
	lines := slices.Concat(shows, hides, []string{event("Blocked", 1, `"user":"a"`)})

	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		visible := func(author string) bool {
			page, _ := node.Client.ListPosts(t.Context(), &fanlinev1.ListPostsRequest{User: author, Viewer: "r"})
			return len(page.GetItems()) > 0
		}
		check := func([]*fanlinev1.Event, time.Time) {
			for _, author := range authors {
				if visible(author) {
					t.Errorf("the post of %s shows", author)
				}
			}
		}
		check(nil, time.Time{}) // puts the accounts, still public, into the caches
		got, err := importer.Import(t.Context(), connect(t, node, afterEachBatch(check)), pipe(strings.Join(lines, "\n")), importer.Options{})
		e := got.Events
		if err != nil || e.Read != int64(len(lines)) || e.Applied+e.Duplicate+e.Stale != e.Read-1 || len(e.Problems) != 1 || e.Problems[0].Line != len(lines) {
			t.Fatalf("got %+v, %v", e, err)
		}
		for deadline := time.Now().Add(10 * time.Second); !visible("public"); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the public post does not show")
			}
		}
	})
}

func TestOnlyAClusterWaitsForItsCachesAndOnlyAfterACachedFact(t *testing.T) {
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		for hide, waits := range map[string]bool{
			event("UserUpdated", 1, `"user":"a","private":true`): node.Config.Cluster != nil,
			event("Blocked", 1, `"user":"a","target":"b"`):       false,
		} {
			var acknowledged time.Time
			var pause time.Duration
			c := connect(t, node, afterEachBatch(func(events []*fanlinev1.Event, sent time.Time) {
				if events[0].GetEventType() == "Followed" {
					pause = sent.Sub(acknowledged)
				}
				acknowledged = time.Now()
			}))
			if _, err := load(t, c, follow("c", "a", 1)+"\n"+hide+"\n"); err != nil || pause <= 0 || (pause >= 2*time.Second) != waits {
				t.Errorf("%s: paused %v, %v", hide, pause, err)
			}
		}
	})
}

func TestALargePipeIsCopiedWithoutLeavingAFileBehind(t *testing.T) {
	c := connect(t, servertest.Embedded(t))
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	file := "from,to,note\n" + strings.Repeat("1,2,"+strings.Repeat("x", 10_000)+"\n", 2000) + "1,3,\n"
	if got, err := importer.Import(t.Context(), c, pipe(file), importer.Options{}); err != nil || got.Follows.Added != 2 || got.Follows.Duplicates != 1999 {
		t.Errorf("got %+v, %v", got.Follows, err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
	t.Setenv("TMPDIR", dir+"/absent")
	if _, err := importer.Import(t.Context(), c, pipe(file), importer.Options{}); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("with no temporary folder, a pipe gave %v", err)
	}
	if _, err := load(t, c, file); err != nil {
		t.Errorf("with no temporary folder, a file gave %v", err)
	}
}

func TestAFileThatChangesAfterItsCheckFails(t *testing.T) {
	c := connect(t, servertest.Embedded(t))
	for _, row := range []string{"1,2\n", follow("a", "b", 1) + "\n"} {
		for _, rows := range []int{1, 3} {
			file := strings.NewReader(row + row)
			_, err := importer.Import(t.Context(), c, file, importer.Options{Progress: func(stage string) io.Writer {
				if stage != "checking" {
					file.Reset(strings.Repeat(row, rows))
				}
				return io.Discard
			}})
			if err == nil || !strings.Contains(err.Error(), "changed") {
				t.Errorf("%d of %q: got %v", rows, row, err)
			}
		}
	}
}
