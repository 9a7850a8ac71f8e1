package importer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer"
)

func connect(t *testing.T, node *servertest.Node, opts ...grpc.DialOption) *client.Client {
	t.Helper()
	c, err := client.New(node.GRPCAddr, client.Options{
		APIKey: node.Key, Timeout: 2 * time.Minute, OverloadPatience: 5 * time.Minute, DialOptions: opts,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func load(t *testing.T, c *client.Client, file string) (importer.Summary, error) {
	return importer.Import(t.Context(), c, strings.NewReader(file), importer.Options{})
}

func assertFollows(t *testing.T, c *client.Client, file string, want importer.FollowCounts) {
	t.Helper()
	got, err := load(t, c, file)
	if err != nil {
		t.Fatal(err)
	}
	if want.Layout = got.Follows.Layout; *got.Follows != want {
		t.Errorf("got %+v, want %+v", *got.Follows, want)
	}
}

func follow(user, target string, version int) string {
	return fmt.Sprintf(`{"eventType":"Followed","version":%d,"updatedAt":"2026-03-01T10:15:00Z","data":{"user":%q,"target":%q}}`, version, user, target)
}

func packed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func TestRealGraphsGiveTheirKnownCountsAndASecondRunAddsNothing(t *testing.T) {
	for _, g := range []struct {
		file                       string
		rows, selfLoops, followers int64
		mostFollowed               string
	}{
		{"out.ego-twitter", 33_101, 0, 57, "36"},
		{"soc-sign-bitcoinotc.csv", 35_592, 0, 535, "35"},
		{"higgs-mention_network.edgelist", 150_818, 5_353, 11_952, "88"},
		{"soc-Slashdot0902.txt.gz", 948_464, 78_303, 2_552, "2494"},
	} {
		t.Run(g.file, func(t *testing.T) {
			file, err := os.ReadFile(testenv.Graph(t, g.file))
			if err != nil {
				t.Fatal(err)
			}
			if g.rows > 200_000 && testing.Short() {
				testenv.Skip(t, "too slow with -short")
			}
			c := connect(t, servertest.Embedded(t))
			assertFollows(t, c, string(file), importer.FollowCounts{Read: g.rows, Added: g.rows - g.selfLoops, SelfLoops: g.selfLoops})
			assertFollows(t, c, string(file), importer.FollowCounts{Read: g.rows, Duplicates: g.rows - g.selfLoops, SelfLoops: g.selfLoops})
			if _, err := c.WaitDrained(t.Context()); err != nil {
				t.Fatal(err)
			}
			if user, err := c.GetUser(t.Context(), &fanlinev1.GetUserRequest{User: g.mostFollowed}); user.GetFollowersCount() != g.followers {
				t.Errorf("got %v, %v; want %d followers", user, err, g.followers)
			}
		})
	}
}

func TestCountsAreExactWhenRowsRepeatAcrossBatches(t *testing.T) {
	servertest.Each(t, nil, func(t *testing.T, node *servertest.Node) {
		c := connect(t, node)
		if _, err := c.Unfollow(t.Context(), &fanlinev1.RelationRequest{User: "1", Target: "1000"}); err != nil {
			t.Fatal(err)
		}
		var file strings.Builder
		file.WriteString("1,1000\n7,7\n")
		for i := range 24_000 {
			fmt.Fprintf(&file, "%d,%d\n", i%20, 100+i%21)
		}
		assertFollows(t, c, file.String(), importer.FollowCounts{Read: 24_002, Added: 420, Duplicates: 23_580, SelfLoops: 1, Overridden: 1})
	})
}

func TestABadRowIsNamedAndNothingIsStored(t *testing.T) {
	var file strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&file, "%d,9999\n", i)
	}
	c := connect(t, servertest.Embedded(t))
	if _, err := load(t, c, file.String()+"5\n6,7\n"); err == nil || !strings.Contains(err.Error(), "line 1501") {
		t.Errorf("got %v", err)
	}
	assertNothingStored(t, c)
}

func TestReadsEventsAsPeopleSaveThem(t *testing.T) {
	c := connect(t, servertest.Embedded(t))
	for name, save := range map[string]func(string) string{
		"plain":       func(s string) string { return s },
		"open ended":  strings.TrimSpace,
		"gzip":        packed,
		"windows":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines": func(s string) string { return "\n \n" + strings.ReplaceAll(s, "\n", "\n\t\n  ") },
		"joined":      func(s string) string { return strings.ReplaceAll(s, "\n", "\n\ufeff") },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		got, err := load(t, c, save(follow(name, "読者", 2)+"\n"+follow(name, "読者", 2)+"\n"+follow(name, "読者", 1)+"\n"))
		if want := (&importer.EventCounts{Read: 3, Applied: 1, Duplicate: 1, Stale: 1}); err != nil || !reflect.DeepEqual(got.Events, want) {
			t.Errorf("%s: got %+v, %v", name, got.Events, err)
		}
		if r, err := c.GetRelation(t.Context(), &fanlinev1.GetRelationRequest{User: name, Target: "読者"}); !r.GetFollowing() {
			t.Errorf("%s: stored %v, %v", name, r, err)
		}
	}
	assertFollows(t, c, "follower,followee\n{a-1},{b-2}\n", importer.FollowCounts{Read: 1, Added: 1})
}

func TestInvalidEventsNameTheirLinesAndSpareTheirNeighbours(t *testing.T) {
	lines := []string{
		"# a damaged first line",
		follow("a", "b", 1),
		"",
		`{"eventType":"Liked","data":{"user":"a"}}`,
		follow("", "b", 1),
		"{\"eventType\":\"Followed\",\"data\":{\"user\":\"\xff\",\"target\":\"b\"}}",
		follow(strings.Repeat("x", 3<<20), "b", 1),
		follow("a", "c", 1),
	}
	for i := range 200 {
		lines = append(lines, follow(fmt.Sprint(i), "", 1))
	}
	got, err := load(t, connect(t, servertest.Embedded(t)), strings.Join(lines, "\n"))
	if err != nil || got.Events.Read != 207 || got.Events.Applied != 2 || got.Events.Invalid != 205 || len(got.Events.Problems) != 100 {
		t.Fatalf("got %+v, %v", got.Events, err)
	}
	for i, want := range map[int]importer.Problem{
		0: {Line: 1, Reason: "not JSON"}, 1: {Line: 4, Reason: "eventType"}, 2: {Line: 5, Reason: "user"},
		3: {Line: 6, Reason: "Unicode"}, 4: {Line: 7, Reason: "longer than"}, 99: {Line: 103, Reason: "target"},
	} {
		if p := got.Events.Problems[i]; p.Line != want.Line || !strings.Contains(p.Reason, want.Reason) {
			t.Errorf("problem %d is %+v, want %+v", i, p, want)
		}
	}
}

func TestLargePostsAreSplitToFitARequest(t *testing.T) {
	var file strings.Builder
	for i := range 80 {
		fmt.Fprintf(&file, `{"eventType":"PostCreated","updatedAt":"2026-03-01T10:15:00Z","data":{"author":"a","id":"%d","text":%q}}`+"\n", i, strings.Repeat("x", 64<<10))
	}
	if got, err := load(t, connect(t, servertest.Embedded(t)), file.String()); err != nil || got.Events.Applied != 80 {
		t.Errorf("got %+v, %v", got.Events, err)
	}
}

func TestAFileThatCannotBeReadWholeFailsWithItsCause(t *testing.T) {
	c := connect(t, servertest.Embedded(t))
	events := follow("a", "b", 1) + "\n" + follow("a", "c", 1) + "\n"
	noTrailer := func(text string) string { return packed(text)[:len(packed(text))-4] }
	for _, file := range []struct{ text, want string }{
		{events[:len(events)-9], "line 2: the file seems to be cut off"},
		{noTrailer(events), "cut off"},
		{noTrailer("1,2\n3,4\n"), "cut off"},
		{"[\n" + follow("a", "b", 1) + "\n]\n", "JSON array"},
		{"{\n  \"eventType\": \"Followed\"\n}\n", "indented JSON"},
		{strings.ReplaceAll(events, "\n", "\r"), "lines end in CR"},
		{"", "no edges"},
	} {
		if _, err := load(t, c, file.text); err == nil || !strings.Contains(err.Error(), file.want) {
			t.Errorf("%.30q: got %v, want %q", file.text, err, file.want)
		}
	}
	assertNothingStored(t, c)
}

func TestAFailedCallStopsTheReading(t *testing.T) {
	testenv.Slow(t)
	c := connect(t, servertest.Embedded(t), grpc.WithUnaryInterceptor(
		func(context.Context, string, any, any, *grpc.ClientConn, grpc.UnaryInvoker, ...grpc.CallOption) error {
			return status.Error(codes.Internal, "broken")
		}))
	for _, row := range []string{"1,2\n", follow("a", "b", 1) + "\n"} {
		file := strings.NewReader(strings.Repeat(row, 200_000))
		if _, err := importer.Import(t.Context(), c, file, importer.Options{}); status.Code(err) != codes.Internal || file.Len() == 0 {
			t.Errorf("%q: got %v with %d bytes unread", row, err, file.Len())
		}
	}
}
