package edgelist_test

import (
	"os"
	"testing"

	"github.com/fanline/fanline/internal/testing/testenv"
)

func TestRealGraphsAreReadWithNoOptions(t *testing.T) {
	type counts struct{ rows, selfLoops, followers int }
	for name, c := range map[string]struct {
		mostFollowed string
		want         counts
	}{
		"soc-Slashdot0902.txt.gz":        {"2494", counts{948_464, 78_303, 2_552}},
		"higgs-mention_network.edgelist": {"88", counts{150_818, 5_353, 11_952}},
		"out.ego-twitter":                {"36", counts{33_101, 0, 57}},
		"soc-sign-bitcoinotc.csv":        {"35", counts{35_592, 0, 535}},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open(testenv.Graph(t, name))
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = file.Close() }()
			edges, layout, err := readAll(file, "")
			got := counts{rows: len(edges)}
			for _, e := range edges {
				switch e.Followee {
				case e.Follower:
					got.selfLoops++
				case c.mostFollowed:
					got.followers++
				}
			}
			if err != nil || got != c.want {
				t.Fatalf("got %+v, %v (%s); want %+v", got, err, layout, c.want)
			}
		})
	}
}
