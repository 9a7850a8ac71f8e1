package realgraphs

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fanline/fanline/client"
	"github.com/fanline/fanline/internal/parallel"
	"github.com/fanline/fanline/internal/testing/servertest"
	"github.com/fanline/fanline/internal/testing/testenv"
	pb "github.com/fanline/fanline/proto/fanline/v1"
	"github.com/fanline/fanline/services/importer"
	"github.com/fanline/fanline/services/importer/edgelist"
	"github.com/fanline/fanline/services/server"
	"github.com/fanline/fanline/services/verify"
)

var whole = flag.Bool("whole", false, "import each graph whole, which takes minutes on Cassandra")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// load imports a graph, or the edges of it that are wanted, and returns those.
func load(t *testing.T, n *servertest.Node, name string, added int64, wanted func(edgelist.Edge) bool) (c *client.Client, edges []edgelist.Edge) {
	file := must(os.ReadFile(testenv.Graph(t, name)))
	reader := must(edgelist.NewReader(must(edgelist.Decompress(bytes.NewReader(file))), edgelist.Options{}))
	var part []byte
	for edge, err := reader.Read(); !errors.Is(err, io.EOF); edge, err = reader.Read() {
		if edge = must(edge, err); edge.Follower != edge.Followee && wanted(edge) {
			edges, part = append(edges, edge), fmt.Appendln(part, edge.Follower, edge.Followee)
		}
	}
	if !*whole {
		file, added = part, int64(len(edges))
	}
	c = must(client.New(n.GRPCAddr, client.Options{APIKey: n.Key, Timeout: 2 * time.Minute, MaxAttempts: 100}))
	t.Cleanup(func() { _ = c.Close() })
	began := time.Now()
	if got := must(importer.Import(t.Context(), c, bytes.NewReader(file), importer.Options{})).Follows; got.Added != added {
		t.Fatalf("imported %+v, want %d added", got, added)
	}
	n.Converge(t)
	t.Logf("imported %d follows in %v", added, time.Since(began).Round(100*time.Millisecond))
	return c, edges
}

func timelineOf(ctx context.Context, c *client.Client, reader string) (ids []string, keep float64) {
	for request, first := (&pb.GetTimelineRequest{User: reader, PageSize: 100}), true; first || request.PageToken != ""; first = false {
		page := must(c.GetTimeline(ctx, request))
		for _, item := range page.Items {
			ids = append(ids, item.Post.Author)
		}
		keep, request.PageToken = page.KeepProbability, page.NextPageToken
	}
	return ids, keep
}

func check(t *testing.T, c *client.Client) {
	options := verify.Options{Sample: 20, Seed: 1}
	if *whole {
		options.Sample = 1000
	}
	report := must(verify.Run(t.Context(), c, options))
	if len(report.Differences) > 0 || report.Items == 0 {
		t.Errorf("verify: %+v", report)
	}
	t.Logf("verified %d items of %d readers", report.Items, report.Readers)
}

func TestSlashdotsHeaviestReaderKeepsLimitOverFollows(t *testing.T) {
	const name, heavy, follows, limit = "soc-Slashdot0902.txt.gz", "2494", 2510, 500
	testenv.Graph(t, name)
	light := []string{"0", "1", "2", "3", "4", "5", "6", "7"}
	servertest.Each(t, func(c *server.Config) { c.FollowLimit = limit }, func(t *testing.T, n *servertest.Node) {
		c, edges := load(t, n, name, 870_161, func(e edgelist.Edge) bool { return e.Follower == heavy || slices.Contains(light, e.Follower) })
		followed := map[string][]string{}
		for _, e := range edges {
			followed[e.Follower] = append(followed[e.Follower], e.Followee)
		}
		// One post by each of some accounts that these readers follow, a second apart in the order of their ids.
		authors := followed[heavy]
		if !*whole {
			authors = authors[:600]
		}
		for _, reader := range light {
			authors = slices.Concat(authors, followed[reader][:min(len(followed[reader]), 20)])
		}
		authors = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(authors))), func(id string) bool { return id == heavy })
		err := parallel.Each(t.Context(), 16, authors, func(ctx context.Context, i int, author string) error {
			_, err := c.CreatePost(ctx, &pb.CreatePostRequest{User: author, Id: "p", CreatedAt: &timestamppb.Timestamp{Seconds: int64(2e8 - i)}})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		n.Drain(t)
		due := func(reader string) []string {
			return slices.DeleteFunc(slices.Clone(authors), func(id string) bool { return id != reader && !slices.Contains(followed[reader], id) })
		}

		kept, keep := timelineOf(t.Context(), c, heavy)
		posts, p := float64(len(due(heavy))), float64(limit)/follows
		t.Logf("reader %s kept %d of %v posts; %.1f ± %.1f expected", heavy, len(kept), posts, posts*p, math.Sqrt(posts*p*(1-p)))
		if keep != p || math.Abs(float64(len(kept))-posts*p) > 3*math.Sqrt(posts*p*(1-p)) {
			t.Errorf("that is outside sampling error, or the reported probability %v is wrong", keep)
		}
		for _, reader := range light {
			if got, keep := timelineOf(t.Context(), c, reader); len(followed[reader]) <= limit && (keep != 1 || !slices.Equal(got, due(reader))) {
				t.Errorf("reader %s keeps %v and has %v, want %v", reader, keep, got, due(reader))
			}
		}
		check(t, c)
	})
}

func TestHiggsCelebrityReachesEveryFollowerWithNoRows(t *testing.T) {
	const name, star, followers = "higgs-mention_network.edgelist", "88", 11_952
	testenv.Graph(t, name)
	servertest.Each(t, func(c *server.Config) { c.PullThreshold = 5000 }, func(t *testing.T, n *servertest.Node) {
		c, edges := load(t, n, name, 145_465, func(e edgelist.Edge) bool { return e.Followee == star })
		if user := must(c.GetUser(t.Context(), &pb.GetUserRequest{User: star})); user.FollowersCount != followers || len(edges) != followers {
			t.Fatalf("%v, with %d followers in the file", user, len(edges))
		}
		must(c.CreatePost(t.Context(), &pb.CreatePostRequest{User: star, Text: "a boson"}))
		n.Drain(t)
		if !*whole {
			edges = edges[:100]
		}
		err := parallel.Each(t.Context(), 16, edges, func(ctx context.Context, _ int, e edgelist.Edge) error {
			if got, _ := timelineOf(ctx, c, e.Follower); !slices.Equal(got, []string{star}) {
				return fmt.Errorf("follower %s has %v", e.Follower, got)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		var pulled, rows int64
		for began := time.Now(); pulled == 0 && time.Since(began) < time.Minute; time.Sleep(100 * time.Millisecond) {
			for _, node := range must(c.Admin.GetStats(t.Context(), &pb.GetStatsRequest{})).Nodes { // workers report each second
				pulled, rows = pulled+node.PostsPulled, rows+node.RowsWritten
			}
		}
		t.Logf("%d followers read the post; %d rows written", len(edges), rows)
		if pulled != 1 || rows != 0 {
			t.Errorf("%d posts were pulled and %d rows written", pulled, rows)
		}
		check(t, c)
	})
}
