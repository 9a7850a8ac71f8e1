package importer_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fanline/fanline/internal/testing/servertest"
	fanlinev1 "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/importer/edgelist"
)

func TestAPostNeverShowsThroughAWiderRowOfTheSameFile(t *testing.T) {
	events, table := "", "id,author,created_at,visibility\n"
	for _, visibility := range []string{"PUBLIC", "FOLLOWERS", "DIRECT"} {
		// Each fills a batch, which is sent before the next is read.
		events += strings.Repeat(event("PostUpdated", 1, `"author":"a","id":"1","visibility":"`+visibility+`"`)+"\n", 1000)
		table += strings.Repeat("2,a,2026-03-01,"+visibility+"\n", 1000)
	}
	node := servertest.Embedded(t)
	assertFollows(t, node.Client, "follower,followee\nr,a\n", importer.FollowCounts{Read: 1, Added: 1})
	shown := func(viewer string) int {
		page, err := node.Client.ListPosts(t.Context(), &fanlinev1.ListPostsRequest{User: "a", Viewer: viewer})
		if err != nil {
			t.Error(err)
		}
		return len(page.GetItems())
	}
	c := connect(t, node, afterEachBatch(func([]*fanlinev1.Event, time.Time) {
		if shown("r") > 0 {
			t.Error("a direct post shows to a follower")
		}
	}))
	for kind, file := range map[edgelist.Kind]string{"": events, edgelist.Posts: table} {
		if _, err := importer.Import(t.Context(), c, pipe(file), importer.Options{Table: edgelist.Options{As: kind}}); err != nil {
			t.Fatal(err)
		}
	}
	if got := shown("a"); got != 2 {
		t.Errorf("the author has %d posts", got)
	}
}

func TestListsAndTopicsAreStoredWithWhatHidesFirst(t *testing.T) {
	file := strings.Join([]string{
		event("TopicFollowed", 1, `"user":"r","topic":"go"`), event("ListCreated", 1, `"user":"r","list":"l","exclusive":true`),
		event("ListMemberAdded", 1, `"user":"r","list":"l","target":"a"`), event("TopicUnfollowed", 2, `"user":"r","topic":"go"`),
		event("Muted", 1, `"user":"r","target":"b","expiresAt":"2100-01-01T00:00:00Z"`),
		event("ListMemberRemoved", 1, `"user":"r","list":"l"`), event("ListDeleted", 1, `"user":"r"`), event("MarkerMoved", 1, `"user":"r"`),
	}, "\n")
	preview, err := importer.DryRun(t.Context(), pipe(file), importer.Options{})
	if err != nil || preview.Events.Invalid != 3 || !slices.Equal(preview.Examples, []string{
		`"r" follows the topic "go"`, `"r" has the list "l", exclusive`, `"r" adds "a" to the list "l"`,
		`"r" no longer follows the topic "go"`, `"r" mutes "b" until 2100-01-01T00:00:00Z`,
	}) {
		t.Errorf("got %+v, %q, %v", preview.Events, preview.Examples, err)
	}
	var batches [][]string
	got, err := load(t, connect(t, servertest.Embedded(t), afterEachBatch(func(events []*fanlinev1.Event, _ time.Time) {
		var kinds []string
		for _, e := range events {
			kinds = append(kinds, e.GetEventType())
		}
		batches = append(batches, kinds)
	})), file)
	want := [][]string{{"TopicUnfollowed", "Muted", "ListMemberRemoved", "ListDeleted"}, {"ListCreated", "ListMemberAdded"}, {"TopicFollowed", "MarkerMoved"}}
	if e := got.Events; err != nil || e.Applied != 4 || e.Stale != 1 || e.Invalid != 3 || !reflect.DeepEqual(batches, want) {
		t.Errorf("got %+v in %v, %v", e, batches, err)
	}
}
