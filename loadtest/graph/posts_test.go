package graph

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func threeAccounts(t testing.TB) *Graph {
	g, err := read(t.Context(), strings.NewReader("follower,followee\nann,bob\nbob,cy\n"), "")
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestPostsAreReadAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"ann,600\nann,600\ncy,300\nstranger,500",
		"\ufeffID;Posts\r\nann;1 200\r\n\r\ncy;300,0\r\nstranger;500\r\n",
		"Posts in May\n\nwho\thow many\nann\t1200\ncy\t3e2\nstranger\t500\n",
		"post_count,joined,user_id\n\"1,200\",2020,ann\n300,2021,cy\n500,2022,stranger\n",
	} {
		posts, unknown, err := threeAccounts(t).ReadPosts(strings.NewReader(text))
		if err != nil || !slices.Equal(posts, []float64{1200, 0, 300}) || unknown != 0.25 {
			t.Errorf("%q: got %v, %g unknown, error %v", text, posts, unknown, err)
		}
	}
}

func TestUnclearPostsAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"ann,1\nbob,-1": "line 2", "ann,1\nbob,NaN": "not a number of posts", "ann,1,2": "an id and a number", "ann;1.200": "thousands or a fraction",
		"post_id,author_id\n1,8": "a row for each post", "ANN,3": "none of its posts", "id,posts\n": "counts no posts", "id,posts,total\nann,1,2": "one posts column",
	} {
		if _, _, err := threeAccounts(t).ReadPosts(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadPosts(f *testing.F) {
	g := threeAccounts(f)
	f.Add("id,posts\nann,1e3\n\"x\",4")
	f.Add("title\nann;1 200\nbob;2,5\n")
	f.Fuzz(func(t *testing.T, text string) {
		posts, unknown, err := g.ReadPosts(strings.NewReader(text))
		if slices.ContainsFunc(posts, func(n float64) bool { return !(n >= 0) || math.IsInf(n, 0) }) || err == nil && !(unknown >= 0 && unknown <= 1) {
			t.Fatalf("got %v, %g unknown", posts, unknown)
		}
	})
}
