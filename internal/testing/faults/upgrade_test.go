//go:build linux

package faults

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/failpoint"
	"github.com/fanline/fanline/internal/testing/testenv"
	pb "github.com/fanline/fanline/proto/fanline/v1"
)

// format1Commit is the release that wrote format 1.
const format1Commit = "76d9a4b"

const (
	// crowd is more followers than format 1 keeps in one partition.
	crowd = 5100
	// upgradedIdleAfter is shorter than the time from the last read to the upgrade.
	upgradedIdleAfter = 15 * time.Second
)

// format1Binary builds that release from the repository's history.
func format1Binary(t *testing.T) string {
	if _, err := execute(nil, "git", "cat-file", "-e", format1Commit+"^{commit}"); err != nil {
		testenv.Skip(t, "needs a clone that has commit "+format1Commit)
	}
	dir := t.TempDir()
	if _, err := execute(nil, "sh", "-ec", `git -C "$(git rev-parse --show-toplevel)" archive "$1" | tar -xC "$2"; cd "$2"; go build -buildvcs=false -tags=faults -o fanline ./cmd/fanline`, "sh", format1Commit, dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "fanline")
}

// upgrade is one deployment on its way from format 1.
type upgrade struct {
	*testing.T
	server *process
	api    *client.Client
}

func (u *upgrade) ok(err error) {
	u.Helper()
	if err != nil {
		log, _ := os.ReadFile(u.server.logPath())
		u.Fatalf("%v\n%s", err, log)
	}
}

func got[T any](value T, err error) func(*upgrade) T {
	return func(u *upgrade) T { u.Helper(); u.ok(err); return value }
}

func (u *upgrade) want(what, got, want string) {
	u.Helper()
	if got != want {
		u.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (u *upgrade) start(binary string, more ...string) {
	u.Helper()
	args := u.server.args
	defer func() { u.server.args = args }()
	u.server.binary, u.server.args = binary, slices.Concat(args, more)
	u.ok(u.server.restart(u.Context()))
	u.api = client.Wrap(u.server.conn.Load(), client.Options{APIKey: apiKey, Timeout: time.Minute})
}

func (u *upgrade) apply(kind string, version int64, data *pb.EventData) string {
	u.Helper()
	results := got(u.api.ApplyEvents(u.Context(), &pb.EventBatch{Events: []*pb.Event{{EventType: kind, Version: version, Data: data}}}))(u)
	return results.GetResults()[0].GetOutcome().String()
}

func (u *upgrade) post(author, id string, replyTo *pb.PostRef) {
	u.Helper()
	got(u.api.CreatePost(u.Context(), &pb.CreatePostRequest{User: author, Id: id, Text: "text of " + id, ReplyTo: replyTo}))(u)
}

func (u *upgrade) timeline(user, token string) string {
	u.Helper()
	var ids []string
	for page, err := range u.api.TimelinePages(u.Context(), &pb.GetTimelineRequest{User: user, PageToken: token}) {
		for _, item := range got(page, err)(u).GetItems() {
			ids = append(ids, item.GetPost().GetId())
		}
	}
	return strings.Join(ids, " ")
}

func (u *upgrade) export() *client.Replica {
	var facts client.Replica
	for e, err := range u.api.Export(u.Context(), "") {
		facts.Apply(got(e, err)(u))
	}
	return &facts
}

// fill writes every kind of fact that the upgrade changes, and some that it must leave alone.
func (u *upgrade) fill() {
	ctx := u.Context()
	edges := []*pb.Edge{{Follower: "r", Followee: "a"}, {Follower: "r", Followee: "star"}, {Follower: "heavy", Followee: "a"}}
	for n := range 39 {
		edges = append(edges, &pb.Edge{Follower: "heavy", Followee: fan(n)}, &pb.Edge{Follower: fan(n), Followee: "star"})
	}
	for n := range crowd {
		edges = append(edges, &pb.Edge{Follower: fmt.Sprint("member", n), Followee: "crowded"})
	}
	for batch := range slices.Chunk(edges, 1000) {
		got(u.api.Admin.ImportFollows(ctx, &pb.ImportFollowsRequest{Edges: batch}))(u)
	}
	u.ok(await(ctx, "the heavy reader to be sampled", func() bool {
		return got(u.api.GetUser(ctx, &pb.GetUserRequest{User: "heavy"}))(u).GetKeepProbability() == 0.1
	}))
	for n := range 8 {
		u.post("a", fmt.Sprint("reply", n), &pb.PostRef{Author: "heavy", Id: "question"})
	}
	for _, id := range []string{"down", "restored", "deleted", "p1", "p2"} {
		u.post("a", id, nil)
	}
	u.post("star", "pulled", nil)
	u.apply(client.PostUpdated, 5, &pb.EventData{Author: "a", Id: "down", Hidden: new(true)})
	u.apply(client.PostUpdated, 5, &pb.EventData{Author: "a", Id: "restored", Hidden: new(true)})
	u.apply(client.PostUpdated, 6, &pb.EventData{Author: "a", Id: "restored"})
	u.apply(client.PostDeleted, 5, &pb.EventData{Author: "a", Id: "deleted"})
	u.apply(client.UserUpdated, 5, &pb.EventData{User: "private", Private: new(true)})
	u.apply(client.UserUpdated, 5, &pb.EventData{User: "public"})
	u.apply(client.Blocked, 5, &pb.EventData{User: "r", Target: "foe"})
	got(u.api.WaitDrained(ctx))(u)
}

// run fills a store through the old binary and leaves work unfinished, has migrate bring it up, and checks what is there.
func (u *upgrade) run(old, current string, withoutWorkers, migrate func()) {
	ctx := u.Context()
	defer u.server.kill()
	u.start(old)
	u.fill()
	first := got(u.api.GetTimeline(ctx, &pb.GetTimelineRequest{User: "r", PageSize: 2}))(u)
	place := got(u.api.ListEvents(ctx, &pb.ListEventsRequest{FromNow: true}))(u).GetNextPageToken()
	follows := got(u.api.ListFollows(ctx, &pb.ListRelationsRequest{User: "heavy", PageSize: 30}))(u).GetNextPageToken()
	filled := time.Now()
	want := u.export()
	if replies := u.timeline("heavy", ""); strings.Count(replies, "reply") == 8 {
		u.Fatalf("the old release dropped no reply: %s", replies)
	}
	withoutWorkers()
	unfinished := &pb.Event{EventType: client.PostCreated, Version: 1, Data: &pb.EventData{
		Author: "a", Id: "unfinished", Text: new("late"), CreatedAt: timestamppb.New(time.Now().Add(-time.Hour)),
	}}
	want.Apply(unfinished)
	_, _ = client.Wrap(u.server.conn.Load(), client.Options{APIKey: apiKey, MaxAttempts: 1}).ApplyEvents(ctx, &pb.EventBatch{Events: []*pb.Event{unfinished}})
	if !slices.ContainsFunc(u.server.args, func(arg string) bool { return strings.HasPrefix(arg, "--scylla") }) {
		u.ok(await(ctx, "the server to die with the job in hand", u.server.dead))
	}
	u.server.kill()

	sleep(ctx, time.Until(filled.Add(upgradedIdleAfter)))
	upgraded := time.Now()
	migrate()
	u.start(current, "--idle-after="+upgradedIdleAfter.String())
	got(u.api.WaitDrained(ctx))(u)
	// The unfinished post has gone to readers of whom no read is recorded.
	if metrics := u.server.get("/metrics"); time.Since(upgraded) >= upgradedIdleAfter {
		u.Log("the upgrade took so long that readers may rightly be idle")
	} else if !strings.Contains(metrics, "\nfanline_timeline_rows_skipped_total 0\n") || strings.Contains(metrics, "\nfanline_timeline_rows_written_total 0\n") {
		u.Error("readers were idle right after the upgrade")
	}
	u.want("the facts", strings.Join(differences(want, u.export()), "; "), "")
	u.want("a timeline", u.timeline("r", ""), "pulled p2 p1 restored unfinished")
	u.want("from an old nextPageToken", u.timeline("r", first.GetNextPageToken()), "p1 restored unfinished")
	u.want("from an old newerPageToken", u.timeline("r", first.GetNewerPageToken()), "unfinished")
	u.want("replies to a sampled reader", fmt.Sprint(strings.Count(u.timeline("heavy", ""), "reply")), "8")
	var replies []string
	for item, err := range client.Items(u.api.ReplyPages(ctx, &pb.ThreadRequest{User: "heavy", Id: "question", PageSize: 3})) {
		replies = append(replies, got(item, err)(u).GetPost().GetId())
	}
	u.want("the index of stored replies", strings.Join(replies, " "), "reply0 reply1 reply2 reply3 reply4 reply5 reply6 reply7")
	rest := got(u.api.ListFollows(ctx, &pb.ListRelationsRequest{User: "heavy", PageToken: follows}))(u)
	u.want("follows after an old token", fmt.Sprint(len(rest.GetUsers())), "10")
	u.ok(await(ctx, "the change feed to tell of the unfinished post", func() bool {
		page := got(u.api.ListEvents(ctx, &pb.ListEventsRequest{PageToken: place}))(u)
		place = page.GetNextPageToken()
		return strings.Contains(page.String(), "unfinished")
	}))
	u.want("older flags", fmt.Sprint(
		u.apply(client.PostUpdated, 4, &pb.EventData{Author: "a", Id: "down", Hidden: new(false)}), " ",
		u.apply(client.PostUpdated, 5, &pb.EventData{Author: "a", Id: "restored", Hidden: new(true)}), " ",
		u.apply(client.UserUpdated, 4, &pb.EventData{User: "private", Private: new(false)}), " ",
		u.apply(client.UserUpdated, 4, &pb.EventData{User: "public", Private: new(true)})), "STALE STALE STALE STALE")
	u.apply(client.PostUpdated, 9, &pb.EventData{Author: "a", Id: "down", Text: new("edited")})
	u.want("after an edit of the post that is down", u.timeline("r", ""), "pulled p2 p1 restored unfinished")
	_, err := execute(environment("FANLINE_API_KEY="+apiKey), current, "verify", "--server="+u.server.addr, "--all")
	u.ok(err)
	u.joinCrowd()
	u.refuses(old, "upgrade fanline")
}

// joinCrowd adds to a list of followers that format 1 had split, from a process that has not yet read the list.
func (u *upgrade) joinCrowd() {
	ctx := u.Context()
	u.start(u.server.binary)
	got(u.api.Follow(ctx, &pb.FollowRequest{User: "newcomer", Target: "crowded"}))(u)
	got(u.api.WaitDrained(ctx))(u)
	var listed int
	var found bool
	for token, more := "", true; more; more = token != "" {
		page := got(u.api.ListFollowers(ctx, &pb.ListRelationsRequest{User: "crowded", PageSize: 1000, PageToken: token}))(u)
		listed, found, token = listed+len(page.GetUsers()), found || strings.Contains(page.String(), "newcomer"), page.GetNextPageToken()
	}
	u.want("the followers of a split list, and the new one", fmt.Sprint(listed, found), fmt.Sprint(crowd+1, true))
}

func (u *upgrade) refuses(binary, why string) {
	u.Helper()
	u.server.binary = binary
	before, _ := os.ReadFile(u.server.logPath())
	err := u.server.restart(u.Context())
	if log, _ := os.ReadFile(u.server.logPath()); err == nil || !strings.Contains(string(log[len(before):]), why) {
		u.Fatalf("got %v, want a start that fails with %q:\n%s", err, why, log[len(before):])
	}
}

func (u *upgrade) killAt(point failpoint.Point) {
	u.ok(os.WriteFile(filepath.Join(u.server.points, string(point)), nil, 0o600))
}

func TestFaultsSpareAnUpgradeFromFormat1(t *testing.T) {
	if os.Getenv("FANLINE_TEST_FAULTS") == "" {
		testenv.Skip(t, "builds two releases and kills them: set FANLINE_TEST_FAULTS to short or full")
	}
	old, current := format1Binary(t), faultyBinary(t)
	begin := func(t *testing.T, args ...string) *upgrade {
		t.Parallel()
		dir := t.TempDir()
		args = append(args, "--follow-limit=4", "--pull-threshold=20", "--cache-refresh=100ms")
		return &upgrade{T: t, server: &process{name: "server", args: args, dir: dir, points: filepath.Join(dir, "points")}}
	}
	t.Run("embedded", func(t *testing.T) {
		u := begin(t, "--data-dir="+t.TempDir())
		u.run(old, current, func() { u.killAt(failpoint.Received) }, func() {
			u.killAt(failpoint.Upgrading)
			u.refuses(current, "killed at upgrading")
			u.refuses(old, "upgrade fanline")
		})
	})
	t.Run("cluster", func(t *testing.T) {
		keyspace := "upgrade_" + strings.ToLower(rand.Text()[:12])
		database := []string{"--scylla=" + strings.Join(testenv.Scylla(t), ","), "--redis=" + testenv.Redis(t), "--keyspace=" + keyspace}
		u := begin(t, database...)
		migrate := func(binary string, more ...string) error {
			_, err := execute(environment("FANLINE_FAULTS_DIR="+u.server.points), binary, slices.Concat([]string{"migrate", "--replication-factor=1"}, database, more)...)
			return err
		}
		u.ok(migrate(old))
		defer func() { u.ok(migrate(current, "--drop="+keyspace)) }()
		u.run(old, current, func() { u.start(old, "--role=api") }, func() {
			u.refuses(current, "run fanline migrate")
			if u.killAt(failpoint.Upgrading); migrate(current) == nil {
				t.Fatal("the migration was not killed")
			}
			u.refuses(current, "run fanline migrate")
			u.refuses(old, "upgrade fanline")
			u.ok(migrate(current))
		})
	})
}
